//! The shapes of what a block works on. A position has x first, and x varies fastest in memory.

use crate::fault::{BAD_INDEX, Site, fail};
use crate::interface::Division;
use std::mem::MaybeUninit;

/// How a launch is divided among blocks, and how a block names a cell of its part.
pub trait Shape: Copy + Send + Sync + 'static {
    /// `usize`, `[usize; 2]` or `[usize; 3]`.
    type Position: Copy;
    #[doc(hidden)]
    const DIVISION: Division;
    #[doc(hidden)]
    fn position(coordinates: [usize; 3]) -> Self::Position;
    #[doc(hidden)]
    fn coordinates(position: Self::Position) -> [usize; 3];
}

/// A shape whose size is a constant.
pub trait FixedShape: Shape {
    #[doc(hidden)]
    const AXES: usize;
    #[doc(hidden)]
    const SIZE: [usize; 3];
    /// Nested arrays with exactly the cells of `SIZE`.
    #[doc(hidden)]
    type Cells<T>;
}

/// A whole row of the launch.
#[derive(Clone, Copy, Debug)]
pub enum Rows {}

/// A run of items whose length suits the device.
#[derive(Clone, Copy, Debug)]
pub enum Chunks {}

/// `W` cells.
#[derive(Clone, Copy, Debug)]
pub enum Line<const W: usize> {}

/// `H` rows of `W` cells.
#[derive(Clone, Copy, Debug)]
pub enum Plane<const W: usize, const H: usize> {}

/// `D` planes of `H` rows of `W` cells.
#[derive(Clone, Copy, Debug)]
pub enum Solid<const W: usize, const H: usize, const D: usize> {}

macro_rules! shapes {
    ($(<$($size:ident),*> $shape:ty: $position:ty, $division:expr, $all:pat => $some:tt => $back:expr;)*) => {$(
        impl<$(const $size: usize),*> Shape for $shape {
            type Position = $position;
            const DIVISION: Division = $division;

            #[inline(always)]
            fn position($all: [usize; 3]) -> $position {
                $some
            }

            #[inline(always)]
            fn coordinates($some: $position) -> [usize; 3] {
                $back
            }
        }
    )*};
}

shapes! {
    <> Rows: usize, Division::Rows, [x, ..] => x => [x, 0, 0];
    <> Chunks: usize, Division::Chunks, [x, ..] => x => [x, 0, 0];
    <W> Line<W>: usize, tiles::<Self>(), [x, ..] => x => [x, 0, 0];
    <W, H> Plane<W, H>: [usize; 2], tiles::<Self>(), [x, y, _] => [x, y] => [x, y, 0];
    <W, H, D> Solid<W, H, D>: [usize; 3], tiles::<Self>(), [x, y, z] => [x, y, z] => [x, y, z];
}

const fn tiles<S: FixedShape>() -> Division {
    Division::Tiles { axes: S::AXES, size: S::SIZE }
}

impl<const W: usize> FixedShape for Line<W> {
    const AXES: usize = 1;
    const SIZE: [usize; 3] = [W, 1, 1];
    type Cells<T> = [T; W];
}

impl<const W: usize, const H: usize> FixedShape for Plane<W, H> {
    const AXES: usize = 2;
    const SIZE: [usize; 3] = [W, H, 1];
    type Cells<T> = [[T; W]; H];
}

impl<const W: usize, const H: usize, const D: usize> FixedShape for Solid<W, H, D> {
    const AXES: usize = 3;
    const SIZE: [usize; 3] = [W, H, D];
    type Cells<T> = [[[T; W]; H]; D];
}

/// A box of cells in memory.
#[derive(Debug)]
pub struct Cells<T> {
    pub(crate) first: *mut T,
    pub(crate) size: [usize; 3],
    /// Cells from one row to the next, and from one plane to the next.
    pub(crate) pitch: [usize; 2],
}

