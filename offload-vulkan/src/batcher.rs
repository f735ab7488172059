//! Gathering a queue's operations into batches, and submitting each when there is a reason to.

use crate::batch::Batch;
use crate::gpu::Gpu;
use crate::lane::{Lane, Point, Step, Submission};
use offload_hal::{Callback, Reservation, Result};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// A batch goes once it has this many operations, or has threads and words to this number. By then
/// the cost of a submit is small beside the work.
const BATCH_OPERATIONS: u32 = 256;
const BATCH_WEIGHT: u64 = 1 << 18;
/// With this many batches in flight, the next waits for the oldest.
const BATCHES_AHEAD: usize = 16;
/// A queue that makes no progress for this long may be waiting for the submitter, so this many more
/// batches are let in.
const STALL: Duration = Duration::from_millis(50);
const BATCHES_PER_STALL: usize = 128;
/// A destroyed queue leaves this many to the next user of its lane.
const BATCHES_KEPT: usize = 4;

/// The part of a queue that its submitter shares with the device's flusher.
pub(crate) struct Batcher {
    pub(crate) lane: Arc<Lane>,
    /// The flusher will come by.
    pub(crate) is_listed: bool,
    open: Option<Box<Batch>>,
    weight: u64,
    /// What the open batch waits for.
    waits: SmallVec<[Point; 2]>,
    /// Taken if some of that had not been submitted, since the batch must then go to the backlog.
    reservation: Option<Reservation<Step>>,
    /// A callback has come since the last value, so an event needs a new one.
    after_callback: bool,
    /// The newest value, whether or not it has left the backlog.
    value: u64,
    /// The value that ends each batch that the lane has, oldest first.
    closed: VecDeque<u64>,
    /// How often the oldest has been waited for in vain.
    stalls: usize,
}

/// Which thread turns a batch into a command buffer, if it can be submitted now.
#[derive(PartialEq, Eq)]
pub(crate) enum Encoder {
    Caller,
    Lane,
}

impl Batcher {
    pub(crate) fn new(lane: Arc<Lane>) -> Self {
        let value = lane.submitted();
        Self {
            closed: VecDeque::from(vec![value; lane.batches()]),
            lane,
            is_listed: false,
            open: None,
            weight: 0,
            waits: SmallVec::new(),
            reservation: None,
            after_callback: false,
            value,
            stalls: 0,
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
            self.flush(Encoder::Lane);
        }
        Ok(())
    }

    pub(crate) fn callback(&mut self, callback: Callback) -> Result<()> {
        self.lane.gpu.check()?;
        let backlog = self.lane.reserve()?;
        // Callbacks in a row need no submit between them.
        self.after_callback = false;
        self.flush(Encoder::Caller);
        backlog.push(Step::Callback { after: self.value, callback });
        self.after_callback = true;
        Ok(())
    }

    /// Holds later operations back until `point` is reached.
    pub(crate) fn wait_for(&mut self, point: &Point) -> Result<()> {
        // A batch waits as a whole, so earlier operations must not be in it.
        if self.open.as_ref().is_some_and(|batch| batch.operations > 0) {
            self.flush(Encoder::Caller);
        }
        if point.lane.submitted() < point.value {
            self.reservation = Some(self.lane.reserve()?);
        }
        match self.waits.iter_mut().find(|known| Arc::ptr_eq(&known.lane, &point.lane)) {
            Some(known) => known.value = known.value.max(point.value),
            None => self.waits.push(point.clone()),
        }
        Ok(())
    }

    /// Sends everything so far on its way, and gives the point at which it is over.
    pub(crate) fn mark(&mut self) -> Point {
        self.flush(Encoder::Caller);
        Point { lane: Arc::clone(&self.lane), value: self.value }
    }

    /// Gives everything so far a value, and sends it on its way. A failure loses the device.
    pub(crate) fn flush(&mut self, encoder: Encoder) {
        let batch = self.open.take_if(|batch| batch.operations > 0);
        if batch.is_none() && self.waits.is_empty() && !self.after_callback {
            return;
        }
        (self.value, self.weight, self.after_callback) = (self.value + 1, 0, false);
        self.closed.extend(batch.is_some().then_some(self.value));
        let work = Submission { batch, waits: std::mem::take(&mut self.waits), value: self.value };
        let mut backlog = self.reservation.take().or_else(|| self.lane.backlog.reserve_if_busy());
        if backlog.is_none() && encoder == Encoder::Lane {
            // Without a thread, the caller does it after all.
            backlog = self.lane.reserve().ok();
        }
        match backlog {
            Some(backlog) => backlog.push(Step::Submit(work)),
            None => self.lane.submit(work),
        }
    }

    /// Waits for all work, and destroys the batches that the lane's next user will not need.
    pub(crate) fn finish(&mut self) {
        self.flush(Encoder::Caller);
        self.lane.backlog.stop();
        let gpu = &*self.lane.gpu;
        if let Err(cause) = self.lane.wait(self.value, None) {
            gpu.lose(&cause);
        }
        // SAFETY: the queue's work has completed, or the whole device has stopped.
        unsafe {
            self.open.take().into_iter().for_each(|batch| batch.destroy(gpu));
            self.lane.destroy_oldest_batches(self.closed.len().saturating_sub(BATCHES_KEPT));
        }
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
        let is_over = self.wait_if_far_ahead()?;
        match self.closed.pop_front_if(|_| is_over).and_then(|_| self.lane.take_oldest_batch()) {
            Some(mut batch) => {
                // SAFETY: its work is over.
                unsafe { batch.clear() };
                Ok(batch)
            }
            None => Batch::new(&self.lane.gpu),
        }
    }

    /// Says whether the oldest batch is over.
    fn wait_if_far_ahead(&mut self) -> Result<bool> {
        let Some(&oldest) = self.closed.front() else { return Ok(false) };
        while self.closed.len() >= BATCHES_AHEAD + self.stalls * BATCHES_PER_STALL {
            if self.lane.wait(oldest, Some(STALL))?.is_complete() {
                break;
            }
            self.stalls += 1;
        }
        let is_over = self.lane.wait(oldest, Some(Duration::ZERO))?.is_complete();
        if is_over {
            self.stalls = 0;
        }
        Ok(is_over)
    }
}
