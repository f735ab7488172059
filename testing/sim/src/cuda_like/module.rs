//! Calls about modules, functions and launches.

use super::{Call, Vendor};
use crate::image::Kernel;
use crate::{
    Address, Function, Geometry, Handle, In, KernelCall, Out, Reason, Result, State, model, require,
};
use std::ffi::c_char;

const DYNAMIC_MEMORY_ATTRIBUTE: u32 = 8;

/// Loads an image on the current device.
pub fn load(call: &Call, out: Out<Handle>, image: Address) -> Result {
    let device = call.device(&model().lock())?;
    require(!image.is_null(), "the image is null")?;
    out.fill(|| model().load_module(device, (call.dialect.read_image)(image)?))
}

/// Loads an image, with options of which only the error log has an effect. HIP ignores them all.
///
/// # Safety
/// Both arrays have `count` elements, and a log has the size that they state.
pub unsafe fn load_with_options(
    call: &Call,
    out: Out<Handle>,
    image: Address,
    count: u32,
    options: In<u32>,
    values: Out<usize>,
) -> Result {
    const ERROR_LOG: u32 = 5;
    const ERROR_LOG_BYTES: u32 = 6;
    require(count == 0 || !values.0.is_null(), "the option values are null")?;
    // SAFETY: the caller guarantees that `options` has `count` elements.
    let options = (0..count as usize).map(|index| unsafe { options.at(index) });
    let options = options.collect::<Result<Vec<_>>>()?;
    let value = |key| options.iter().position(|&it| it == key).map(|at| values.0.wrapping_add(at));
    let outcome = load(call, out, image);
    if let Some((log, size)) = value(ERROR_LOG).zip(value(ERROR_LOG_BYTES))
        && !call.is_hip()
    {
        let text = outcome.as_ref().err().map_or("", |fault| &fault.message);
        // SAFETY: the caller guarantees that `values` has `count` elements, and that the log has
        // the stated size. That size travels both ways in place of a pointer.
        unsafe {
            *size = Out(*log as *mut c_char).set_text(text, *size as u32 as usize).unwrap_or(0)
        };
    }
    outcome
}

/// Unloads a module, without waiting.
pub fn unload(call: &Call, module: Handle) -> Result {
    let mut state = model().lock();
    call.check_current(&state, state.module_device(module)?)?;
    state.unload_module(module)
}

/// Finds a kernel.
pub fn find_function(call: &Call, out: Out<Handle>, module: Handle, name: In<c_char>) -> Result {
    let state = model().lock();
    call.check_current(&state, state.module_device(module)?)?;
    out.set(state.find_function(module, &name.text()?)?)
}

/// Finds a variable.
pub fn find_global(
    call: &Call,
    at: Out<u64>,
    bytes: Out<u64>,
    module: Handle,
    name: In<c_char>,
) -> Result {
    let state = model().lock();
    call.check_current(&state, state.module_device(module)?)?;
    let (address, length) = state.find_global(module, &name.text()?)?;
    at.offer(address);
    bytes.offer(length);
    Ok(())
}

fn function<'a>(call: &Call, state: &'a mut State, handle: Handle) -> Result<&'a mut Function> {
    let owner = state.function(handle)?.device;
    call.check_current(state, owner)?;
    state.function(handle)
}

/// Gives an attribute of a kernel.
pub fn attribute(call: &Call, out: Out<i32>, attribute: u32, handle: Handle) -> Result {
    let (mut state, limits) = (model().lock(), &call.dialect.limits);
    let function = function(call, &mut state, handle)?;
    out.set(match attribute {
        0 => function.most_threads(limits) as i32,
        1 => function.program.kernel.block_memory as i32,
        4 => 32,     // registers
        5 | 6 => 90, // source and binary architecture
        DYNAMIC_MEMORY_ATTRIBUTE => function.most_dynamic_memory(limits) as i32,
        9 => -1, // no preferred carve-out
        2 | 3 | 7 | 10..16 => 0,
        _ => return Err(Reason::InvalidValue.expected("the attribute is unknown")),
    })
}

/// Opts into dynamic block memory, or accepts a hint.
pub fn set_attribute(call: &Call, handle: Handle, attribute: u32, value: i32) -> Result {
    let mut state = model().lock();
    let function = function(call, &mut state, handle)?;
    if attribute != DYNAMIC_MEMORY_ATTRIBUTE {
        return require(matches!(attribute, 9 | 11..16), "the attribute cannot be set");
    }
    let total = function.program.kernel.block_memory.saturating_add(value as u64);
    require(total <= call.dialect.limits.block_memory_opt_in, "the device has less block memory")?;
    function.dynamic_memory_limit = Some(value as u64);
    Ok(())
}

