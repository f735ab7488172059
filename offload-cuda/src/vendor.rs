//! Where CUDA differs from HIP.

use crate::calls::{self, NewerCalls, OwnCalls};
use crate::numbers::{self, *};
use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
use cudarc::driver::sys::CUjit_option::{
    CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
};
use cudarc::driver::sys::{CUdevice_attribute, CUresult};
use offload_hal::{Field, ImageFormat, Properties, Result, Unavailable};
use offload_stream::driver::{
    Calls, Code, Declarations, Description, Handle, Interface, Passing, Vendor, VirtualCalls,
};
use offload_stream::{Library, call};
use std::ffi::{CStr, c_int, c_uint};
use std::path::Path;

/// The versioned name is the driver's. The other may be the toolkit's stub.
const LIBRARIES: [&str; 2] = ["libcuda.so.1", "libcuda.so"];
const LOG_BYTES: usize = 16 << 10;
const LOSSES: &[Code] = &[
    ECC_UNCORRECTABLE,
    NVLINK_UNCORRECTABLE,
    CONTEXT_DESTROYED,
    CONTAINED,
    ILLEGAL_ADDRESS,
    LAUNCH_TIMEOUT,
    ASSERT,
    STACK_ERROR,
    ILLEGAL_INSTRUCTION,
    MISALIGNED_ADDRESS,
    INVALID_ADDRESS_SPACE,
    INVALID_PC,
    LAUNCH_FAILED,
    TENSOR_MEMORY_LEAK,
    CLIENT_TERMINATED,
    EXTERNAL_DEVICE,
];

#[derive(Debug)]
pub struct Cuda {
    shared: Calls,
    own: OwnCalls,
    virtual_memory: Option<VirtualCalls>,
    newer: Option<NewerCalls>,
}

/// Pops the context on every way out.
struct Pushed<'a>(&'a OwnCalls);

impl Drop for Pushed<'_> {
    #[inline]
    fn drop(&mut self) {
        let mut popped = Handle::default();
        // SAFETY: the top of the thread's stack is ours, and `popped` is writable.
        let mut pop = || unsafe { (self.0.pop_context.function)(&raw mut popped) };
        // The work has been submitted, so its result stands whatever happens here.
        if pop() != 0 && popped == Handle::default() {
            // SAFETY: as above, since nothing was popped.
            unsafe { (self.0.pop_context.function)(&raw mut popped) };
        }
    }
}

// SAFETY: the tables come from the driver's library by name.
unsafe impl Vendor for Cuda {
    const NAME: &str = "cuda";
    const ADVICE: &str = "install NVIDIA's driver, and see that nvidia-smi lists a GPU";
    // `ptxas` aligns parameters from the start of a constant bank, in which they do not come first.
    const PASSING: Passing = Passing::Pointers;
    const END_OF_EXTRAS: usize = END_OF_EXTRAS;
    const WAITS_BLOCK_POLLS: bool = false;
    const PINNED_FLAGS: c_uint = 0;

    unsafe fn load(path: Option<&Path>) -> Result<Self, Unavailable> {
        let names = path.map_or(LIBRARIES.map(Path::new).into(), |path| vec![path]);
        // SAFETY: the caller's contract.
        let library = unsafe { Library::open(&names, Self::ADVICE) }?;
        Ok(Self {
            shared: calls::shared(&library)?,
            own: calls::own(&library)?,
            virtual_memory: calls::virtual_memory(&library).ok(),
            newer: calls::newer(&library).ok(),
        })
    }

    #[inline]
    fn calls(&self) -> &Calls {
        &self.shared
    }

    fn virtual_calls(&self) -> Option<&VirtualCalls> {
        self.virtual_memory.as_ref()
    }

    fn declarations(&self) -> Declarations {
        let newer = self.newer.iter().flat_map(NewerCalls::signatures);
        let functions = self.own.signatures().into_iter().chain(newer).collect();
        Declarations { functions, constants: numbers::constants() }
    }

    fn code_name(&self, code: Code) -> Option<&CStr> {
        let mut name = std::ptr::null();
        // SAFETY: the driver gives null, or a string that lasts as long as it is loaded.
        unsafe {
            (self.own.error_name.function)(code, &raw mut name);
            offload_hal::c_text(name)
        }
    }

    fn is_loss(&self, code: Code) -> bool {
        LOSSES.contains(&code)
    }

