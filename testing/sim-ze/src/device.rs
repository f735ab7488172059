//! The devices, and what they say about themselves.

use crate::driver::{self, version_one};
use crate::structure::{Body, Tagged, enumerate, padded, structures};
use offload_sim::{Handle, Limits, Out, Reason, Result, State, model};

const FIRST: Handle = 0x2000;
const SPACING: Handle = 16;

pub(crate) const LARGEST_ALLOCATION: u64 = (4 << 30) - 4096;
pub(crate) const LARGEST_PATTERN: usize = 16;
pub(crate) const ARGUMENT_BYTES: usize = 2048;
pub(crate) const SPIRV_MINOR: u32 = 4;
pub(crate) const TICK_NANOSECONDS: u64 = 80;
pub(crate) const LIMITS: Limits = Limits {
    grid: [u32::MAX, 65_535, 65_535],
    block: [1024; 3],
    block_threads: 1024,
    dimension_threads: u64::MAX,
    block_memory: 64 << 10,
    block_memory_opt_in: 64 << 10,
};

/// The queues of each group. The first only copies, to catch those who assume ordinal zero.
pub(crate) const QUEUES: [u32; 2] = [1, 4];
pub(crate) const COMPUTE_GROUP: u32 = 1;

structures! {
    Properties = 0x3 {
        kind: u32, vendor: u32, model: u32, flags: u32, subdevice: u32, megahertz: u32,
        largest_allocation: u64, hardware_contexts: u32, highest_priority: u32,
        unit_threads: u32, unit_width: u32, subslice_units: u32, slice_subslices: u32, slices: u32,
        timer_resolution: u64, timestamp_bits: u32, kernel_timestamp_bits: u32,
        uuid: [u8; 16], name: [u8; 256],
    }
    Compute = 0x4 {
        group_threads: u32, group: [u32; 3], grid: [u32; 3], local_memory: u32,
        subgroup_size_count: u32, subgroup_sizes: [u32; 8],
    }
    Modules = 0x5 {
        spirv: u32, flags: u32, float_flags: [u32; 3], argument_bytes: u32, printf_bytes: u32,
        native_uuid: [u8; 16],
    }
    QueueGroup = 0x6 { flags: u32, largest_pattern: usize, queues: u32 }
    Memory = 0x7 { flags: u32, megahertz: u32, bus_bits: u32, bytes: u64, name: [u8; 256] }
    MemoryAccess = 0x8 { host: u32, device: u32, shared: u32, shared_across: u32, system: u32 }
}

fn handles(state: &State) -> impl Iterator<Item = Handle> {
    (0..state.settings.devices as u64).map(|index| FIRST + index * SPACING)
}

/// Checks a handle, and gives the model's index.
pub(crate) fn index(device: Handle) -> Result<usize> {
    let found = handles(&model().lock()).position(|it| it == device);
    found.ok_or_else(|| Reason::InvalidDevice.violation(format!("{device:#x} is no device")))
}

/// # Safety
/// `out` is null or has `count` elements.
pub(crate) unsafe fn get(driver: Handle, count: Option<&mut u32>, out: Out<Handle>) -> Result {
    driver::check(driver)?;
    let devices: Vec<_> = handles(&model().lock()).collect();
    // SAFETY: the caller guarantees that `out` is null or has `count` elements.
    unsafe { enumerate(count, out, &devices) }
}

pub(crate) fn properties(device: Handle, out: Tagged<Properties>) -> Result {
    const SINCE_1_2: u32 = 0x2_0006;
    let (tag, timer_resolution) = match out.tag()? {
        SINCE_1_2 => (SINCE_1_2, 1_000_000_000 / TICK_NANOSECONDS),
        _ => (Properties::TYPE, TICK_NANOSECONDS),
    };
    let properties = Properties {
        kind: 1, // a GPU
        vendor: 0x8086,
        model: 0x56a0,
        flags: 0,
        subdevice: 0,
        megahertz: 2400,
        largest_allocation: LARGEST_ALLOCATION,
        hardware_contexts: 65_536,
        highest_priority: 0,
        unit_threads: 8,
        unit_width: 8,
        subslice_units: 16,
        slice_subslices: 4,
        slices: 8,
        timer_resolution,
        timestamp_bits: 36,
        kernel_timestamp_bits: 32,
        uuid: padded(&format!("simulated-arc-{}", index(device)?)),
        name: padded("Simulated Arc"),
    };
    out.write_as(tag, properties)
}

pub(crate) fn compute(device: Handle, out: Tagged<Compute>) -> Result {
    index(device)?;
    out.write(Compute {
        group_threads: LIMITS.block_threads,
        group: LIMITS.block,
        grid: LIMITS.grid,
        local_memory: LIMITS.block_memory as u32,
        subgroup_size_count: 3,
        subgroup_sizes: [8, 16, 32, 0, 0, 0, 0, 0],
    })
}

pub(crate) fn modules(device: Handle, out: Tagged<Modules>) -> Result {
    const HALVES: u32 = 1;
    const DOUBLES_AND_LONG_ATOMICS: u32 = 0b110;
    index(device)?;
    let wide = if model().lock().settings.no_wide_types { 0 } else { DOUBLES_AND_LONG_ATOMICS };
    out.write(Modules {
        spirv: version_one(SPIRV_MINOR),
        flags: HALVES | wide,
        float_flags: [0x3f; 3],
        argument_bytes: ARGUMENT_BYTES as u32,
        printf_bytes: 4 << 20,
        native_uuid: padded("offload-sim-ze"),
    })
}

/// # Safety
/// `out` is null or has `count` elements.
pub(crate) unsafe fn queue_groups(
    device: Handle,
    count: Option<&mut u32>,
    out: Tagged<QueueGroup>,
) -> Result {
    const COMPUTE: u32 = 1;
    const COPY: u32 = 2;
    index(device)?;
    let group = |flags, queues| QueueGroup { flags, largest_pattern: LARGEST_PATTERN, queues };
    // SAFETY: the caller guarantees that `out` is null or has `count` elements.
    unsafe { out.enumerate(count, &[group(COPY, QUEUES[0]), group(COMPUTE | COPY, QUEUES[1])]) }
}

/// # Safety
/// `out` is null or has `count` elements.
pub(crate) unsafe fn memories(
    device: Handle,
    count: Option<&mut u32>,
    out: Tagged<Memory>,
) -> Result {
    index(device)?;
    let bytes = model().lock().settings.bytes_per_device;
    let memory = Memory { flags: 0, megahertz: 2000, bus_bits: 256, bytes, name: padded("DDR") };
    // SAFETY: the caller guarantees that `out` is null or has `count` elements.
    unsafe { out.enumerate(count, &[memory]) }
}

pub(crate) fn memory_access(device: Handle, out: Tagged<MemoryAccess>) -> Result {
    const PLAIN: u32 = 1;
    const ATOMIC: u32 = PLAIN | 2;
    index(device)?;
    out.write(MemoryAccess {
        host: PLAIN,
        device: ATOMIC,
        shared: ATOMIC,
        shared_across: PLAIN,
        system: 0,
    })
}

pub(crate) fn can_access_peer(device: Handle, peer: Handle, out: Out<u8>) -> Result {
    index(device).and(index(peer))?;
    out.set(1)
}

pub(crate) fn status(device: Handle) -> Result {
    index(device).map(drop)
}
