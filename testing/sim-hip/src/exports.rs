//! The exported functions: those shared with CUDA, then HIP's own.

use crate::device::{attribute, old_properties, properties, select};
use crate::graph::{FillParameters, KernelParameters, kernel_node};
use crate::graph::{add_copy, add_fill, add_linear_copy};
use crate::transfer::{Copy3D, Extent, PitchedPointer, copy_2d, copy_3d, direction, fill_3d};
use offload_sim::cuda_like::graph::{self, Placement};
use offload_sim::cuda_like::transfer::{CopyEnd, copy, fill, fill_2d};
use offload_sim::cuda_like::{device, module, stream};
use offload_sim::{Address, Handle, In, Out, Rect};

offload_sim::shared_exports!(hip);

offload_sim::exports! {
    Early hipRuntimeGetVersion(out: Out<i32>) => device::version(out);
    Plain hipSetDevice(ordinal: i32) => select(ordinal);
    Plain hipDeviceGetAttribute(out: Out<i32>, which: u32, of: i32) => attribute(out, which, of);
    Plain hipGetDeviceProperties(out: Out<[u8; 792]>, of: i32) => old_properties(out, of);
    Plain hipGetDevicePropertiesR0600(out: Out<[u8; 1472]>, of: i32) => properties(out, of);
    Plain hipDeviceGetLimit(out: Out<u64>, limit: u32) => device::limit(out, limit);
    Plain hipDeviceSetLimit(limit: u32, value: u64) => device::set_limit(limit, value);
    Plain hipDeviceEnablePeerAccess(peer: i32, flags: u32) => device::enable_peer(peer, flags);
    Release hipDeviceDisablePeerAccess(peer: i32) => device::disable_peer(peer);

    Plain hipMemcpy(to: Address, from: Address, bytes: u64, kind: u32)
        => copy(to, from, bytes, None, direction(kind)?);
    Plain hipMemcpyAsync(to: Address, from: Address, bytes: u64, kind: u32, on: Handle)
        => copy(to, from, bytes, Some(on), direction(kind)?);
    Plain hipMemcpyPeerAsync
        (to: Address, target: i32, from: Address, source: i32, bytes: u64, on: Handle)
        => copy(to, from, bytes, Some(on), [source, target].map(CopyEnd::Peer));
    Plain hipMemsetAsync(to: Address, value: i32, bytes: u64, on: Handle)
        => fill(to, &[value as u8], bytes, on);
    Plain hipMemset2DAsync(to: Address, pitch: u64, value: i32, width: u64, height: u64, on: Handle)
        => fill_2d(to, pitch, &[value as u8], [width, height], on);
    Plain hipMemset3DAsync(to: PitchedPointer, value: i32, extent: Extent, on: Handle)
        => fill_3d(to, value as u8, extent, on);
    Plain hipMemcpy2DAsync(to: Address, to_pitch: u64, from: Address, from_pitch: u64, width: u64,
        height: u64, kind: u32, on: Handle)
        => copy_2d(
            [Rect::plane(to, to_pitch, width, height), Rect::plane(from, from_pitch, width, height)],
            kind, on
        );
    Plain hipMemcpy3DAsync(copy: In<Copy3D>, on: Handle) => copy_3d(copy, on);

    Plain hipGraphAddKernelNode(out: Out<Handle>, to: Handle, after: In<Handle>, count: usize,
        node: In<KernelParameters>) [to]
        => graph::add_kernel(Placement::new(out, to, after, count)?, kernel_node(node)?);
    Plain hipGraphAddMemcpyNode
        (out: Out<Handle>, to: Handle, after: In<Handle>, count: usize, node: In<Copy3D>) [to]
        => add_copy(Placement::new(out, to, after, count)?, node);
    Plain hipGraphAddMemcpyNode1D(out: Out<Handle>, to: Handle, after: In<Handle>, count: usize,
        target: Address, source: Address, bytes: u64, kind: u32) [to]
        => add_linear_copy(Placement::new(out, to, after, count)?, [target, source], bytes, kind);
    Plain hipGraphAddMemsetNode(out: Out<Handle>, to: Handle, after: In<Handle>, count: usize,
        node: In<FillParameters>) [to]
        => add_fill(Placement::new(out, to, after, count)?, node);
    Plain hipGraphExecKernelNodeSetParams(of: Handle, node: Handle, new: In<KernelParameters>) [of]
        => graph::set_kernel(of, node, kernel_node(new)?);

    Plain hipStreamCreate(out: Out<Handle>) => stream::create(out, 0);
    Plain hipEventCreate(out: Out<Handle>) => stream::create_event(out, 0);
    Plain hipModuleOccupancyMaxPotentialBlockSize
        (grid: Out<i32>, block: Out<i32>, of: Handle, _dynamic: usize, limit: i32)
        => module::occupancy(grid, block, of, limit);
}
