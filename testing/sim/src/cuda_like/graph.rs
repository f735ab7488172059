//! Calls that build, instantiate and launch graphs. Each face reads its own structures first.
//!
//! What is said of HIP here comes from its source (`hipamd/src/hip_graph*` in ROCm's `clr`), as its
//! header gives no rules.

use super::transfer::{Direction, check_direction};
use super::{Call, Vendor, module};
use crate::objects::graph::{Executable, Graph};
use crate::objects::work::Work;
use crate::unknown_handle;
use crate::{Address, Command, Geometry, Handle, In, KernelCall, Out, Reason, Recorded, SyncPoint};
use crate::{Rect, Result, State, model, require};

/// Where a new node goes: the parameters that every call to add one begins with.
#[derive(Debug)]
pub struct Placement {
    out: Out<Handle>,
    graph: Handle,
    dependencies: Vec<Handle>,
}

impl Placement {
    /// Reads the dependencies.
    ///
    /// # Safety
    /// `after` has `count` elements.
    pub unsafe fn new(
        out: Out<Handle>,
        graph: Handle,
        after: In<Handle>,
        count: usize,
    ) -> Result<Self> {
        // SAFETY: the caller guarantees that `after` has `count` elements.
        let dependencies = (0..count).map(|index| unsafe { after.at(index) });
        Ok(Self { out, graph, dependencies: dependencies.collect::<Result<_>>()? })
    }

    fn add(self, state: &mut State, command: Recorded) -> Result {
        self.out.fill(|| {
            let node = state.new_handle();
            graph(state, self.graph)?.add(node, command, &self.dependencies)?;
            Ok(node)
        })
    }
}

/// What both vendors' structures for a kernel node hold.
#[derive(Clone, Copy, Debug)]
pub struct KernelNode {
    /// A function of a loaded module.
    pub function: Handle,
    /// The shape of the launch.
    pub geometry: Geometry,
    /// `kernelParams`.
    pub pointers: In<In<u8>>,
    /// `extra`.
    pub extra: In<usize>,
}

/// What both vendors' structures for a memset node hold.
#[derive(Clone, Copy, Debug)]
pub struct FillNode {
    /// The first element.
    pub to: Address,
    /// Bytes from one row's start to the next.
    pub pitch: u64,
    /// The element, in its low bytes.
    pub value: u32,
    /// The size of an element.
    pub element_bytes: u32,
    /// Elements in each row.
    pub width: u64,
    /// How many rows.
    pub height: u64,
}

fn graph(state: &mut State, handle: Handle) -> Result<&mut Graph> {
    state.graphs.get_mut(&handle).ok_or_else(|| unknown_handle("graph", handle))
}

fn executable(state: &mut State, handle: Handle) -> Result<&mut Executable> {
    state.executables.get_mut(&handle).ok_or_else(|| unknown_handle("executable graph", handle))
}

/// Makes an empty graph, which belongs to no context.
pub fn create(_: &Call, out: Out<Handle>, flags: u32) -> Result {
    require(flags == 0, "the flags must be zero")?;
    let mut state = model().lock();
    out.fill(|| {
        let (handle, count) = (state.new_handle(), state.count_live("graph"));
        state.graphs.insert(handle, Graph::new(count));
        Ok(handle)
    })
}

/// Destroys a graph and its nodes. Its executable graphs stay.
pub fn destroy(_: &Call, handle: Handle) -> Result {
    model().lock().graphs.remove(&handle).map(drop).ok_or_else(|| unknown_handle("graph", handle))
}

/// # Safety
/// `extra` has a key and a value at each place before its terminator.
unsafe fn check_hip_extra(call: &Call, extra: In<usize>) -> Result {
    // HIP began to copy the buffer in May 2022, too late for the 5.2 that is simulated.
    let is_copied = !matches!(call.dialect.vendor, Vendor::Amd(..6));
    require(is_copied, "HIP 5 keeps a pointer to a node's `extra`, and does not copy it")?;
    // SAFETY: each key is read only after the one before it, which is no terminator.
    let is_in_order = unsafe { extra.at(0)? == 1 && extra.at(2)? == 2 && extra.at(4)? == 3 };
    require(is_in_order, "a node's `extra` must be the buffer, its size and the terminator 3")
}

/// # Safety
/// `node` describes arguments with which the kernel may be run.
unsafe fn record_kernel(call: &Call, state: &mut State, node: KernelNode) -> Result<Recorded> {
    let KernelNode { function, geometry, pointers, extra } = node;
    let owner = state.function(function)?.device;
    let device = call.check_current(state, owner)?;
    let kernel = &state.function(function)?.program.kernel;
    // SAFETY: the caller guarantees that `pointers` or `extra` holds this kernel's arguments.
    let launch = unsafe {
        if call.is_hip() && !extra.is_null() {
            check_hip_extra(call, extra)?;
        }
        let arguments = module::arguments(call, kernel, pointers, extra)?;
        KernelCall::new(function, geometry, call.dialect.limits, arguments)
    };
    state.record_command(device, Command::Launch(launch))
}

