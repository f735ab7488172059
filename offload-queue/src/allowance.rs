//! How far a limit on pending memory gives way to a stalled queue.
//!
//! A queue that makes no progress may be waiting for the very thread that the limit slows. So each
//! stall raises the limit by a step. It rises no faster, since a long kernel looks just the same.

/// A stall raises even a limit of zero by this much.
const LEAST_STEP: u64 = 4 << 20;

#[derive(Debug, Default)]
pub(crate) struct Allowance {
    /// How many stalls there have been since memory last came back.
    stalls: u64,
    /// The pending bytes at the first stall, which the limit rises from. It lasts until half of them
    /// are gone, so that a queue which keeps stalling does not keep raising it.
    stalled_at: Option<u64>,
}

impl Allowance {
    #[inline]
    pub(crate) fn raise(&self, limit: u64) -> u64 {
        let base = self.stalled_at.filter(|_| self.stalls > 0).map_or(limit, |it| it.max(limit));
        base.saturating_add(limit.max(LEAST_STEP).saturating_mul(self.stalls))
    }

    pub(crate) fn note_stall(&mut self, pending_bytes: u64) {
        self.stalls += 1;
        self.stalled_at.get_or_insert(pending_bytes);
    }

    #[inline]
    pub(crate) fn note_progress(&mut self, pending_bytes: u64) {
        self.stalls = 0;
        self.stalled_at.take_if(|level| pending_bytes <= *level / 2);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: u64 = 8 << 20;

    #[test]
    fn one_stall_gives_way_however_much_is_pending() {
        let mut allowance = Allowance::default();
        assert_eq!(allowance.raise(LIMIT), LIMIT);
        allowance.note_stall(100 * LIMIT);
        assert_eq!(allowance.raise(LIMIT), 101 * LIMIT);
    }

    #[test]
    fn a_queue_that_keeps_stalling_does_not_keep_raising_its_limit() {
        let (mut allowance, mut pending) = (Allowance::default(), LIMIT);
        for _ in 0..100 {
            // Each operation lasts for three stalls, and the feeder takes all that it is allowed.
            for _ in 0..3 {
                allowance.note_stall(pending);
                pending = pending.max(allowance.raise(LIMIT));
            }
            assert_eq!(pending, 4 * LIMIT);
            pending -= 1 << 20;
            allowance.note_progress(pending);
        }
    }
}
