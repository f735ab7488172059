//! Pinned memory from which the patterns of fills are uploaded.

use crate::streams::Streams;
use offload_hal::{Error, EventKind, Memory, Place, Result, lock};
use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};

/// A device's staging buffers. They are reused and not freed, since a free may wait for the device.
pub struct StagingPool<S: Streams> {
    pub(crate) device: Arc<S>,
    buffers: Mutex<VecDeque<StagingBuffer<S>>>,
}

/// Pinned memory that one stream or one graph fills from its start.
pub(crate) struct StagingBuffer<S: Streams> {
    memory: Memory,
    /// While the pool has the buffer and this is not zero, `last_use` is recorded.
    used: u64,
    pub(crate) last_use: S::Event,
}

/// The room that `size` bytes take up in a buffer.
pub(crate) fn padded(size: u64) -> u64 {
    size.next_multiple_of(16)
}

impl<S: Streams> StagingBuffer<S> {
    pub(crate) fn has_room(&self, size: u64) -> bool {
        size <= self.memory.size - self.used
    }

    /// The next `size` bytes, which no work touches.
    pub(crate) fn reserve(&mut self, size: u64) -> Place {
        assert!(self.has_room(size), "the staging buffer is full");
        let place = self.memory.start().advance(self.used);
        self.used += padded(size);
        place
    }
}

impl<S: Streams> StagingPool<S> {
    /// An empty pool for `device`.
    pub fn new(device: &Arc<S>) -> Arc<Self> {
        Arc::new(Self { device: Arc::clone(device), buffers: Mutex::default() })
    }

    /// Releases all buffers.
    ///
    /// # Safety
    /// The device's queues and graphs have all been destroyed.
    pub unsafe fn destroy(&self) -> Result<()> {
        let (device, buffers) = (&self.device, std::mem::take(&mut *lock(&self.buffers)));
        // SAFETY: with no queue or graph left, no work uses the buffers or their events.
        Error::collect(buffers.into_iter().flat_map(|buffer| unsafe {
            [device.destroy_event(&buffer.last_use), device.free_pinned(buffer.memory)]
        }))
    }

    /// An empty buffer of at least `size` bytes, which no work uses.
    pub(crate) fn take(&self, size: u64) -> Result<StagingBuffer<S>> {
        let (device, mut buffers) = (&self.device, lock(&self.buffers));
        let is_idle = |buffer: &StagingBuffer<S>| {
            buffer.used == 0 || device.poll(&buffer.last_use).is_ok_and(|seen| seen.is_complete())
        };
        let found = buffers.iter().position(|it| it.memory.size >= size && is_idle(it));
        if let Some(buffer) = found.and_then(|position| buffers.remove(position)) {
            return Ok(StagingBuffer { used: 0, ..buffer });
        }
        drop(buffers);
        let last_use = device.create_event(EventKind::Plain)?;
        match device.allocate_pinned(size.next_power_of_two()) {
            Ok(memory) => Ok(StagingBuffer { memory, used: 0, last_use }),
            // SAFETY: the event is new.
            Err(error) => Err(error.with_cleanup(unsafe { device.destroy_event(&last_use) })),
        }
    }

    /// Takes back a buffer that no work uses.
    pub(crate) fn return_idle(&self, buffer: StagingBuffer<S>) {
        lock(&self.buffers).push_front(StagingBuffer { used: 0, ..buffer });
    }

    /// Takes back a buffer whose `last_use` has been recorded after all work that uses it.
    pub(crate) fn return_recorded(&self, buffer: StagingBuffer<S>) {
        lock(&self.buffers).push_back(buffer);
    }
}

impl<S: Streams> fmt::Debug for StagingPool<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StagingPool").finish_non_exhaustive()
    }
}
