//! HIP's structures for the nodes of a graph. A node belongs to the device that is current.

use crate::transfer::{Copy3D, allocation_bytes, direction};
use offload_sim::cuda_like::Call;
use offload_sim::cuda_like::graph::{self, FillNode, KernelNode, Placement};
use offload_sim::{Address, Geometry, Handle, In, Rect, Result, model, require};

/// `hipKernelNodeParams`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct KernelParameters {
    block: [u32; 3],
    extra: In<usize>,
    /// The header asks for a host function. Since March 2022 a module's function does too.
    function: Handle,
    grid: [u32; 3],
    pointers: In<In<u8>>,
    dynamic_memory: u32,
}

/// `hipMemsetParams`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct FillParameters {
    to: Address,
    element_bytes: u32,
    height: u64,
    pitch: u64,
    value: u32,
    width: u64,
}

fn current_device(call: &Call) -> Result<usize> {
    call.device(&model().lock())
}

pub(crate) fn kernel_node(parameters: In<KernelParameters>) -> Result<KernelNode> {
    let KernelParameters { block, extra, function, grid, pointers, dynamic_memory } =
        parameters.get()?;
    let geometry = Geometry { grid, block, dynamic_memory: dynamic_memory.into() };
    Ok(KernelNode { function, geometry, pointers, extra })
}

pub(crate) fn add_copy(call: &Call, place: Placement, copy: In<Copy3D>) -> Result {
    let (ends @ [to, from], direction) = copy.get()?.read(call)?;
    let known = allocation_bytes(call, to.start)?.or(allocation_bytes(call, from.start)?);
    let has_gaps = ends.iter().any(|end| end.extent() > end.bytes());
    require(known.is_some() || !has_gaps, "a node between pageable ends ignores their pitches")?;
    graph::add_copy(call, place, current_device(call)?, ends, direction)
}

pub(crate) fn add_linear_copy(
    call: &Call,
    place: Placement,
    ends: [Address; 2],
    bytes: u64,
    kind: u32,
) -> Result {
    let ends = ends.map(|start| Rect::linear(start, bytes));
    graph::add_copy(call, place, current_device(call)?, ends, direction(kind)?)
}

pub(crate) fn add_fill(call: &Call, place: Placement, parameters: In<FillParameters>) -> Result {
    let FillParameters { to, element_bytes, height, pitch, value, width } = parameters.get()?;
    // HIP counts the gap after the last row too, even where there is only one row.
    let fits =
        allocation_bytes(call, to)?.is_none_or(|bytes| pitch.saturating_mul(height) <= bytes);
    require(fits, "pitch × height is larger than the allocation")?;
    let node = FillNode { to, pitch, value, element_bytes, width, height };
    graph::add_fill(call, place, current_device(call)?, node)
}