    fn describe(&self, device: c_int, mut properties: Properties) -> Result<Description> {
        let get = |attribute: CUdevice_attribute| self.attribute(device, attribute as c_uint);
        let (mut version, mut uuid) = (0, [0; 16]);
        // SAFETY: both are writable.
        unsafe {
            call!(self, self.own.version, &raw mut version)?;
            call!(self, self.own.uuid, &raw mut uuid, device)?;
        }
        let major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        properties.class = self.class(device, CU_DEVICE_ATTRIBUTE_INTEGRATED as c_uint)?;
        properties.architecture = format!("sm_{major}{minor}");
        properties.image_formats = vec![ImageFormat::Cuda];
        properties.compute_units = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        (properties.vendor, properties.vendor_id) = ("NVIDIA".into(), 0x10de);
        properties.driver_version = version.to_string();
        properties.uuid = Some(uuid);
        properties.subgroup_threads = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?;
        properties.resident_threads =
            properties.compute_units * get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        properties.clock_mhz = get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? / 1000;
        properties.memory_clock_mhz = get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)? / 1000;
        properties.max_grid = self.extents(device, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X as c_uint)?;
        properties.max_block =
            self.extents(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X as c_uint)?;
        properties.max_block_threads = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        properties.max_block_memory = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            .max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?);
        properties.max_argument_bytes = if version >= 12_010 && major >= 7 { 32_764 } else { 4096 };
        if get(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)? == 0 {
            properties.unusable = Some("it has no unified addressing".into());
        }
        Ok(Description {
            properties,
            virtual_memory: self.attribute(device, VIRTUAL_MEMORY)? != 0,
            concurrent_managed_memory: get(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)? != 0,
        })
    }

    fn retain(&self, device: c_int) -> Result<Handle> {
        let mut context = Handle::default();
        // SAFETY: `context` is writable.
        unsafe { call!(self, self.own.retain_context, &raw mut context, device) }.map(|()| context)
    }

    unsafe fn release(&self, device: c_int) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { call!(self, self.own.release_context, device) }
    }

    #[inline]
    fn within<T>(&self, context: Handle, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the context is retained.
        unsafe { call!(self, self.own.push_context, context) }?;
        let _pushed = Pushed(&self.own);
        work()
    }

    unsafe fn copy(&self, to: u64, from: u64, size: usize, stream: Handle) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { call!(self, self.own.copy, to, from, size, stream) }
    }

    unsafe fn copy_from_peer(
        &self,
        to: (u64, Handle),
        from: (u64, Handle),
        size: usize,
        stream: Handle,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { call!(self, self.own.copy_from_peer, to.0, to.1, from.0, from.1, size, stream) }
    }

    unsafe fn enable_peer(&self, peer: Handle) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { call!(self, self.own.enable_peer, peer, 0) }
    }

    fn inspect(image: &[u8], _architecture: &str) -> Result<Interface> {
        crate::image::inspect(image)
    }

    fn accepts(image: &[u8], architecture: &str) -> bool {
        crate::image::inspect(image).is_ok() && crate::image::fits(image, architecture)
    }

    unsafe fn load_module(&self, image: &[u8]) -> Result<Handle> {
        let (mut module, mut log) = (Handle::default(), vec![0u8; LOG_BYTES + 1]);
        let options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES].map(|o| o as _);
        let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(LOG_BYTES)];
        let (image, options, values) = (image.as_ptr(), options.as_ptr(), values.as_mut_ptr());
        // SAFETY: the caller's contract. The log's last byte stays NUL.
        let loaded = unsafe {
            call!(self, self.own.load_module, &raw mut module, image, 2, options, values)
        };
        loaded.map(|()| module).map_err(|mut error| {
            if error.native_code() == Some(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION as i64) {
                error = error.with_note("compile for an older PTX version, or update the driver");
            }
            match CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().trim() {
                "" => error,
                log => error.with_note(format_args!("the compiler says: {log}")),
            }
        })
    }

    unsafe fn parameters(&self, function: Handle) -> Result<Option<Vec<Field>>> {
        const PAST_THE_LAST: Code = CUresult::CUDA_ERROR_INVALID_VALUE as Code;
        let Some(NewerCalls { parameter_info: ask }) = self.newer else { return Ok(None) };
        let (mut fields, mut offset, mut size) = (Vec::new(), 0, 0);
        loop {
            // SAFETY: the caller's contract, and the results are writable.
            match unsafe { (ask.function)(function, fields.len(), &raw mut offset, &raw mut size) }
            {
                PAST_THE_LAST => return Ok(Some(fields)),
                code => self.check(ask.name, code).map(|()| fields.push(Field { offset, size }))?,
            }
        }
    }

    unsafe fn allow_block_memory(&self, function: Handle, bytes: u32) -> Result<()> {
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as c_uint;
        // SAFETY: the caller's contract.
        unsafe { call!(self, self.own.set_function_attribute, function, attribute, bytes as c_int) }
    }

    unsafe fn occupancy(&self, function: Handle, limit: c_int) -> Result<(c_int, c_int)> {
        let (mut blocks, mut block, ask) = (0, 0, self.own.occupancy);
        // SAFETY: the caller's contract, and the results are writable.
        unsafe { call!(self, ask, &raw mut blocks, &raw mut block, function, 0, 0, limit) }?;
        Ok((block, blocks))
    }
}
