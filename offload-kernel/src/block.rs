//! A block of threads, and its parallel steps as the CPU runs them: each is a loop.

use crate::array::{Array, Array2, Array3, ArrayOf};
use crate::atomic::{Atomic, AtomicNumber, InBlock};
use crate::interface::{DEFAULT_THREADS, Division};
use crate::lanes::reduce_in_lanes;
use crate::number::Number;
use crate::shape::{Cells, Shape, Writable};
use crate::value::Value;
use std::hint::assert_unchecked;
use std::marker::PhantomData;

/// A block of `THREADS` threads, a power of two. As a parameter it takes no argument.
///
/// A kernel that takes it runs once for each block, and hands work to the threads in *steps*: the
/// methods here that take closures. A step begins when the one before has ended, so there are no
/// barriers to write. A closure can write only the cell that it is given, or an atomic. It is `Sync`
/// and the block is not, so a step cannot start another.
#[derive(Clone, Copy, Debug)]
pub struct Block<const THREADS: usize = DEFAULT_THREADS> {
    index: usize,
    count: usize,
    extent: [usize; 3],
    not_sync: PhantomData<dyn AStepCannotStartAnother>,
}

/// rustc names this when a step's closure uses the block.
trait AStepCannotStartAnother {}

impl<const THREADS: usize> Block<THREADS> {
    #[inline(always)]
    pub(crate) fn new(index: usize, count: usize, extent: [usize; 3]) -> Self {
        const {
            assert!(
                THREADS.is_power_of_two() && THREADS <= 1024,
                "a block has a power of two of threads, up to 1,024"
            )
        };
        Self { index, count, extent, not_sync: PhantomData }
    }

    /// Its number in the launch. With rows, that is the row's.
    #[inline(always)]
    pub fn index(&self) -> usize {
        self.index
    }

    /// How many blocks the launch has.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The launch's width, height and depth.
    #[inline(always)]
    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    /// A step that calls `step` with the position of each cell of `target`, and with that cell.
    #[inline(always)]
    pub fn for_each<W: Writable>(
        &self,
        mut target: W,
        step: impl Fn(<W::Shape as Shape>::Position, &mut W::Cell) + Sync,
    ) {
        let cells = target.cells();
        macro_rules! visit {
            ($cells:expr, $method:ident) => {
                $cells.$method::<W::Shape>(
                    // SAFETY: `target` is borrowed exclusively, and each cell is visited once.
                    #[inline(always)]
                    |position, cell| step(position, unsafe { &mut *cell }),
                )
            };
        }
        match <W::Shape as Shape>::DIVISION {
            // Most tiles are whole, and loops of a constant length are quicker.
            Division::Tiles { size, .. } if cells.has_size(size) => {
                visit!(Cells { size, ..cells }, update);
            }
            _ => visit!(cells, visit),
        }
    }

    /// A step that calls `step` for each of `0..count`. It can change only atomics.
    #[inline(always)]
    pub fn for_range(&self, count: usize, step: impl Fn(usize) + Sync) {
        // Atomics keep the loop from being vectorised. In groups, a short step is at least unrolled.
        const GROUP: usize = 4;
        for group in 0..count / GROUP {
            for offset in 0..GROUP {
                let index = group * GROUP + offset;
                // SAFETY: the group ends by `count`. Knowing so drops the check of `x[index]`.
                unsafe { assert_unchecked(index < count) };
                step(index);
            }
        }
        for index in count - count % GROUP..count {
            step(index);
        }
    }

    /// A step that makes an array in the block's memory, of what `cell` gives for each index.
    #[inline(always)]
    pub fn array<T: Value, const N: usize>(&self, cell: impl Fn(usize) -> T + Sync) -> Array<T, N> {
        ArrayOf::new(cell)
    }

    /// Like [`array`](Self::array), with `H` rows of `W` cells.
    #[inline(always)]
    pub fn array2<T: Value, const W: usize, const H: usize>(
        &self,
        cell: impl Fn([usize; 2]) -> T + Sync,
    ) -> Array2<T, W, H> {
        ArrayOf::new(cell)
    }

    /// Like [`array`](Self::array), with `D` planes of `H` rows of `W` cells.
    #[inline(always)]
    pub fn array3<T: Value, const W: usize, const H: usize, const D: usize>(
        &self,
        cell: impl Fn([usize; 3]) -> T + Sync,
    ) -> Array3<T, W, H, D> {
        ArrayOf::new(cell)
    }

    /// A step that makes `N` atomics in the block's memory, all zero.
    #[inline(always)]
    pub fn atomics<T: AtomicNumber, const N: usize>(&self) -> Array<Atomic<T, InBlock>, N> {
        ArrayOf::new(|_| Atomic::zero())
    }

    /// A step that combines `value(0)` to `value(count - 1)`.
    ///
    /// `combine` should be associative and commutative, and leave a value as it is when the other is
    /// `identity`. The order is the same on every device, so even a sum of floats repeats exactly.
    #[inline(always)]
    pub fn reduce<T: Value>(
        &self,
        count: usize,
        identity: T,
        value: impl Fn(usize) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> T {
        reduce_in_lanes::<T, THREADS>(count, identity, value, combine)
    }

    /// [Reduces](Self::reduce) by adding.
    #[inline(always)]
    pub fn sum<T: Number>(&self, count: usize, value: impl Fn(usize) -> T + Sync) -> T {
        self.reduce(count, T::ZERO, value, T::plus)
    }

    /// [Reduces](Self::reduce) to the least value that is not NaN, or else [`Number::GREATEST`].
    #[inline(always)]
    pub fn min<T: Number>(&self, count: usize, value: impl Fn(usize) -> T + Sync) -> T {
        self.reduce(count, T::GREATEST, value, T::min)
    }

    /// [Reduces](Self::reduce) to the greatest value that is not NaN, or else [`Number::LEAST`].
    #[inline(always)]
    pub fn max<T: Number>(&self, count: usize, value: impl Fn(usize) -> T + Sync) -> T {
        self.reduce(count, T::LEAST, value, T::max)
    }

    /// A step that sets each cell `i` of `target` to `start` combined with `value(0)` to `value(i)`.
    /// It gives the last of these, or `start` if there are no cells.
    ///
    /// `combine` should be associative. Its operands keep their order. Their grouping is the same in
    /// every launch on one device, but not on the CPU and on a GPU.
    #[inline(always)]
    pub fn inclusive_scan<T: Value, W: Writable<Cell = T, Shape: Shape<Position = usize>>>(
        &self,
        target: W,
        start: T,
        value: impl Fn(usize) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> T {
        scan::<true, _>(target, start, value, combine)
    }

    /// Like [`inclusive_scan`](Self::inclusive_scan), with the same result, but cell `i` leaves
    /// `value(i)` out.
    #[inline(always)]
    pub fn exclusive_scan<T: Value, W: Writable<Cell = T, Shape: Shape<Position = usize>>>(
        &self,
        target: W,
        start: T,
        value: impl Fn(usize) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> T {
        scan::<false, _>(target, start, value, combine)
    }
}

#[inline(always)]
fn scan<const IS_INCLUSIVE: bool, T: Copy>(
    mut target: impl Writable<Cell = T>,
    start: T,
    value: impl Fn(usize) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let (cells, mut before) = (target.cells(), start);
    for index in 0..cells.size[0] {
        let after = combine(before, value(index));
        // SAFETY: the cell is in the first row of `target`, which is borrowed exclusively.
        unsafe { cells.first.add(index).write(if IS_INCLUSIVE { after } else { before }) };
        before = after;
    }
    before
}
