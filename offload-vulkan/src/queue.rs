//! A logical queue. It gathers operations into a batch, and submits when there is a reason to.

use crate::batch::{Batch, Command};
use crate::device::Lanes;
use crate::event::VulkanEvent;
use crate::fill;
use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::lane::{Lane, Point, Step, Submission};
use ash::vk::{self, Handle};
use offload_hal::{
    Arguments, Callback, Endpoint, Error, ErrorKind, Event, Geometry, KernelHandle, Place,
    Progress, Queue, Result, lock,
};
use smallvec::SmallVec;
use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A batch goes once it has this many operations, or has threads and words to this number. By then
/// the cost of a submit is small beside the work.
const BATCH_OPERATIONS: u32 = 256;
const BATCH_WEIGHT: u64 = 1 << 18;
/// With this many batches in flight, the next waits a while for the oldest.
const BATCHES_AHEAD: usize = 16;
/// A destroyed queue leaves this many to the next user of its lane.
const BATCHES_KEPT: usize = 4;
const STALL: Duration = Duration::from_millis(20);

pub(crate) struct VulkanQueue {
    lane: Arc<Lane>,
    home: Arc<Mutex<Lanes>>,
    open: Option<Box<Batch>>,
    weight: u64,
    /// What the open batch waits for.
    waits: SmallVec<[Point; 2]>,
    /// A callback has come since the last value, so an event needs a new one.
    after_callback: bool,
    /// The newest value, whether or not it has left the backlog.
    value: u64,
    /// The value that ends each batch that the lane has, oldest first.
    closed: VecDeque<u64>,
    /// The oldest has been waited for in vain, and may be waiting for the submitter.
    stalled: bool,
}

/// Which thread turns a batch into a command buffer, if it can be submitted now.
enum Encoder {
    Caller,
    Lane,
}

impl VulkanQueue {
    pub(crate) fn new(lane: Arc<Lane>, home: &Arc<Mutex<Lanes>>) -> Self {
        let (value, home) = (lane.submitted(), Arc::clone(home));
        let closed = VecDeque::from(vec![value; lane.batches()]);
        Self {
            lane,
            home,
            open: None,
            weight: 0,
            waits: SmallVec::new(),
            after_callback: false,
            value,
            closed,
            stalled: false,
        }
    }

    /// Records one operation, and submits the batch if that fills it.
    #[inline]
    pub(crate) fn operation(
        &mut self,
        weight: u64,
        record: impl FnOnce(&Gpu, &mut Batch) -> Result<()>,
    ) -> Result<()> {
        self.lane.gpu.check()?;
        let batch = match &mut self.open {
            Some(batch) => batch,
            None => {
                let batch = self.begin_batch()?;
                self.open.insert(batch)
            }
        };
        let gpu = &*self.lane.gpu;
        record(gpu, batch)?;
        self.weight = self.weight.saturating_add(weight);
        let most_operations = BATCH_OPERATIONS.min(gpu.adapter.restrictions.operations_per_submit);
        if self.weight >= BATCH_WEIGHT || batch.has_filled_a_page() {
            self.flush(Encoder::Caller);
        } else if batch.operations >= most_operations {
            // A long run of small operations: the caller is better spent on the next ones.
            self.flush(if self.lane.start_thread().is_ok() {
                Encoder::Lane
            } else {
                Encoder::Caller
            });
        }
        Ok(())
    }

    fn begin_batch(&mut self) -> Result<Box<Batch>> {
        // After a burst, the surplus goes.
        while let Some(later) = self.closed.get(BATCHES_AHEAD)
            && self.lane.wait(*later, Some(Duration::ZERO))?.is_complete()
        {
            self.closed.pop_front();
            // SAFETY: even later work is over.
            unsafe { self.lane.destroy_oldest_batches(1) };
        }
        let may_wait = self.closed.len() >= BATCHES_AHEAD && !self.stalled;
        let patience = if may_wait { STALL } else { Duration::ZERO };
        let oldest = self.closed.front().map(|value| self.lane.wait(*value, Some(patience)));
        let is_over = oldest.transpose()?.is_some_and(Progress::is_complete);
        self.stalled = !is_over && (self.stalled || may_wait);
        match self.closed.pop_front_if(|_| is_over).and_then(|_| self.lane.take_oldest_batch()) {
            Some(mut batch) => {
                // SAFETY: its work is over.
                unsafe { batch.clear() };
                Ok(batch)
            }
            None => Batch::new(&self.lane.gpu),
        }
    }

