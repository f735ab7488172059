//! Events and their pools. An event is one of the model's signals.

use crate::call::deadline;
use crate::code::{INVALID_SIZE, INVALID_SYNCHRONIZATION, check_known, demand};
use crate::device::{self, TICK_NANOSECONDS};
use crate::objects::{Objects, Parent, locked};
use crate::structure::{Tagged, array, structures};
use offload_sim::{Handle, In, Interval, Out, Result, Tally, model, require};
use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::Instant;

const HOST_VISIBLE: u32 = 1;
const KERNEL_TIMESTAMP: u32 = 4;
const MAPPED_TIMESTAMP: u32 = 8;
const HOST_SCOPE: u32 = 4;

structures! {
    PoolDescription = 0x10 { flags: u32, count: u32 }
    Description = 0x11 { index: u32, signal_scope: u32, wait_scope: u32 }
}

pub(crate) struct Pool {
    this: Parent,
    context: Parent,
    description: PoolDescription,
    /// Those that may use its events. Empty means all.
    devices: Vec<usize>,
    taken: BTreeSet<u32>,
    _tally: Tally,
}

pub(crate) struct Event {
    pool: Parent,
    description: Description,
    /// The list that last promised to signal it.
    pub(crate) signaller: Option<Handle>,
    _tally: Tally,
}

impl Pool {
    pub(crate) fn is_timed(&self) -> bool {
        self.description.flags & (KERNEL_TIMESTAMP | MAPPED_TIMESTAMP) != 0
    }

    /// Checks that a list of this context and device may refer to the pool's events.
    pub(crate) fn check_user(&self, context: Handle, device: usize) -> Result {
        self.context.check_is(context)?;
        let is_visible = self.devices.is_empty() || self.devices.contains(&device);
        demand(is_visible, INVALID_SYNCHRONIZATION, "the event's pool is for other devices")
    }

    fn check_host_visible(&self) -> Result {
        let is_visible = self.description.flags & HOST_VISIBLE != 0;
        demand(is_visible, INVALID_SYNCHRONIZATION, "the event's pool is not HOST_VISIBLE")
    }
}

impl Objects {
    pub(crate) fn pool_of(&self, event: Handle) -> Result<&Pool> {
        self.pools.get(self.events.get(event)?.pool.handle())
    }
}

/// # Safety
/// `devices` has `count` elements.
pub(crate) unsafe fn create_pool(
    context: Handle,
    description: Tagged<PoolDescription>,
    count: u32,
    devices: In<Handle>,
    out: Out<Handle>,
) -> Result {
    let description = description.read()?;
    check_known(description.flags, 15)?;
    demand(description.count > 0, INVALID_SIZE, "the pool's count is zero")?;
    // SAFETY: the caller's contract.
    let devices = unsafe { array(count, devices) }?;
    let devices = devices.into_iter().map(device::index).collect::<Result<_>>()?;
    out.fill(|| {
        locked(|objects, state| {
            let (context, handle) = (objects.context(context)?, state.new_handle());
            let (this, taken, _tally) = (Parent::new(handle), BTreeSet::new(), state.tally("pool"));
            Ok(objects
                .pools
                .insert(handle, Pool { this, context, description, devices, taken, _tally }))
        })
    })
}

pub(crate) fn destroy_pool(pool: Handle) -> Result {
    locked(|objects, _| {
        objects.pools.get(pool)?.this.check_childless("the pool still has events")?;
        objects.pools.remove(pool).map(drop)
    })
}

pub(crate) fn create(pool: Handle, description: Tagged<Description>, out: Out<Handle>) -> Result {
    let description = description.read()?;
    check_known(description.signal_scope | description.wait_scope, 7)?;
    out.fill(|| {
        locked(|objects, state| {
            let pool = objects.pools.get_mut(pool)?;
            require(
                description.index < pool.description.count,
                "the index is past the pool's end",
            )?;
            require(pool.taken.insert(description.index), "another event has this index")?;
            let (pool, _tally) = (pool.this.clone(), state.tally("event"));
            let event = Event { pool, description, signaller: None, _tally };
            Ok(objects.events.insert(state.create_signal(), event))
        })
    })
}

pub(crate) fn destroy(event: Handle) -> Result {
    locked(|objects, state| {
        state.destroy_signal(event)?;
        let event = objects.events.remove(event)?;
        objects.pools.get_mut(event.pool.handle())?.taken.remove(&event.description.index);
        Ok(())
    })
}

pub(crate) fn signal(event: Handle) -> Result {
    locked(|objects, state| {
        objects.pool_of(event)?.check_host_visible()?;
        state.set_signal(event)?;
        objects.events.get_mut(event)?.signaller = None;
        Ok(())
    })
}

pub(crate) fn reset(event: Handle) -> Result {
    locked(|objects, state| {
        state.clear_signal(event)?;
        objects.events.get_mut(event)?.signaller = None;
        Ok(())
    })
}

pub(crate) fn synchronize(event: Handle, nanoseconds: u64) -> Result {
    locked(|objects, _| {
        objects.pool_of(event)?.check_host_visible()?;
        let flushes = objects.events.get(event)?.description.signal_scope & HOST_SCOPE != 0;
        demand(flushes, INVALID_SYNCHRONIZATION, "the event's signal scope lacks HOST")
    })?;
    model().wait_for_signal(0, event, deadline(nanoseconds)).map(drop)
}

/// The timer wraps just after the first moment that anyone asks about.
fn ticks(time: Instant) -> u64 {
    const HEAD_START: i128 = 2;
    static ORIGIN: OnceLock<Instant> = OnceLock::new();
    let origin = *ORIGIN.get_or_init(|| time);
    let nanoseconds = (time - origin).as_nanos() as i128 - (origin - time).as_nanos() as i128;
    u64::from((nanoseconds.div_euclid(TICK_NANOSECONDS.into()) - HEAD_START) as u32)
}

pub(crate) fn timestamp(event: Handle, out: Out<[u64; 4]>) -> Result {
    /// The start of a bare signal, whose duration is undefined.
    const POISON: u64 = 0xA5A5_A5A5;
    let is_timed = locked(|objects, _| objects.pool_of(event).map(Pool::is_timed))?;
    demand(is_timed, INVALID_SYNCHRONIZATION, "the event's pool lacks KERNEL_TIMESTAMP")?;
    out.fill(|| {
        let Interval { start, end } = model().wait_for_signal(0, event, deadline(0))?;
        let (start, end) = (start.map_or(POISON, ticks), ticks(end));
        Ok([start, end, start, end])
    })
}
