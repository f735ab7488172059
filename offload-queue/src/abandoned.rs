//! Queues that have been dropped with work unfinished.
//!
//! A program that makes a queue for each request never gets far ahead of any one of them. So for
//! back-pressure the dropped queues count as one, which is fed by whoever opens the next.

use crate::Timeline;
use crate::allowance::Allowance;
use crate::timeline::back_pressure::Pause;
use offload_hal::sync::Mutex;
use offload_hal::{is_holding_up, lock};
use std::collections::VecDeque;
use std::sync::Arc;

#[derive(Debug, Default)]
pub(crate) struct Abandoned {
    pub(crate) timelines: Mutex<VecDeque<Arc<Timeline>>>,
    /// With this many bytes pending on them, a pool once had to grow.
    ceiling: Mutex<Option<(u64, Allowance)>>,
}

impl Abandoned {
    /// Makes the bytes that are pending on them a ceiling, if those are more than `limit`.
    pub(crate) fn set_ceiling(&self, limit: u64) {
        let (bytes, _) = self.pending_bytes();
        if bytes > limit {
            let mut ceiling = lock(&self.ceiling);
            let (ceiling, _) = ceiling.get_or_insert_with(|| (bytes, Allowance::default()));
            *ceiling = bytes.min(*ceiling);
        }
    }

    /// Waits while they hold so much that a pool would have to grow again.
    pub(crate) fn wait_for_ceiling(&self) {
        let ceiling =
            || lock(&self.ceiling).as_ref().map(|(bytes, allowance)| allowance.raise(*bytes));
        while let Some(ceiling) = ceiling().filter(|_| !is_holding_up())
            && let (bytes, Some(oldest)) = self.pending_bytes()
            && bytes >= ceiling
            // A failure shows again in the next poll or wait, whose caller can act on it.
            && let Ok(pause) = oldest.pause_for_oldest_free()
            && let Some((_, allowance)) = &mut *lock(&self.ceiling)
        {
            match pause {
                Pause::Progress => allowance.note_progress(bytes),
                Pause::Stall => allowance.note_stall(bytes),
            }
        }
    }

    /// The bytes that are pending on them, and the oldest that has some.
    fn pending_bytes(&self) -> (u64, Option<Arc<Timeline>>) {
        let all = Vec::from_iter(lock(&self.timelines).iter().cloned());
        let (mut total, mut oldest) = (0, None::<Arc<Timeline>>);
        for timeline in all {
            let bytes = timeline.with_pending(|pending| pending.recount().bytes());
            total += bytes;
            if bytes > 0 && oldest.as_ref().is_none_or(|known| timeline.id() < known.id()) {
                oldest = Some(timeline);
            }
        }
        (total, oldest)
    }
}
