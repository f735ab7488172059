//! Reductions over a whole launch.

use crate::interface::Combination;
use crate::number::Number;
use std::marker::PhantomData;

/// The sum of all that a launch's threads include. A kernel takes it as `&mut Sum<T>`.
pub type Sum<T> = Total<T, Adding>;

/// The least of all that a launch's threads include. A kernel takes it as `&mut Min<T>`.
pub type Min<T> = Total<T, Lowering>;

/// The greatest of all that a launch's threads include. A kernel takes it as `&mut Max<T>`.
pub type Max<T> = Total<T, Raising>;

/// A [`Sum`], a [`Min`] or a [`Max`].
///
/// Its argument is a buffer, whose first element gets the result in place of what it held. Values are
/// combined in an order that depends only on the launch's extent, so a result repeats exactly.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Total<T, C>(pub(crate) T, PhantomData<C>);

/// How a [`Total`] combines two values.
pub trait Combine: Copy + 'static {
    #[doc(hidden)]
    const HOW: Combination;
}

macro_rules! combinations {
    ($($name:ident: $how:ident, $total:literal;)*) => {$(
        #[doc = concat!("Makes a [`Total`] a [`", $total, "`].")]
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        impl Combine for $name {
            const HOW: Combination = Combination::$how;
        }
    )*};
}

combinations! {
    Adding: Sum, "Sum";
    Lowering: Min, "Min";
    Raising: Max, "Max";
}

impl<T: Number, C: Combine> Total<T, C> {
    /// The total of nothing.
    pub(crate) const EMPTY: Self = Self::of(match C::HOW {
        Combination::Sum => T::ZERO,
        Combination::Min => T::GREATEST,
        Combination::Max => T::LEAST,
    });

    #[inline(always)]
    pub(crate) const fn of(value: T) -> Self {
        Self(value, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn with(self, other: Self) -> Self {
        Self::of(match C::HOW {
            Combination::Sum => T::plus(self.0, other.0),
            Combination::Min => T::min(self.0, other.0),
            Combination::Max => T::max(self.0, other.0),
        })
    }

    /// Counts `value` in.
    #[inline(always)]
    pub fn include(&mut self, value: T) {
        *self = self.with(Self::of(value));
    }
}
