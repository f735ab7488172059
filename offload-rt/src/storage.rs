//! The untyped core of a buffer: its block, and the record of which queues use it.

use crate::raw::{self, Lease};
use crate::{Error, ErrorKind, MemoryKind, Result};
use offload_hal::{Place, Seq};
use offload_queue::{Access, Timeline, Usage};
use std::{alloc::Layout, fmt, sync::Arc};

pub(crate) struct Storage {
    pub(crate) start: Place,
    pub(crate) size: u64,
    pub(crate) usage: Usage,
    lease: Lease,
}

impl Storage {
    /// Uninitialised memory for `len` elements. With a queue, it may be had in that queue's order.
    #[inline]
    pub(crate) fn new(
        device: &raw::Device,
        queue: Option<&Arc<Timeline>>,
        kind: MemoryKind,
        element: Layout,
        len: usize,
    ) -> Result<Self> {
        let refuse = |kind, why| Err(Error::new(kind, "allocate", why));
        if element.size() == 0 {
            return refuse(ErrorKind::InvalidArgument, "a buffer's elements cannot be zero-sized");
        }
        let size = (len as u64).saturating_mul(element.size() as u64);
        let lease = Lease::new(device)?;
        let (start, in_queue_order) = device.allocate_tracked(
            raw::Holder::User,
            queue,
            kind,
            size,
            element.align() as u64,
        )?;
        let storage = Self { start, size, usage: Usage::default(), lease };
        if let Some(queue) = queue.filter(|_| in_queue_order) {
            storage.usage.record(queue, queue.submitted(), Access::Write);
        }
        if start.host.is_some_and(|host| !host.as_ptr().addr().is_multiple_of(element.align())) {
            return refuse(ErrorKind::Unsupported, "this device aligns mappings to 64 bytes only");
        }
        Ok(storage)
    }

    #[inline]
    pub(crate) fn device(&self) -> &raw::Device {
        self.lease.device()
    }
}

impl Drop for Storage {
    #[inline]
    fn drop(&mut self) {
        if self.size > 0 {
            self.lease.device().free_tracked(
                raw::Holder::User,
                &self.start,
                self.usage.take_fences(),
            );
        }
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at {:?} on {}", self.size, self.start.address, self.device())
    }
}

/// A buffer that some work reads or writes, made from a shared or an exclusive borrow of it.
#[derive(Clone, Copy, Debug)]
pub struct BufferUse<'a> {
    pub(crate) storage: &'a Storage,
    pub(crate) access: Access,
}

/// Records uses when it is dropped, since a transfer in pieces may fail or unwind after some of them.
pub(crate) struct Tracked<'a, 'u, Uses: Iterator<Item = BufferUse<'u>>> {
    timeline: &'a Arc<Timeline>,
    uses: Uses,
    before: Seq,
    /// The last operation to use them, if that is known.
    pub(crate) last: Option<Seq>,
}

impl<'a, 'u, Uses: Iterator<Item = BufferUse<'u>>> Tracked<'a, 'u, Uses> {
    #[inline]
    pub(crate) fn new(timeline: &'a Arc<Timeline>, uses: Uses) -> Self {
        Self { timeline, uses, before: timeline.submitted(), last: None }
    }
}

impl<'u, Uses: Iterator<Item = BufferUse<'u>>> Drop for Tracked<'_, 'u, Uses> {
    #[inline]
    fn drop(&mut self) {
        let last = self.last.unwrap_or_else(|| self.timeline.submitted());
        if last > self.before {
            let mut host_may_wait = false;
            for used in &mut self.uses {
                used.storage.usage.record(self.timeline, last, used.access);
                host_may_wait |= used.storage.start.kind != MemoryKind::Device;
            }
            if host_may_wait {
                // Without a marker here, a wait for such a buffer would also be one for later work.
                // If this fails, that wait tries again and reports it.
                let _ = self.timeline.mark();
            }
        }
    }
}
