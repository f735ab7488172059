//! Awaiting a fence on any executor.

use crate::deadlock::{self, ListedWait};
use crate::{Fence, Timeline};
use offload_hal::sync::{Condvar, Mutex};
use offload_hal::thread::{self, JoinHandle};
use offload_hal::{
    Dependant, Error, Progress, Result, Seq, holding_up, is_holding_up, lock, run_user_code,
};
use slab::Slab;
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

#[derive(Default)]
pub(crate) struct Sleepers {
    room: Mutex<Room>,
    changed: Condvar,
}

#[derive(Default)]
struct Room {
    sleepers: Slab<Sleeper>,
    /// The thread takes its own handle when it leaves by itself.
    waiter: Option<JoinHandle<()>>,
    dismissed: bool,
}

struct Sleeper {
    seq: Seq,
    /// `None` once woken.
    waker: Option<Waker>,
    failed_wait: Option<Error>,
}

impl Room {
    fn targets(&self) -> impl Iterator<Item = Seq> {
        let asleep = self.sleepers.iter().filter(|(_, sleeper)| sleeper.waker.is_some());
        asleep.map(|(_, sleeper)| sleeper.seq)
    }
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
        let sleeper = lock(&timeline.sleepers.room).sleepers.remove(key);
        sleeper.failed_wait
    }

    fn sleep(&mut self, waker: Waker) -> Result<()> {
        let timeline = self.fence.timeline();
        // A callback has no way to await but to block.
        let listed = is_holding_up().then(|| deadlock::begin_wait("await", &self.fence));
        let listed = listed.transpose()?;
        let mut room = lock(&timeline.sleepers.room);
        if room.waiter.is_none() {
            let served = Arc::clone(timeline);
            room.waiter = Some(thread::spawn("offload-waiter", move || serve(&served))?);
        }
        let sleeper = Sleeper { seq: self.fence.seq(), waker: Some(waker), failed_wait: None };
        (self.key, self.listed) = (Some(room.sleepers.insert(sleeper)), listed);
        timeline.sleepers.changed.notify_one();
        Ok(())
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

impl Sleepers {
    /// Ends the waiter thread, once it has woken everyone.
    pub(crate) fn dismiss(&self) {
        let waiter = {
            let mut room = lock(&self.room);
            room.dismissed = true;
            room.waiter.take()
        };
        self.changed.notify_all();
        waiter.map(JoinHandle::join);
    }

    /// The newest operation that a future sleeps on, or `None` when the thread should leave.
    fn next_target(&self) -> Option<Seq> {
        let newest = |room: &Room| room.targets().max();
        let nothing_to_do = |room: &mut Room| !room.dismissed && newest(room).is_none();
        let mut room = thread::linger(&self.changed, lock(&self.room), nothing_to_do);
        let target = newest(&room);
        if target.is_none() {
            room.waiter = None;
        }
        target
    }
}

fn serve(timeline: &Timeline) {
    let mut wakers = Vec::new();
    while let Some(newest) = timeline.sleepers.next_target() {
        // Whoever falls asleep after this waits for that marker or a later one.
        let waited = timeline.oldest_marked(newest).and_then(|marked| {
            let oldest = lock(&timeline.sleepers.room).targets().fold(marked, Seq::min);
            timeline.outlast(oldest, Some(LONGEST_WAIT))
        });
        let failed_wait = waited.err();
        let mut room = lock(&timeline.sleepers.room);
        for (_, sleeper) in room.sleepers.iter_mut().filter(|(_, entry)| entry.waker.is_some()) {
            let passed = timeline.has_passed(sleeper.seq);
            sleeper.failed_wait = failed_wait.clone().filter(|_| !passed);
            if passed || failed_wait.is_some() {
                wakers.extend(sleeper.waker.take());
            }
        }
        drop(room);
        for waker in wakers.drain(..) {
            // One executor's panic must not strand the futures of another.
            let _ = holding_up(Dependant::Shutdown, || run_user_code("wake", || waker.wake()));
        }
    }
}
