//! Loaded images.

use super::gpu::{Gpu, bound};
use super::memory::described;
use super::numbers::{FUNCTION_MAX_THREADS, FUNCTION_STATIC_MEMORY};
use super::{Handle, Interface, Vendor};
use crate::{call, look_up, only_grids};
use offload_hal::{
    Convention, ErrorKind, KernelHandle, KernelInfo, Memory, MemoryKind, Module, Result,
};
use std::ffi::c_int;
use std::sync::Arc;

/// Larger blocks rarely run better, and leave a small launch on few multiprocessors.
const LARGEST_PREFERRED_BLOCK: u32 = 256;

pub(super) struct DriverModule<V: Vendor> {
    gpu: Arc<Gpu<V>>,
    handle: Handle,
    interface: Interface,
    /// HIP reads the image again when a kernel is first used.
    _image: Vec<u64>,
}

impl<V: Vendor> DriverModule<V> {
    pub(super) fn load(gpu: &Arc<Gpu<V>>, bytes: &[u8]) -> Result<Self> {
        let architecture = &gpu.description.properties.architecture;
        let interface = V::inspect(bytes, architecture)?;
        // Words align the headers, and the extra one ends PTX in a NUL.
        let mut image = vec![0u64; bytes.len() / 8 + 1];
        // SAFETY: the words are longer than the bytes, and outlive the module.
        let loaded = gpu.within(|vendor| unsafe {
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
        Ok(Self { gpu: Arc::clone(gpu), handle, interface, _image: image })
    }

    /// # Safety
    /// `function` is this module's, and the context is current.
    unsafe fn describe(&self, vendor: &V, name: &str, function: Handle) -> Result<KernelInfo> {
        let mut info = KernelInfo::new(KernelHandle(function.0 as u64));
        let positive = |value: c_int| value.max(1) as u32;
        let (mut threads, mut taken, ask) = (0, 0, vendor.calls().function_attribute);
        // SAFETY: the caller's contract, and the results are writable.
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
            self.gpu.within(|vendor| unsafe {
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
        // SAFETY: the caller's contract.
        self.gpu.give_back(|vendor| unsafe { call!(vendor, unload, self.handle) })
    }
}
