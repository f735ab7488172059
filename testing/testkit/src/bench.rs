//! A test bench: a real back end on a private copy of its simulated driver.
//!
//! A crate that uses it names that driver's crate as a dev-dependency, so that Cargo builds it.

use offload_hal::Backend;
use offload_rt::amdgpu::AmdgpuBackend;
use offload_rt::cuda::CudaBackend;
use offload_rt::l0::LevelZeroBackend;
use offload_rt::{
    Context, Device, Image, Kernel, Len, Options, Reads, Result, Scalar, Signature, Writes,
};
use offload_sim::{Face, Simulator};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use xshell::{Shell, cmd};

/// An error code that CUDA and HIP call "unknown", and that Level Zero does not define.
pub const UNKNOWN: u32 = 999;

/// `y += a * x`.
pub type Saxpy = Kernel<(Scalar<f32>, Reads<f32>, Writes<f32>)>;

/// The CPU build of the conformance suite's kernels.
static STAND_INS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let sh = Shell::new().unwrap();
    sh.change_dir(env!("CARGO_MANIFEST_DIR"));
    let folder = tempfile::tempdir().unwrap();
    let (compiler, image) = (sh.var("CC").unwrap_or("cc".into()), folder.path().join("host.so"));
    let compile = cmd!(sh, "{compiler} -O2 -shared -fPIC -I../../offload-host/include -o {image}");
    compile.arg("../conformance/kernels/host.c").quiet().run().unwrap();
    sh.read_binary_file(image).unwrap()
});

/// Dropping it checks that the driver saw no breach of its contract, and holds no object.
#[derive(Debug)]
pub struct Bench {
    /// Which vendor's driver it is.
    pub face: Face,
    /// Fails, blocks and counts the driver's calls.
    pub driver: Simulator,
}

/// The vendor's back end, on a simulator or on a library that is no driver.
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
    /// Loads a new copy of the simulated driver.
    pub fn new(face: Face) -> Self {
        let driver = Simulator::private(face).unwrap();
        // These tests need no more than Rust and `cc`, so only PTX is executed itself.
        if face != Face::Cuda {
            driver.add_kernels(&STAND_INS);
        }
        Self { face, driver }
    }

    /// A Level Zero driver of API version 1.4, whose lists are not in order.
    pub fn older_level_zero() -> Self {
        let bench = Self::new(Face::LevelZero);
        bench.driver.set_level_zero_version(4);
        bench
    }

    /// The back end's name.
    pub fn name(&self) -> &'static str {
        ["cuda", "amdgpu", "l0"][self.face as usize]
    }

    /// The driver's name for a call, given CUDA's and HIP's.
    pub fn call(&self, cuda: &'static str, hip: &'static str) -> &'static str {
        if self.face == Face::Cuda { cuda } else { hip }
    }

    /// A context that has only this back end.
    pub fn context(&self, options: Options) -> Context {
        Context::with_options(options.backend(backend_at(self.face, self.driver.path())))
    }

    /// Opens the back end's device with this index.
    pub fn open(&self, context: &Context, index: usize) -> Result<Device> {
        context.device(&format!("{}:{index}", self.name()))
    }

    /// The first device of a new context.
    pub fn device(&self) -> Result<Device> {
        self.open(&self.context(Options::new()), 0)
    }

    /// The conformance suite's kernels, for this back end.
    pub fn image(&self) -> Image<'static> {
        Image::Binary(match self.face {
            Face::Cuda => include_bytes!("../../conformance/kernels/gpu.ptx"),
            Face::Hip => include_bytes!("../../conformance/kernels/gpu.hsaco"),
            Face::LevelZero => include_bytes!("../../conformance/kernels/gpu.l0.spv"),
        })
    }

    /// Loads the suite's `saxpy`.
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
        for (name, count) in &mut calls {
            *count -= before.get(name).unwrap_or(&0);
        }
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
