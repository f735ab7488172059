//! Adding operations to a timeline.

use super::{Fence, LISTED, SubmitState, Timeline, shut_down};
use crate::Operation;
use crate::marker::Marker;
use offload_hal::sync::Mutex;
use offload_hal::{
    Callback, Command, CommandList, Dependant, ErrorKind, EventKind, Queue, Result, Seq,
    holding_up, lock, run_user_code,
};
use offload_mem::biased::BiasedGuard;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, OnceLock};

/// What the submitter does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// It goes on with other things.
    RunAhead,
    /// It calls [`Timeline::wait_as_promised`], in which a CPU device runs the kernel.
    Wait,
}

/// A user's code, to run in queue order.
pub(super) type HostWork = Box<dyn FnOnce() + Send>;

/// A callback on its way through a back end.
struct QueuedCallback {
    timeline: Arc<Timeline>,
    /// Set under the submit lock, before the back end gets the callback.
    seq: OnceLock<Seq>,
    work: Mutex<Option<HostWork>>,
}

impl Drop for QueuedCallback {
    /// After a fault the back end drops a callback instead, and the queue waits for that too.
    fn drop(&mut self) {
        let work = lock(&self.work).take();
        holding_up(Dependant::Queue(self.timeline.id), || drop(work));
    }
}

impl Timeline {
    /// Submits one command under the submit lock, and numbers it if that succeeds. `label` is the
    /// name of its kernel or graph.
    ///
    /// # Safety
    /// The command is valid for this queue's device. It is no callback: those go through
    /// [`callback`](Self::callback).
    #[inline(always)]
    pub unsafe fn submit(
        &self,
        command: &Command<'_>,
        label: Option<&Arc<str>>,
        pace: Pace,
    ) -> Result<Seq> {
        let mut submit_state = self.lock_for_submit()?;
        let seq = self.perform(&mut submit_state, Operation::Command(command, label), |queue| {
            if pace == Pace::Wait {
                queue.expect_wait();
            }
            // SAFETY: the caller guarantees that the command is valid.
            let submitted = unsafe { queue.submit(command) };
            if pace == Pace::Wait && submitted.is_err() {
                queue.cancel_wait();
            }
            submitted
        })?;
        drop(submit_state);
        self.after_submit(pace);
        Ok(seq)
    }

    /// Submits the commands of a graph one by one, as a single operation. If the back end refuses
    /// any but the first, the earlier ones may be running. The operation then counts, and the queue
    /// has a fault.
    ///
    /// # Safety
    /// Each command is as [`submit`](Self::submit) requires.
    pub unsafe fn submit_list(
        &self,
        commands: &CommandList,
        label: Option<&Arc<str>>,
    ) -> Result<Seq> {
        let mut submit_state = self.lock_for_submit()?;
        let next = Seq(self.submitted().0 + 1);
        let operation = Operation::List(commands.len(), label);
        let seq = self.perform(&mut submit_state, operation, |queue| {
            for (index, command) in commands.iter().enumerate() {
                // SAFETY: the caller guarantees that each command is valid.
                match unsafe { queue.submit(&command) } {
                    Ok(()) => {}
                    Err(error) if index == 0 || error.kind() == ErrorKind::DeviceLost => {
                        return Err(error);
                    }
                    Err(cause) => {
                        self.note_fault(next, cause.into_fault("replay"));
                        break;
                    }
                }
            }
            Ok(())
        })?;
        drop(submit_state);
        self.after_submit(Pace::RunAhead);
        self.outcome(seq).map(|()| seq)
    }

    #[inline(always)]
    fn after_submit(&self, pace: Pace) {
        match self.stopwatch {
            Some(_) => self.recycle_markers(),
            None => self.upkeep_if_needed(),
        }
        if pace == Pace::RunAhead {
            self.apply_back_pressure();
        }
    }

    /// Like [`submit`](Self::submit), for work that goes straight to the driver's own queue. While
    /// the back end holds earlier work back, it waits.
    ///
    /// # Safety
    /// `submit` leaves the queue in place, and reports the device's loss only as the queue does.
    pub unsafe fn submit_native(
        &self,
        submit: impl FnOnce(&mut dyn Queue) -> Result<()>,
    ) -> Result<Seq> {
        loop {
            let mut submit_state = self.lock_for_submit()?;
            if !submit_state.queue()?.is_holding_back() {
                let seq = self.perform(&mut submit_state, Operation::Native, submit)?;
                drop(submit_state);
                self.apply_back_pressure();
                return Ok(seq);
            }
            drop(submit_state);
            self.wait(self.submitted())?;
            std::thread::yield_now();
        }
    }

    /// Runs `callback` on the host in queue order. If it panics, the queue has failed.
    pub fn callback(self: &Arc<Self>, callback: Box<dyn FnOnce() + Send>) -> Result<Seq> {
        self.submit_callback(callback, None)
    }

