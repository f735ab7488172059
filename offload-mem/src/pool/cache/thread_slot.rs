//! A small number for each thread, which picks its cache in every pool.
//!
//! Numbers are reused, so a new thread inherits an exited thread's caches. Caches have locks of
//! their own, so threads may also share a number; nothing here orders memory.

pub(super) const SLOTS: usize = if cfg!(loom) { 4 } else { 256 };

#[cfg(not(loom))]
pub(super) use threads::current;

#[cfg(not(loom))]
mod threads {
    use super::SLOTS;
    use std::cell::Cell;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    const UNASSIGNED: usize = usize::MAX;
    const EXITED: usize = usize::MAX - 1;

    static THREADS_IN_SLOT: [AtomicU32; SLOTS] = [const { AtomicU32::new(0) }; SLOTS];

    thread_local! {
        static SLOT: Cell<usize> = const { Cell::new(UNASSIGNED) };
        static VACATE_AT_EXIT: ReleaseSlotOnDrop = const { ReleaseSlotOnDrop };
    }

    struct ReleaseSlotOnDrop;

    impl Drop for ReleaseSlotOnDrop {
        fn drop(&mut self) {
            if let Some(threads) = THREADS_IN_SLOT.get(SLOT.replace(EXITED)) {
                threads.fetch_sub(1, Relaxed);
            }
        }
    }

    /// `None` once the thread's locals are being destroyed.
    #[inline(always)]
    pub(crate) fn current() -> Option<usize> {
        let slot = SLOT.get();
        if slot < SLOTS { Some(slot) } else { assign() }
    }

    #[cold]
    fn assign() -> Option<usize> {
        if SLOT.get() == EXITED || VACATE_AT_EXIT.try_with(|_| ()).is_err() {
            return None;
        }
        loop {
            let counts = THREADS_IN_SLOT.iter().map(|threads| threads.load(Relaxed));
            let (fewest, slot) = counts.zip(0..).min()?;
            let threads = &THREADS_IN_SLOT[slot];
            if threads.compare_exchange(fewest, fewest + 1, Relaxed, Relaxed).is_ok() {
                SLOT.set(slot);
                return Some(slot);
            }
        }
    }
}

#[cfg(loom)]
pub(super) fn current() -> Option<usize> {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    loom::lazy_static! {
        static ref THREADS: AtomicUsize = AtomicUsize::new(0);
    }
    loom::thread_local! {
        static SLOT: usize = THREADS.fetch_add(1, Relaxed) % SLOTS;
    }
    SLOT.try_with(|slot| *slot).ok()
}
