//! Learning that work has ended. Every path here ends in `pass`, which reclaims.

use super::{Fault, Timeline};
use crate::alarm::Alarm;
use crate::marker::Marker;
use crate::pending::{Cargo, defer};
use crate::{Completion, Fence, deadlock};
use offload_hal::sync::{AtomicBool, AtomicU64, Instant, wait_while};
use offload_hal::{Error, ErrorKind, Progress, Result, Seq, is_holding_up, lock, try_lock};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

impl Timeline {
    /// Looks whether work up to `seq` has finished. It never blocks.
    pub fn poll(&self, seq: Seq) -> Result<Progress> {
        self.check_submitted(seq, "poll")?;
        if !self.has_passed(seq) {
            self.look(seq)?;
        }
        self.progress(seq)
    }

    /// Blocks until work up to `seq` has finished. In a callback or a host kernel, it fails if
    /// that work is waiting for the caller.
    #[inline]
    pub fn wait(&self, seq: Seq) -> Result<()> {
        self.check_submitted(seq, "wait")?;
        self.outlast(seq, None)?;
        self.finish_releasing();
        self.outcome(seq)
    }

    /// The [wait](Self::wait) that must follow a launch at [`Pace::Wait`](super::Pace::Wait).
    #[inline]
    pub fn wait_as_promised(&self, seq: Seq) -> Result<()> {
        let waited = self.wait(seq);
        if waited.is_err() && !self.is_inherited() {
            lock(&self.intake).queue.iter_mut().for_each(|queue| queue.cancel_wait());
        }
        waited
    }

    /// Fails as a [wait](Self::wait) for everything submitted so far would, if that would deadlock.
    #[inline]
    pub fn check_can_wait(&self, call: &'static str) -> Result<()> {
        if is_holding_up() {
            self.process.check(call)?;
            // The calling code may have started before its own submit has given it a number.
            drop(lock(&self.intake));
            deadlock::begin_wait(call, &self.shared().tail())?;
        }
        Ok(())
    }

    /// Like [`wait`](Self::wait), for at most `timeout`.
    pub fn wait_timeout(&self, seq: Seq, timeout: Duration) -> Result<Progress> {
        self.check_submitted(seq, "wait")?;
        self.outlast(seq, Some(timeout))?;
        self.progress(seq)
    }

    #[inline]
    fn check_submitted(&self, seq: Seq, call: &'static str) -> Result<()> {
        self.process.check(call)?;
        if seq <= self.submitted() {
            return Ok(());
        }
        let message = format!("operation #{} has not been submitted to {self}", seq.0);
        Err(Error::new(ErrorKind::InvalidArgument, call, message))
    }

    fn progress(&self, seq: Seq) -> Result<Progress> {
        if !self.has_passed(seq) {
            return Ok(Progress::Pending);
        }
        self.finish_releasing();
        self.outcome(seq).map(|()| Progress::Complete)
    }

    /// Blocks until `seq` has passed or the time is up. A failure of the work is no error here.
    #[inline]
    pub(crate) fn outlast(&self, seq: Seq, timeout: Option<Duration>) -> Result<()> {
        if self.has_passed(seq) {
            return Ok(());
        }
        let listed = || deadlock::begin_wait("wait", &Fence::new(&self.shared(), seq));
        let _listed = is_holding_up().then(listed).transpose()?;
        let Some(stopwatch) = &self.stopwatch else { return self.block_until(seq, timeout) };
        let (since, result) = (std::time::Instant::now(), self.block_until(seq, timeout));
        stopwatch.watcher.waited(self.id, since..std::time::Instant::now());
        result
    }

    /// Like [`outlast`](Self::outlast), without asking whether it would deadlock.
    pub(super) fn block_until(&self, seq: Seq, timeout: Option<Duration>) -> Result<()> {
        let started = timeout.map(|timeout| (Instant::now(), timeout));
        while !self.has_passed(seq) {
            let left = started.map(|(start, timeout)| timeout.saturating_sub(start.elapsed()));
            // A timed wait stays clear of the submit lock, which a slow driver call may hold.
            let marker =
                if left.is_some() { self.try_marker_for(seq) } else { self.marker_for(seq) };
            match marker? {
                Some((covered, marker)) => {
                    self.learn(covered, marker.with(|event| event.wait(left)))?;
                }
                None if self.has_passed(seq) || left == Some(Duration::ZERO) => {}
                None if self.device.check().is_err() => self.outlast_callback(seq, left),
                None => self.wait_through_waiter_thread(seq, left)?,
            }
            if left == Some(Duration::ZERO) {
                break;
            }
        }
        Ok(())
    }