    /// The callback may wait for `awaited`, which must be another queue's work.
    pub(super) fn submit_callback(
        self: &Arc<Self>,
        work: HostWork,
        awaited: Option<&Fence>,
    ) -> Result<Seq> {
        let work = Mutex::new(Some(work));
        let queued =
            Arc::new(QueuedCallback { timeline: Arc::clone(self), seq: OnceLock::new(), work });
        let sent = Arc::clone(&queued);
        let callback: Callback = Arc::new(move || {
            let work = lock(&sent.work).take();
            sent.timeline.run_callback(*sent.seq.wait(), work);
        });
        let command = Command::Callback(&callback);
        let operation = match awaited {
            Some(_) => Operation::Wait,
            None => Operation::Command(&command, None),
        };
        let submitted = self.submit_blocker(operation, awaited, |queue, seq| {
            queued.seq.get_or_init(|| seq);
            // SAFETY: a callback names nothing of the device's, so it is always valid.
            unsafe { queue.submit(&command) }
        });
        if submitted.is_err() {
            // It is dropped here, where no lock is held and no queue waits for its destructor.
            let refused = lock(&queued.work).take();
            drop(refused);
        }
        submitted
    }

    fn run_callback(&self, seq: Seq, callback: Option<HostWork>) {
        *lock(&self.running_callback) = Some(seq);
        let run = || {
            // If the other queue cannot be polled now, a later wait reports its fault.
            let _ = self.settle_dependencies(seq);
            self.probe_for_fault(seq);
            if let Some(run) = callback.filter(|_| !self.has_failed(seq)) {
                run();
            }
        };
        if let Err(panic) = holding_up(Dependant::Queue(self.id), || run_user_code("callback", run))
        {
            self.note_fault(seq, panic);
        }
        *lock(&self.running_callback) = None;
        if self.fault.get().is_some() {
            self.callback_ended.notify_all();
        }
    }

    /// Records a timed marker, as an operation of its own.
    pub(crate) fn submit_timed_marker(&self) -> Result<(Seq, Marker)> {
        let mut submit_state = self.lock_for_submit()?;
        let marker = self.record(&mut submit_state, EventKind::Timed)?;
        let seq = self.commit(Operation::Timestamp, Ok(()))?;
        self.list_marker(&mut submit_state, seq, marker.clone());
        drop(submit_state);
        self.recycle_markers();
        Ok((seq, marker))
    }

    /// Submits a wait for `awaited`, or else a callback. Either may block the queue, so earlier work
    /// is marked first: a marker recorded later would make a wait for that work wait for this too.
    pub(super) fn submit_blocker(
        &self,
        operation: Operation<'_>,
        awaited: Option<&Fence>,
        submit: impl FnOnce(&mut dyn Queue, Seq) -> Result<()>,
    ) -> Result<Seq> {
        let mut submit_state = self.lock_for_submit()?;
        let next = Seq(self.mark_tail(&mut submit_state)?.0 + 1);
        let seq = self.perform(&mut submit_state, operation, |queue| {
            submit(queue, next)?;
            // Before the operation has a number, so that whoever waits for it finds this.
            if let Some(awaited) = awaited {
                self.note_wait(next, awaited);
            }
            Ok(())
        })?;
        drop(submit_state);
        self.recycle_markers();
        self.apply_back_pressure();
        Ok(seq)
    }

    /// Notes that operation `seq` waits for `awaited`. It needs the submit lock.
    fn note_wait(&self, seq: Seq, awaited: &Fence) {
        let mut waits = self.waits.lock();
        while waits.pop_front_if(|(own, _)| self.has_passed(*own)).is_some() {}
        waits.push_back((seq, awaited.clone()));
    }

    #[inline(always)]
    fn apply_back_pressure(&self) {
        if self.is_at_a_ceiling.load(Relaxed) {
            self.wait_for_ceilings();
        }
    }

    #[inline(always)]
    fn lock_for_submit(&self) -> Result<BiasedGuard<'_, SubmitState>> {
        self.process.check("submit")?;
        self.outcome(Seq(u64::MAX))?;
        self.device.check()?;
        let submit_state = self.submit_state.lock();
        if submit_state.stopped { Err(shut_down()) } else { Ok(submit_state) }
    }

    #[inline(always)]
    fn perform(
        &self,
        submit_state: &mut SubmitState,
        operation: Operation<'_>,
        submit: impl FnOnce(&mut dyn Queue) -> Result<()>,
    ) -> Result<Seq> {
        let timing =
            self.stopwatch.as_deref().map(|watch| (watch, self.start_timing(watch, submit_state)));
        let seq = self.commit(operation, submit_state.queue().and_then(submit));
        if let Some(timing) = timing {
            self.end_timing(timing, submit_state, operation, seq.as_ref().ok().copied());
        }
        seq
    }

    /// Gives the operation its number, if the back end has taken it. It needs the submit lock.
    #[inline(always)]
    fn commit(&self, operation: Operation<'_>, result: Result<()>) -> Result<Seq> {
        result.map_err(|error| self.device.note(error))?;
        let mut history = self.history.lock();
        // Relaxed: the submit lock orders the number, and the history's lock the flag.
        let before = self.submitted.load(Relaxed);
        let seq = (before & !LISTED) + 1;
        history.note(seq, operation);
        // Release pairs with the Acquire in `submitted`. Whoever sees the operation finds it listed.
        let show = || self.submitted.store(seq | LISTED, Release);
        if before & LISTED != 0 {
            show();
        } else {
            drop(history);
            self.watchlist.add_busy(&self.this, show);
        }
        Ok(Seq(seq))
    }
}
