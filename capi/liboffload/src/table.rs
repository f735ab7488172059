//! The tables behind the handles of queues, events, programs and symbols.

use crate::abi::errc;
use crate::failure::{Result, require};
use crate::handles::{Handle, INDEX_BITS, Kind};
use offload_rt::hal::lock;
use offload_rt::hal::sync::wait_while;
use offload_rt::raw::BiasedMutex;
use std::cell::UnsafeCell;
use std::sync::{Condvar, Mutex, OnceLock};

/// Segments double in length and never move, so a use takes only its own slot's lock.
pub(crate) struct Table<T> {
    kind: Kind,
    segments: [OnceLock<Box<[Slot<T>]>>; INDEX_BITS as usize],
    free_slots: BiasedMutex<FreeSlots>,
    /// Only for `use_ended`. Lock order: this, then a slot's.
    removing: Mutex<()>,
    use_ended: Condvar,
}

/// Its lock is not held during a use, which may block while other threads use the handle too.
struct Slot<T> {
    state: BiasedMutex<SlotState>,
    /// It is written only while the slot is closed and has no user.
    value: UnsafeCell<Option<T>>,
}

// SAFETY: users share the value, and the one thread that opens or closes the slot moves it.
unsafe impl<T: Send + Sync> Sync for Slot<T> {}

#[derive(Default)]
struct SlotState {
    /// The handle that names the value. Without one the slot is closed.
    handle: Option<Handle>,
    generation: usize,
    users: usize,
}

struct FreeSlots {
    reusable: Vec<usize>,
    /// Indices start at 1, so that segment `n` starts at 2ⁿ.
    last: usize,
}

/// Counts as a user of a slot until it is dropped.
struct Use<'a, T> {
    table: &'a Table<T>,
    slot: &'a Slot<T>,
}

impl<T> Drop for Use<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        let mut state = self.slot.state.lock();
        state.users -= 1;
        if state.handle.is_none() {
            drop(state);
            self.table.wake_removers();
        }
    }
}

impl<T> Table<T> {
    pub(crate) const fn new(kind: Kind) -> Self {
        Self {
            kind,
            segments: [const { OnceLock::new() }; _],
            free_slots: BiasedMutex::new(FreeSlots { reusable: Vec::new(), last: 0 }),
            removing: Mutex::new(()),
            use_ended: Condvar::new(),
        }
    }

    #[inline(always)]
    fn slot(&self, index: usize) -> Option<&Slot<T>> {
        let segment = index.checked_ilog2()?;
        self.segments[segment as usize].get()?.get(index - (1 << segment))
    }

    #[cold]
    fn new_index(&self, free_slots: &mut FreeSlots) -> Result<usize> {
        let index = free_slots.last + 1;
        let why =
            format_args!("{} {:?} handles are live, which is the limit", index - 1, self.kind);
        require(index < 1 << INDEX_BITS, errc::OUT_OF_RESOURCES, why)?;
        let empty = |_| Slot { state: BiasedMutex::default(), value: UnsafeCell::new(None) };
        self.segments[index.ilog2() as usize].get_or_init(|| (0..index).map(empty).collect());
        free_slots.last = index;
        Ok(index)
    }

    #[inline]
    pub(crate) fn insert(&self, value: T) -> Result<Handle> {
        let mut free_slots = self.free_slots.lock();
        let index =
            free_slots.reusable.pop().map_or_else(|| self.new_index(&mut free_slots), Ok)?;
        drop(free_slots);
        let slot = self.slot(index).expect("a free index has a slot");
        // SAFETY: a free slot is closed, empty and unused, and this thread alone has its index.
        unsafe { slot.value.get().write(Some(value)) };
        let mut state = slot.state.lock();
        state.generation += 1;
        let handle = Handle::new(self.kind, state.generation, index);
        state.handle = Some(handle);
        Ok(handle)
    }

    /// Destroying the handle waits for `work`.
    #[inline(always)]
    pub(crate) fn with<R>(&self, handle: Handle, work: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let Some(in_use) = self.begin_use(handle) else { return Err(handle.refuse(self.kind)) };
        // SAFETY: the slot has a user, so nobody writes its value.
        let value = unsafe { &*in_use.slot.value.get() };
        work(value.as_ref().expect("a slot that was open has a value"))
    }

    #[inline(always)]
    fn begin_use(&self, handle: Handle) -> Option<Use<'_, T>> {
        let slot = self.slot(handle.index())?;
        let mut state = slot.state.lock();
        (state.handle == Some(handle)).then(|| {
            state.users += 1;
            Use { table: self, slot }
        })
    }

    #[inline]
    pub(crate) fn remove(&self, handle: Handle) -> Result<T> {
        let value = self.take_if(handle.index(), |open| open == handle);
        value.ok_or_else(|| handle.refuse(self.kind))
    }

    pub(crate) fn clear(&self) {
        let last = self.free_slots.lock().last;
        for index in 1..=last {
            // A slot that another thread is closing may still be in use.
            if self.take_if(index, |_| true).is_none() {
                self.slot(index).into_iter().for_each(|slot| self.wait_until_unused(slot));
            }
        }
    }

    #[inline]
    fn take_if(&self, index: usize, is_wanted: impl Fn(Handle) -> bool) -> Option<T> {
        let slot = self.slot(index)?;
        let mut state = slot.state.lock();
        state.handle.take_if(|open| is_wanted(*open))?;
        let is_in_use = state.users > 0;
        drop(state);
        if is_in_use {
            self.wait_until_unused(slot);
        }
        // SAFETY: this thread has closed the slot, and its last user has left.
        let value = unsafe { (*slot.value.get()).take() };
        self.free_slots.lock().reusable.push(index);
        value
    }

    #[cold]
    fn wait_until_unused(&self, slot: &Slot<T>) {
        let is_in_use = |(): &mut ()| {
            let state = slot.state.lock();
            state.users > 0 && state.handle.is_none()
        };
        drop(wait_while(&self.use_ended, lock(&self.removing), None, is_in_use));
    }

    #[cold]
    fn wake_removers(&self) {
        let _removing = lock(&self.removing);
        self.use_ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    #[test]
    fn a_removal_refuses_new_uses_and_waits_for_those_under_way() {
        let (table, has_ended) = (Table::new(Kind::Event), AtomicBool::new(false));
        let handle = table.insert(7).ok().unwrap();
        std::thread::scope(|threads| {
            let used = table.with(handle, |value| {
                threads.spawn(|| {
                    assert_eq!(table.remove(handle).ok(), Some(7));
                    assert!(has_ended.load(SeqCst));
                });
                while table.with(handle, |_| Ok(())).is_ok() {
                    std::thread::yield_now();
                }
                has_ended.store(true, SeqCst);
                Ok(*value)
            });
            assert_eq!(used.ok(), Some(7));
        });
        let next = table.insert(8).ok().unwrap();
        assert!(next.index() == handle.index() && table.remove(handle).is_err());
    }
}
