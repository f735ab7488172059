//! Queues and events.

use crate::abi::{event_info, queue_info};
use crate::failure::{Result, given, unknown};
use crate::handles::{Handle, Kind};
use crate::info::{Out, Value, put};
use crate::session::Session;
use crate::table::Table;
use offload_rt::raw;
use std::ffi::c_void;
use std::ptr::{NonNull, with_exposed_provenance_mut};

pub(crate) static QUEUES: Table<Queue> = Table::new(Kind::Queue);
pub(crate) static EVENTS: Table<Event> = Table::new(Kind::Event);

pub(crate) struct Queue {
    pub(crate) raw: raw::Queue,
    pub(crate) device: Handle,
}

pub(crate) struct Event {
    pub(crate) raw: raw::Event,
    queue: Handle,
}

pub(crate) type HostFunction = unsafe extern "C" fn(*mut c_void);

/// # Safety
/// `out` is writable.
pub(crate) unsafe fn create(session: &Session, device: Handle, out: Out<Handle>) -> Result<()> {
    let owner = session.device(device)?;
    let create = || QUEUES.insert(Queue { raw: owner.open(&session.context)?.queue()?, device });
    // SAFETY: the caller guarantees that `out` is writable.
    unsafe { put(out, "Queue", create) }
}

pub(crate) fn info(queue: Handle, name: u32) -> Result<Value> {
    QUEUES.with(queue, |queue| match name {
        queue_info::DEVICE => Ok(queue.device.into()),
        queue_info::EMPTY => Ok(Value::Flag(queue.raw.poll()?.is_complete())),
        _ => Err(unknown("ol_queue_info_t", name)),
    })
}

/// # Safety
/// Any thread may call `function` with `data`.
pub(crate) unsafe fn call(
    queue: Handle,
    function: Option<HostFunction>,
    data: *mut c_void,
) -> Result<()> {
    QUEUES.with(queue, |queue| {
        let (function, data) = (given(function, "Callback")?, data.expose_provenance());
        // SAFETY: the caller guarantees that any thread may call `function` with `data`.
        Ok(queue.raw.callback(move || unsafe { function(with_exposed_provenance_mut(data)) })?)
    })
}

/// # Safety
/// `events` has `count` handles.
pub(crate) unsafe fn wait_for(
    queue: Handle,
    events: Option<NonNull<Handle>>,
    count: usize,
) -> Result<()> {
    QUEUES.with(queue, |queue| {
        // SAFETY: the caller guarantees that `events` has `count` handles.
        let handles =
            unsafe { NonNull::slice_from_raw_parts(given(events, "Events")?, count).as_ref() };
        // All are checked first, so that a refused call adds nothing to the queue.
        let events = handles.iter().map(|event| EVENTS.with(*event, |event| Ok(event.raw.clone())));
        let events = events.collect::<Result<Vec<_>>>()?;
        Ok(events.iter().try_for_each(|event| queue.raw.wait_for(event))?)
    })
}

/// # Safety
/// `out` is writable.
#[inline]
pub(crate) unsafe fn create_event(queue: Handle, out: Out<Handle>) -> Result<()> {
    // SAFETY: the caller guarantees that `out` is writable.
    QUEUES.with(queue, |source| unsafe {
        put(out, "Event", || EVENTS.insert(Event { raw: source.raw.event()?, queue }))
    })
}

pub(crate) fn event_info(event: Handle, name: u32) -> Result<Value> {
    EVENTS.with(event, |event| match name {
        event_info::QUEUE => Ok(event.queue.into()),
        event_info::IS_COMPLETE => Ok(Value::Flag(event.raw.poll()?.is_complete())),
        _ => Err(unknown("ol_event_info_t", name)),
    })
}

pub(crate) fn destroy_all() {
    EVENTS.clear();
    QUEUES.clear();
}
