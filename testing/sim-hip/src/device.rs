//! The simulated device, an MI300X, and the three ways of asking about it.

use crate::compiler::with_cpu_build;
use offload_sim::cuda_like::{Call, Dialect, Vendor, context, device};
use offload_sim::{Limits, Out, Reason, Result, Settings, image, model};

const LIMITS: Limits = Limits {
    dimension_threads: u32::MAX as u64,
    block_threads: 1024,
    block: [1024; 3],
    grid: [i32::MAX as u32, 65_536, 65_536],
    block_memory: 64 << 10,
    block_memory_opt_in: 64 << 10,
};
const MULTIPROCESSORS: u32 = 304;
pub(crate) const LARGEST_PITCH: u64 = i32::MAX as u64;

fn target(settings: &Settings) -> &'static str {
    if settings.xnack { "gfx942:sramecc+:xnack+" } else { "gfx942:sramecc+:xnack-" }
}

pub(crate) fn dialect() -> Dialect {
    let major = model().lock().settings.hip_version;
    Dialect {
        vendor: Vendor::Amd(major),
        device_name: "Simulated MI300X",
        version: major as i32 * 10_000_000 + 200_000,
        multiprocessors: MULTIPROCESSORS as i32,
        limits: LIMITS,
        read_image: |address| {
            let target = target(&model().lock().settings);
            image::read_amd(address, target).map(with_cpu_build)
        },
        observe: crate::error::remember,
    }
}

pub(crate) fn select(_: &Call, ordinal: i32) -> Result {
    context::replace(model().lock().device(ordinal)?)
}

/// A number's attribute, its offsets in the old and the R0600 properties, and its value.
type Property = (u32, [Option<usize>; 2], u32);

fn property_table(settings: &Settings, device: usize) -> Vec<Property> {
    let both = |attribute, old, new, value| (attribute, [Some(old), Some(new)], value);
    let recent = |attribute, new, value| (attribute, [None, Some(new)], value);
    let block_memory = LIMITS.block_memory as u32;
    let mut table = vec![
        both(3, 388, 400, 1),                   // maps host memory
        both(5, 308, 348, 2_100_000),           // clock, in kHz
        both(8, 360, 576, 1),                   // concurrent kernels
        both(9, 780, 676, 1),                   // concurrent managed access
        both(19, 340, 616, 4 << 20),            // L2 cache
        both(23, 328, 360, 9),                  // major
        both(24, 772, 652, 1),                  // managed memory
        both(57, 344, 624, 2048),               // resident threads
        both(61, 332, 364, 4),                  // minor
        both(67, 368, 584, 16 + device as u32), // PCI bus
        both(71, 272, 304, 65_536),             // registers
        both(87, 276, 308, 64),                 // wavefront size
        both(56, 280, 320, LIMITS.block_threads),
        both(58, 712, 312, LARGEST_PITCH as u32),
        both(63, 336, 388, MULTIPROCESSORS),
        both(74, 264, 296, block_memory),
        both(10_002, 376, 1416, block_memory),
        recent(75, 696, block_memory),
        recent(76, 640, block_memory),
        recent(2, 600, 2),  // copy engines
        recent(4, 684, 1),  // registered memory keeps its address
        recent(85, 604, 1), // unified addressing
        recent(88, 744, 1), // stream-ordered memory
        recent(90, 728, 1), // registration
        (89, [None; 2], 1), // virtual memory
        (16, [None; 2], settings.apu.into()),
        (10_017, [None; 2], 1000 * settings.timer_mhz),
    ];
    for (axis, at) in [(0, 0), (1, 4), (2, 8)] {
        table.push(both(26 + axis, 284 + at, 324 + at, LIMITS.block[axis as usize]));
        table.push(both(29 + axis, 296 + at, 336 + at, LIMITS.grid[axis as usize]));
    }
    table
}

pub(crate) fn attribute(call: &Call, out: Out<i32>, attribute: u32, ordinal: i32) -> Result {
    let state = model().lock();
    let device = state.device(ordinal)?;
    let is_known = match attribute {
        // Names and identities, which were never numbers and later became unused slots.
        64 | 86 | 10_001 | 10_003 | 10_004 => false,
        ..=88 | 10_000..=10_016 => true,
        89 | 90 | 10_017 => !matches!(call.dialect.vendor, Vendor::Amd(..6)),
        _ => false,
    };
    if !is_known {
        return Err(Reason::InvalidValue.expected("the attribute is unknown"));
    }
    out.set(
        property_table(&state.settings, device)
            .iter()
            .find(|property| property.0 == attribute)
            .map_or(0, |property| property.2 as i32),
    )
}

/// One version of `hipDeviceProp_t`: its column in the table of properties, and its other offsets.
struct Layout {
    column: usize,
    uuid: Option<usize>,
    total_memory: usize,
    target: usize,
}

fn describe<const BYTES: usize>(call: &Call, ordinal: i32, layout: Layout) -> Result<[u8; BYTES]> {
    let state = model().lock();
    let device = state.device(ordinal)?;
    let mut properties = [0; BYTES];
    let mut put = |offset: Option<usize>, bytes: &[u8]| {
        if let Some(at) = offset {
            properties[at..at + bytes.len()].copy_from_slice(bytes);
        }
    };
    put(Some(0), call.dialect.device_name.as_bytes());
    put(layout.uuid, &device::uuid_of(device));
    put(Some(layout.total_memory), &state.settings.bytes_per_device.to_le_bytes());
    put(Some(layout.target), target(&state.settings).as_bytes());
    for (_, offsets, value) in property_table(&state.settings, device) {
        put(offsets[layout.column], &value.to_le_bytes());
    }
    Ok(properties)
}

pub(crate) fn old_properties(call: &Call, out: Out<[u8; 792]>, ordinal: i32) -> Result {
    let layout = Layout { column: 0, uuid: None, total_memory: 256, target: 396 };
    out.set(describe(call, ordinal, layout)?)
}

pub(crate) fn properties(call: &Call, out: Out<[u8; 1472]>, ordinal: i32) -> Result {
    if matches!(call.dialect.vendor, Vendor::Amd(..6)) {
        return Err(Reason::NotSupported.violation("HIP 5 does not export this function"));
    }
    let layout = Layout { column: 1, uuid: Some(256), total_memory: 288, target: 1160 };
    out.set(describe(call, ordinal, layout)?)
}
