//! Copies and fills.

use crate::code::{INVALID_SIZE, demand};
use crate::command::{Action, Command};
use crate::device::LARGEST_PATTERN;
use crate::objects::locked;
use crate::order::Touch;
use offload_sim::{Access, Address, Handle, In, MemoryKind, Place, Result, Rows, model};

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
        if list.overlap.is_none() && bytes <= most_bytes {
            list.tails(state)
        } else {
            Ok(Vec::new())
        }
    })?;
    model().wait(earlier)
}

pub(crate) fn copy(command: Command, to: Address, from: Address, bytes: u64) -> Result {
    demand(bytes > 0, INVALID_SIZE, "the size is zero")?;
    wait_as_a_copy_on_the_cpu_would(command.list, to, from, bytes)?;
    let queued = locked(|objects, state| {
        let list = objects.lists.get(command.list)?;
        let mut touches = Vec::new();
        let mut end = |address: Address, access| {
            objects.check_address(list.context.handle(), address)?;
            touches.push(Touch { start: address.value(), bytes, access });
            state.span(list.device, address, bytes, access)
        };
        let (to, from) = (end(to, Access::Write)?, end(from, Access::Read)?);
        let is_pageable = [to.place, from.place].contains(&Place::Pageable);
        let action =
            Action::Work(touches, Box::new(|state, on| state.copy(on, to, from).map(drop)));
        let mut queued = command.append(objects, state, action)?;
        queued.blocks |= is_pageable && state.settings.block_pageable;
        Result::Ok(queued)
    });
    queued?.settle()
}

/// # Safety
/// `pattern` has `unit` bytes.
pub(crate) unsafe fn fill(
    command: Command,
    to: Address,
    pattern: In<u8>,
    unit: usize,
    bytes: u64,
) -> Result {
    let is_valid = unit.is_power_of_two() && unit <= LARGEST_PATTERN;
    demand(is_valid, INVALID_SIZE, "the pattern's size is no power of two within the limit")?;
    let is_whole = bytes > 0 && bytes.is_multiple_of(unit as u64);
    demand(is_whole, INVALID_SIZE, "the size is zero or no multiple of the pattern's")?;
    // SAFETY: the caller's contract.
    let pattern = unsafe { pattern.bytes(unit) }?;
    let rows = Rows { width: bytes / unit as u64, height: 1, pitch: 0 };
    let touches = vec![Touch { start: to.value(), bytes, access: Access::Write }];
    let action = Action::Work(touches, Box::new(|state, on| state.fill(on, to, &pattern, rows)));
    let queued = locked(|objects, state| {
        objects.check_address(objects.lists.get(command.list)?.context.handle(), to)?;
        command.append(objects, state, action)
    });
    queued?.settle()
}
