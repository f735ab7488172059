//! The exported functions: those shared with CUDA, then HIP's own.

use crate::device::{attribute, old_properties, properties, select};
use offload_sim::cuda_like::transfer::{self, Side, copy, fill, fill_rows};
use offload_sim::cuda_like::{Call, device, module, stream};
use offload_sim::{Address, Handle, Out, Reason, Result, Rows};

offload_sim::shared_exports!(hip);

offload_sim::exports! {
    Early hipRuntimeGetVersion(out: Out<i32>) => device::version(out);
    Plain hipSetDevice(ordinal: i32) => select(ordinal);
    Plain hipDeviceGetAttribute(out: Out<i32>, which: u32, of: i32) => attribute(out, which, of);
    Plain hipGetDeviceProperties(out: Out<[u8; 792]>, of: i32) => old_properties(out, of);
    Plain hipGetDevicePropertiesR0600(out: Out<[u8; 1472]>, of: i32) => properties(out, of);
    Plain hipDeviceEnablePeerAccess(peer: i32, flags: u32) => device::enable_peer(peer, flags);
    Release hipDeviceDisablePeerAccess(peer: i32) => device::disable_peer(peer);

    Plain hipMemcpy(to: Address, from: Address, bytes: u64, kind: u32)
        => copy_by_kind(to, from, bytes, kind, None);
    Plain hipMemcpyAsync(to: Address, from: Address, bytes: u64, kind: u32, on: Handle)
        => copy_by_kind(to, from, bytes, kind, Some(on));
    Plain hipMemcpyPeerAsync
        (to: Address, target: i32, from: Address, source: i32, bytes: u64, on: Handle)
        => copy(to, from, bytes, Some(on), [source, target].map(Side::Peer));
    Plain hipMemsetAsync(to: Address, value: i32, bytes: u64, on: Handle)
        => fill(to, &[value as u8], bytes, on);
    Plain hipMemset2DAsync(to: Address, pitch: u64, value: i32, width: u64, height: u64, on: Handle)
        => fill_rows(to, &[value as u8], Rows { width, height, pitch }, on);

    Plain hipStreamCreate(out: Out<Handle>) => stream::create(out, 0);
    Plain hipEventCreate(out: Out<Handle>) => stream::create_event(out, 0);
    Plain hipModuleOccupancyMaxPotentialBlockSize
        (grid: Out<i32>, block: Out<i32>, of: Handle, _dynamic: usize, limit: i32)
        => module::occupancy(grid, block, of, limit);
}

fn copy_by_kind(
    call: &Call,
    to: Address,
    from: Address,
    bytes: u64,
    kind: u32,
    stream: Option<Handle>,
) -> Result {
    use transfer::{ACROSS, DOWNLOAD, INFERRED, UPLOAD};
    let route = [[Side::Host; 2], UPLOAD, DOWNLOAD, ACROSS, INFERRED].get(kind as usize).copied();
    let route = route.ok_or(Reason::InvalidValue.violation("the kind of copy is unknown"))?;
    copy(call, to, from, bytes, stream, route)
}
