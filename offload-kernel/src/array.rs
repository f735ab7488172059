//! Block memory.

use crate::atomic::{Atomic, AtomicNumber, InBlock};
use crate::definition::{ArrayType, DescribeArray};
use crate::index::{At, Between};
use crate::shape::{Cells, FixedShape, Line, Plane, Solid, Writable};
use crate::value::Value;
use std::mem::MaybeUninit;
use std::ops::{Index, IndexMut};
use std::{fmt, slice};

/// `N` cells of a block's memory, from [`Block::array`](crate::prelude::Block::array).
pub type Array<T, const N: usize> = ArrayOf<T, Line<N>>;

/// `H` rows of `W` cells of a block's memory. Its index is `[x, y]`.
pub type Array2<T, const W: usize, const H: usize> = ArrayOf<T, Plane<W, H>>;

/// `W` × `H` × `D` cells of a block's memory. Its index is `[x, y, z]`.
pub type Array3<T, const W: usize, const H: usize, const D: usize> = ArrayOf<T, Solid<W, H, D>>;

/// An [`Array`], an [`Array2`] or an [`Array3`]. All threads of the block can read it.
#[repr(C, align(64))]
pub struct ArrayOf<T, S: FixedShape>(S::Cells<T>);

impl<T, S: FixedShape> ArrayOf<T, S> {
    #[inline(always)]
    pub(crate) fn new(cell: impl Fn(S::Position) -> T) -> Self {
        let mut array = MaybeUninit::<Self>::uninit();
        Cells::packed(array.as_mut_ptr().cast::<T>(), S::SIZE).visit::<S>(
            // SAFETY: the address is that of a cell of `array`.
            #[inline(always)]
            |position, address| unsafe { address.write(cell(position)) },
        );
        // SAFETY: every cell has been written.
        unsafe { array.assume_init() }
    }

    /// How many cells it has along each axis.
    #[inline(always)]
    pub fn size(&self) -> S::Position {
        S::position(S::SIZE)
    }
}

impl<T, const N: usize> Array<T, N> {
    /// `N`.
    #[inline(always)]
    pub fn len(&self) -> usize {
        N
    }

    /// Whether `N` is zero.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        N == 0
    }

    /// Its cells, for the head of a `for`.
    #[inline(always)]
    pub fn iter(&self) -> slice::Iter<'_, T> {
        self.0.iter()
    }
}

impl<T, S: FixedShape> Index<At<S::Position>> for ArrayOf<T, S> {
    type Output = T;

    #[inline(always)]
    fn index(&self, At(position, site): At<S::Position>) -> &T {
        let cells = Cells::packed((&raw const self.0).cast::<T>().cast_mut(), S::SIZE);
        // SAFETY: it is one of the array's cells, and is only read.
        unsafe { &*cells.checked::<S>(position, site) }
    }
}

impl<T, S: FixedShape> IndexMut<At<S::Position>> for ArrayOf<T, S> {
    #[inline(always)]
    fn index_mut(&mut self, At(position, site): At<S::Position>) -> &mut T {
        let cells = Cells::packed((&raw mut self.0).cast::<T>(), S::SIZE);
        // SAFETY: it is one of the array's cells, which are borrowed exclusively.
        unsafe { &mut *cells.checked::<S>(position, site) }
    }
}

impl<T, const N: usize> Index<Between> for Array<T, N> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, range: Between) -> &[T] {
        &self.0.as_slice()[range]
    }
}

// SAFETY: the array owns its cells.
unsafe impl<T: Value, S: FixedShape> Writable for ArrayOf<T, S> {
    type Cell = T;
    type Shape = S;

    #[inline(always)]
    fn cells(&mut self) -> Cells<T> {
        Cells::packed((&raw mut self.0).cast(), S::SIZE)
    }
}

impl<T: Value, S: FixedShape> DescribeArray for ArrayOf<T, S> {
    const TYPE: ArrayType = ArrayType { element: T::TYPE, axes: S::AXES, size: S::SIZE };
}

impl<T: AtomicNumber, S: FixedShape> DescribeArray for ArrayOf<Atomic<T, InBlock>, S> {
    const TYPE: ArrayType = <ArrayOf<T, S> as DescribeArray>::TYPE;
}

impl<T, S: FixedShape> fmt::Debug for ArrayOf<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({:?})", &S::SIZE[..S::AXES])
    }
}
