//! The untyped core of a buffer: its block, and the record of which queues use it.

use crate::raw::{self, Lease};
use crate::{Error, ErrorKind, MemoryKind, Result};
use offload_hal::{Place, Seq};
use offload_queue::{Access, ByteRange, Timeline, Usage};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{alloc::Layout, fmt, mem::ManuallyDrop, sync::Arc};

pub(crate) struct Storage {
    pub(crate) start: Place,
    pub(crate) size: u64,
    pub(crate) usage: Usage,
    /// Zero until a graph asks for it.
    identity: AtomicU64,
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
        let storage = Self { start, size, usage: Usage::default(), identity: 0.into(), lease };
        if let Some(queue) = queue.filter(|_| in_queue_order) {
            storage.usage.record(queue, queue.submitted(), ByteRange::new(0, size), Access::Write);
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

    /// Fails unless it belongs to `device`, and this process may use that.
    #[inline]
    pub(crate) fn check_device(&self, call: &'static str, device: &raw::Device) -> Result<()> {
        if self.device() == device {
            return device.check_not_inherited(call);
        }
        Err(self.wrong_device(call, device))
    }

    #[cold]
    fn wrong_device(&self, call: &'static str, device: &raw::Device) -> Error {
        let message = format!(
            "the buffer belongs to {}, and is used on another device, {device}; bring it over with \
             copy_from_peer",
            self.device()
        );
        Error::new(ErrorKind::WrongDevice, call, message)
    }

    /// A use of all its bytes.
    #[inline]
    pub(crate) fn whole(&self, access: Access) -> BufferUse<'_> {
        BufferUse { storage: self, bytes: ByteRange::new(0, self.size), access, is_split: false }
    }

    /// A number that no other buffer has had.
    #[inline]
    pub(crate) fn identity(&self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        // Relaxed: only uniqueness matters.
        if self.identity.load(Relaxed) == 0 {
            let _ = self.identity.compare_exchange(0, NEXT.fetch_add(1, Relaxed), Relaxed, Relaxed);
        }
        self.identity.load(Relaxed)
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

/// A buffer, or a slice of one, that some work reads or writes, made from a shared or an exclusive borrow of it.
#[derive(Clone, Copy, Debug)]
pub struct BufferUse<'a> {
    pub(crate) storage: &'a Storage,
    pub(crate) bytes: ByteRange,
    pub(crate) access: Access,
    /// It lies in a half from `split_at`, so another queue may be about to use the other half.
    pub(crate) is_split: bool,
}

impl BufferUse<'_> {
    /// Its first byte.
    #[inline]
    pub(crate) fn place(&self) -> Place {
        self.storage.start.advance(self.bytes.start)
    }

    /// Some of its bytes, counted from its start.
    #[inline]
    pub(crate) fn part(self, bytes: ByteRange) -> Self {
        Self { bytes: self.bytes.part(bytes), ..self }
    }

    /// Orders `queue` behind the work of other queues that conflicts with it.
    #[inline]
    pub(crate) fn admit(&self, queue: &Arc<Timeline>) -> Result<()> {
        if self.is_split {
            self.storage.usage.mark_wider_uses(queue, self.bytes);
        }
        self.storage.usage.admit(queue, self.bytes, self.access)
    }

    /// Whether the CPU may make it now. It asks no driver.
    #[inline]
    pub(crate) fn is_settled(&self) -> bool {
        self.storage.usage.is_settled(self.bytes, self.access)
    }

    /// Blocks until no work conflicts with it.
    #[inline]
    pub(crate) fn wait(&self) -> Result<()> {
        self.storage.usage.wait(self.bytes, self.access)
    }

    /// Whether the CPU can reach its bytes without disturbing work on the buffer's other bytes.
    /// Where shared memory migrates as a whole, a touch would move those too.
    #[inline]
    pub(crate) fn suits_cpu(&self) -> bool {
        let Storage { start, size, .. } = self.storage;
        let moves_more = start.kind == MemoryKind::Shared
            && self.bytes.size() < *size
            && self.storage.device().properties().shared_memory_moves_whole;
        start.host.is_some() && self.bytes.size() > 0 && !moves_more
    }
}

/// Records uses when it is dropped, since a transfer in pieces may fail or unwind after some of them.
pub(crate) struct RecordUsesOnDrop<'a, 'u, Uses: Iterator<Item = BufferUse<'u>> + Clone> {
    timeline: &'a Arc<Timeline>,
    uses: Uses,
    before: Seq,
}

impl<'a, 'u, Uses: Iterator<Item = BufferUse<'u>> + Clone> RecordUsesOnDrop<'a, 'u, Uses> {
    #[inline]
    pub(crate) fn new(timeline: &'a Arc<Timeline>, uses: Uses) -> Self {
        Self { timeline, uses, before: timeline.submitted() }
    }

    /// Records them now, since `last` is known to be the last operation to use them.
    #[inline(always)]
    pub(crate) fn finish(self, last: Seq) {
        ManuallyDrop::new(self).record(last);
    }

    #[inline(always)]
    fn record(&self, last: Seq) {
        if last > self.before {
            let mut host_may_wait = false;
            for used in self.uses.clone() {
                used.storage.usage.record(self.timeline, last, used.bytes, used.access);
                host_may_wait |= used.storage.start.kind != MemoryKind::Device;
            }
            if host_may_wait {
                // Without a marker here, a wait for such a buffer would also be one for later work.
                // If this fails, that wait tries again and reports it.
                let _ = self.timeline.mark_newest();
            }
        }
    }
}

impl<'u, Uses: Iterator<Item = BufferUse<'u>> + Clone> Drop for RecordUsesOnDrop<'_, 'u, Uses> {
    #[cold]
    fn drop(&mut self) {
        self.record(self.timeline.submitted());
    }
}
