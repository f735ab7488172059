//! Blocking until work has ended.

use super::{Fence, Fences, Timeline};
use crate::parker::Parker;
use crate::{Completion, deadlock};
use offload_hal::sync::{Instant, wait_while};
use offload_hal::{Progress, Result, Seq, is_holding_up, lock};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

impl Timeline {
    /// Blocks until work up to `seq` has finished. In a callback or a host kernel, it fails if
    /// that work is waiting for the caller.
    #[inline]
    pub fn wait(&self, seq: Seq) -> Result<()> {
        self.check_submitted(seq, "wait")?;
        self.wait_until_passed(seq, None)?;
        self.finish_releasing();
        self.outcome(seq)
    }

    /// The [wait](Self::wait) that must follow a launch at [`Pace::Wait`](crate::Pace::Wait).
    #[inline]
    pub fn wait_as_promised(&self, seq: Seq) -> Result<()> {
        let waited = self.wait(seq);
        if waited.is_err()
            && !self.is_inherited()
            && let Some(queue) = &mut self.submit_state.lock().queue
        {
            queue.cancel_wait();
        }
        waited
    }

    /// Fails as a [wait](Self::wait) for everything submitted so far would, if that would deadlock.
    #[inline]
    pub fn check_can_wait(&self, call: &'static str) -> Result<()> {
        if is_holding_up() {
            self.process.check(call)?;
            // The calling code may have started before its own submit has given it a number.
            drop(self.submit_state.lock());
            deadlock::begin_wait(call, &self.shared().tail())?;
        }
        Ok(())
    }

    /// Like [`wait`](Self::wait), for at most `timeout`.
    pub fn wait_timeout(&self, seq: Seq, timeout: Duration) -> Result<Progress> {
        self.check_submitted(seq, "wait")?;
        self.wait_until_passed(seq, Some(timeout))?;
        self.progress(seq)
    }

    /// Blocks until `seq` has passed or the time is up. A failure of the work is no error here.
    #[inline]
    pub(crate) fn wait_until_passed(&self, seq: Seq, timeout: Option<Duration>) -> Result<()> {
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

    /// Like [`wait_until_passed`](Self::wait_until_passed), without asking whether it would deadlock.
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
                None if self.device.check().is_err() => self.wait_for_running_callback(seq, left),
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
    fn wait_for_running_callback(&self, seq: Seq, timeout: Option<Duration>) {
        let is_ahead = |running: &mut Option<Seq>| running.is_some_and(|callback| callback <= seq);
        drop(wait_while(&self.callback_ended, lock(&self.running_callback), timeout, is_ahead));
    }

    /// For a timed wait that needs a marker while another thread holds the submit lock. The thread
    /// that wakes futures can afford to block on that lock, so it records the marker.
    #[cold]
    fn wait_through_waiter_thread(&self, seq: Seq, timeout: Option<Duration>) -> Result<()> {
        let parker = Arc::new(Parker::default());
        let waker = Waker::from(Arc::clone(&parker));
        let mut completion = Completion::new(Fence::new(&self.shared(), seq));
        let mut poll = || Pin::new(&mut completion).poll(&mut Context::from_waker(&waker));
        let mut answer = poll();
        if answer.is_pending() {
            parker.park(timeout);
            answer = poll();
        }
        match answer {
            Poll::Ready(Err(error)) if !self.has_passed(seq) => Err(error),
            _ => Ok(()),
        }
    }
}

impl Fence {
    /// See [`Timeline::wait`].
    pub fn wait(&self) -> Result<()> {
        self.timeline.wait(self.seq)
    }

    /// See [`Timeline::wait_timeout`].
    pub fn wait_timeout(&self, timeout: Duration) -> Result<Progress> {
        self.timeline.wait_timeout(self.seq, timeout)
    }
}

impl Fences {
    /// Blocks until every fence has passed, whether or not its work succeeded.
    pub fn wait_until_passed(&self) -> Result<()> {
        self.0.iter().try_for_each(|fence| fence.timeline.wait_until_passed(fence.seq, None))
    }
}
