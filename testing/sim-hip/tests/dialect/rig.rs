//! A private runtime, and short ways to use it.

use offload_sim::{Face, Simulator, make};

pub const DEVICE_TO_DEVICE: u64 = 3;
pub const INFERRED: u64 = 4;

pub fn runtime(major: u32) -> Simulator {
    let hip = Simulator::private(Face::Hip).unwrap();
    hip.set_hip_version(major);
    hip
}

/// Made from `kernel.c`, by the command in it.
pub fn kernel(hip: &Simulator) -> u64 {
    let module = make!(hip.hipModuleLoadData(include_bytes!("../kernel.hsaco").as_ptr()));
    make!(hip.hipModuleGetFunction(module, c"store".as_ptr()))
}

/// The eight bytes at an address, once the device is idle.
pub fn read(hip: &Simulator, address: u64) -> u64 {
    assert_eq!(offload_sim::call!(hip.hipDeviceSynchronize()), 0);
    make!(hip.hipMemcpyDtoH(address, 8))
}

/// A `hipMemcpy3DParms` with no origins, as words. Each end is a `hipPitchedPtr`.
pub fn copy_3d(from: [u64; 4], to: [u64; 4], extent: [u64; 3], kind: u64) -> Vec<u64> {
    [&[0; 4], &from[..], &[0; 4], &to, &extent, &[kind]].concat()
}

#[track_caller]
pub fn assert_violations(hip: &Simulator, expected: &[&str]) {
    let found = hip.violations();
    assert_eq!(found.len(), expected.len(), "{found:?}");
    assert!(found.iter().zip(expected).all(|(line, part)| line.contains(part)), "{found:?}");
}
