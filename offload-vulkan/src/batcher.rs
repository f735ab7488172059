//! Gathering a queue's operations into batches, and submitting each when there is a reason to.

use crate::batch::Batch;
use crate::graph::Recording;
use crate::pitched::RowKernels;
use crate::virtual_queue::{Step, Submission, SyncPoint, VirtualQueue};
use offload_hal::{Callback, Command, Extent, Reservation, Result};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// A batch is submitted once it has this many operations, or this much [`weight`]. By then the cost
/// of a submit is small beside the work.
const BATCH_OPERATIONS: u32 = 256;
const BATCH_WEIGHT: u64 = 1 << 18;
/// With this many batches in flight, the next waits for the oldest.
const BATCHES_AHEAD: usize = 16;
/// A queue that makes no progress for this long may be waiting for the submitter, so this many more
/// batches are let in.
const STALL: Duration = Duration::from_millis(50);
const BATCHES_PER_STALL: usize = 128;
/// A destroyed queue leaves this many to the next user of its virtual queue.
const BATCHES_KEPT: usize = 4;

/// The part of a queue that its submitter shares with the device's flusher.
pub(crate) struct Batcher {
    pub(crate) queue: Arc<VirtualQueue>,
    row_kernels: Arc<RowKernels>,
    /// The flusher has it listed for its next round.
    pub(crate) is_listed: bool,
    open: Option<Box<Batch>>,
    /// The sum of the [`weight`] of its commands.
    weight: u64,
    /// What the open batch waits for.
    waits: SmallVec<[SyncPoint; 2]>,
    /// Taken if one of `waits` had not been submitted, since the batch must then go to the backlog.
    reservation: Option<Reservation<Step>>,
    /// A callback has come since the last value, so an event needs a new one.
    after_callback: bool,
    /// The newest value of the semaphore, whether or not it has left the backlog.
    value: u64,
    /// The value that ends each batch that the virtual queue has, oldest first.
    closed: VecDeque<u64>,
    /// How often the oldest batch has been waited for in vain.
    stalls: usize,
    /// How often a replay has waited in vain since the queue last kept up.
    replay_stalls: usize,
}

/// Which thread turns a batch into a command buffer, if it can be submitted now.
#[derive(PartialEq, Eq)]
pub(crate) enum EncodeOn {
    Caller,
    Backlog,
}

/// A rough measure of how long a command keeps the device busy: its threads, or its words.
#[inline]
fn weight(command: &Command<'_>) -> u64 {
    /// What a row costs besides its bytes, if it becomes a region of a copy.
    const ROW: u64 = 16;
    let of_rows = |it: Extent| (it.bytes() / 4).saturating_add(it.rows().saturating_mul(ROW));
    match *command {
        Command::Launch { geometry, .. } => geometry.threads(),
        Command::Copy { size, .. } | Command::Fill { size, .. } => size / 4,
        Command::PitchedCopy(copy) => of_rows(copy.extent),
        Command::PitchedFill { rows, .. } => of_rows(rows.extent),
        _ => 0,
    }
}

impl Batcher {
    pub(crate) fn new(queue: Arc<VirtualQueue>, row_kernels: &Arc<RowKernels>) -> Self {
        let value = queue.submitted();
        Self {
            closed: VecDeque::from(vec![value; queue.batches()]),
            queue,
            row_kernels: Arc::clone(row_kernels),
            is_listed: false,
            open: None,
            weight: 0,
            waits: SmallVec::new(),
            reservation: None,
            after_callback: false,
            value,
            stalls: 0,
            replay_stalls: 0,
        }
    }

    /// # Safety
    /// The command is valid for the device.
    #[inline]
    pub(crate) unsafe fn push(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller guarantees that the command is valid.
        self.add(weight(command), |batch| unsafe { batch.push(command) })
    }

    /// Has `operation` add to the open batch, and submits the batch if that fills it.
    #[inline]
    pub(crate) fn add(
        &mut self,
        weight: u64,
        operation: impl FnOnce(&mut Batch) -> Result<()>,
    ) -> Result<()> {
        self.queue.gpu.check()?;
        let batch = match &mut self.open {
            Some(batch) => batch,
            None => {
                let batch = self.begin_batch()?;
                self.open.insert(batch)
            }
        };
        let gpu = &*self.queue.gpu;
        operation(batch)?;
        self.weight = self.weight.saturating_add(weight);
        let most_operations = BATCH_OPERATIONS.min(gpu.adapter.restrictions.operations_per_submit);
        if self.weight >= BATCH_WEIGHT || batch.has_filled_a_page() {
            self.flush(EncodeOn::Caller);
        } else if batch.operations() >= most_operations {
            // A long run of small operations: the caller goes on to submit the next ones.
            self.flush(EncodeOn::Backlog);
        }
        Ok(())
    }

    /// Submits a graph's command buffer at once, in the same submit as the open batch.
    ///
    /// # Safety
    /// What the graph's commands name stays valid until this work is over.
    pub(crate) unsafe fn replay(&mut self, graph: Recording) -> Result<()> {
        self.queue.gpu.check()?;
        self.pace_replay()?;
        self.send(Some(graph), EncodeOn::Caller);
        Ok(())
    }

