//! A small number for each thread, which picks its cache in every pool.
//!
//! Numbers are reused, so a new thread inherits an exited thread's caches. A thread that finds a slot
//! empty *owns* it until it exits. When there is none, it joins one as a guest.

pub(super) const SLOTS: usize = if cfg!(loom) { 4 } else { 256 };

#[cfg(loom)]
pub(super) use model::{current, owned};
#[cfg(not(loom))]
pub(super) use threads::{current, owned};

#[cfg(not(loom))]
mod threads {
    use super::SLOTS;
    use std::cell::Cell;
    use std::sync::atomic::AtomicU32;
    use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

    const UNASSIGNED: usize = usize::MAX;
    const EXITED: usize = usize::MAX - 1;

    /// Release pairs with Acquire, so that a slot's next owner comes after its last.
    static THREADS_IN_SLOT: [AtomicU32; SLOTS] = [const { AtomicU32::new(0) }; SLOTS];

    thread_local! {
        /// For a guest, `SLOTS` more than its slot.
        static SLOT: Cell<usize> = const { Cell::new(UNASSIGNED) };
        static VACATE_AT_EXIT: ReleaseSlotOnDrop = const { ReleaseSlotOnDrop };
    }

    struct ReleaseSlotOnDrop;

    impl Drop for ReleaseSlotOnDrop {
        fn drop(&mut self) {
            let slot = SLOT.replace(EXITED);
            if slot < 2 * SLOTS {
                THREADS_IN_SLOT[slot % SLOTS].fetch_sub(1, Release);
            }
        }
    }

    /// The slot that this thread owns, if it has been given one.
    #[inline(always)]
    pub(crate) fn owned() -> Option<usize> {
        Some(SLOT.get()).filter(|slot| *slot < SLOTS)
    }

    /// `None` once the thread's locals are being destroyed.
    pub(crate) fn current() -> Option<usize> {
        let slot = SLOT.get();
        if slot < 2 * SLOTS { Some(slot % SLOTS) } else { assign() }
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
            if threads.compare_exchange(fewest, fewest + 1, Acquire, Relaxed).is_ok() {
                SLOT.set(if fewest == 0 { slot } else { SLOTS + slot });
                return Some(slot);
            }
        }
    }
}

/// Every thread is a guest.
#[cfg(loom)]
mod model {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    pub(crate) fn owned() -> Option<usize> {
        None
    }

    pub(crate) fn current() -> Option<usize> {
        loom::lazy_static! {
            static ref THREADS: AtomicUsize = AtomicUsize::new(0);
        }
        loom::thread_local! {
            static SLOT: usize = THREADS.fetch_add(1, Relaxed) % super::SLOTS;
        }
        SLOT.try_with(|slot| *slot).ok()
    }
}
