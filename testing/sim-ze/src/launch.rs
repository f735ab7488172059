//! Launches, and the memory that a kernel may reach.

use crate::append;
use crate::code::{INVALID_GROUP_SIZE, INVALID_LIST_TYPE, require_or};
use crate::command::{Action, Check, Events, Work};
use crate::device::{COMPUTE_GROUP, LIMITS};
use crate::objects::kernel::{Argument, Kernel};
use crate::objects::{Objects, locked};
use crate::order::MemoryUse;
use crate::spirv::Parameter;
use offload_sim::{Address, Command, Geometry, Handle, In, KernelCall, MemoryKind, Reason, Rect};
use offload_sim::{Result, State, model, require};
use std::sync::Arc;

/// How far behind each pointer argument to look for stored pointers, in words.
const SEARCHED: u64 = 32;
const ALL_INDIRECT: u32 = 7;

/// A kernel's arguments at the moment of a launch.
#[derive(Default)]
struct Arguments {
    /// As the model takes them.
    packed: Vec<u8>,
    local_memory: u64,
    /// The first byte behind each pointer, as nothing says how many are used.
    uses: Vec<MemoryUse>,
    /// The words of the arguments that are not pointers.
    values: Vec<u64>,
}

fn gather(kernel: &Kernel, state: &mut State) -> Result<Arguments> {
    let layout = &state.function(kernel.function)?.program.kernel;
    let mut all = Arguments { packed: vec![0; layout.argument_bytes()], ..Arguments::default() };
    let mut places = layout.parameters.iter().cloned();
    for (index, parameter) in kernel.signature.parameters.iter().enumerate() {
        let unset = || Reason::InvalidValue.violation(format!("argument {index} is not set"));
        match kernel.arguments[index].as_ref().ok_or_else(unset)? {
            Argument::Local(bytes) => all.local_memory = all.local_memory.saturating_add(*bytes),
            Argument::Bytes(bytes) => {
                all.packed[places.next().expect("each has a place")].copy_from_slice(bytes);
                let words = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
                if let Parameter::Pointer(access) = *parameter {
                    for word in words.filter(|&word| word != 0) {
                        // SAFETY: `launch` refuses a pointer outside the driver's own allocations.
                        let rect = Rect::linear(unsafe { Address::new(word) }, 1);
                        all.uses.push(MemoryUse { rect, access });
                    }
                } else {
                    all.values.extend(words);
                }
            }
        }
    }
    Ok(all)
}

/// Like Intel's discrete cards, the device has no atomics on host memory. A real driver aborts.
fn check_atomics(objects: &Objects, kernel: &Kernel) -> Result {
    let is_on_host = |&index: &usize| {
        let Some(Argument::Bytes(bytes)) = &kernel.arguments[index] else { return false };
        let found =
            bytes.first_chunk().and_then(|&word| objects.allocation_at(u64::from_ne_bytes(word)));
        found.is_some_and(|(_, allocation)| allocation.kind == MemoryKind::Host)
    };
    let has_none = !kernel.signature.updated_atomically.iter().any(is_on_host);
    require(has_none, "the kernel applies atomics to host memory, which has none")
}

/// Reports pointers that reach a kernel inside values or buffers, and lead to memory that nothing
/// has made resident. It runs just before the kernel, when the buffers hold what it will read.
fn check_residency(
    objects: &Objects,
    state: &State,
    pointers: &[Address],
    values: &[u64],
    flags: u32,
) {
    let start = |pointer: &Address| objects.allocation_at(pointer.value()).map(|(start, _)| start);
    let resident: Vec<_> = pointers.iter().filter_map(start).collect();
    let stored = pointers.iter().flat_map(|&pointer| state.peek(0, pointer, SEARCHED));
    let mut reached =
        stored.chain(values.iter().copied()).filter_map(|word| objects.allocation_at(word));
    let is_allowed = |kind| match kind {
        MemoryKind::Global => true,
        MemoryKind::Host => flags & 1 != 0,
        MemoryKind::Managed => flags & 4 != 0,
        _ => flags & 2 != 0,
    };
    if reached.any(|(start, it)| !resident.contains(&start) && !is_allowed(it.kind)) {
        let breach = "a value or a buffer holds a pointer, and indirect access to it is not set";
        model().report("zeCommandListAppendLaunchKernel", breach);
    }
}

/// # Safety
/// The kernel may be run with the arguments that are set.
pub(crate) unsafe fn launch(
    list: Handle,
    events: Events,
    handle: Handle,
    grid: In<[u32; 3]>,
) -> Result {
    append::run(list, events, |objects, state| {
        let (list, kernel) = (objects.lists.get(list)?, objects.kernels.get(handle)?);
        let (module, context) =
            (objects.modules.get(kernel.module.handle())?, list.context.handle());
        module.context.check_is(context)?;
        require_or(
            list.group == COMPUTE_GROUP,
            INVALID_LIST_TYPE,
            "the list's queue group only copies",
        )?;
        let unset = Reason::Other(INVALID_GROUP_SIZE).violation("the group size is not set");
        let block = kernel.group.ok_or(unset)?;
        let Arguments { packed, local_memory, uses, values } = gather(kernel, state)?;
        let pointers: Vec<_> = uses.iter().map(|used| used.rect.start).collect();
        for start in pointers.iter().map(|pointer| pointer.value()) {
            // A pointer to an allocation's end is the pointer of an empty slice.
            let found = objects.allocation_at(start).or_else(|| objects.allocation_at(start - 1));
            let stray = Reason::InvalidValue.violation("a pointer argument is in no allocation");
            let (_, allocation) = found.ok_or(stray)?;
            allocation.context.check_is(context)?;
            let breach =
                "the memory is past maxMemAllocSize, and the module was not built for that";
            require(!allocation.is_oversized() || module.source.has_large_buffers, breach)?;
        }
        check_atomics(objects, kernel)?;
        let geometry = Geometry { grid: grid.get()?, block, dynamic_memory: local_memory };
        // SAFETY: the caller guarantees that the kernel may be run with the arguments that are set.
        let call = unsafe { KernelCall::new(kernel.function, geometry, LIMITS, packed) };
        let command = state.record_command(list.device, Command::Launch(call))?;
        let flags = kernel.indirect_access;
        let check = move || {
            locked(|objects, state| check_residency(objects, state, &pointers, &values, flags))
        };
        let check = (flags != ALL_INDIRECT).then(|| Arc::new(check) as Check);
        Ok(Action::Work(Work { command, uses, kernel: Some(handle), check }))
    })
}
