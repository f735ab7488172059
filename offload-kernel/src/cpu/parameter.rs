//! The types that a kernel's parameters can have, and their values on the CPU.

use crate::atomic::{Atomic, AtomicNumber};
use crate::block::Block;
use crate::interface::{Argument, DEFAULT_THREADS, Division, Grid, Interface, Role};
use crate::item::Item;
use crate::lanes::{combine_lanes, reduce_in_lanes};
use crate::number::Number;
use crate::shape::{Cells, Shape};
use crate::total::{Combine, Total};
use crate::value::Value;
use crate::view::View;
use bytemuck::Pod;
use std::ptr::{NonNull, with_exposed_provenance_mut};
use std::slice;

/// What one call of a kernel works on.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    /// The number of the item or the block.
    pub(super) index: usize,
    /// The item's coordinates, or those of the first cell of the block's part.
    pub(super) origin: [usize; 3],
    /// The size of the block's part.
    pub(super) size: [usize; 3],
    /// The thread that would have the item on a GPU.
    pub(super) lane: usize,
    pub(super) extent: [usize; 3],
    pub(super) blocks: usize,
}

/// The type of one parameter.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take `{Self}`",
    note = "it takes `T`, `&T`, `&mut T`, `&[T]`, `&[Atomic<T>]`, `&mut Sum<T>`, a `Row`, `Chunk` or \
            `Tile`, an `Item` or a `Block`",
    note = "`T` is a number, an array, or a struct with `#[derive(Value, Pod)]`; pass a `bool` as a `u32`"
)]
pub trait Parameter: Sized {
    const ARGUMENT: Argument;
    /// What it keeps of the launch's arguments.
    type Bound: Copy;
    /// Each thread's share of a total.
    type Lanes<const N: usize>;

    fn bind(argument: &[u8]) -> Self::Bound;
    fn lanes<const N: usize>() -> Self::Lanes<N>;

    /// # Safety
    /// The launch has been checked, and no other call has this position. The value is dropped
    /// before `lanes` is used again.
    unsafe fn get<const N: usize>(
        bound: Self::Bound,
        lanes: &mut Self::Lanes<N>,
        at: &Position,
    ) -> Self;

    /// # Safety
    /// `partial` is this block's own slot for this total.
    #[inline(always)]
    unsafe fn end_block<const N: usize>(_lanes: Self::Lanes<N>, _partial: *mut u64) {}

    /// # Safety
    /// Every block has ended, and has written its slot. The slots are `step` apart.
    #[inline(always)]
    unsafe fn end_launch<const N: usize>(
        _: Self::Bound,
        _first: *mut u64,
        _step: usize,
        _blocks: usize,
    ) {
    }
}

/// Has rustc report a type that is no parameter, at that type.
pub fn is_parameter<P: Parameter>() {}

/// A buffer's first element and its length.
#[inline(always)]
fn buffer<T>(argument: &[u8]) -> (*mut T, usize) {
    let [address, len] = bytemuck::pod_read_unaligned::<[u64; 2]>(argument);
    match len {
        // An empty buffer may have no address, but even an empty slice needs one.
        0 => (NonNull::dangling().as_ptr(), 0),
        _ => (with_exposed_provenance_mut(address as usize), len as usize),
    }
}

#[inline(always)]
fn cells<T>(first: *mut T, at: &Position) -> Cells<T> {
    let ([x, y, z], [width, height, _]) = (at.origin, at.extent);
    let first = first.wrapping_add(x + width * (y + height * z));
    Cells { first, size: at.size, pitch: [width, width * height] }
}

/// Implements `Parameter` for types that have no lanes.
macro_rules! parameters {
    ($([$($generics:tt)*] $ty:ty: $role:expr, $element:ty, $is_written:literal,
        $bound:ty = $bind:expr, |$name:pat_param, $at:pat_param| $get:expr;)*) => {$(
        impl<$($generics)*> Parameter for $ty {
            const ARGUMENT: Argument =
                Argument { role: $role, is_written: $is_written, element: <$element>::TYPE };
            type Bound = $bound;
            type Lanes<const N: usize> = ();

            #[inline(always)]
            fn bind(argument: &[u8]) -> $bound {
                $bind(argument)
            }

            #[inline(always)]
            fn lanes<const N: usize>() {}

            #[inline(always)]
            unsafe fn get<const N: usize>($name: $bound, _: &mut (), $at: &Position) -> Self {
                #[allow(unused_unsafe)]
                // SAFETY: the caller guarantees that each buffer covers the launch, that only this
                // call has the position, and that nothing else writes what is only read.
                unsafe { $get }
            }
        }
    )*};
}

