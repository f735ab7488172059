//! A kernel. Its arguments and group size live in its handle, which one thread at a time may use.

use crate::calls::{Handle, typed, ze};
use crate::gpu::Gpu;
use crate::list::{List, append};
use crate::spirv::Parameters;
use level_zero_sys::*;
use offload_hal::{Arguments, Error, ErrorKind, Geometry, KernelHandle, KernelInfo, Result, lock};
use offload_stream::released;
use std::ffi::CStr;
use std::ptr::null;
use std::sync::Mutex;

const PREFERRED_BLOCK: u32 = 256;

pub(crate) struct Kernel {
    handle: Handle<_ze_kernel_handle_t>,
    /// The group size in the handle. Its lock is held from setting arguments to appending.
    block: Mutex<Option<[u32; 3]>>,
    properties: KernelProperties,
}

#[derive(Default)]
struct KernelProperties {
    parameter_count: usize,
    /// The image tells its parameters, so arguments have been checked.
    is_described: bool,
    static_memory: u32,
    /// A kernel that needs many registers has fewer than the device allows.
    most_threads: u32,
    fixed_block: Option<[u32; 3]>,
}

impl Kernel {
    /// # Safety
    /// The module is one of `gpu`, and outlives the kernel.
    pub(crate) unsafe fn create(
        gpu: &Gpu,
        module: ze_module_handle_t,
        name: &CStr,
        is_described: bool,
    ) -> Result<Box<Self>> {
        let desc =
            typed!(ze_kernel_desc_t, ZE_STRUCTURE_TYPE_KERNEL_DESC, pKernelName: name.as_ptr());
        let mut found = typed!(ze_kernel_properties_t, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
        // A kernel may follow a stored pointer into memory of any kind.
        let reach = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
        let loader = gpu.loader();
        // SAFETY: the caller guarantees that the module is built. The kernel goes again if it cannot
        // be prepared.
        let handle = unsafe {
            let handle =
                Handle::create(|new| ze!(loader, zeKernelCreate, module, &raw const desc, new))?;
            ze!(loader, zeKernelSetIndirectAccess, handle.0, reach)
                .and_then(|()| ze!(loader, zeKernelGetProperties, handle.0, &raw mut found))
                .map_err(|error| error.with_cleanup(ze!(loader, zeKernelDestroy, handle.0)))?;
            handle
        };
        let required =
            [found.requiredGroupSizeX, found.requiredGroupSizeY, found.requiredGroupSizeZ];
        let properties = KernelProperties {
            parameter_count: found.numKernelArgs as usize,
            is_described,
            static_memory: found.localMemSize,
            most_threads: match found.maxSubgroupSize.saturating_mul(found.maxNumSubgroups) {
                0 => u32::MAX,
                told => told,
            },
            fixed_block: Some(required).filter(|shape| !shape.contains(&0)),
        };
        Ok(Box::new(Self { handle, block: Mutex::new(None), properties }))
    }

    /// # Safety
    /// The handle came from [`info`](Self::info), and its module is loaded.
    pub(crate) unsafe fn of<'a>(KernelHandle(address): KernelHandle) -> &'a Self {
        // SAFETY: the module keeps the kernel boxed, and the caller guarantees that it is loaded.
        unsafe { &*std::ptr::with_exposed_provenance(address as usize) }
    }

    pub(crate) fn info(&self, gpu: &Gpu, parameters: Option<&Parameters>) -> KernelInfo {
        let limits = &gpu.adapter.properties;
        let mut info =
            KernelInfo::new(KernelHandle(std::ptr::from_ref(self).expose_provenance() as u64));
        if let Some(parameters) = parameters {
            info.set_parameters(parameters);
        }
        info.max_block_memory =
            limits.max_block_memory.saturating_sub(self.properties.static_memory);
        info.max_block_threads = self.properties.most_threads.min(limits.max_block_threads);
        info.preferred_block_threads = PREFERRED_BLOCK.min(info.max_block_threads);
        info.takes_arguments_apart = true;
        info.fixed_block = self.properties.fixed_block;
        info.saturating_blocks = (limits.resident_threads / PREFERRED_BLOCK).max(1);
        info
    }

    /// # Safety
    /// The launch is valid for the device, and the list is the device's and open.
    pub(crate) unsafe fn launch(
        &self,
        gpu: &Gpu,
        list: &mut List,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let (loader, kernel) = (gpu.loader(), self.handle.0);
        let (given, wanted) = (arguments.fields().len(), self.properties.parameter_count);
        // Any fewer would run with what the last launch left in the handle.
        let may_end_in_block_memory = self.properties.is_described || geometry.block_memory > 0;
        if given != wanted && !(given + 1 == wanted && may_end_in_block_memory) {
            let message = format!("the kernel has {wanted} parameters, not {given}");
            return Err(Error::new(ErrorKind::ArgumentMismatch, "launch", message));
        }
        let [x, y, z] = geometry.grid;
        let groups = ze_group_count_t { groupCountX: x, groupCountY: y, groupCountZ: z };
        let mut block = lock(&self.block);
        // SAFETY: the caller vouches for the arguments, and the lock keeps other threads from the handle.
        unsafe {
            for (index, value) in (0..).zip(arguments.values()) {
                ze!(
                    loader,
                    zeKernelSetArgumentValue,
                    kernel,
                    index,
                    value.len(),
                    value.as_ptr().cast()
                )?;
            }
            if given < wanted {
                // Dynamic block memory is a last parameter, whose size may not be zero.
                let size = geometry.block_memory.max(1) as usize;
                ze!(loader, zeKernelSetArgumentValue, kernel, given as u32, size, null())?;
            }
            if block.take() != Some(geometry.block) {
                let [x, y, z] = geometry.block;
                ze!(loader, zeKernelSetGroupSize, kernel, x, y, z)?;
            }
            *block = Some(geometry.block);
            list.append(gpu, None, |slot| {
                append!(gpu, slot, zeCommandListAppendLaunchKernel, kernel, &raw const groups)
            })
        }
    }

    /// # Safety
    /// No unfinished work uses the kernel, and nothing does afterwards.
    pub(crate) unsafe fn destroy(&self, gpu: &Gpu) -> Result<()> {
        // SAFETY: the caller guarantees that no work uses the kernel, now or later.
        released(unsafe { ze!(gpu.loader(), zeKernelDestroy, self.handle.0) })
    }
}
