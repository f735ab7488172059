//! The addresses that work may touch, until the runtime has been told that the work is over.

use std::collections::VecDeque;
use std::ops::Range;

/// A count of one queue's entries.
#[derive(Clone, Copy, Debug)]
pub(super) struct SyncPoint {
    queue: usize,
    count: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Entry {
    Touches(Range<u64>),
    /// The address of a module's wrapper, or the handle of a graph.
    Runs(usize),
    Follows(SyncPoint),
}

#[derive(Debug, Default)]
struct Log {
    over: usize,
    pending: VecDeque<Entry>,
}

#[derive(Default)]
pub(super) struct Footprints(Vec<Log>);

impl Footprints {
    pub(super) fn add_queue(&mut self) -> usize {
        self.0.push(Log::default());
        self.0.len() - 1
    }

    pub(super) fn push(&mut self, queue: usize, entries: impl IntoIterator<Item = Entry>) {
        self.0[queue].pending.extend(entries);
    }

    pub(super) fn tail(&self, queue: usize) -> SyncPoint {
        SyncPoint { queue, count: self.0[queue].over + self.0[queue].pending.len() }
    }

    pub(super) fn complete(&mut self, SyncPoint { queue, count }: SyncPoint) {
        while self.0[queue].over < count {
            self.0[queue].over += 1;
            if let Some(Entry::Follows(earlier)) = self.0[queue].pending.pop_front() {
                self.complete(earlier);
            }
        }
    }

    pub(super) fn complete_all(&mut self) {
        (0..self.0.len()).for_each(|queue| self.complete(self.tail(queue)));
    }

    pub(super) fn touch(&self, start: u64, size: u64) -> bool {
        self.any(
            |entry| matches!(entry, Entry::Touches(r) if r.start < start + size && start < r.end),
        )
    }

    pub(super) fn run(&self, module: usize) -> bool {
        self.any(|entry| matches!(entry, Entry::Runs(running) if *running == module))
    }

    fn any(&self, wanted: impl Fn(&Entry) -> bool) -> bool {
        self.0.iter().flat_map(|log| &log.pending).any(wanted)
    }
}

impl std::fmt::Debug for Footprints {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} pending", self.0.iter().map(|log| log.pending.len()).sum::<usize>())
    }
}
