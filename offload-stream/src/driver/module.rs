//! Loaded images.

use super::calls::Handle;
use super::gpu::{Gpu, bound};
use super::launch::Kernel;
use super::memory::described;
use super::numbers::{FUNCTION_MAX_THREADS, FUNCTION_STATIC_MEMORY};
use super::vendor::{Interface, Passing, Vendor};
use crate::call;
use crate::errors::{look_up, only_grids};
use offload_hal::{
    Convention, ErrorKind, KernelHandle, KernelInfo, Memory, MemoryKind, Module, Result, lock,
};
use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex};

/// Larger blocks rarely run better, and leave a small launch on few multiprocessors.
const LARGEST_PREFERRED_BLOCK: u32 = 256;

pub(super) struct DriverModule<V: Vendor> {
    gpu: Arc<Gpu<V>>,
    handle: Handle,
    interface: Interface,
    /// Kernel handles are the addresses of these.
    kernels: Mutex<HashMap<String, Arc<Kernel>>>,
    /// HIP reads the image again when a kernel is first used.
    _image: Vec<u64>,
}

impl<V: Vendor> DriverModule<V> {
    pub(super) fn load(gpu: &Arc<Gpu<V>>, bytes: &[u8]) -> Result<Self> {
        let architecture = &gpu.description.properties.architecture;
        let compiled = gpu.vendor.compile(bytes, architecture)?;
        let bytes = compiled.as_deref().unwrap_or(bytes);
        let interface = V::inspect(bytes, architecture)?;
        // Words align the headers, and the extra one ends PTX in a NUL.
        let mut image = vec![0u64; bytes.len() / 8 + 1];
        // SAFETY: the words are longer than the bytes, and outlive the module.
        let loaded = gpu.with_context(|vendor| unsafe {
            let start = image.as_mut_ptr().cast::<u8>();
            start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            vendor.load_module(std::slice::from_raw_parts(start, bytes.len() + 1))
        });
        let handle = loaded.map_err(|error| match error.kind() {
            ErrorKind::InvalidImage => {
                error.with_note(format_args!("the device is {architecture}"))
            }
            _ => error,
        })?;
        Ok(Self {
            gpu: Arc::clone(gpu),
            handle,
            interface,
            kernels: Mutex::default(),
            _image: image,
        })
    }

    /// # Safety
    /// `function` is this module's, and the context is current.
    unsafe fn describe(&self, vendor: &V, name: &str, function: Handle) -> Result<KernelInfo> {
        let mut info = KernelInfo::new(KernelHandle(0));
        let positive = |value: c_int| value.max(1) as u32;
        let (mut threads, mut taken, ask) = (0, 0, vendor.calls().function_attribute);
        // SAFETY: the caller guarantees that the function is loaded, and the results are writable.
        unsafe {
            call!(vendor, ask, &raw mut threads, FUNCTION_MAX_THREADS, function)?;
            call!(vendor, ask, &raw mut taken, FUNCTION_STATIC_MEMORY, function)?;
            let of_device = self.gpu.description.properties.max_block_memory;
            info.max_block_memory = of_device.saturating_sub(taken as u32);
            info.max_block_threads = positive(threads);
            // Once here, so that a launch is one call whatever it asks for.
            vendor.allow_block_memory(function, info.max_block_memory)?;
            let limit = info.max_block_threads.min(LARGEST_PREFERRED_BLOCK);
            let (block, blocks) = vendor.occupancy(function, limit as c_int)?;
            info.preferred_block_threads = positive(block);
            info.saturating_blocks = positive(blocks);
            if let Some(entry) = self.interface.get(name) {
                info.set_parameters(&entry.parameters);
                info.fixed_block = entry.fixed_block;
            } else if let Some(parameters) = vendor.parameters(function)? {
                info.set_parameters(&parameters);
            }
        }
        info.takes_arguments_apart = V::PASSING == Passing::Pointers;
        let parameter_count = info.parameter_sizes.as_ref().map(|sizes| sizes.len());
        let mut kernels = lock(&self.kernels);
        let kept = kernels
            .entry(name.into())
            .or_insert_with(|| Arc::new(Kernel { function, parameter_count }));
        info.handle = KernelHandle(Arc::as_ptr(kept).expose_provenance() as u64);
        Ok(info)
    }
}

// SAFETY: the driver keeps functions and globals until the module is unloaded.
unsafe impl<V: Vendor> Module for DriverModule<V> {
    fn kernel(&self, name: &str, convention: Convention) -> Result<KernelInfo> {
        only_grids(convention)?;
        let mut function = Handle::default();
        look_up("kernel", name, |text| {
            // SAFETY: the module is loaded, and `function` is writable.
            self.gpu.with_context(|vendor| unsafe {
                let find = vendor.calls().function;
                call!(vendor, find, &raw mut function, self.handle, text.as_ptr())?;
                self.describe(vendor, name, function)
            })
        })
    }

    fn global(&self, name: &str) -> Result<Memory> {
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is loaded, and the results are writable.
        look_up("global", name, |text| unsafe {
            bound!(self.gpu, global, &raw mut address, &raw mut size, self.handle, text.as_ptr())
        })?;
        Ok(described(address, size as u64, MemoryKind::Device))
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        let unload = self.gpu.calls().unload_module;
        // SAFETY: the caller guarantees that no work uses the module, now or later.
        self.gpu.give_back(|vendor| unsafe { call!(vendor, unload, self.handle) })
    }
}
