//! The few timelines of a set that need attention, so that no call has to visit the idle ones.

use offload_hal::lock;
use offload_hal::sync::{AtomicBool, Mutex};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Weak};

pub(crate) type Listed<T> = SmallVec<[Arc<T>; 8]>;

/// `T` is the timeline. Timelines add themselves, and it holds them weakly, since they hold it.
#[derive(Debug)]
pub(crate) struct Watchlist<T> {
    /// Those with work that has not been seen to end, and some whose work has ended lately.
    busy: Mutex<Vec<Weak<T>>>,
    /// Whether `busy` has entries. Release pairs with Acquire, so whoever finds none sees the results.
    any_busy: AtomicBool,
    /// Those with a fault that may not have been reported.
    faulted: Mutex<Vec<Weak<T>>>,
}

impl<T> Default for Watchlist<T> {
    fn default() -> Self {
        Self { busy: Mutex::default(), any_busy: AtomicBool::new(false), faulted: Mutex::default() }
    }
}

impl<T> Watchlist<T> {
    /// Lists a timeline, and calls `show_work` under the same lock, so that no scan sees one without
    /// the other.
    pub(crate) fn add_busy(&self, timeline: &Weak<T>, show_work: impl FnOnce()) {
        let mut busy = lock(&self.busy);
        busy.push(Weak::clone(timeline));
        self.any_busy.store(true, Release);
        show_work();
    }

    #[inline]
    pub(crate) fn any_busy(&self) -> bool {
        self.any_busy.load(Acquire)
    }

    /// The busy timelines. It forgets those for which `unlist_if_idle`, called under the lock, says so.
    pub(crate) fn busy(&self, unlist_if_idle: impl Fn(&T) -> bool) -> Listed<T> {
        // Declared before the lock, so that no timeline is dropped under it.
        let (mut still_busy, mut idle) = (Listed::new(), Listed::new());
        let mut busy = lock(&self.busy);
        busy.retain(|listed| {
            let Some(timeline) = listed.upgrade() else { return false };
            let stays = !unlist_if_idle(&timeline);
            if stays { &mut still_busy } else { &mut idle }.push(timeline);
            stays
        });
        self.any_busy.store(!busy.is_empty(), Release);
        drop(busy);
        still_busy
    }

    /// Keeps the list short in a program that opens and closes many queues, and never asks for it.
    pub(crate) fn forget_dropped(&self, open_timelines: usize) {
        for list in [&self.busy, &self.faulted] {
            let mut list = lock(list);
            if list.len() > 2 * open_timelines + 16 {
                list.retain(|listed| listed.strong_count() > 0);
            }
        }
    }

    pub(crate) fn add_faulted(&self, timeline: &Weak<T>) {
        lock(&self.faulted).push(Weak::clone(timeline));
    }

    /// Removes the faulted timelines that are `wanted`.
    pub(crate) fn take_faulted(&self, wanted: impl Fn(&T) -> bool) -> Listed<T> {
        let mut faulted = lock(&self.faulted);
        let (taken, left): (Listed<T>, Listed<T>) =
            faulted.drain(..).filter_map(|it| it.upgrade()).partition(|it| wanted(it));
        faulted.extend(left.iter().map(Arc::downgrade));
        drop(faulted);
        taken
    }
}
