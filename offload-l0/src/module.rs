//! Built images.

use crate::adapter::Features;
use crate::calls::{Handle, has_code, text, typed, ze};
use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::memory::described;
use crate::spirv::{self, Parameters};
use ::spirv::Capability;
use level_zero_sys::*;
use offload_hal::{
    Convention, Error, ErrorKind, KernelInfo, Memory, MemoryKind, Module, Result, lock,
};
use offload_stream::{invalid_image, look_up, only_grids, released};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

/// Without the first, a kernel silently goes wrong past 4 GiB, or past one extent of virtual memory.
const BUILD_FLAGS: &CStr = c"-ze-opt-greater-than-4GB-buffer-required -ze-take-global-address";

pub(crate) struct LevelZeroModule {
    gpu: Arc<Gpu>,
    handle: Handle<_ze_module_handle_t>,
    parameters: HashMap<String, Parameters>,
    /// Kernel handles are the addresses of these.
    kernels: Mutex<HashMap<String, Box<Kernel>>>,
}

/// # Safety
/// The log exists.
unsafe fn read_log(loader: &Loader, log: ze_module_build_log_handle_t) -> Result<String> {
    let mut size = 0;
    // SAFETY: the caller guarantees that the log exists, and the letters have room for the size.
    unsafe {
        ze!(loader, zeModuleBuildLogGetString, log, &raw mut size, null_mut())?;
        let mut letters = vec![0; size + 1];
        ze!(loader, zeModuleBuildLogGetString, log, &raw mut size, letters.as_mut_ptr())?;
        Ok(text(&letters).trim().into())
    }
}

pub(crate) fn inspect(image: &[u8]) -> Result<(ze_module_format_t, HashMap<String, Parameters>)> {
    match image.first_chunk() {
        Some(&spirv::MAGIC) => Ok((ZE_MODULE_FORMAT_IL_SPIRV, spirv::kernels(image)?)),
        // One binary, or an archive of them for several devices.
        Some(b"\x7fELF" | b"!<ar") => Ok((ZE_MODULE_FORMAT_NATIVE, HashMap::new())),
        _ => Err(invalid_image("it is neither SPIR-V nor a native binary")),
    }
}

/// A compiler's own complaint would not name the type. Every device has the narrow ones and `u64`.
fn check_types(image: &[u8], features: &Features) -> Result<()> {
    let optional = [
        (Capability::Float64, features.has_doubles, "`f64`"),
        (Capability::Int64Atomics, features.has_long_atomics, "`Atomic<u64>` or `Atomic<i64>`"),
    ];
    for (capability, is_present, types) in optional {
        if !is_present && spirv::declares(image, capability) {
            let message = format!("the kernel uses {types}, which this device lacks");
            return Err(Error::new(ErrorKind::Unsupported, "load", message));
        }
    }
    Ok(())
}

impl LevelZeroModule {
    pub(crate) fn build(gpu: &Arc<Gpu>, image: &[u8]) -> Result<Self> {
        let (format, parameters) = inspect(image)?;
        check_types(image, &gpu.adapter.features)?;
        let desc = typed!(
            ze_module_desc_t,
            ZE_STRUCTURE_TYPE_MODULE_DESC,
            format,
            inputSize: image.len(),
            pInputModule: image.as_ptr(),
            pBuildFlags: BUILD_FLAGS.as_ptr(),
        );
        let (loader, context, device) = (gpu.loader(), gpu.context.0, gpu.adapter.device.0);
        let mut log = null_mut();
        // SAFETY: the description is whole. The log is read and destroyed if there is one.
        unsafe {
            let mut built = Handle::create(|new| {
                ze!(loader, zeModuleCreate, context, device, &raw const desc, new, &raw mut log)
            });
            if !log.is_null() {
                built = built.map_err(|error| match read_log(loader, log) {
                    Ok(text) if text.is_empty() => error,
                    Ok(text) => error.with_note(format_args!("the compiler says: {text}")),
                    Err(unread) => error.with_cleanup(Err(unread)),
                });
                built = match (built, ze!(loader, zeModuleBuildLogDestroy, log)) {
                    (Ok(Handle(module)), Err(error)) => {
                        Err(error.with_cleanup(ze!(loader, zeModuleDestroy, module)))
                    }
                    (built, cleanup) => built.map_err(|error| error.with_cleanup(cleanup)),
                };
            }
            Ok(Self { gpu: Arc::clone(gpu), handle: built?, parameters, kernels: Mutex::default() })
        }
    }
}

// SAFETY: kernels are boxed, and kept until `destroy`.
unsafe impl Module for LevelZeroModule {
    fn kernel(&self, name: &str, convention: Convention) -> Result<KernelInfo> {
        only_grids(convention)?;
        let is_described = self.parameters.contains_key(name);
        // SAFETY: the module is built, and destroys its kernels first.
        let create =
            |text: &CStr| unsafe { Kernel::create(&self.gpu, self.handle.0, text, is_described) };
        let mut kernels = lock(&self.kernels);
        let kernel = match kernels.entry(name.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(look_up("kernel", name, create)?),
        };
        Ok(kernel.info(&self.gpu, self.parameters.get(name)))
    }

    fn global(&self, name: &str) -> Result<Memory> {
        let (loader, module, mut size) = (self.gpu.loader(), self.handle.0, 0);
        let start = look_up("global", name, |text| {
            // SAFETY: the module is built, and the results are writable.
            Handle::create(|start| unsafe {
                ze!(loader, zeModuleGetGlobalPointer, module, text.as_ptr(), &raw mut size, start)
            })
            // That is how Intel's driver says that there is none.
            .map_err(|error| {
                match has_code(&error, ZE_RESULT_ERROR_INVALID_ARGUMENT) {
                    true => Error::caused_by(ErrorKind::NotFound, "global", error),
                    false => error,
                }
            })
        })?;
        Ok(described(start.0, size as u64, MemoryKind::Device))
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        let kernels = std::mem::take(&mut *lock(&self.kernels));
        // SAFETY: the caller guarantees that no work uses the module. Kernels go before it.
        unsafe {
            let kernels = Error::collect(kernels.values().map(|kernel| kernel.destroy(&self.gpu)));
            Error::collect([
                kernels,
                released(ze!(self.gpu.loader(), zeModuleDestroy, self.handle.0)),
            ])
        }
    }
}
