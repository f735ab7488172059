//! The calls about events and their pools. An event is one of the model's manual events.

use crate::call::deadline;
use crate::code::{INVALID_SIZE, INVALID_SYNCHRONIZATION, check_known, require_or};
use crate::device;
use crate::device::TICK_NANOSECONDS;
use crate::objects::event::{Event, Pool};
use crate::objects::locked;
use crate::objects::parent::Parent;
use crate::structure::{Tagged, array, structures};
use offload_sim::{Handle, In, Interval, Out, Result, model, require};
use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::Instant;

const HOST_SCOPE: u32 = 4;

structures! {
    PoolDescription = 0x10 { flags: u32, count: u32 }
    Description = 0x11 { index: u32, signal_scope: u32, wait_scope: u32 }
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
    let PoolDescription { flags, count: capacity } = description.read()?;
    check_known(flags, 15)?;
    require_or(capacity > 0, INVALID_SIZE, "the pool's count is zero")?;
    // SAFETY: the caller guarantees that `devices` has `count` elements.
    let devices = unsafe { array(count, devices) }?;
    let devices = devices.into_iter().map(device::index).collect::<Result<_>>()?;
    out.fill(|| {
        locked(|objects, state| {
            let (context, handle) = (objects.context(context)?, state.new_handle());
            let (this, taken, _count) =
                (Parent::new(handle), BTreeSet::new(), state.count_live("pool"));
            Ok(objects.pools.insert(
                handle,
                Pool { this, context, flags, count: capacity, devices, taken, _count },
            ))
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
    let Description { index, signal_scope, wait_scope } = description.read()?;
    check_known(signal_scope | wait_scope, 7)?;
    out.fill(|| {
        locked(|objects, state| {
            let pool = objects.pools.get_mut(pool)?;
            require(index < pool.count, "the index is past the pool's end")?;
            require(pool.taken.insert(index), "another event has this index")?;
            let (pool, _count) = (pool.this.clone(), state.count_live("event"));
            let event = Event { pool, index, signal_scope, signalled_by: None, _count };
            Ok(objects.events.insert(state.create_manual_event(), event))
        })
    })
}

pub(crate) fn destroy(event: Handle) -> Result {
    locked(|objects, state| {
        state.destroy_manual_event(event)?;
        let event = objects.events.remove(event)?;
        objects.pools.get_mut(event.pool.handle())?.taken.remove(&event.index);
        Ok(())
    })
}

pub(crate) fn signal(event: Handle) -> Result {
    locked(|objects, state| {
        objects.pool_of(event)?.check_host_visible()?;
        state.set_manual_event(event)?;
        objects.events.get_mut(event)?.signalled_by = None;
        Ok(())
    })
}

pub(crate) fn reset(event: Handle) -> Result {
    locked(|objects, state| {
        state.clear_manual_event(event)?;
        objects.events.get_mut(event)?.signalled_by = None;
        Ok(())
    })
}

pub(crate) fn synchronize(event: Handle, nanoseconds: u64) -> Result {
    locked(|objects, _| {
        objects.pool_of(event)?.check_host_visible()?;
        let flushes = objects.events.get(event)?.signal_scope & HOST_SCOPE != 0;
        require_or(flushes, INVALID_SYNCHRONIZATION, "the event's signal scope lacks HOST")
    })?;
    model().wait_for_manual_event(0, event, deadline(nanoseconds)).map(drop)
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
    require_or(is_timed, INVALID_SYNCHRONIZATION, "the event's pool lacks KERNEL_TIMESTAMP")?;
    out.fill(|| {
        let Interval { start, end } = model().wait_for_manual_event(0, event, deadline(0))?;
        let (start, end) = (start.map_or(POISON, ticks), ticks(end));
        Ok([start, end, start, end])
    })
}
