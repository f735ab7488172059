//! A device's events. They are made in pools, and recycled until the device goes.

use crate::calls::{Handle, has_code, typed, ze};
use crate::device::Gpu;
use level_zero_sys::*;
use offload_hal::{Error, EventKind, Progress, Result, lock};
use offload_stream::released;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const EVENTS_PER_POOL: u32 = 256;

/// By kind.
#[derive(Default)]
pub(crate) struct Events([Mutex<Supply>; 2]);

#[derive(Default)]
struct Supply {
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
    pub(crate) fn take_idle(&self, kind: EventKind) -> Option<Event> {
        lock(&self.0[kind as usize]).idle.pop()
    }

    pub(crate) fn create(&self, gpu: &Gpu, kind: EventKind) -> Result<Event> {
        let (loader, mut supply) = (gpu.loader(), lock(&self.0[kind as usize]));
        let index = supply.all.len() as u32 % EVENTS_PER_POOL;
        if supply.all.len() == supply.pools.len() * EVENTS_PER_POOL as usize {
            let timing =
                if kind == EventKind::Timed { ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP } else { 0 };
            let wish = typed!(
                ze_event_pool_desc_t,
                ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE | timing,
                count: EVENTS_PER_POOL,
            );
            let (context, mut device) = (gpu.context.0, gpu.adapter.device.0);
            // SAFETY: the description is whole, and `new` is writable.
            supply.pools.push(Handle::create(|new| unsafe {
                ze!(loader, zeEventPoolCreate, context, &raw const wish, 1, &raw mut device, new)
            })?);
        }
        // Without the host's scope, results may still be in the device's caches.
        let scope = ZE_EVENT_SCOPE_FLAG_HOST;
        let wish = typed!(ze_event_desc_t, ZE_STRUCTURE_TYPE_EVENT_DESC, index, signal: scope, wait: scope);
        let pool = supply.pools[supply.pools.len() - 1].0;
        // SAFETY: the index is the pool's next, and `new` is writable.
        let handle = Handle::create(|new| unsafe {
            ze!(loader, zeEventCreate, pool, &raw const wish, new)
        })?;
        supply.all.push(handle);
        Ok(Event { handle, kind, armed: Mutex::new(None) })
    }

    /// No unfinished command may refer to the event, and its holder uses it no more.
    pub(crate) fn recycle(&self, event: &Event) {
        let armed = Mutex::new(*lock(&event.armed));
        lock(&self.0[event.kind as usize]).idle.push(Event { armed, ..*event });
    }

    /// # Safety
    /// The device's lists have all been destroyed.
    pub(crate) unsafe fn destroy(&self, gpu: &Gpu) -> Result<()> {
        let mut results = Vec::new();
        for Supply { pools, all, .. } in
            self.0.iter().map(|supply| std::mem::take(&mut *lock(supply)))
        {
            // SAFETY: the caller's contract. Events go before their pools.
            unsafe {
                results.extend(all.iter().map(|event| ze!(gpu.loader(), zeEventDestroy, event.0)));
                results
                    .extend(pools.iter().map(|pool| ze!(gpu.loader(), zeEventPoolDestroy, pool.0)));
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
        gpu: &Gpu,
        append: impl FnOnce(ze_event_handle_t) -> Result<()>,
    ) -> Result<()> {
        let mut armed = lock(&self.armed);
        if armed.is_some() {
            // SAFETY: the caller's contract.
            unsafe { ze!(gpu.loader(), zeEventHostReset, self.handle.0) }?;
            *armed = None;
        }
        let now = Instant::now();
        append(self.handle.0).map(|()| *armed = Some(now))
    }

    pub(crate) fn wait(&self, gpu: &Gpu, timeout: Option<Duration>) -> Result<Progress> {
        let nanoseconds = timeout.and_then(|timeout| timeout.as_nanos().try_into().ok());
        // SAFETY: the event lasts as long as the device.
        let waited = unsafe {
            match nanoseconds.unwrap_or(u64::MAX) {
                0 => ze!(gpu.loader(), zeEventQueryStatus, self.handle.0),
                nanoseconds => {
                    ze!(gpu.loader(), zeEventHostSynchronize, self.handle.0, nanoseconds)
                }
            }
        };
        match waited {
            Err(error) if has_code(&error, ZE_RESULT_NOT_READY) => Ok(Progress::Pending),
            waited => waited.map(|()| Progress::Complete),
        }
    }

    /// The timer wraps, often within minutes. A span longer than the start's age is a negative one.
    pub(crate) fn elapsed_since(&self, gpu: &Gpu, start: &Self) -> Result<Duration> {
        let ticks = |event: &Self| {
            let mut times = ze_kernel_timestamp_result_t::default();
            // SAFETY: the event lasts as long as the device, and `times` is writable.
            unsafe {
                ze!(gpu.loader(), zeEventQueryKernelTimestamp, event.handle.0, &raw mut times)
            }
            .map(|()| times.global.kernelEnd)
        };
        let traits = &gpu.adapter.traits;
        let valid = u64::MAX.unbounded_shr(64u32.saturating_sub(traits.timestamp_bits));
        let span = (ticks(self)?.wrapping_sub(ticks(start)?) & valid) as f64;
        let span = Duration::try_from_secs_f64(span * traits.nanoseconds_per_tick / 1e9).ok();
        let age = lock(&start.armed).map_or(Duration::ZERO, |armed| armed.elapsed());
        // The two clocks differ a little in rate.
        Ok(span.filter(|span| *span <= age + age / 4).unwrap_or_default())
    }
}