/// Gives the offset and size of a kernel's parameter.
pub fn parameter(
    call: &Call,
    handle: Handle,
    index: usize,
    at: Out<usize>,
    bytes: Out<usize>,
) -> Result {
    let mut state = model().lock();
    let parameter = function(call, &mut state, handle)?.program.kernel.parameters.get(index);
    let parameter = parameter.ok_or(Reason::InvalidValue.expected("there is no such parameter"))?;
    bytes.offer(parameter.len());
    at.set(parameter.start)
}

/// Suggests a grid and a block size. A `limit` of zero is none.
pub fn occupancy(
    call: &Call,
    grid: Out<i32>,
    block: Out<i32>,
    handle: Handle,
    limit: i32,
) -> Result {
    require(limit >= 0, "the block size limit is negative")?;
    let most = function(call, &mut model().lock(), handle)?.most_threads(&call.dialect.limits);
    let threads = if limit == 0 { most as i32 } else { limit.min(most as i32) };
    grid.set(call.dialect.multiprocessors * (2048 / threads.max(64)))?;
    block.set(threads)
}

/// # Safety
/// There is a pointer to a value for each parameter.
unsafe fn gather(kernel: &Kernel, pointers: In<In<u8>>) -> Result<Vec<u8>> {
    let mut arguments = vec![0; kernel.argument_bytes()];
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        for (offset, byte) in arguments[parameter.clone()].iter_mut().enumerate() {
            // SAFETY: the caller guarantees that each parameter has a pointer to its whole value.
            *byte = unsafe { pointers.at(index)?.at(offset) }?;
        }
    }
    Ok(arguments)
}

/// # Safety
/// The list holds keys and values up to some other word, and describes a readable buffer.
unsafe fn unpack(call: &Call, kernel: &Kernel, extra: In<usize>) -> Result<Vec<u8>> {
    let terminator = if call.is_hip() { 3 } else { 0 };
    let (mut buffer, mut size) = (0, 0);
    for index in (0..).step_by(2) {
        // SAFETY: the caller guarantees that the list goes on until its terminator.
        let word = |offset: usize| unsafe { extra.at(index + offset) };
        match word(0)? {
            1 => buffer = word(1)?,
            2 => size = word(1)?,
            key if key == terminator => break,
            key => {
                let breach = format!("`extra` has {key:#x} where its terminator is {terminator}");
                return Err(Reason::InvalidValue.violation(breach));
            }
        }
    }
    require(size != 0, "`extra` gives no size")?;
    // SAFETY: the caller guarantees that the value after key 2 points to a size.
    let mut bytes = unsafe { *(size as *const usize) };
    // HIP's samples pass the size of a struct, with its trailing padding.
    if call.is_hip() && bytes == kernel.argument_bytes().next_multiple_of(8) {
        bytes = kernel.argument_bytes();
    }
    if bytes == 0 {
        return Ok(Vec::new());
    }
    require(buffer != 0 && bytes <= 1 << 16, "`extra` gives no buffer, or an absurd size")?;
    // SAFETY: the caller guarantees that the buffer has that size.
    Ok(unsafe { std::slice::from_raw_parts(buffer as *const u8, bytes) }.to_vec())
}

/// Copies a kernel's arguments from `kernelParams` or from `extra`.
///
/// # Safety
/// The one that is not null describes them.
pub(super) unsafe fn arguments(
    call: &Call,
    kernel: &Kernel,
    pointers: In<In<u8>>,
    extra: In<usize>,
) -> Result<Vec<u8>> {
    require(pointers.is_null() || extra.is_null(), "both kernelParams and extra are given")?;
    // SAFETY: the caller guarantees that the one which is not null describes the arguments.
    unsafe { if extra.is_null() { gather(kernel, pointers) } else { unpack(call, kernel, extra) } }
}

/// Queues a kernel.
///
/// # Safety
/// `pointers` or `extra` describes arguments with which the kernel may be run.
pub unsafe fn launch(
    call: &Call,
    handle: Handle,
    geometry: Geometry,
    stream: Handle,
    pointers: In<In<u8>>,
    extra: In<usize>,
) -> Result {
    let mut state = model().lock();
    let (stream, _) = call.stream(&mut state, stream)?;
    let kernel = &state.function(handle)?.program.kernel;
    if !pointers.is_null() && matches!(call.dialect.vendor, Vendor::Amd(..6)) {
        return Err(Reason::InvalidValue.violation("HIP 5 does not implement kernelParams"));
    }
    // SAFETY: the caller guarantees that `pointers` or `extra` holds this kernel's arguments.
    let launch = unsafe {
        let arguments = arguments(call, kernel, pointers, extra)?;
        KernelCall::new(handle, geometry, call.dialect.limits, arguments)
    };
    state.launch(stream, launch)
}
