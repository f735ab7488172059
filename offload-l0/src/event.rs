//! A device's events. They are made in pools, and recycled until the device goes.

use crate::adapter::Adapter;
use crate::calls::{Handle, has_code, typed, ze};
use level_zero_sys::*;
use offload_hal::{Error, EventKind, Progress, Result, lock};
use offload_stream::released;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const EVENTS_PER_POOL: u32 = 256;

pub(crate) struct Events {
    adapter: Arc<Adapter>,
    context: Handle<_ze_context_handle_t>,
    by_kind: [Mutex<Pools>; 2],
}

#[derive(Default)]
struct Pools {
    pools: Vec<Handle<_ze_event_pool_handle_t>>,
    /// Every event that has been made, in order of pool and index.
    all: Vec<Handle<_ze_event_handle_t>>,
    /// No unfinished command refers to these.
    idle: Vec<Event>,
}

pub(crate) struct Event {
    pub(crate) handle: Handle<_ze_event_handle_t>,
    kind: EventKind,
    /// When it was last given to a command, if it has not been reset since.
    armed: Mutex<Option<Instant>>,
}

impl Events {
    pub(crate) fn new(adapter: &Arc<Adapter>, context: Handle<_ze_context_handle_t>) -> Self {
        Self { adapter: Arc::clone(adapter), context, by_kind: Default::default() }
    }

    /// An event that no unfinished command refers to.
    pub(crate) fn take(&self, kind: EventKind) -> Result<Event> {
        self.take_idle(kind).map_or_else(|| self.create(kind), Ok)
    }

    pub(crate) fn take_idle(&self, kind: EventKind) -> Option<Event> {
        lock(&self.by_kind[kind as usize]).idle.pop()
    }

    fn create(&self, kind: EventKind) -> Result<Event> {
        let (loader, mut made) = (&self.adapter.loader, lock(&self.by_kind[kind as usize]));
        let index = made.all.len() as u32 % EVENTS_PER_POOL;
        if made.all.len() == made.pools.len() * EVENTS_PER_POOL as usize {
            let timing =
                if kind == EventKind::Timed { ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP } else { 0 };
            let desc = typed!(
                ze_event_pool_desc_t,
                ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE | timing,
                count: EVENTS_PER_POOL,
            );
            let (context, mut device) = (self.context.0, self.adapter.device.0);
            // SAFETY: the description is whole, and `new` is writable.
            made.pools.push(Handle::create(|new| unsafe {
                ze!(loader, zeEventPoolCreate, context, &raw const desc, 1, &raw mut device, new)
            })?);
        }
        // Without the host's scope, results may still be in the device's caches.
        let scope = ZE_EVENT_SCOPE_FLAG_HOST;
        let desc = typed!(ze_event_desc_t, ZE_STRUCTURE_TYPE_EVENT_DESC, index, signal: scope, wait: scope);
        let pool = made.pools[made.pools.len() - 1].0;
        // SAFETY: the index is the pool's next, and `new` is writable.
        let handle = Handle::create(|new| unsafe {
            ze!(loader, zeEventCreate, pool, &raw const desc, new)
        })?;
        made.all.push(handle);
        Ok(Event { handle, kind, armed: Mutex::new(None) })
    }

    /// No unfinished command may refer to the event, and its holder uses it no more.
    pub(crate) fn recycle(&self, event: &Event) {
        let armed = Mutex::new(*lock(&event.armed));
        lock(&self.by_kind[event.kind as usize]).idle.push(Event { armed, ..*event });
    }

    /// # Safety
    /// The device's lists have all been destroyed.
    pub(crate) unsafe fn destroy(&self) -> Result<()> {
        let (loader, mut results) = (&self.adapter.loader, Vec::new());
        for Pools { pools, all, .. } in
            self.by_kind.iter().map(|made| std::mem::take(&mut *lock(made)))
        {
            // SAFETY: with no list left, no command refers to the events. They go before their pools.
            unsafe {
                results.extend(all.iter().map(|event| ze!(loader, zeEventDestroy, event.0)));
                results.extend(pools.iter().map(|pool| ze!(loader, zeEventPoolDestroy, pool.0)));
            }
        }
        Error::collect(results.into_iter().map(released))
    }
}

impl Event {
    /// Lets `append` give the event to a command to signal. An event never resets itself.
    ///
    /// # Safety
    /// No unfinished command refers to the event.
    pub(crate) unsafe fn arm(
        &self,
        loader: &Loader,
        append: impl FnOnce(ze_event_handle_t) -> Result<()>,
    ) -> Result<()> {
        let mut armed = lock(&self.armed);
        if armed.is_some() {
            // SAFETY: the caller guarantees that no unfinished command refers to the event.
            unsafe { ze!(loader, zeEventHostReset, self.handle.0) }?;
            *armed = None;
        }
        let now = Instant::now();
        append(self.handle.0).map(|()| *armed = Some(now))
    }

    pub(crate) fn wait(&self, loader: &Loader, timeout: Option<Duration>) -> Result<Progress> {
        let nanoseconds = timeout.and_then(|timeout| timeout.as_nanos().try_into().ok());
        // SAFETY: the event lasts as long as the device.
        let waited = unsafe {
            match nanoseconds.unwrap_or(u64::MAX) {
                0 => ze!(loader, zeEventQueryStatus, self.handle.0),
                nanoseconds => {
                    ze!(loader, zeEventHostSynchronize, self.handle.0, nanoseconds)
                }
            }
        };
        match waited {
            Err(error) if has_code(&error, ZE_RESULT_NOT_READY) => Ok(Progress::Pending),
            waited => waited.map(|()| Progress::Complete),
        }
    }

    /// The timer wraps, often within minutes. A span longer than the start's age is a negative one.
    pub(crate) fn elapsed_since(&self, adapter: &Adapter, start: &Self) -> Result<Duration> {
        let Adapter { loader, features, .. } = adapter;
        let ticks = |event: &Self| {
            let mut times = ze_kernel_timestamp_result_t::default();
            // SAFETY: the event lasts as long as the device, and `times` is writable.
            unsafe { ze!(loader, zeEventQueryKernelTimestamp, event.handle.0, &raw mut times) }
                .map(|()| times.global.kernelEnd)
        };
        let valid = u64::MAX.unbounded_shr(64u32.saturating_sub(features.timestamp_bits));
        let span = (ticks(self)?.wrapping_sub(ticks(start)?) & valid) as f64;
        let span = Duration::try_from_secs_f64(span * features.nanoseconds_per_tick / 1e9).ok();
        let age = lock(&start.armed).map_or(Duration::ZERO, |armed| armed.elapsed());
        // The two clocks differ a little in rate.
        Ok(span.filter(|span| *span <= age + age / 4).unwrap_or_default())
    }
}