#[inline(always)]
fn value<T: Pod>(argument: &[u8]) -> T {
    bytemuck::pod_read_unaligned(&argument[..size_of::<T>()])
}

/// What can be an argument, or the element of a buffer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    note = "use a number, an array, or a struct with `#[derive(Value, Pod)]`; pass a `bool` as a `u32`"
)]
pub trait Passed: Value + Pod {}

#[diagnostic::do_not_recommend]
impl<T: Value + Pod> Passed for T {}

/// A parameter that is passed by copy.
#[derive(Debug)]
pub struct ByValue<T>(pub T);

parameters! {
    [T: Passed] ByValue<T>: Role::Value, T, false, T = value, |value, _| ByValue(value);
    [] Item: Role::Item, (), false, () = |_| (), |(), at| {
        let ([x, y, z], [width, height, depth]) = (at.origin, at.extent);
        Item { index: at.index, x, y, z, width, height, depth }
    };
    [const THREADS: usize] Block<THREADS>: Role::Block(THREADS), (), false, () = |_| (),
        |(), at| Block::new(at.index, at.blocks, at.extent);
    [T: Passed] &T: Role::Element, T, false, (*mut T, usize) = buffer,
        |(first, _), at| &*first.add(at.index);
    [T: Passed] &mut T: Role::Element, T, true, (*mut T, usize) = buffer,
        |(first, _), at| &mut *first.add(at.index);
    [T: Passed] &[T]: Role::Slice, T, false, (*mut T, usize) = buffer,
        |(first, len), _| slice::from_raw_parts(first, len);
    [T: AtomicNumber] &[Atomic<T>]: Role::Slice, T, true, (*mut Atomic<T>, usize) = buffer,
        |(first, len), _| slice::from_raw_parts(first, len);
    [T: Passed, S: Shape] View<&T, S>: Role::View(S::DIVISION), T, false, (*mut T, usize) = buffer,
        |(first, _), at| View::new(cells(first, at), at.origin);
    [T: Passed, S: Shape] View<&mut T, S>: Role::View(S::DIVISION), T, true,
        (*mut T, usize) = buffer, |(first, _), at| View::new(cells(first, at), at.origin);
}

impl<T: Number, C: Combine> Parameter for &mut Total<T, C> {
    const ARGUMENT: Argument =
        Argument { role: Role::Total(C::HOW), is_written: true, element: T::TYPE };
    type Bound = *mut T;
    type Lanes<const N: usize> = [Total<T, C>; N];

    #[inline(always)]
    fn bind(argument: &[u8]) -> *mut T {
        buffer(argument).0
    }

    #[inline(always)]
    fn lanes<const N: usize>() -> Self::Lanes<N> {
        [Total::EMPTY; N]
    }

    #[inline(always)]
    unsafe fn get<const N: usize>(_: *mut T, lanes: &mut Self::Lanes<N>, at: &Position) -> Self {
        // SAFETY: a position's lane is below `N`, and the caller drops the borrow in time.
        unsafe { &mut *lanes.as_mut_ptr().add(at.lane) }
    }

    #[inline(always)]
    unsafe fn end_block<const N: usize>(lanes: Self::Lanes<N>, partial: *mut u64) {
        // SAFETY: the caller guarantees that the slot is ours, and it fits any number.
        unsafe {
            // A narrow part fills a word, as on a GPU.
            partial.cast::<u32>().write(0);
            partial.cast::<T>().write(combine_lanes(lanes, Total::with).0);
        }
    }

    unsafe fn end_launch<const N: usize>(
        result: *mut T,
        first: *mut u64,
        step: usize,
        blocks: usize,
    ) {
        // SAFETY: the caller guarantees that each block has written its slot.
        let partial = |block| unsafe { first.add(block * step).cast::<Total<T, C>>().read() };
        let total = reduce_in_lanes::<_, N>(blocks, Total::EMPTY, partial, Total::with);
        // SAFETY: the launch's check has seen that the buffer has an element.
        unsafe { result.write(total.0) };
    }
}

/// The types of all of a kernel's parameters, nested as `(A, (B, ()))`.
pub trait Parameters: Sized {
    #[doc(hidden)]
    const DIVISION: Division;
    #[doc(hidden)]
    const TOTALS: usize;
    #[doc(hidden)]
    const HAS_ITEM: bool;
    #[doc(hidden)]
    const HAS_SLICE: bool;
    #[doc(hidden)]
    type Bound: Copy;
    #[doc(hidden)]
    type Lanes<const N: usize>;

