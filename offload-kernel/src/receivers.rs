//! What a method's receiver passes through.
//!
//! Each trait follows references, as a method call does. None has a type of the user's, whose method
//! of the same name would run on the CPU alone.

use crate::array::ArrayOf;
use crate::atomic::{Atomic, AtomicNumber};
use crate::block::Block;
use crate::number::Number;
use crate::shape::FixedShape;
use crate::total::Total;
use crate::view::View;

/// A number.
pub trait AsNumber: Sized {
    /// Itself.
    #[inline(always)]
    #[expect(clippy::wrong_self_convention, reason = "numbers are `Copy`")]
    fn as_a_number_in_a_kernel(self) -> Self {
        self
    }
}

impl<T: Number> AsNumber for T {}

/// A type whose methods the language knows.
pub trait AsBuiltin {
    /// Itself.
    #[inline(always)]
    fn as_a_builtin_of_kernels(&self) -> &Self {
        self
    }
}

impl<T> AsBuiltin for [T] {}
impl<T, const N: usize> AsBuiltin for [T; N] {}
impl<R, S> AsBuiltin for View<R, S> {}
impl<T, S: FixedShape> AsBuiltin for ArrayOf<T, S> {}
impl<T: AtomicNumber, P> AsBuiltin for Atomic<T, P> {}
impl<const THREADS: usize> AsBuiltin for Block<THREADS> {}

/// A reduction over the launch.
pub trait AsTotal {
    /// Itself.
    #[inline(always)]
    fn as_a_total_in_a_kernel(&mut self) -> &mut Self {
        self
    }
}

impl<T, C> AsTotal for Total<T, C> {}
