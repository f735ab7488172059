//! Immediate command lists.

use crate::call::deadline;
use crate::code::{INVALID_ENUMERATION, OBJECT_IN_USE, UNSUPPORTED_FEATURE, check_known, demand};
use crate::device::{self, COMPUTE_GROUP, QUEUES};
use crate::driver;
use crate::objects::{Parent, locked};
use crate::order::Overlap;
use crate::structure::{Tagged, structures};
use offload_sim::{Handle, Out, Point, Result, State, StreamKind, model, require};

structures! {
    Description = 0xe { group: u32, queue: u32, flags: u32, mode: u32, priority: u32 }
}

/// Its handle is that of its first stream.
pub(crate) struct List {
    pub(crate) context: Parent,
    pub(crate) device: usize,
    pub(crate) computes: bool,
    pub(crate) is_synchronous: bool,
    /// Where the last command went.
    pub(crate) stream: Handle,
    /// Absent if the list is in order.
    pub(crate) overlap: Option<Overlap>,
}

impl List {
    fn streams(&self) -> impl Iterator<Item = Handle> {
        self.overlap.iter().map(|overlap| overlap.spare).chain([self.stream])
    }

    pub(crate) fn tails(&self, state: &State) -> Result<Vec<Point>> {
        self.streams().map(|stream| state.stream_tail(stream)).collect()
    }

    fn check_idle(&self, state: &State) -> Result {
        let is_idle = self.tails(state)?.into_iter().all(|tail| state.has_passed(tail));
        demand(is_idle, OBJECT_IN_USE, "the list has unfinished commands")
    }
}

pub(crate) fn create(
    context: Handle,
    device: Handle,
    description: Tagged<Description>,
    out: Out<Handle>,
) -> Result {
    const IN_ORDER: u32 = 2;
    const SYNCHRONOUS: u32 = 1;
    let Description { group, queue, flags, mode, priority } = description.read()?;
    check_known(flags, 3).and(check_known(mode.max(priority), 2))?;
    let (device, is_in_order) = (device::index(device)?, flags & IN_ORDER != 0);
    let is_known = !is_in_order || driver::has_in_order_lists();
    demand(is_known, INVALID_ENUMERATION, "IN_ORDER needs version 1.7")?;
    let exists = QUEUES.get(group as usize).is_some_and(|&queues| queue < queues);
    require(exists, "the device has no queue of this ordinal and index")?;
    out.fill(|| {
        locked(|objects, state| {
            let context = objects.context(context)?;
            let stream = state.create_stream(device, StreamKind::Independent);
            let overlap = (!is_in_order)
                .then(|| Overlap::new(state.create_stream(device, StreamKind::Helper)));
            let (computes, is_synchronous) = (group == COMPUTE_GROUP, mode == SYNCHRONOUS);
            let list = List { context, device, computes, is_synchronous, stream, overlap };
            Ok(objects.lists.insert(stream, list))
        })
    })
}

pub(crate) fn destroy(list: Handle) -> Result {
    locked(|objects, state| {
        objects.lists.get(list)?.check_idle(state)?;
        objects.lists.remove(list)?.streams().try_for_each(|stream| state.destroy_stream(stream))
    })
}

/// An idle immediate list holds nothing to forget.
pub(crate) fn reset(list: Handle) -> Result {
    locked(|objects, state| objects.lists.get(list)?.check_idle(state))
}

pub(crate) fn synchronize(list: Handle, nanoseconds: u64) -> Result {
    let exists = driver::minor_version() >= 6 || driver::has_in_order_lists();
    demand(exists, UNSUPPORTED_FEATURE, "this call needs version 1.6")?;
    let tails = locked(|objects, state| objects.lists.get(list)?.tails(state))?;
    model().wait_until(tails, deadline(nanoseconds))
}