    #[doc(hidden)]
    fn describe(parameters: &mut Vec<Argument>);
    #[doc(hidden)]
    fn bind(arguments: &[u8]) -> Self::Bound;
    #[doc(hidden)]
    fn lanes<const N: usize>() -> Self::Lanes<N>;
    #[doc(hidden)]
    unsafe fn get<const N: usize>(
        bound: Self::Bound,
        lanes: &mut Self::Lanes<N>,
        at: &Position,
    ) -> Self;
    #[doc(hidden)]
    unsafe fn end_block<const N: usize>(lanes: Self::Lanes<N>, partials: *mut u64);
    #[doc(hidden)]
    unsafe fn end_launch(bound: Self::Bound, partials: *mut u64, step: usize, grid: &Grid);

    /// What a launch passes for them.
    fn interface() -> Interface {
        let mut parameters = Vec::new();
        Self::describe(&mut parameters);
        Interface::new(parameters)
    }
}

impl Parameters for () {
    const DIVISION: Division = Division::Items;
    const TOTALS: usize = 0;
    const HAS_ITEM: bool = false;
    const HAS_SLICE: bool = false;
    type Bound = ();
    type Lanes<const N: usize> = ();

    fn describe(_: &mut Vec<Argument>) {}
    #[inline(always)]
    fn bind(_: &[u8]) {}
    #[inline(always)]
    fn lanes<const N: usize>() {}
    #[inline(always)]
    unsafe fn get<const N: usize>((): (), (): &mut (), _: &Position) {}
    #[inline(always)]
    unsafe fn end_block<const N: usize>((): (), _: *mut u64) {}
    #[inline(always)]
    unsafe fn end_launch((): (), _: *mut u64, _: usize, _: &Grid) {}
}

const fn totals<P: Parameter>() -> usize {
    matches!(P::ARGUMENT.role, Role::Total(_)) as usize
}

impl<P: Parameter, Rest: Parameters> Parameters for (P, Rest) {
    const DIVISION: Division = Rest::DIVISION.with(P::ARGUMENT.role);
    const TOTALS: usize = totals::<P>() + Rest::TOTALS;
    const HAS_ITEM: bool = matches!(P::ARGUMENT.role, Role::Item) || Rest::HAS_ITEM;
    const HAS_SLICE: bool = matches!(P::ARGUMENT.role, Role::Slice) || Rest::HAS_SLICE;
    type Bound = (P::Bound, Rest::Bound);
    type Lanes<const N: usize> = (P::Lanes<N>, Rest::Lanes<N>);

    fn describe(parameters: &mut Vec<Argument>) {
        parameters.push(P::ARGUMENT);
        Rest::describe(parameters);
    }

    #[inline(always)]
    fn bind(arguments: &[u8]) -> Self::Bound {
        let (own, rest) = arguments.split_at(const { P::ARGUMENT.bytes() });
        (P::bind(own), Rest::bind(rest))
    }

    #[inline(always)]
    fn lanes<const N: usize>() -> Self::Lanes<N> {
        (P::lanes(), Rest::lanes())
    }

    #[inline(always)]
    unsafe fn get<const N: usize>(
        bound: Self::Bound,
        lanes: &mut Self::Lanes<N>,
        at: &Position,
    ) -> Self {
        // SAFETY: the caller guarantees for all parameters what `Parameter::get` needs of each.
        unsafe {
            (P::get::<N>(bound.0, &mut lanes.0, at), Rest::get::<N>(bound.1, &mut lanes.1, at))
        }
    }

    #[inline(always)]
    unsafe fn end_block<const N: usize>(lanes: Self::Lanes<N>, partials: *mut u64) {
        // SAFETY: the caller passes the block's own slots, one for each total in order.
        unsafe {
            P::end_block::<N>(lanes.0, partials);
            Rest::end_block::<N>(lanes.1, partials.add(totals::<P>()));
        }
    }

    #[inline(always)]
    unsafe fn end_launch(bound: Self::Bound, partials: *mut u64, step: usize, grid: &Grid) {
        // SAFETY: the caller passes the first block's slots, once every block has written its own.
        unsafe {
            P::end_launch::<DEFAULT_THREADS>(bound.0, partials, step, grid.blocks as usize);
            Rest::end_launch(bound.1, partials.add(totals::<P>()), step, grid);
        }
    }
}
