//! The calls about modules, their build logs and their native binaries.

use crate::code::{check_known, require_or};
use crate::objects::locked;
use crate::objects::memory::Allocation;
use crate::objects::module::{Log, Module, Source};
use crate::objects::parent::Parent;
use crate::structure::{Tagged, copy_out, structures};
use crate::{code, device, pocl, spirv};
use offload_sim::{Handle, In, MemoryKind, Out, Reason, Result, model};
use std::ffi::c_char;
use std::sync::Arc;

const LARGE_BUFFERS: &str = "-ze-opt-greater-than-4GB-buffer-required";

structures! {
    Description = 0x1b {
        format: u32, bytes: usize, input: In<u8>, options: In<c_char>, constant_count: In<u32>,
    }
}

/// # Safety
/// The description's pointers are valid.
unsafe fn source(description: Description) -> Result<Source> {
    const NATIVE: u32 = 1;
    let Description { format, bytes, input, options, constant_count } = description;
    check_known(format, NATIVE)?;
    require_or(bytes > 0, code::INVALID_SIZE, "the input's size is zero")?;
    // SAFETY: the caller guarantees that `input` has `bytes` bytes.
    let input = unsafe { input.bytes(bytes) }?;
    if format == NATIVE {
        let foreign = Reason::Other(code::INVALID_NATIVE_BINARY);
        return Source::from_native(&input)
            .ok_or(foreign.expected("it is no binary of this device's"));
    }
    if !constant_count.is_null() && constant_count.get()? > 0 {
        return Err(Reason::NotSupported.expected("this driver specialises no constants"));
    }
    let options = if options.is_null() { String::new() } else { options.text()? };
    let has_large_buffers = options.split_whitespace().any(|option| option == LARGE_BUFFERS);
    Ok(Source { spirv: input, has_large_buffers })
}

fn build(context: Parent, device: usize, source: Source) -> Result<Handle> {
    let (mut image, contents) = spirv::read(&source.spirv)?;
    model().lock().settings.keep_source(&source.spirv, "spv");
    let pocl = model().lock().settings.pocl.clone();
    if let Some(home) = pocl {
        image.code = Some(Arc::new(pocl::Loaded::new(&home, &source.spirv, &contents)?));
    }
    let signatures = contents.signatures;
    let names: Vec<_> = image.globals.iter().map(|global| global.name.clone()).collect();
    let handle = model().load_module(device, image)?;
    locked(|objects, state| {
        let mut globals = Vec::new();
        for name in names {
            let (address, bytes) = state.find_global(handle, &name)?;
            let (context, kind) = (context.clone(), MemoryKind::Global);
            objects.allocations.insert(address, Allocation { context, device, kind, bytes });
            globals.push(address);
        }
        let module = Module { this: Parent::new(handle), context, source, signatures, globals };
        Ok(objects.modules.insert(handle, module))
    })
}

/// A log that is asked for is made whether or not the build succeeds, and must be destroyed.
///
/// # Safety
/// The description's pointers are valid.
pub(crate) unsafe fn create(
    context: Handle,
    device: Handle,
    description: Tagged<Description>,
    out: Out<Handle>,
    log: Out<Handle>,
) -> Result {
    let (device, description) = (device::index(device)?, description.read()?);
    let context = locked(|objects, _| objects.context(context))?;
    // SAFETY: the caller guarantees that the description's pointers are valid.
    let outcome = out.fill(|| build(context, device, unsafe { source(description) }?));
    let text = match &outcome {
        Err(fault) if fault.is_violation => return outcome,
        Err(fault) => format!("error: {}\n\0", fault.message),
        Ok(()) => "\0".into(),
    };
    if !log.is_null() {
        log.offer(locked(|objects, state| {
            objects.logs.insert(state.new_handle(), Log { text, _count: state.count_live("log") })
        }));
    }
    outcome
}

pub(crate) fn destroy(module: Handle) -> Result {
    locked(|objects, state| {
        objects.modules.get(module)?.this.check_childless("the module still has kernels")?;
        state.unload_module(module)?;
        for address in objects.modules.remove(module)?.globals {
            objects.allocations.remove(&address);
        }
        Ok(())
    })
}

pub(crate) fn global(module: Handle, name: In<c_char>, size: Out<u64>, out: Out<u64>) -> Result {
    let found = model().lock().find_global(module, &name.text()?);
    let (address, bytes) = found.map_err(|fault| match fault.reason {
        Reason::NotFound => Reason::Other(code::INVALID_GLOBAL_NAME).expected(fault.message),
        _ => fault,
    })?;
    size.offer(bytes);
    out.offer(address);
    Ok(())
}

/// # Safety
/// `out` is null or has `size` bytes.
pub(crate) unsafe fn native_binary(
    module: Handle,
    size: Option<&mut usize>,
    out: Out<u8>,
) -> Result {
    let native = locked(|objects, _| objects.modules.get(module).map(|it| it.source.to_native()))?;
    // SAFETY: the caller guarantees that `out` is null or has `size` bytes.
    unsafe { copy_out(size, out, &native) }
}

/// # Safety
/// `out` is null or has `size` bytes.
pub(crate) unsafe fn log_text(log: Handle, size: Option<&mut usize>, out: Out<u8>) -> Result {
    // SAFETY: the caller guarantees that `out` is null or has `size` bytes.
    locked(|objects, _| unsafe { copy_out(size, out, objects.logs.get(log)?.text.as_bytes()) })
}

pub(crate) fn destroy_log(log: Handle) -> Result {
    locked(|objects, _| objects.logs.remove(log).map(drop))
}