    /// Gives everything so far a value, and sends it on its way. A failure loses the device.
    fn flush(&mut self, encoder: Encoder) {
        let batch = self.open.take_if(|batch| batch.operations > 0);
        if batch.is_none() && self.waits.is_empty() && !self.after_callback {
            return;
        }
        (self.value, self.weight, self.after_callback) = (self.value + 1, 0, false);
        self.closed.extend(batch.is_some().then_some(self.value));
        let work = Submission { batch, waits: std::mem::take(&mut self.waits), value: self.value };
        match encoder {
            Encoder::Caller => self.lane.submit_or_defer(work),
            Encoder::Lane => self.lane.defer(Step::Submit(work)),
        }
    }

    fn own_event(&self, event: &VulkanEvent) -> bool {
        Arc::ptr_eq(&event.gpu, &self.lane.gpu)
    }
}

fn foreign_event(call: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, call, "the event is not from this Vulkan device")
}

// SAFETY: barriers stand between all operations and at the end of each batch, and the lane keeps
// batches and callbacks in order. Whatever can fail does so before a command is recorded.
unsafe impl Queue for VulkanQueue {
    unsafe fn copy(&mut self, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
        let (Endpoint::Place(to), Endpoint::Place(from)) = (to, from) else {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "copy",
                "Vulkan copies only between buffers",
            ));
        };
        let [target, source] = [to, from].map(|place| vk::Buffer::from_raw(place.handle));
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
        self.operation(size / 4, |_, batch| {
            // SAFETY: the caller's contract.
            unsafe {
                batch.next_operation().add(Command::Copy { from: source, to: target, region })
            };
            Ok(())
        })
    }

    unsafe fn fill(&mut self, to: Place, pattern: &[u8], size: u64) -> Result<()> {
        // SAFETY: the caller's contract.
        self.operation(size / 4, |gpu, batch| unsafe {
            fill::record(gpu, batch, to, pattern, size)
        })
    }

    unsafe fn launch(
        &mut self,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        // SAFETY: a handle is the address of a kernel, which the caller keeps valid.
        self.operation(geometry.threads(), |gpu, batch| unsafe {
            let kernel: &Kernel = &*std::ptr::with_exposed_provenance(kernel.0 as usize);
            kernel.record(gpu, batch, geometry, arguments)
        })
    }

    fn callback(&mut self, callback: Callback) -> Result<()> {
        self.lane.gpu.check().and_then(|()| self.lane.start_thread())?;
        // Callbacks in a row need no submit between them.
        self.after_callback = false;
        self.flush(Encoder::Caller);
        self.lane.defer(Step::Callback { after: self.value, callback });
        self.after_callback = true;
        Ok(())
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event = (event as &mut dyn Any).downcast_mut::<VulkanEvent>();
        let event =
            event.filter(|event| self.own_event(event)).ok_or_else(|| foreign_event("record"))?;
        if let Some(query) = event.timestamp {
            self.operation(0, |_, batch| {
                // SAFETY: the query's earlier use is over, and the event outlives this one.
                unsafe { batch.next_operation().add(Command::Timestamp(query)) };
                Ok(())
            })?;
        }
        self.flush(Encoder::Caller);
        event.point = Some(Point { lane: Arc::clone(&self.lane), value: self.value });
        Ok(())
    }

    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<VulkanEvent>();
        let event =
            event.filter(|event| self.own_event(event)).ok_or_else(|| foreign_event("wait_for"))?;
        let Some(point) = &event.point else { return Ok(()) };
        if point.lane.submitted() < point.value {
            self.lane.start_thread()?;
        }
        // A batch waits as a whole, so earlier operations must not be in it.
        if self.open.as_ref().is_some_and(|batch| batch.operations > 0) {
            self.flush(Encoder::Caller);
        }
        match self.waits.iter_mut().find(|known| Arc::ptr_eq(&known.lane, &point.lane)) {
            Some(known) => known.value = known.value.max(point.value),
            None => self.waits.push(point.clone()),
        }
        Ok(())
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        self.flush(Encoder::Caller);
        self.lane.stop_thread();
        let gpu = &*self.lane.gpu;
        if let Err(cause) = self.lane.wait(self.value, None) {
            gpu.lose(&cause);
        }
        // SAFETY: the queue's work has completed, or the whole device has stopped.
        unsafe {
            self.open.take().into_iter().for_each(|batch| batch.destroy(gpu));
            self.lane.destroy_oldest_batches(self.closed.len().saturating_sub(BATCHES_KEPT));
        }
        lock(&self.home).spare.push(Arc::clone(&self.lane));
        Ok(())
    }
}