impl<T> Cells<T> {
    #[inline(always)]
    pub(crate) fn packed(first: *mut T, size: [usize; 3]) -> Self {
        Self { first, size, pitch: [size[0], size[0] * size[1]] }
    }

    /// `==` on the arrays would compare memory, which the optimiser cannot see through.
    #[inline(always)]
    pub(crate) fn has_size(&self, [width, height, depth]: [usize; 3]) -> bool {
        self.size[0] == width && self.size[1] == height && self.size[2] == depth
    }

    /// The address of a cell, or a fault if there is none at this position.
    #[inline(always)]
    pub(crate) fn checked<S: Shape>(&self, position: S::Position, site: &'static Site) -> *mut T {
        let ([x, y, z], axes) = (S::coordinates(position), const { S::DIVISION.axes() });
        if x >= self.size[0] || axes > 1 && y >= self.size[1] || axes > 2 && z >= self.size[2] {
            fail(BAD_INDEX, site);
        }
        // SAFETY: the cell lies within the box.
        unsafe { self.first.add(x + y * self.pitch[0] + z * self.pitch[1]) }
    }

    /// Calls `visit` with each cell's position and address, in the order of memory.
    #[inline(always)]
    pub(crate) fn visit<S: Shape>(&self, mut visit: impl FnMut(S::Position, *mut T)) {
        let [width, height, depth] = match const { S::DIVISION.axes() } {
            1 => [self.size[0], 1, 1],
            2 => [self.size[0], self.size[1], 1],
            _ => self.size,
        };
        for z in 0..depth {
            for y in 0..height {
                for x in 0..width {
                    // SAFETY: the cell lies within the box.
                    let cell = unsafe { self.first.add(x + y * self.pitch[0] + z * self.pitch[1]) };
                    visit(S::position([x, y, z]), cell);
                }
            }
        }
    }

    /// Like [`visit`](Self::visit) for the cells of a [`Writable`], but a short row is changed in a
    /// copy. Such a row's loop is unrolled, and is vectorised only if no write can affect a read.
    #[inline(always)]
    pub(crate) fn update<S: Shape>(&self, mut visit: impl FnMut(S::Position, *mut T)) {
        #[repr(align(64))]
        struct Copied([MaybeUninit<u8>; 256]);

        let [width, height, depth] = self.size;
        if width > size_of::<Copied>() / size_of::<T>().max(1) || align_of::<T>() > 64 {
            return self.visit::<S>(visit);
        }
        for z in 0..depth {
            for y in 0..height {
                let mut copy = Copied([MaybeUninit::uninit(); 256]);
                let copy = copy.0.as_mut_ptr().cast::<T>();
                // SAFETY: the row lies within the box, it fits the copy, and its cells are plain data.
                unsafe {
                    let row = self.first.add(y * self.pitch[0] + z * self.pitch[1]);
                    copy.copy_from_nonoverlapping(row, width);
                    for x in 0..width {
                        visit(S::position([x, y, z]), copy.add(x));
                    }
                    copy.copy_to_nonoverlapping(row, width);
                }
            }
        }
    }
}

/// What a block's step can write, a cell to a thread.
///
/// # Safety
/// While it is borrowed, nothing else reaches the cells that it gives, and all are initialised.
#[diagnostic::on_unimplemented(
    message = "a step cannot write `{Self}`",
    note = "pass a row, chunk or tile of `&mut T`, or `&mut` of such a one or of a block's array"
)]
pub unsafe trait Writable {
    /// The type of a cell.
    type Cell;
    /// How its cells are named.
    type Shape: Shape;
    #[doc(hidden)]
    fn cells(&mut self) -> Cells<Self::Cell>;
}

// SAFETY: the borrow is exclusive, so it is as good as the target itself.
unsafe impl<W: Writable> Writable for &mut W {
    type Cell = W::Cell;
    type Shape = W::Shape;

    #[inline(always)]
    fn cells(&mut self) -> Cells<W::Cell> {
        W::cells(self)
    }
}
