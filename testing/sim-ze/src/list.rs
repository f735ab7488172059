//! The calls that make, close, reset and destroy command lists of both kinds.

use crate::call::deadline;
use crate::code::{INVALID_ENUMERATION, UNSUPPORTED_FEATURE, check_known, require_or};
use crate::device::QUEUES;
use crate::objects::immediate::Immediate;
use crate::objects::list::{List, ListKind};
use crate::objects::locked;
use crate::objects::regular::Regular;
use crate::structure::{Tagged, structures};
use crate::{device, driver};
use offload_sim::{Handle, Out, Result, State, model, require};

structures! {
    QueueDescription = 0xe { group: u32, queue: u32, flags: u32, mode: u32, priority: u32 }
    Description = 0xf { group: u32, flags: u32 }
}

fn check_in_order(is_in_order: bool) -> Result {
    let is_known = !is_in_order || driver::has_in_order_lists();
    require_or(is_known, INVALID_ENUMERATION, "IN_ORDER needs version 1.7")
}

fn insert(
    context: Handle,
    device: usize,
    group: u32,
    kind: impl FnOnce(&mut State) -> ListKind,
) -> Result<Handle> {
    locked(|objects, state| {
        let list = List { context: objects.context(context)?, device, group, kind: kind(state) };
        Ok(objects.lists.insert(state.new_handle(), list))
    })
}

pub(crate) fn create_immediate(
    context: Handle,
    device: Handle,
    description: Tagged<QueueDescription>,
    out: Out<Handle>,
) -> Result {
    const IN_ORDER: u32 = 2;
    const SYNCHRONOUS: u32 = 1;
    let QueueDescription { group, queue, flags, mode, priority } = description.read()?;
    check_known(flags, 3).and(check_known(mode.max(priority), 2))?;
    let (device, is_in_order) = (device::index(device)?, flags & IN_ORDER != 0);
    check_in_order(is_in_order)?;
    let exists = QUEUES.get(group as usize).is_some_and(|&queues| queue < queues);
    require(exists, "the device has no queue of this ordinal and index")?;
    let kind = |state: &mut State| {
        ListKind::Immediate(Immediate::new(state, device, is_in_order, mode == SYNCHRONOUS))
    };
    out.fill(|| insert(context, device, group, kind))
}

pub(crate) fn create_regular(
    context: Handle,
    device: Handle,
    description: Tagged<Description>,
    out: Out<Handle>,
) -> Result {
    const RELAXED_ORDERING: u32 = 1;
    const IN_ORDER: u32 = 8;
    let Description { group, flags } = description.read()?;
    check_known(flags, 15)?;
    let (device, is_in_order) = (device::index(device)?, flags & IN_ORDER != 0);
    check_in_order(is_in_order)?;
    require(!is_in_order || flags & RELAXED_ORDERING == 0, "IN_ORDER excludes RELAXED_ORDERING")?;
    require((group as usize) < QUEUES.len(), "the device has no queue group of this ordinal")?;
    let kind =
        |state: &mut State| ListKind::Regular(Regular::new(is_in_order, state.count_live("list")));
    out.fill(|| insert(context, device, group, kind))
}

pub(crate) fn destroy(list: Handle) -> Result {
    locked(|objects, state| {
        objects.lists.get(list)?.check_idle(state)?;
        if let ListKind::Immediate(immediate) = objects.lists.remove(list)?.kind {
            immediate.streams().try_for_each(|stream| state.destroy_stream(stream))?;
        }
        Ok(())
    })
}

/// An immediate list need not be closed, and stays open.
pub(crate) fn close(list: Handle) -> Result {
    locked(|objects, _| {
        if let ListKind::Regular(regular) = &mut objects.lists.get_mut(list)?.kind {
            regular.close();
        }
        Ok(())
    })
}

/// An idle immediate list holds nothing to forget.
pub(crate) fn reset(list: Handle) -> Result {
    locked(|objects, state| {
        let list = objects.lists.get_mut(list)?;
        list.check_idle(state)?;
        if let ListKind::Regular(regular) = &mut list.kind {
            regular.reset();
        }
        Ok(())
    })
}

pub(crate) fn synchronize(list: Handle, nanoseconds: u64) -> Result {
    let exists = driver::minor_version() >= 6 || driver::has_in_order_lists();
    require_or(exists, UNSUPPORTED_FEATURE, "this call needs version 1.6")?;
    let tails = locked(|objects, state| objects.lists.get(list)?.immediate()?.tails(state))?;
    model().wait_until(tails, deadline(nanoseconds))
}
