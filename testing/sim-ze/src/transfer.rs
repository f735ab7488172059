//! Copies and fills.

use crate::append;
use crate::code::{INVALID_SIZE, OVERLAPPING_REGIONS, require_or};
use crate::command::{Action, Events, Work};
use crate::device::LARGEST_PATTERN;
use crate::objects::{Objects, locked};
use crate::order::MemoryUse;
use offload_sim::{Access, Address, Command, Handle, In, MemoryKind, Rect, Result, State};
use offload_sim::{model, require};

/// `ze_copy_region_t`. A depth of zero means two dimensions.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Region {
    origin: [u32; 3],
    shape: [u32; 3],
}

/// On an in-order list, Intel's driver makes a small copy between the host and a discrete card on
/// the CPU, and so first waits for the list.
fn wait_as_a_copy_on_the_cpu_would(list: Handle, to: Address, from: Address, bytes: u64) -> Result {
    let earlier = locked(|objects, state| {
        let list = objects.lists.get(list)?;
        let kind = |at| state.describe(list.device, at).map(|(kind, ..)| kind);
        let most_bytes = match (kind(to), kind(from)) {
            (Some(MemoryKind::Device), Some(MemoryKind::Host)) => 50 << 10,
            (Some(MemoryKind::Host), Some(MemoryKind::Device)) => 128,
            (Some(MemoryKind::Device), None) => 4 << 20,
            (None, Some(MemoryKind::Device)) => 1 << 10,
            _ => 0,
        };
        match list.immediate() {
            Ok(list) if list.is_in_order() && bytes <= most_bytes => list.tails(state),
            _ => Ok(Vec::new()),
        }
    })?;
    model().wait(earlier)
}

fn action(
    objects: &Objects,
    state: &State,
    list: Handle,
    command: Command,
    uses: Vec<MemoryUse>,
) -> Result<Action> {
    let list = objects.lists.get(list)?;
    for used in &uses {
        objects.check_address(list.context.handle(), used.rect.start)?;
    }
    let command = state.record_command(list.device, command)?;
    Ok(Action::Work(Work { command, uses, kernel: None, check: None }))
}

fn copy_rect(list: Handle, events: Events, to: Rect, from: Rect) -> Result {
    let mut blocks = false;
    let queued = append::append_with(list, events, |objects, state| {
        let device = objects.lists.get(list)?.device;
        let is_pageable = [to, from].iter().any(|end| state.describe(device, end.start).is_none());
        blocks = is_pageable && state.settings.block_pageable;
        let uses = vec![
            MemoryUse { rect: to, access: Access::Write },
            MemoryUse { rect: from, access: Access::Read },
        ];
        action(objects, state, list, Command::Copy { to, from }, uses)
    });
    let Some(mut queued) = queued? else { return Ok(()) };
    queued.blocks |= blocks;
    queued.wait_if_blocking()
}

pub(crate) fn copy(list: Handle, events: Events, to: Address, from: Address, bytes: u64) -> Result {
    require_or(bytes > 0, INVALID_SIZE, "the size is zero")?;
    wait_as_a_copy_on_the_cpu_would(list, to, from, bytes)?;
    copy_rect(list, events, Rect::linear(to, bytes), Rect::linear(from, bytes))
}

/// Reads one end of a pitched copy.
pub(crate) fn rect(
    start: Address,
    region: In<Region>,
    pitch: u32,
    slice_pitch: u32,
) -> Result<Rect> {
    let Region { origin, shape } = region.get()?;
    let (origin @ [x, y, z], [width, height, depth]) =
        (origin.map(u64::from), shape.map(u64::from));
    let (pitch, slice_pitch) = (u64::from(pitch), u64::from(slice_pitch));
    require_or(width > 0 && height > 0, INVALID_SIZE, "the region is empty")?;
    require(pitch >= x + width, "the pitch is below the width plus x")?;
    if depth == 0 {
        require(z == 0, "a region of two dimensions has no z")?;
    } else {
        require(slice_pitch >= pitch.saturating_mul(y + height), "a slice is lower than the rows")?;
    }
    Ok(Rect { start, width, height, depth: depth.max(1), pitch, slice_pitch }.moved_by(origin))
}

pub(crate) fn copy_region(list: Handle, events: Events, to: Rect, from: Rect) -> Result {
    require_or(!to.overlaps(&from), OVERLAPPING_REGIONS, "the source and the target overlap")?;
    copy_rect(list, events, to, from)
}

/// # Safety
/// `pattern` has `unit` bytes.
pub(crate) unsafe fn fill(
    list: Handle,
    events: Events,
    to: Address,
    pattern: In<u8>,
    unit: usize,
    bytes: u64,
) -> Result {
    let is_valid = unit.is_power_of_two() && unit <= LARGEST_PATTERN;
    require_or(is_valid, INVALID_SIZE, "the pattern's size is no power of two within the limit")?;
    let is_whole = bytes > 0 && bytes.is_multiple_of(unit as u64);
    require_or(is_whole, INVALID_SIZE, "the size is zero or no multiple of the pattern's")?;
    // SAFETY: the caller guarantees that `pattern` has `unit` bytes.
    let pattern = unsafe { pattern.bytes(unit) }?;
    let to = Rect::linear(to, bytes);
    let uses = vec![MemoryUse { rect: to, access: Access::Write }];
    append::run(list, events, |objects, state| {
        action(objects, state, list, Command::Fill { to, pattern }, uses)
    })
}