    pub(crate) fn callback(&mut self, callback: Callback) -> Result<()> {
        self.queue.gpu.check()?;
        let backlog = self.queue.reserve()?;
        // Callbacks in a row need no submit between them.
        self.after_callback = false;
        self.flush(EncodeOn::Caller);
        backlog.push(Step::Callback { after: self.value, callback });
        self.after_callback = true;
        Ok(())
    }

    /// Holds later operations back until `point` is reached.
    pub(crate) fn wait_for(&mut self, point: &SyncPoint) -> Result<()> {
        // A batch waits as a whole, so earlier operations must not be in it.
        if self.open.as_ref().is_some_and(|batch| batch.operations() > 0) {
            self.flush(EncodeOn::Caller);
        }
        if point.queue.submitted() < point.value {
            self.reservation = Some(self.queue.reserve()?);
        }
        match self.waits.iter_mut().find(|known| Arc::ptr_eq(&known.queue, &point.queue)) {
            Some(known) => known.value = known.value.max(point.value),
            None => self.waits.push(point.clone()),
        }
        Ok(())
    }

    /// Sends everything so far on its way, and gives the point at which it is over.
    pub(crate) fn mark(&mut self) -> SyncPoint {
        self.flush(EncodeOn::Caller);
        SyncPoint { queue: Arc::clone(&self.queue), value: self.value }
    }

    /// Gives everything so far a value, and sends it on its way. A failure loses the device.
    pub(crate) fn flush(&mut self, thread: EncodeOn) {
        self.send(None, thread);
    }

    fn send(&mut self, graph: Option<Recording>, thread: EncodeOn) {
        let batch = self.open.take_if(|batch| batch.operations() > 0);
        if batch.is_none() && graph.is_none() && self.waits.is_empty() && !self.after_callback {
            return;
        }
        (self.value, self.weight, self.after_callback) = (self.value + 1, 0, false);
        self.closed.extend(batch.is_some().then_some(self.value));
        let work =
            Submission { batch, graph, waits: std::mem::take(&mut self.waits), value: self.value };
        let mut backlog = self.reservation.take().or_else(|| self.queue.backlog.reserve_if_busy());
        if backlog.is_none() && thread == EncodeOn::Backlog {
            // Without a thread, the caller does it after all.
            backlog = self.queue.reserve().ok();
        }
        match backlog {
            Some(backlog) => backlog.push(Step::Submit(work)),
            None => self.queue.submit(work),
        }
    }

    /// Waits for all work, and destroys the batches that the virtual queue's next user will not need.
    pub(crate) fn finish(&mut self) {
        self.flush(EncodeOn::Caller);
        self.queue.backlog.stop();
        let gpu = &*self.queue.gpu;
        if let Err(cause) = self.queue.wait(self.value, None) {
            gpu.lose(&cause);
        }
        // A batch whose only command was refused is still open. It may have carried the newest
        // submit, so it too is destroyed only if later batches have followed it.
        if let Some(batch) = self.open.take() {
            self.queue.put_back_oldest_batch(batch);
        }
        let surplus = self.queue.batches().saturating_sub(BATCHES_KEPT);
        // SAFETY: the queue's work has completed, or the whole device has stopped.
        unsafe { self.queue.destroy_oldest_batches(surplus) };
        self.queue.release_old_replays();
    }

    fn begin_batch(&mut self) -> Result<Box<Batch>> {
        // After a burst, the surplus goes.
        while let Some(later) = self.closed.get(BATCHES_AHEAD)
            && self.queue.wait(*later, Some(Duration::ZERO))?.is_complete()
        {
            self.closed.pop_front();
            // SAFETY: a later batch has completed, so the oldest has too.
            unsafe { self.queue.destroy_oldest_batches(1) };
        }
        let is_over = self.wait_if_far_ahead()?;
        match self.closed.pop_front_if(|_| is_over).and_then(|_| self.queue.take_oldest_batch()) {
            Some(mut batch) => {
                // SAFETY: the semaphore has reached the value that ends this batch.
                unsafe { batch.clear() };
                Ok(batch)
            }
            None => Batch::new(&self.queue.gpu, &self.row_kernels),
        }
    }

    /// A replay takes no batch, so it is held to the same limit by the number of unfinished submits.
    fn pace_replay(&mut self) -> Result<()> {
        loop {
            let completed = self.queue.known_complete();
            let ahead = self.value.saturating_sub(completed) as usize;
            if ahead < BATCHES_AHEAD {
                self.replay_stalls = 0;
            }
            if ahead < BATCHES_AHEAD + self.replay_stalls * BATCHES_PER_STALL {
                return Ok(());
            }
            if !self.queue.wait(completed + 1, Some(STALL))?.is_complete() {
                self.replay_stalls += 1;
            }
        }
    }

    /// Says whether the oldest batch is over.
    fn wait_if_far_ahead(&mut self) -> Result<bool> {
        let Some(&oldest) = self.closed.front() else { return Ok(false) };
        while self.closed.len() >= BATCHES_AHEAD + self.stalls * BATCHES_PER_STALL {
            if self.queue.wait(oldest, Some(STALL))?.is_complete() {
                break;
            }
            self.stalls += 1;
        }
        let is_over = self.queue.wait(oldest, Some(Duration::ZERO))?.is_complete();
        if is_over {
            self.stalls = 0;
        }
        Ok(is_over)
    }
}
