//! Metadata that stays in place until its pool is dropped, so that lookups need no lock.
//!
//! Every [`Store`] lives as long as its pool, and no [`Stored`] or [`Link`] leaves that pool
//! or is followed while it is being dropped. That makes each dereference here valid.

use crate::pool::sync::AtomicPtr;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Acquire, Release};

pub(crate) struct Store<T> {
    /// None of these ever grows past its first capacity.
    groups: Vec<Vec<T>>,
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Self { groups: Vec::new() }
    }
}

impl<T> Store<T> {
    pub(crate) fn add(&mut self, value: T) -> Stored<T> {
        const GROUP_BYTES: usize = 64 << 10;
        if self.groups.last().is_none_or(|group| group.len() == group.capacity()) {
            let doubled = 1 << self.groups.len().min(16);
            self.groups.push(Vec::with_capacity(doubled.min(GROUP_BYTES.div_ceil(size_of::<T>()))));
        }
        let group = self.groups.last_mut().expect("a group with room was just ensured");
        group.push(value);
        let newest = group.as_mut_ptr().wrapping_add(group.len() - 1);
        Stored(NonNull::new(newest).expect("a vector's elements are not at null"))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Stored<T>> {
        self.groups.iter().flatten().map(|value| Stored(NonNull::from(value)))
    }
}

/// A shared reference to a value in a [`Store`].
pub(crate) struct Stored<T>(NonNull<T>);

// SAFETY: it gives only `&T`, which may be sent since `T` is `Sync`.
unsafe impl<T: Sync> Send for Stored<T> {}
// SAFETY: it gives only `&T`, which may be shared since `T` is `Sync`.
unsafe impl<T: Sync> Sync for Stored<T> {}

impl<T> Clone for Stored<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Stored<T> {}

impl<T> Stored<T> {
    /// A reference to a part of the value.
    #[inline(always)]
    pub(super) fn part<U>(self, part: impl FnOnce(&T) -> Option<&U>) -> Option<Stored<U>> {
        part(&self).map(|part| Stored(NonNull::from(part)))
    }
}

impl<T> std::ops::Deref for Stored<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the store outlives this, and never moves or mutably borrows its values.
        unsafe { self.0.as_ref() }
    }
}

/// An atomic `Option<Stored<T>>`.
pub(crate) struct Link<T>(AtomicPtr<T>);

impl<T> Default for Link<T> {
    fn default() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }
}

impl<T> Link<T> {
    #[inline(always)]
    pub(crate) fn get(&self) -> Option<Stored<T>> {
        // Acquire pairs with the Release in `set`, which publishes the value.
        NonNull::new(self.0.load(Acquire)).map(Stored)
    }

    /// Like `get`, for a guard that must outlive the local that holds the pointer.
    #[inline(always)]
    pub(crate) fn get_ref(&self) -> Option<&T> {
        // SAFETY: the store outlives this link.
        self.get().map(|stored| unsafe { stored.0.as_ref() })
    }

    #[inline]
    pub(crate) fn set(&self, value: Option<Stored<T>>) {
        self.0.store(value.map_or(ptr::null_mut(), |stored| stored.0.as_ptr()), Release);
    }
}

/// A [`Link`] to a value aligned to 64 bytes, with six bits of its own in the spare ones.
pub(crate) struct TaggedLink<T>(AtomicPtr<T>);

pub(super) const TAGS: usize = 64;

impl<T> Default for TaggedLink<T> {
    fn default() -> Self {
        const { assert!(align_of::<T>() >= TAGS) };
        Self(AtomicPtr::new(ptr::null_mut()))
    }
}

impl<T> TaggedLink<T> {
    #[inline(always)]
    pub(crate) fn get(&self) -> (Option<Stored<T>>, usize) {
        // Acquire pairs with the Release in `set`, which publishes the value.
        let tagged = self.0.load(Acquire);
        (NonNull::new(tagged.map_addr(|bits| bits & !(TAGS - 1))).map(Stored), tagged.addr() % TAGS)
    }

    #[inline]
    pub(crate) fn set(&self, value: Option<Stored<T>>, tag: usize) {
        let pointer = value.map_or(ptr::null_mut(), |stored| stored.0.as_ptr());
        self.0.store(pointer.map_addr(|bits| bits | (tag % TAGS)), Release);
    }
}
