//! Awaiting a fence on any executor.

use crate::deadlock::{self, ListedWait};
use crate::{Fence, Timeline};
use offload_hal::{
    Dependant, Error, Progress, Result, holding_up, is_holding_up, run_user_code, thread,
};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// The waiter thread's waits are timed, since an untimed one may run a queue's jobs on that thread.
/// It also notices this often that its futures have been dropped.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// A future that is ready once a [`Fence`] has passed. A thread of its timeline wakes it.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Completion {
    fence: Fence,
    /// Its entry among the timeline's sleepers, which is this future's alone until it leaves.
    key: Option<usize>,
    /// Only while it sleeps for a callback or a host kernel.
    listed: Option<ListedWait>,
}

impl Completion {
    pub(crate) fn new(fence: Fence) -> Self {
        Self { fence, key: None, listed: None }
    }

    pub(crate) fn fence(&self) -> &Fence {
        &self.fence
    }

    /// Gives up the entry, and returns the error of a wait that was made for it.
    fn leave(&mut self) -> Option<Error> {
        let timeline = self.fence.timeline();
        let (key, listed) = (self.key.take()?, self.listed.take());
        if timeline.is_inherited() {
            // Any lock may have been held at the fork.
            std::mem::forget(listed);
            return None;
        }
        timeline.sleepers.remove(key)
    }

    fn sleep(&mut self, waker: Waker) -> Result<()> {
        let timeline = self.fence.timeline();
        // A callback can await only by blocking its queue, so this counts as a wait of that queue.
        let listed = is_holding_up().then(|| deadlock::begin_wait("await", &self.fence));
        let listed = listed.transpose()?;
        let key = timeline.sleepers.add(self.fence.seq(), waker, || {
            let served = Arc::clone(timeline);
            thread::spawn("offload-waiter", move || serve(&served))
        })?;
        (self.key, self.listed) = (Some(key), listed);
        Ok(())
    }
}

impl IntoFuture for Fence {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion::new(self)
    }
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if let Some(error) = self.leave() {
            return Poll::Ready(Err(error));
        }
        if self.fence.poll()? == Progress::Complete {
            return Poll::Ready(Ok(()));
        }
        self.sleep(context.waker().clone())?;
        // The waiter may have seen the work end, and moved on, before this future was listed.
        if self.fence.has_passed() {
            self.leave();
            return Poll::Ready(self.fence.poll().map(drop));
        }
        Poll::Pending
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        self.leave();
    }
}

/// The waiter thread: it waits for the work that futures sleep on, oldest first, and wakes them.
fn serve(timeline: &Timeline) {
    let mut wakers = Vec::new();
    while let Some(newest) = timeline.sleepers.next_target() {
        // Whoever falls asleep after this waits for that marker or a later one.
        let waited = timeline.oldest_marked(newest).and_then(|marked| {
            let oldest = timeline.sleepers.oldest_target(marked);
            timeline.wait_until_passed(oldest, Some(LONGEST_WAIT))
        });
        let failed_wait = waited.err();
        timeline.sleepers.take_wakers(
            |seq| timeline.has_passed(seq),
            failed_wait.as_ref(),
            &mut wakers,
        );
        for waker in wakers.drain(..) {
            // One executor's panic must not strand the futures of another.
            let _ = holding_up(Dependant::Shutdown, || run_user_code("wake", || waker.wake()));
        }
    }
}
