//! A checked SPIR-V module. Pipelines are compiled at a kernel's first launch.

use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::spirv::{self, BlockSize, Spirv};
use offload_hal::{
    Convention, DeviceClass, Error, ErrorKind, Image, KernelInfo, Memory, Module, Result,
};
use std::sync::Arc;

pub(crate) struct VulkanModule {
    gpu: Arc<Gpu>,
    /// Handles are the addresses of these.
    kernels: Arc<[Kernel]>,
}

impl VulkanModule {
    pub(crate) fn load(gpu: &Arc<Gpu>, image: Image<'_>) -> Result<Self> {
        let Image::Binary(bytes) = image else {
            return Err(spirv::invalid("it holds Rust functions, which only the host runs"));
        };
        let module = Arc::new(Spirv::parse(bytes)?);
        module.check_capabilities(&gpu.adapter.features)?;
        let entries = module.entry_points(&[])?;
        let kernels = entries.into_iter().map(|entry| Kernel::new(&module, entry)).collect();
        Ok(Self { gpu: Arc::clone(gpu), kernels })
    }
}

// SAFETY: a handle is a kernel's address, and the kernels stay in place until the module is dropped.
unsafe impl Module for VulkanModule {
    fn kernel(&self, name: &str, convention: Convention) -> Result<KernelInfo> {
        if convention != Convention::Grid {
            return Err(Error::new(ErrorKind::Unsupported, "kernel", "Vulkan has no plain calls"));
        }
        let Some(kernel) = self.kernels.iter().find(|kernel| kernel.entry.name == name) else {
            let names = Vec::from_iter(self.kernels.iter().map(|kernel| &kernel.entry.name));
            let message = format!("the module has no compute entry point {name:?}, only {names:?}");
            return Err(Error::new(ErrorKind::NotFound, "kernel", message));
        };
        let mut info = KernelInfo::new(kernel.handle());
        info.set_parameters(&kernel.entry.parameters);
        info.takes_arguments_apart = true;
        if let [BlockSize::Fixed(x), BlockSize::Fixed(y), BlockSize::Fixed(z)] = kernel.entry.block
        {
            info.fixed_block = Some([x, y, z]);
        }
        // Core Vulkan does not tell how many multiprocessors there are.
        let is_emulated = self.gpu.adapter.properties.class == DeviceClass::Emulated;
        info.saturating_blocks = if is_emulated { 1024 } else { 8192 };
        Ok(info)
    }

    fn global(&self, _name: &str) -> Result<Memory> {
        Err(Error::new(
            ErrorKind::Unsupported,
            "global",
            "Vulkan modules have no globals; pass a buffer",
        ))
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        for kernel in self.kernels.iter() {
            // SAFETY: the caller guarantees that no unfinished work uses the module's kernels.
            unsafe { kernel.destroy(&self.gpu) };
        }
        Ok(())
    }
}