    /// Once the device is lost, only a running callback can keep `seq` from passing.
    #[cold]
    fn outlast_callback(&self, seq: Seq, timeout: Option<Duration>) {
        let is_ahead = |running: &mut Option<Seq>| running.is_some_and(|callback| callback <= seq);
        drop(wait_while(&self.callback_ended, lock(&self.running_callback), timeout, is_ahead));
    }

    /// The thread that wakes futures can afford to block on the submit lock.
    #[cold]
    fn wait_through_waiter_thread(&self, seq: Seq, timeout: Option<Duration>) -> Result<()> {
        let alarm = Arc::new(Alarm::default());
        let waker = Waker::from(Arc::clone(&alarm));
        let mut completion = Completion::new(Fence::new(&self.shared(), seq));
        let mut poll = || Pin::new(&mut completion).poll(&mut Context::from_waker(&waker));
        let mut answer = poll();
        if answer.is_pending() {
            alarm.sleep(timeout);
            answer = poll();
        }
        match answer {
            Poll::Ready(Err(error)) if !self.has_passed(seq) => Err(error),
            _ => Ok(()),
        }
    }

    /// Marks `seq` if the submit lock is free, and polls.
    pub(crate) fn look(&self, seq: Seq) -> Result<()> {
        self.try_marker_for(seq)?;
        self.poll_markers(self.submitted())
    }

    /// Marks `newest`, and gives the operation that the oldest marker covers, or else `newest`.
    pub(crate) fn oldest_marked(&self, newest: Seq) -> Result<Seq> {
        self.marker_for(newest)?;
        Ok(lock(&self.markers).front().map_or(newest, |(seq, _)| *seq))
    }

    #[inline]
    pub(crate) fn upkeep_if_needed(&self) {
        if self.needs_upkeep.load(Relaxed) {
            self.upkeep();
        }
    }

    #[inline(never)]
    fn upkeep(&self) {
        let is_needed = self.with_pending(|pending| {
            // The flag may also have been set for a mark that is overdue.
            let is_needed = !pending.needs_upkeep() || pending.recount().needs_upkeep();
            if is_needed {
                pending.upkeep_done();
            }
            is_needed
        });
        if is_needed {
            // A failure shows again in the next poll or wait, whose caller can act on it.
            let _ = self.look(self.submitted());
        }
    }

    /// The earliest marker that covers `seq`, or `None` if `seq` has passed.
    #[inline]
    pub(super) fn marker_for(&self, seq: Seq) -> Result<Option<(Seq, Marker)>> {
        self.marker_after(seq, || self.mark_tail(&mut lock(&self.intake)).map(drop))
    }

    /// Also `None` if that needs the submit lock, and another thread has it.
    fn try_marker_for(&self, seq: Seq) -> Result<Option<(Seq, Marker)>> {
        self.marker_after(seq, || match try_lock(&self.intake) {
            Some(mut intake) => self.mark_tail(&mut intake).map(drop),
            None => {
                self.needs_upkeep.store(true, Relaxed);
                Ok(())
            }
        })
    }

    #[inline]
    fn marker_after(
        &self,
        seq: Seq,
        mark: impl FnOnce() -> Result<()>,
    ) -> Result<Option<(Seq, Marker)>> {
        let listed = || {
            let markers = lock(&self.markers);
            let earliest = markers.get(markers.partition_point(|(covered, _)| *covered < seq));
            earliest.filter(|_| !self.has_passed(seq)).cloned()
        };
        let found = self.device.check().and_then(|()| match listed() {
            None if !self.has_passed(seq) => mark().map(|()| listed()),
            found => Ok(found),
        });
        found.or_else(|error| self.learn_of_failure(error).map(|()| None))
    }

