//! A back end on a simulator of its own.

use offload_hal::Backend;
use offload_rt::amdgpu::AmdgpuBackend;
use offload_rt::cuda::CudaBackend;
use offload_rt::l0::LevelZeroBackend;
use offload_rt::{
    Context, Device, Image, Kernel, Len, Options, Reads, Result, Scalar, Signature, Writes,
};
use offload_sim::{Face, Simulator};
use std::collections::BTreeMap;
use std::{path::Path, sync::Arc};

pub const UNKNOWN: u32 = 999;

pub type Saxpy = Kernel<(Scalar<f32>, Reads<f32>, Writes<f32>)>;

/// When it goes, the driver must have seen no breach of its contract, and hold nothing.
pub struct Bench {
    pub face: Face,
    pub driver: Simulator,
}

pub fn backend_at(face: Face, path: &Path) -> Arc<dyn Backend> {
    // SAFETY: the tests name only simulators and libraries with none of the symbols.
    unsafe {
        match face {
            Face::Cuda => Arc::new(CudaBackend::with_library(path)),
            Face::Hip => Arc::new(AmdgpuBackend::with_library(path)),
            Face::LevelZero => Arc::new(LevelZeroBackend::with_library(path)),
        }
    }
}

impl Bench {
    pub fn new(face: Face) -> Self {
        let driver = Simulator::private(face).unwrap();
        // These tests need no more than Rust and `cc`, so only PTX is executed itself.
        if face != Face::Cuda {
            driver.add_kernels(include_bytes!(concat!(env!("OUT_DIR"), "/host.so")));
        }
        Self { face, driver }
    }

    pub fn name(&self) -> &'static str {
        ["cuda", "amdgpu", "l0"][self.face as usize]
    }

    /// The driver's name for a call, given CUDA's and HIP's.
    pub fn call(&self, cuda: &'static str, hip: &'static str) -> &'static str {
        if self.face == Face::Cuda { cuda } else { hip }
    }

    pub fn context(&self, options: Options) -> Context {
        Context::with_options(options.backend(backend_at(self.face, self.driver.path())))
    }

    pub fn open(&self, context: &Context, index: usize) -> Result<Device> {
        context.device(&format!("{}:{index}", self.name()))
    }

    pub fn device(&self) -> Result<Device> {
        self.open(&self.context(Options::new()), 0)
    }

    pub fn image(&self) -> Image<'static> {
        Image::Binary(match self.face {
            Face::Cuda => include_bytes!("../../kernels/gpu.ptx"),
            Face::Hip => include_bytes!("../../kernels/gpu.hsaco"),
            Face::LevelZero => include_bytes!("../../kernels/gpu.l0.spv"),
        })
    }

    pub fn saxpy(&self, device: &Device) -> Result<Saxpy> {
        let signature = (Scalar::new(), Reads::new(Len::ITEMS), Writes::new(Len::ITEMS));
        // SAFETY: this is what the suite's kernel does.
        unsafe { device.load(self.image())?.kernel("saxpy", Signature::new(signature)) }
    }

    /// The calls that `work` makes, besides those that bind and restore a context.
    pub fn calls_in(&self, work: impl FnOnce() -> Result<()>) -> Result<BTreeMap<String, u64>> {
        let before = self.driver.calls();
        work()?;
        let mut calls = self.driver.calls();
        calls.iter_mut().for_each(|(name, count)| *count -= before.get(name).unwrap_or(&0));
        let binds = ["cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2", "hipGetDevice", "hipSetDevice"];
        calls.retain(|name, count| *count > 0 && !binds.contains(&&**name));
        Ok(calls)
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.driver.violations(), [""; 0]);
            assert_eq!(self.driver.handles(), BTreeMap::new());
        }
    }
}
