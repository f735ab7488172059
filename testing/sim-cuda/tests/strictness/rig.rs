//! A private driver, and short ways to use it.

use offload_sim::{Face, Simulator, call, make};
use std::ffi::CStr;
use std::time::{Duration, Instant};

pub const PTX: &CStr = c".version 8.0 .target sm_80 .global .u32 counter = 41;
    .entry store(.param .u32 value, .param .u64 out) {
        .reg .u32 sum, count; .reg .u64 at;
        ld.param.u32 sum, [value]; ld.param.u64 at, [out]; ld.global.u32 count, [counter];
        add.u32 sum, sum, count; st.global.u32 [at], sum;
        add.u32 count, count, 1; st.global.u32 [counter], count; ret;
    }";

/// A driver with device 0 current, and a stream on it.
pub fn driver() -> (Simulator, u64) {
    let cuda = Simulator::private(Face::Cuda).unwrap();
    assert_eq!(call!(cuda.cuInit(0)), 0);
    let stream = enter(&cuda, 0);
    (cuda, stream)
}

pub fn enter(cuda: &Simulator, device: u32) -> u64 {
    assert_eq!(call!(cuda.cuCtxSetCurrent(make!(cuda.cuDevicePrimaryCtxRetain(device)))), 0);
    make!(cuda.cuStreamCreate(1))
}

pub fn read(cuda: &Simulator, address: u64) -> u32 {
    assert_eq!(call!(cuda.cuCtxSynchronize()), 0);
    make!(cuda.cuMemcpyDtoH_v2(address, 4)) as u32
}

/// The module and its kernel.
pub fn load(cuda: &Simulator) -> (u64, u64) {
    let module = make!(cuda.cuModuleLoadData(PTX.as_ptr()));
    (module, make!(cuda.cuModuleGetFunction(module, c"store".as_ptr())))
}

pub fn launch(cuda: &Simulator, kernel: u64, stream: u64, out: u64, [bytes, end]: [u64; 2]) -> u32 {
    let arguments = [100, out];
    let extra = [1, arguments.as_ptr() as u64, 2, &raw const bytes as u64, end];
    call!(cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, extra.as_ptr()))
}

#[track_caller]
pub fn assert_violations(cuda: &Simulator, expected: &[&str]) {
    let found = cuda.violations();
    assert_eq!(found.len(), expected.len(), "{found:?}");
    assert!(found.iter().zip(expected).all(|(line, part)| line.contains(part)), "{found:?}");
}

pub fn eventually(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(10);
    while !holds() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(1));
    }
}

pub const HOST: u64 = 1;
pub const DEVICE: u64 = 2;

/// One end of a `CUDA_MEMCPY3D`, as words.
pub fn end(
    memory_type: u64,
    start: u64,
    [x, y, z]: [u64; 3],
    pitch: u64,
    height: u64,
) -> [u64; 11] {
    let (host, device) = if memory_type == HOST { (start, 0) } else { (0, start) };
    [x, y, z, 0, memory_type, host, device, 0, 0, pitch, height]
}

/// A `CUDA_MEMCPY3D`, as words.
pub fn copy_3d(from: [u64; 11], to: [u64; 11], shape: [u64; 3]) -> Vec<u64> {
    [&from[..], &to, &shape].concat()
}
