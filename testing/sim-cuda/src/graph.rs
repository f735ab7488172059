//! CUDA's structures for the nodes of a graph.

use crate::context::live_device;
use crate::pitched::Copy3D;
use offload_sim::cuda_like::Call;
use offload_sim::cuda_like::graph::{self, FillNode, KernelNode, Placement};
use offload_sim::{Address, Geometry, Handle, In, Result};

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct KernelParameters {
    function: Handle,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_memory: u32,
    pointers: In<In<u8>>,
    extra: In<usize>,
    /// A library's kernel and its context, which count only where there is no function.
    _library_kernel: [Handle; 2],
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct FillParameters {
    to: Address,
    pitch: u64,
    value: u32,
    element_bytes: u32,
    width: u64,
    height: u64,
}

pub(crate) fn kernel_node(parameters: In<KernelParameters>) -> Result<KernelNode> {
    let KernelParameters { function, grid, block, dynamic_memory, pointers, extra, .. } =
        parameters.get()?;
    let geometry = Geometry { grid, block, dynamic_memory: dynamic_memory.into() };
    Ok(KernelNode { function, geometry, pointers, extra })
}

pub(crate) fn add_copy(call: &Call, place: Placement, copy: In<Copy3D>, context: Handle) -> Result {
    let (ends, direction) = copy.get()?.read()?;
    graph::add_copy(call, place, live_device(context)?, ends, direction)
}

pub(crate) fn add_fill(
    call: &Call,
    place: Placement,
    parameters: In<FillParameters>,
    context: Handle,
) -> Result {
    let FillParameters { to, pitch, value, element_bytes, width, height } = parameters.get()?;
    let node = FillNode { to, pitch, value, element_bytes, width, height };
    graph::add_fill(call, place, live_device(context)?, node)
}
