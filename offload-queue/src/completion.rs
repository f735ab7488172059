//! Awaiting a fence on any executor.

use crate::{Fence, Timeline};
use offload_hal::{Error, ErrorKind, Progress, Result, Seq, lock, run_user_code};
use slab::Slab;
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread::{self, JoinHandle};
use std::time::Duration;

/// How long the waiter thread stays with nobody to wake.
const LINGER: Duration = Duration::from_secs(1);

/// A future that is ready once a [`Fence`] has passed. A thread of its timeline wakes it.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Completion {
    fence: Fence,
    /// Its entry among the timeline's sleepers, which is this future's alone until it leaves.
    key: Option<usize>,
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
        Self { fence, key: None }
    }

    /// Gives up the entry, and returns the error of a wait that was made for it.
    fn leave(&mut self) -> Option<Error> {
        let timeline = self.fence.timeline();
        let key = self.key.take().filter(|_| !timeline.is_inherited())?;
        let sleeper = lock(&timeline.sleepers.room).sleepers.remove(key);
        sleeper.failed_wait
    }

    fn sleep(&mut self, waker: Waker) -> Result<()> {
        let timeline = self.fence.timeline();
        let mut room = lock(&timeline.sleepers.room);
        if room.waiter.is_none() {
            let served = Arc::clone(timeline);
            let thread = thread::Builder::new().name("offload-waiter".into());
            let waiter = thread.spawn(move || serve(&served));
            room.waiter =
                Some(waiter.map_err(|e| Error::caused_by(ErrorKind::Driver, "await", e))?);
        }
        let sleeper = Sleeper { seq: self.fence.seq(), waker: Some(waker), failed_wait: None };
        self.key = Some(room.sleepers.insert(sleeper));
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
        let waited = self.changed.wait_timeout_while(lock(&self.room), LINGER, nothing_to_do);
        let (mut room, _) = waited.unwrap_or_else(PoisonError::into_inner);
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
            timeline.outlast(oldest, Some(LINGER))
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
            let _ = run_user_code("wake", || waker.wake());
        }
    }
}