/// Adds a launch, with a copy of its arguments.
///
/// # Safety
/// `node` describes arguments with which the kernel may be run.
pub unsafe fn add_kernel(call: &Call, place: Placement, node: KernelNode) -> Result {
    let state = &mut *model().lock();
    // SAFETY: the caller guarantees that the kernel may be run with these arguments.
    let command = unsafe { record_kernel(call, state, node) }?;
    place.add(state, command)
}

/// Adds a copy that runs on `device`. Pageable memory is read and written when the node runs.
pub fn add_copy(
    call: &Call,
    place: Placement,
    device: usize,
    [to, from]: [Rect; 2],
    direction: Direction,
) -> Result {
    require(!to.is_empty(), "a copy node cannot be empty")?;
    let state = &mut *model().lock();
    check_direction(call, state, call.check_usable(state, device)?, [to, from], direction)?;
    let command = state.record_command(device, Command::Copy { to, from })?;
    place.add(state, command)
}

/// Adds a fill that runs on `device`.
pub fn add_fill(call: &Call, place: Placement, device: usize, node: FillNode) -> Result {
    let FillNode { to, pitch, value, element_bytes, width, height } = node;
    require(matches!(element_bytes, 1 | 2 | 4), "an element must have 1, 2 or 4 bytes")?;
    let to = Rect::plane(to, pitch, width.saturating_mul(element_bytes.into()), height);
    require(!to.is_empty(), "a memset node cannot be empty")?;
    let pattern = value.to_le_bytes()[..element_bytes as usize].to_vec();
    let state = &mut *model().lock();
    let command =
        state.record_command(call.check_usable(state, device)?, Command::Fill { to, pattern })?;
    place.add(state, command)
}

/// Takes a snapshot of a graph, all of whose nodes must be the current device's.
pub fn instantiate(call: &Call, out: Out<Handle>, source: Handle, flags: u64) -> Result {
    const AUTO_FREE: u64 = 1;
    const NODE_PRIORITY: u64 = 8;
    require(flags & !(AUTO_FREE | NODE_PRIORITY) == 0, "a flag is unknown, or not simulated")?;
    let state = &mut *model().lock();
    let (device, commands) = (call.device(state)?, graph(state, source)?.schedule());
    for (_, command) in &commands {
        call.check_current(state, command.device)?;
    }
    out.fill(|| {
        let (handle, _count) = (state.new_handle(), state.count_live("executable"));
        let made = Executable { device, graph: source, commands, last_launch: None, _count };
        state.executables.insert(handle, made);
        Ok(handle)
    })
}

/// Replaces a kernel node's parameters in an executable graph. Queued launches keep the old ones.
///
/// # Safety
/// `parameters` describes arguments with which the kernel may be run.
pub unsafe fn set_kernel(
    call: &Call,
    handle: Handle,
    node: Handle,
    parameters: KernelNode,
) -> Result {
    let state = &mut *model().lock();
    let source = executable(state, handle)?.graph;
    require(state.graphs.contains_key(&source), "the node was destroyed with its graph")?;
    // SAFETY: the caller guarantees that the kernel may be run with these arguments.
    let command = unsafe { record_kernel(call, state, parameters) }?;
    executable(state, handle)?.set_launch(node, command)
}

/// CUDA orders a launch after the executable's previous one, whatever their streams. HIP does
/// nothing of the kind, so there the caller must.
fn follow_launch(call: &Call, state: &mut State, stream: Handle, previous: SyncPoint) -> Result {
    if !call.is_hip() {
        return state.follow(stream, Some(previous));
    }
    let check = move || {
        if !model().lock().has_passed(previous) {
            model().report("hipGraphLaunch", "it is not ordered after the graph's previous launch");
        }
    };
    state.enqueue(stream, Work::Device { run: Box::new(check), leases: Vec::new() }).map(drop)
}

/// Queues every node, or none.
pub fn launch(call: &Call, handle: Handle, stream: Handle) -> Result {
    let state = &mut *model().lock();
    let (stream, device) = call.stream(state, stream)?;
    let executable_graph = executable(state, handle)?;
    require(executable_graph.device == device, "the executable graph is another device's")?;
    let previous = executable_graph.last_launch.filter(|point| point.stream != stream);
    let commands = std::mem::take(&mut executable_graph.commands);
    let queued = state.all_or_nothing(stream, |state| {
        if let Some(previous) = previous {
            follow_launch(call, state, stream, previous)?;
        }
        commands.iter().try_for_each(|(_, command)| state.replay(stream, command))?;
        state.stream_tail(stream)
    });
    let executable_graph = executable(state, handle)?;
    executable_graph.commands = commands;
    executable_graph.last_launch = Some(queued?);
    Ok(())
}

/// Destroys an executable graph, without waiting. CUDA lets its launches finish. HIP promises
/// nothing, and up to 6.1 it destroys the graph's streams at once, so before 7 it must be idle.
pub fn destroy_executable(call: &Call, handle: Handle) -> Result {
    let state = &mut *model().lock();
    let &mut Executable { device, last_launch, .. } = executable(state, handle)?;
    call.check_current(state, device)?;
    let is_pending = last_launch.is_some_and(|point| !state.has_passed(point));
    if is_pending && matches!(call.dialect.vendor, Vendor::Amd(..7)) {
        return Err(
            Reason::InvalidValue.violation("a launch is pending, which HIP 6 may not survive")
        );
    }
    state.executables.remove(&handle);
    Ok(())
}
