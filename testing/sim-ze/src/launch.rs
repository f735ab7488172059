//! Launches, and the memory that a kernel may reach.

use crate::code::{INVALID_GROUP_SIZE, INVALID_LIST_TYPE, demand};
use crate::command::{Action, Command};
use crate::device::LIMITS;
use crate::kernel::{Argument, Kernel};
use crate::objects::{Objects, locked};
use crate::order::Touch;
use crate::spirv::Parameter;
use offload_sim::{Address, Geometry, Handle, HostFunction, In, MemoryKind, Reason, Result, State};
use offload_sim::{model, require};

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
    touches: Vec<Touch>,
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
                    let pointers = words.filter(|&start| start != 0);
                    all.touches.extend(pointers.map(|start| Touch { start, bytes: 1, access }));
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
    values: Vec<u64>,
    flags: u32,
) {
    let start = |pointer: &Address| objects.allocation_at(pointer.value()).map(|(start, _)| start);
    let resident: Vec<_> = pointers.iter().filter_map(start).collect();
    let stored = pointers.iter().flat_map(|&pointer| state.peek(0, pointer, SEARCHED));
    let mut reached = stored.chain(values).filter_map(|word| objects.allocation_at(word));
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
pub(crate) unsafe fn launch(command: Command, handle: Handle, grid: In<[u32; 3]>) -> Result {
    let queued = locked(|objects, state| {
        let (list, kernel) = (objects.lists.get(command.list)?, objects.kernels.get(handle)?);
        let (module, context) =
            (objects.modules.get(kernel.module.handle())?, list.context.handle());
        module.context.check_is(context)?;
        demand(list.computes, INVALID_LIST_TYPE, "the list's queue group only copies")?;
        let unset = Reason::Other(INVALID_GROUP_SIZE).violation("the group size is not set");
        let block = kernel.group.ok_or(unset)?;
        let Arguments { packed, local_memory, touches, values } = gather(kernel, state)?;
        for &Touch { start, .. } in &touches {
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
        // SAFETY: each is in one of the driver's own allocations.
        let pointers: Vec<_> = touches.iter().map(|it| unsafe { Address::new(it.start) }).collect();
        let (function, flags) = (kernel.function, kernel.indirect_access);
        let geometry = Geometry { grid: grid.get()?, block, dynamic_memory: local_memory };
        let work = move |state: &mut State, stream| {
            if flags != ALL_INDIRECT {
                let check = move || {
                    locked(|objects, state| {
                        check_residency(objects, state, &pointers, values, flags)
                    })
                };
                state.call_host(stream, HostFunction::Skippable(Box::new(check)))?;
            }
            // SAFETY: the caller's contract.
            unsafe { state.launch(stream, function, geometry, &LIMITS, packed) }
        };
        let queued = command.append(objects, state, Action::Work(touches, Box::new(work)))?;
        let launches = &mut objects.kernels.get_mut(handle)?.launches;
        if launches.insert(queued.stream, queued.done).is_none() {
            launches.retain(|_, &mut done| !state.has_passed(done));
        }
        Result::Ok(queued)
    });
    queued?.settle()
}
