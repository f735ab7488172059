//! Refusing the waits that could never end.
//!
//! A queue cannot go on while one of its callbacks or host kernels waits. So before such code
//! blocks, it follows the awaited work through everything that this work waits for in turn. If that
//! leads back to its own queue, it gets [`ErrorKind::WouldDeadlock`].

use crate::{Fence, Fences};
use offload_hal::{Dependant, Error, ErrorKind, HoldUp, QueueId, Result, hold_ups, in_worker};
use slab::Slab;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A wait by code that holds queues up.
#[derive(Clone)]
struct Wait {
    hold_ups: Vec<HoldUp>,
    awaited: Fence,
}

/// One table for the process, since a ring of waits may cross back ends.
fn waits() -> MutexGuard<'static, Slab<Wait>> {
    static WAITS: Mutex<Slab<Wait>> = Mutex::new(Slab::new());
    WAITS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a wait in the table, where other threads find it.
#[derive(Debug)]
pub(crate) struct ListedWait(usize);

impl Drop for ListedWait {
    fn drop(&mut self) {
        let wait = waits().remove(self.0);
        drop(wait);
    }
}

impl Wait {
    /// A future may outlive the callback that polled it, and then holds nothing up.
    fn holds_up(&self, queue: QueueId) -> bool {
        self.hold_ups.iter().any(|it| it.dependant == Dependant::Queue(queue) && !it.is_over())
    }
}

/// Lists the calling code as waiting for `awaited`, or refuses if that would deadlock.
#[cold]
pub(crate) fn begin_wait(call: &'static str, awaited: &Fence) -> Result<ListedWait> {
    let own = Wait { hold_ups: hold_ups(), awaited: awaited.clone() };
    // Both under one lock, so that the last wait to close a ring sees all the others.
    let (listed, others) = {
        let mut waits = waits();
        let others = Vec::from_iter(waits.iter().map(|(_, wait)| wait.clone()));
        (ListedWait(waits.insert(own.clone())), others)
    };
    let holds_up_all = own.hold_ups.iter().any(|it| it.dependant == Dependant::AnyQueue);

    let mut to_visit = vec![own.awaited.clone()];
    let mut visited = HashMap::new();
    while let Some(fence) = to_visit.pop() {
        let (timeline, seq) = (fence.timeline(), fence.seq());
        if visited.get(&timeline.id()).is_some_and(|furthest| *furthest >= seq) {
            continue;
        }
        visited.insert(timeline.id(), seq);
        // After a failed poll the work counts as unfinished, which is all that is known.
        let _ = timeline.mark_and_poll(seq);
        if fence.has_passed() {
            continue;
        }
        if holds_up_all || own.holds_up(timeline.id()) {
            let message = format!(
                "{} cannot get that far until the callback, kernel or handler that makes this call \
                 has returned; poll, or wait on another thread",
                awaited.timeline()
            );
            return Err(Error::new(ErrorKind::WouldDeadlock, call, message));
        }
        to_visit.extend(timeline.awaited_through(seq));
        let blocking = others.iter().filter(|wait| wait.holds_up(timeline.id()));
        to_visit.extend(blocking.map(|wait| wait.awaited.clone()));
    }
    Ok(listed)
}

/// Refuses a shutdown that would wait for the calling code. It also joins threads, so only the
/// kernels and callbacks of queues that it does not wait for may ask for one.
pub(crate) fn begin_shutdown(tails: impl FnOnce() -> Fences) -> Result<Vec<ListedWait>> {
    if !in_worker() {
        return Ok(Vec::new());
    }
    let own = hold_ups();
    if own.is_empty() || own.iter().any(|it| !matches!(it.dependant, Dependant::Queue(_))) {
        let message = "the shutdown may have to wait for the code that makes this call";
        return Err(Error::new(ErrorKind::WouldDeadlock, "shutdown", message));
    }
    tails().0.iter().map(|tail| begin_wait("shutdown", tail)).collect()
}
