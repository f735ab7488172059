//! Running counts of a pool's blocks and bytes.

/// Changes to the counts. Each thread keeps its own, so that no cache line is shared.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) live: i64,
    pub(super) peak_live: i64,
    pub(crate) blocks: i64,
    pub(crate) pending: i64,
}

/// A step in a block's life, with its requested size.
#[derive(Clone, Copy)]
pub(crate) enum Change {
    Issued(u64),
    Freed(u64),
    Retired(u64),
    Released(u64),
}

impl Tally {
    #[inline(always)]
    pub(crate) fn count(&mut self, change: Change) {
        match change {
            Change::Issued(size) => {
                self.live += size as i64;
                self.peak_live = self.peak_live.max(self.live);
                self.blocks += 1;
            }
            Change::Freed(size) => {
                self.live -= size as i64;
                self.blocks -= 1;
            }
            Change::Retired(size) => {
                self.live -= size as i64;
                self.blocks -= 1;
                self.pending += size as i64;
            }
            Change::Released(size) => self.pending -= size as i64,
        }
    }

    /// Moves the changes in `later` to this tally.
    #[inline]
    pub(crate) fn absorb(&mut self, later: &mut Tally) {
        let later = std::mem::take(later);
        self.peak_live = self.peak_live.max(self.live + later.peak_live);
        self.live += later.live;
        self.blocks += later.blocks;
        self.pending += later.pending;
    }
}
