//! Waiting for pending frees when the device has no room.

use crate::parker::Parker;
use crate::shared_pool::SharedPool;
use crate::{Completion, Fence, Timeline, Timelines, deadlock};
use offload_hal::{Dependant, ErrorKind, Result, Seq, hold_ups, is_holding_up};
use offload_mem::{DeferredFree, SyncPoint};
use std::collections::{BTreeMap, HashMap};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

/// Tries `attempt` now and whenever a block comes back, until it succeeds or the frees that are
/// pending now are over. In a callback, it leaves out those that wait for that callback.
pub(super) fn wait_until<T>(
    shared: &SharedPool,
    timelines: &Timelines,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    let parker = Arc::new(Parker::default());
    let _subscription = shared.subscribe(&parker);
    // The blocks wait for no later work than the tails. Any queue may be blocked for long, so
    // each is awaited by its own thread.
    let fences = if is_holding_up() {
        fences_within_reach(shared, timelines)
    } else {
        timelines.tails().0.into_vec()
    };
    if hold_ups().iter().any(|it| it.dependant == Dependant::Shutdown) {
        // A waker or a destructor may be on one of those threads itself.
        fences
            .iter()
            .try_for_each(|fence| fence.timeline().wait_until_passed(fence.seq(), None))?;
    }
    let limits = Vec::from_iter(fences.iter().map(Fence::point));
    let is_fulfilled = || {
        let oldest = |counter| shared.pool.backlog(counter).oldest;
        limits.iter().all(|limit| oldest(limit.counter).is_none_or(|value| value > limit.value))
    };
    let mut tails = Vec::from_iter(fences.into_iter().map(Completion::new));
    let waker = Waker::from(Arc::clone(&parker));
    let mut is_last_try = is_fulfilled();
    loop {
        let outcome = attempt()?;
        if outcome.is_some() || is_last_try {
            return Ok(outcome);
        }
        let all_have_passed = poll_all(&mut tails, &waker)?;
        let can_go_on = || !all_have_passed && !is_fulfilled();
        if can_go_on() {
            parker.park(None);
        }
        is_last_try = !can_go_on();
    }
}

/// The last work on each queue that a block waits for, leaving out the blocks that also wait
/// for the calling code.
fn fences_within_reach(shared: &SharedPool, timelines: &Timelines) -> Vec<Fence> {
    let busy = timelines.busy();
    let as_fences =
        |free: DeferredFree| free.waits.into_iter().map(|wait| fence_at(&busy, wait)).collect();
    let mut fences_by_block: Vec<Vec<Fence>> =
        shared.pool.deferred_frees().into_iter().filter_map(as_fences).collect();
    let (mut answers, mut last) = (HashMap::new(), BTreeMap::new());
    let mut is_within_reach = |fence: &Fence| {
        let ask = || deadlock::begin_wait("allocate", fence).is_ok();
        *answers.entry(fence.sync_point()).or_insert_with(ask)
    };
    fences_by_block.retain(|fences| fences.iter().all(&mut is_within_reach));
    for fence in fences_by_block.into_iter().flatten() {
        let known = last.entry(fence.timeline().id()).or_insert_with(|| fence.clone());
        if known.seq() < fence.seq() {
            *known = fence;
        }
    }
    last.into_values().collect()
}

/// Removes the futures that are ready or can never be, and says whether that was all of them.
fn poll_all(tails: &mut Vec<Completion>, waker: &Waker) -> Result<bool> {
    for mut tail in std::mem::take(tails) {
        match Pin::new(&mut tail).poll(&mut Context::from_waker(waker)) {
            Poll::Pending => tails.push(tail),
            Poll::Ready(Err(error))
                if !tail.fence().has_passed() && error.kind() != ErrorKind::WouldDeadlock =>
            {
                return Err(error);
            }
            // Work that has failed gives its memory back too.
            Poll::Ready(_) => tail.fence().timeline().release_passed(),
        }
    }
    Ok(tails.is_empty())
}

/// The fence that a pool's `point` stands for, if its queue is among `timelines`.
pub(super) fn fence_at(timelines: &[Arc<Timeline>], point: SyncPoint) -> Option<Fence> {
    let timeline = timelines.iter().find(|timeline| timeline.id().number() == point.counter)?;
    Some(Fence::new(timeline, Seq(point.value)))
}
