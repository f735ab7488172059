//! An event is a value of a queue's timeline semaphore, and a timestamp query if it is timed.

use crate::error::Named;
use crate::gpu::Gpu;
use crate::virtual_queue::SyncPoint;
use ash::vk;
use offload_hal::{Error, ErrorKind, Event, EventKind, Progress, Result};
use std::{any::Any, sync::Arc, time::Duration};

pub(crate) struct VulkanEvent {
    pub(crate) gpu: Arc<Gpu>,
    pub(crate) point: Option<SyncPoint>,
    pub(crate) timestamp: Option<vk::QueryPool>,
}

impl VulkanEvent {
    pub(crate) fn new(gpu: &Arc<Gpu>, kind: EventKind) -> Result<Self> {
        let query =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
        // SAFETY: the description is complete.
        let pool =
            (kind == EventKind::Timed).then(|| unsafe { gpu.raw.create_query_pool(&query, None) });
        Ok(Self {
            gpu: Arc::clone(gpu),
            point: None,
            timestamp: pool.transpose().of("vkCreateQueryPool")?,
        })
    }

    fn ticks(&self) -> Option<Result<u64>> {
        let (pool, mut ticks) = (self.timestamp.filter(|_| self.point.is_some())?, [0u64]);
        // SAFETY: the query has been recorded, and there is room for its result.
        let read = unsafe {
            self.gpu.raw.get_query_pool_results(pool, 0, &mut ticks, vk::QueryResultFlags::TYPE_64)
        };
        Some(read.of("vkGetQueryPoolResults").map(|()| ticks[0]))
    }
}

// SAFETY: a value is signalled after all earlier work of its queue, and a loss is reported only
// once every hardware queue has stopped.
unsafe impl Event for VulkanEvent {
    fn poll(&self) -> Result<Progress> {
        self.wait(Some(Duration::ZERO))
    }

    fn wait(&self, timeout: Option<Duration>) -> Result<Progress> {
        self.point
            .as_ref()
            .map_or(Ok(Progress::Complete), |point| point.queue.wait(point.value, timeout))
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        if let Some(pool) = self.timestamp.take() {
            // SAFETY: the caller guarantees that no unfinished work writes the query.
            unsafe { self.gpu.raw.destroy_query_pool(pool, None) };
        }
        Ok(())
    }

    fn elapsed_since(&self, start: &dyn Event) -> Result<Duration> {
        let start = (start as &dyn Any).downcast_ref::<Self>().and_then(Self::ticks);
        let (start, end) = start.zip(self.ticks()).ok_or_else(|| {
            Error::new(ErrorKind::InvalidArgument, "elapsed_since", "both events must be timed")
        })?;
        // The counter may be narrower than 64 bits, and wraps.
        let unused_bits = 64 - self.gpu.adapter.family.timestamp_valid_bits.clamp(1, 64);
        let ticks = ((end?.wrapping_sub(start?) << unused_bits) as i64 >> unused_bits).max(0);
        Ok(Duration::from_nanos(
            (ticks as f64 * f64::from(self.gpu.adapter.limits.timestamp_period)) as u64,
        ))
    }
}