    /// Polls the markers in order, until one is pending or `through` has passed.
    pub(super) fn poll_markers(&self, through: Seq) -> Result<()> {
        while !self.has_passed(through) {
            let Some((covered, marker)) = lock(&self.markers).front().cloned() else { break };
            match marker.with(|event| event.poll()) {
                Err(error) if error.kind() == ErrorKind::Fault => self.fail(covered, error),
                answer => self.learn(covered, answer)?,
            }
            if !self.has_passed(covered) {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    fn learn(&self, covered: Seq, answer: Result<Progress>) -> Result<()> {
        match answer {
            Ok(Progress::Complete) if self.settle_dependencies(covered)?.is_complete() => {
                self.pass(covered)
            }
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::Fault => {
                // Earlier markers may show that their work succeeded. If not, it counts as failed.
                let _ = self.poll_markers(covered);
                self.fail(covered, error);
            }
            // Shutdown destroys the events of work that it has seen end.
            Err(_) if self.has_passed(covered) => {}
            Err(error) => return self.learn_of_failure(error),
        }
        Ok(())
    }

    /// The loss of the device ends all work. Any other error leaves it running, and its memory held.
    #[cold]
    fn learn_of_failure(&self, error: Error) -> Result<()> {
        if error.kind() != ErrorKind::DeviceLost {
            return Err(self.with_suspects(error));
        }
        // A callback that starts after this sees the fault, and does not run.
        self.note_fault(Seq(self.passed().0 + 1), self.device.note(error));
        let running = *lock(&self.running_callback);
        self.pass(running.map_or(self.submitted(), |Seq(callback)| Seq(callback - 1)));
        Ok(())
    }

    #[cold]
    pub(super) fn fail(&self, through: Seq, error: Error) {
        self.note_fault(Seq(self.passed().0 + 1), error);
        self.pass(through);
    }

    pub(super) fn note_fault(&self, from: Seq, error: Error) {
        let error = self.device.explain(self.with_suspects(error));
        let new = Fault { from: AtomicU64::new(from.0), error, reported: AtomicBool::new(false) };
        if self.fault.set(new).is_ok() {
            self.watchlist.add_faulted(&self.this);
        }
        self.fault.wait().from.fetch_min(from.0, Relaxed);
    }

    fn with_suspects(&self, error: Error) -> Error {
        let suspects = lock(&self.history).since(self.passed().0);
        error.with_note(format_args!("in {self}, not known to be complete: {suspects}"))
    }

    /// Records that work up to `seq` is over, and releases what waited for it.
    #[inline]
    fn pass(&self, seq: Seq) {
        // First, so that whoever sees the work over may finish the timeline.
        if let Some(stopwatch) = &self.stopwatch {
            self.read_laps(stopwatch, seq);
        }
        // Release pairs with the Acquire in `passed`. Not `fetch_max`, which ThreadSanitizer cannot see.
        let _ = self.passed.fetch_update(Release, Relaxed, |passed| Some(passed.max(seq.0)));
        let mut markers = lock(&self.markers);
        while markers.pop_front_if(|(covered, _)| *covered <= seq).is_some() {}
        drop(markers);
        self.release_passed();
    }

    /// Sees that the blocks of finished work are back, even if another thread saw it end first.
    #[inline]
    pub(crate) fn finish_releasing(&self) {
        if self.holds_anything() {
            self.release_passed();
        }
    }

    /// Lets go of everything that waits for work which is known to be over.
    #[inline]
    pub(crate) fn release_passed(&self) {
        let seq = self.passed();
        // Under the lock, where `hold` looks at the counter.
        if !self.with_pending(|_| self.holds_anything()) {
            return;
        }
        let (releasing, mut values) = (lock(&self.releasing), Vec::new());
        let pools = self.with_pending(|pending| pending.pools());
        pools.iter().for_each(|pool| pool.reclaim(self.id, seq));
        while let Some(pending) = self.with_pending(|list| list.pop(seq.0)) {
            match pending.cargo {
                Cargo::Owned(..) => values.push(pending),
                cargo => defer(pending.rest, cargo),
            }
        }
        self.with_pending(|pending| {
            pending.pools_reclaimed(seq);
            self.holds_anything.store(pending.holds_anything(), Release);
        });
        // A pool that nothing else holds gives its memory back here, before the work counts as over.
        drop(pools);
        drop(releasing);
        // Their destructors may be a user's code, which runs under no lock.
        values.into_iter().for_each(|value| defer(value.rest, value.cargo));
    }
}
