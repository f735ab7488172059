//! A block's own part of a buffer.

use crate::index::{At, Between};
use crate::shape::{Cells, Chunks, Line, Plane, Rows, Shape, Solid, Writable};
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::slice;

/// The block's row of a buffer. `R` is `&T` or `&mut T`.
///
/// A launch over `[width, rows]` has a block for each row.
pub type Row<R> = View<R, Rows>;

/// The block's run of a buffer, of a length that suits the device. `R` is `&T` or `&mut T`.
///
/// A launch over `len` items has enough blocks to fill the device, and no more. Use it where a block
/// has work of its own to spread over many items, such as a table of counts.
pub type Chunk<R> = View<R, Chunks>;

/// The block's `W` elements of a row, or fewer at its end. `R` is `&T` or `&mut T`.
pub type Tile<R, const W: usize> = View<R, Line<W>>;

/// The block's `W` × `H` elements of a launch over `[width, height]`, or fewer at its edges.
pub type Tile2<R, const W: usize, const H: usize> = View<R, Plane<W, H>>;

/// The block's `W` × `H` × `D` elements of a launch over `[width, height, depth]`, or fewer.
pub type Tile3<R, const W: usize, const H: usize, const D: usize> = View<R, Solid<W, H, D>>;

/// A [`Row`], a [`Chunk`] or a [`Tile`]. Its index counts from its own first cell.
#[derive(Clone, Copy, Debug)]
pub struct View<R, S> {
    first: *mut (),
    size: [usize; 3],
    pitch: [usize; 2],
    origin: [usize; 3],
    borrow: PhantomData<(R, S)>,
}

/// `&T` or `&mut T`.
pub trait Reference {
    /// `T`.
    type Element;
}

impl<T> Reference for &T {
    type Element = T;
}

impl<T> Reference for &mut T {
    type Element = T;
}

// SAFETY: it stands for a reference to each of its cells.
unsafe impl<R: Sync, S> Sync for View<R, S> {}

impl<R: Reference, S: Shape> View<R, S> {
    /// # Safety
    /// The cells are initialised, and are borrowed as `R` says for as long as the view lives.
    #[inline(always)]
    pub(crate) unsafe fn new(cells: Cells<R::Element>, origin: [usize; 3]) -> Self {
        let Cells { first, size, pitch } = cells;
        Self { first: first.cast(), size, pitch, origin, borrow: PhantomData }
    }

    #[inline(always)]
    fn as_cells(&self) -> Cells<R::Element> {
        Cells { first: self.first.cast(), size: self.size, pitch: self.pitch }
    }

    /// The position of its first cell in the launch. For a row it is zero.
    #[inline(always)]
    pub fn origin(&self) -> S::Position {
        S::position(self.origin)
    }

    /// How many cells it has along each axis.
    #[inline(always)]
    pub fn size(&self) -> S::Position {
        S::position(self.size)
    }
}

impl<R: Reference, S: Shape<Position = usize>> View<R, S> {
    /// How many cells it has.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.size[0]
    }

    /// Whether it has none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its cells, for the head of a `for`.
    #[inline(always)]
    pub fn iter(&self) -> slice::Iter<'_, R::Element> {
        self.as_slice().iter()
    }

    #[inline(always)]
    fn as_slice(&self) -> &[R::Element] {
        // SAFETY: its cells lie side by side, and it borrows them.
        unsafe { slice::from_raw_parts(self.first.cast(), self.len()) }
    }
}

impl<R: Reference, S: Shape> Index<At<S::Position>> for View<R, S> {
    type Output = R::Element;

    #[inline(always)]
    fn index(&self, At(position, site): At<S::Position>) -> &R::Element {
        // SAFETY: it is one of the cells that the view borrows.
        unsafe { &*self.as_cells().checked::<S>(position, site) }
    }
}

impl<T, S: Shape> IndexMut<At<S::Position>> for View<&mut T, S> {
    #[inline(always)]
    fn index_mut(&mut self, At(position, site): At<S::Position>) -> &mut T {
        // SAFETY: it is one of the cells that the view borrows exclusively.
        unsafe { &mut *self.as_cells().checked::<S>(position, site) }
    }
}

impl<R: Reference, S: Shape<Position = usize>> Index<Between> for View<R, S> {
    type Output = [R::Element];

    #[inline(always)]
    fn index(&self, range: Between) -> &[R::Element] {
        &self.as_slice()[range]
    }
}

// SAFETY: the view borrows its cells exclusively.
unsafe impl<T, S: Shape> Writable for View<&mut T, S> {
    type Cell = T;
    type Shape = S;

    #[inline(always)]
    fn cells(&mut self) -> Cells<T> {
        self.as_cells()
    }
}
