//! Modules, their build logs and their native binaries.

use crate::code::{self, check_known, demand};
use crate::memory::Allocation;
use crate::objects::{Parent, locked};
use crate::spirv::{self, Signature};
use crate::structure::{Tagged, hand_out, structures};
use crate::{device, pocl};
use offload_sim::{Handle, In, MemoryKind, Out, Reason, Result, Tally, model};
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

const LARGE_BUFFERS: &str = "-ze-opt-greater-than-4GB-buffer-required";
const NATIVE_MAGIC: &[u8] = b"\x7fELFoffload-sim-ze";

structures! {
    Description = 0x1b {
        format: u32, bytes: usize, input: In<u8>, options: In<c_char>, constant_count: In<u32>,
    }
}

/// What a module is built from.
pub(crate) struct Source {
    spirv: Vec<u8>,
    pub(crate) has_large_buffers: bool,
}

impl Source {
    /// The magic, the option, the SPIR-V, and a checksum of them all.
    fn to_native(&self) -> Vec<u8> {
        let mut native = [NATIVE_MAGIC, &[self.has_large_buffers.into()], &self.spirv].concat();
        let mut checksum = DefaultHasher::new();
        checksum.write(&native);
        native.extend(checksum.finish().to_le_bytes());
        native
    }

    fn from_native(native: &[u8]) -> Option<Self> {
        let (content, _) = native.strip_prefix(NATIVE_MAGIC)?.split_last_chunk::<8>()?;
        let (&option, spirv) = content.split_first()?;
        let source = Self { spirv: spirv.into(), has_large_buffers: option == 1 };
        (source.to_native() == native).then_some(source)
    }
}

pub(crate) struct Module {
    pub(crate) this: Parent,
    pub(crate) context: Parent,
    pub(crate) source: Source,
    pub(crate) signatures: BTreeMap<String, Arc<Signature>>,
    globals: Vec<u64>,
}

pub(crate) struct Log {
    text: String,
    _tally: Tally,
}

/// # Safety
/// The description's pointers are valid.
unsafe fn source(description: Description) -> Result<Source> {
    const NATIVE: u32 = 1;
    let Description { format, bytes, input, options, constant_count } = description;
    check_known(format, NATIVE)?;
    demand(bytes > 0, code::INVALID_SIZE, "the input's size is zero")?;
    // SAFETY: the caller's contract.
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
    // SAFETY: the caller's contract.
    let outcome = out.fill(|| build(context, device, unsafe { source(description) }?));
    let text = match &outcome {
        Err(fault) if fault.is_violation => return outcome,
        Err(fault) => format!("error: {}\n\0", fault.message),
        Ok(()) => "\0".into(),
    };
    if !log.is_null() {
        log.offer(locked(|objects, state| {
            objects.logs.insert(state.new_handle(), Log { text, _tally: state.tally("log") })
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
/// As for [`hand_out`].
pub(crate) unsafe fn native_binary(
    module: Handle,
    size: Option<&mut usize>,
    out: Out<u8>,
) -> Result {
    let native = locked(|objects, _| objects.modules.get(module).map(|it| it.source.to_native()))?;
    // SAFETY: the caller's contract.
    unsafe { hand_out(size, out, &native) }
}

/// # Safety
/// As for [`hand_out`].
pub(crate) unsafe fn log_text(log: Handle, size: Option<&mut usize>, out: Out<u8>) -> Result {
    // SAFETY: the caller's contract.
    locked(|objects, _| unsafe { hand_out(size, out, objects.logs.get(log)?.text.as_bytes()) })
}

pub(crate) fn destroy_log(log: Handle) -> Result {
    locked(|objects, _| objects.logs.remove(log).map(drop))
}
