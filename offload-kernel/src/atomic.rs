//! Numbers that many threads may change at once.

use crate::number::{Integer, Number};
use std::marker::PhantomData;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// A number that any thread may read and change. A kernel takes a buffer of them as `&[Atomic<T>]`,
/// and a block makes its own with [`atomics`](crate::prelude::Block::atomics).
///
/// Each operation is relaxed: it is indivisible, and orders nothing else. The order in which threads
/// get their turn varies, so a sum of floats may not repeat. A [`Sum`](crate::prelude::Sum) does.
#[derive(Debug)]
#[repr(transparent)]
pub struct Atomic<T: AtomicNumber, Place = InBuffer>(T::Word, PhantomData<Place>);

/// Marks an [`Atomic`] that the whole launch shares.
#[derive(Debug)]
pub enum InBuffer {}

/// Marks an [`Atomic`] in a block's memory.
#[derive(Debug)]
pub enum InBlock {}

/// [`InBuffer`] or [`InBlock`].
pub trait Place {
    /// On the CPU a block is one thread, so its own atomics need no locked instruction.
    #[doc(hidden)]
    const IS_CONTENDED: bool;
}

impl Place for InBuffer {
    const IS_CONTENDED: bool = true;
}

impl Place for InBlock {
    const IS_CONTENDED: bool = false;
}

/// A number of 32 or 64 bits.
#[diagnostic::on_unimplemented(message = "there is no `Atomic<{Self}>`; use 32 or 64 bits")]
pub trait AtomicNumber: Number {
    #[doc(hidden)]
    type Word: Word;
    #[doc(hidden)]
    const IS_INTEGER: bool;
}

/// An atomic integer of the standard library.
pub trait Word: Default + Sync + std::fmt::Debug {
    fn get<T: Number>(&self) -> T;
    fn set<T: Number>(&self, value: T);
    fn add<T: Number>(&self, value: T) -> T;
    fn update<T: Number>(&self, change: impl Fn(T) -> T) -> T;
}

macro_rules! words {
    ($($word:ty: $($number:ty = $is_integer:literal),*;)*) => {$(
        impl Word for $word {
            #[inline(always)]
            fn get<T: Number>(&self) -> T {
                bytemuck::cast(self.load(Relaxed))
            }

            #[inline(always)]
            fn set<T: Number>(&self, value: T) {
                self.store(bytemuck::cast(value), Relaxed);
            }

            #[inline(always)]
            fn add<T: Number>(&self, value: T) -> T {
                bytemuck::cast(self.fetch_add(bytemuck::cast(value), Relaxed))
            }

            #[inline(always)]
            fn update<T: Number>(&self, change: impl Fn(T) -> T) -> T {
                // Leaving an unchanged word alone keeps its cache line shared.
                let changed = |old| {
                    Some(bytemuck::cast(change(bytemuck::cast(old)))).filter(|new| *new != old)
                };
                let (Ok(old) | Err(old)) = self.fetch_update(Relaxed, Relaxed, changed);
                bytemuck::cast(old)
            }
        }

        $(impl AtomicNumber for $number {
            type Word = $word;
            const IS_INTEGER: bool = $is_integer;
        })*
    )*};
}

words! {
    AtomicU32: u32 = true, i32 = true, f32 = false;
    AtomicU64: u64 = true, i64 = true, usize = true, isize = true, f64 = false;
}

impl<T: AtomicNumber, P: Place> Atomic<T, P> {
    #[inline(always)]
    pub(crate) fn zero() -> Self {
        Self(T::Word::default(), PhantomData)
    }

    #[inline(always)]
    fn update(&self, change: impl Fn(T) -> T) -> T {
        if P::IS_CONTENDED {
            return self.0.update(change);
        }
        let old = self.load();
        self.store(change(old));
        old
    }

    /// Its value.
    #[inline(always)]
    pub fn load(&self) -> T {
        self.0.get()
    }

    /// Sets it. This is how a kernel scatters: it costs what a plain write does.
    #[inline(always)]
    pub fn store(&self, value: T) {
        self.0.set(value);
    }

    /// Sets it, and gives the old value.
    #[inline(always)]
    pub fn swap(&self, value: T) -> T {
        self.update(|_| value)
    }

    /// Adds to it, and gives the old value.
    #[inline(always)]
    pub fn fetch_add(&self, value: T) -> T {
        if P::IS_CONTENDED && T::IS_INTEGER {
            return self.0.add(value);
        }
        self.update(|old| T::plus(old, value))
    }

    /// Subtracts from it, and gives the old value.
    #[inline(always)]
    pub fn fetch_sub(&self, value: T) -> T {
        self.update(|old| T::minus(old, value))
    }

    /// Lowers it to `value`, and gives the old value.
    #[inline(always)]
    pub fn fetch_min(&self, value: T) -> T {
        self.update(|old| T::min(old, value))
    }

    /// Raises it to `value`, and gives the old value.
    #[inline(always)]
    pub fn fetch_max(&self, value: T) -> T {
        self.update(|old| T::max(old, value))
    }

    /// Sets it to `new` if it has the bits of `expected`. It gives the old value either way.
    #[inline(always)]
    pub fn compare_exchange(&self, expected: T, new: T) -> T {
        let is_expected = |old: &T| bytemuck::bytes_of(old) == bytemuck::bytes_of(&expected);
        self.update(|old| if is_expected(&old) { new } else { old })
    }
}

impl<T: AtomicNumber + Integer, P: Place> Atomic<T, P> {
    /// Clears the bits that `value` lacks, and gives the old value.
    #[inline(always)]
    pub fn fetch_and(&self, value: T) -> T {
        self.update(|old| old & value)
    }

    /// Sets the bits of `value`, and gives the old value.
    #[inline(always)]
    pub fn fetch_or(&self, value: T) -> T {
        self.update(|old| old | value)
    }

    /// Flips the bits of `value`, and gives the old value.
    #[inline(always)]
    pub fn fetch_xor(&self, value: T) -> T {
        self.update(|old| old ^ value)
    }
}
