//! The names that a graph gives its buffers and scalars.

use crate::kernel::for_tuples;
use crate::slice::sub_range;
use crate::{BufferUse, Error, ErrorKind, Pod, Reads, Result, Scalar, Slice, SliceMut, Writes};
use offload_queue::{Access, ByteRange};
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A graph's identity, so that a handle of another graph is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct GraphId(u64);

impl GraphId {
    pub(super) fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        // Relaxed: only uniqueness matters.
        Self(NEXT.fetch_add(1, Relaxed))
    }

    #[inline]
    pub(super) fn check_owns(self, call: &'static str, handle: Self) -> Result<()> {
        if self == handle {
            return Ok(());
        }
        let message = "the buffer or scalar was declared in another graph";
        Err(Error::new(ErrorKind::InvalidArgument, call, message))
    }
}

/// A buffer of a [`Graph`](crate::Graph), or some of its elements. It holds no memory itself.
#[derive(Clone, Copy, Debug)]
pub struct GraphBuffer<T: Pod> {
    pub(super) region: Region,
    element: PhantomData<fn(T) -> T>,
}

/// A [`GraphBuffer`] without its type.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub(super) graph: GraphId,
    pub(super) slot: usize,
    pub(super) bytes: ByteRange,
    pub(super) element_size: u64,
}

/// A value of a [`Graph`](crate::Graph) that can be [set](crate::Graph::set) between replays.
#[derive(Clone, Copy, Debug)]
pub struct GraphScalar<T: Pod> {
    pub(super) cell: Cell,
    value: PhantomData<fn(T) -> T>,
}

/// Where a scalar lies among the bytes of its graph's scalars.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub(super) graph: GraphId,
    pub(super) offset: usize,
    pub(super) size: usize,
}

/// A buffer that is lent to a graph for one [replay](crate::Queue::replay).
#[derive(Debug)]
pub struct Loan<'a> {
    pub(super) region: Region,
    pub(super) lent: BufferUse<'a>,
}

impl Region {
    /// Some of its bytes, counted from its start.
    pub(super) fn part(self, bytes: ByteRange) -> Self {
        Self { bytes: self.bytes.part(bytes), ..self }
    }
}

impl<T: Pod> GraphBuffer<T> {
    pub(super) fn new(region: Region) -> Self {
        Self { region, element: PhantomData }
    }

    /// How many elements it covers.
    pub fn len(&self) -> usize {
        self.region.bytes.size() as usize / size_of::<T>()
    }

    /// Whether it covers none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Some of its elements.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = sub_range(range, self.len())?;
        let [start, end] = [range.start, range.end].map(|index| (index * size_of::<T>()) as u64);
        Ok(Self::new(self.region.part(ByteRange { start, end })))
    }

    /// Has one replay read `buffer` in its place.
    #[inline]
    pub fn lend<'a>(self, buffer: impl Into<Slice<'a, T>>) -> Loan<'a> {
        Loan { region: self.region, lent: buffer.into().as_use(Access::Read) }
    }

    /// Has one replay read and write `buffer` in its place.
    #[inline]
    pub fn lend_mut<'a>(self, buffer: impl Into<SliceMut<'a, T>>) -> Loan<'a> {
        Loan { region: self.region, lent: buffer.into().0.as_use(Access::Write) }
    }
}

impl<T: Pod> GraphScalar<T> {
    pub(super) fn new(cell: Cell) -> Self {
        Self { cell, value: PhantomData }
    }
}

/// In a graph, a value for the parameter `P`: a `T` or a [`GraphScalar`] for [`Scalar`], and a
/// [`GraphBuffer`] for [`Reads`] and [`Writes`].
pub trait GraphArgument<P>: ToOperand<P> {}

impl<P, A: ToOperand<P>> GraphArgument<P> for A {}

/// A tuple with a [`GraphArgument`] for each parameter in `P`.
pub trait GraphArguments<P>: ToOperands<P> {}

impl<P, A: ToOperands<P>> GraphArguments<P> for A {}

/// What a step reads or writes.
#[derive(Clone, Debug)]
pub enum Operand {
    Constant(Box<[u8]>),
    Scalar(Cell),
    /// With its number of elements.
    Buffer(Region, Access, usize),
}

/// Not exported, since an outside implementation could claim to read what a kernel writes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument of a graph for the parameter `{P}`",
    note = "declare a buffer with the builder's `keep`, `share`, `parameter` or `temporary`"
)]
pub trait ToOperand<P> {
    fn to_operand(&self) -> Operand;
}

#[diagnostic::on_unimplemented(message = "`{Self}` are not a graph's arguments for `{P}`")]
pub trait ToOperands<P> {
    fn to_operands(&self) -> Vec<Operand>;
}

impl<T: Pod> ToOperand<Scalar<T>> for T {
    fn to_operand(&self) -> Operand {
        Operand::Constant(bytemuck::bytes_of(self).into())
    }
}

impl<T: Pod> ToOperand<Scalar<T>> for GraphScalar<T> {
    fn to_operand(&self) -> Operand {
        Operand::Scalar(self.cell)
    }
}

impl<T: Pod> ToOperand<Reads<T>> for GraphBuffer<T> {
    fn to_operand(&self) -> Operand {
        Operand::Buffer(self.region, Access::Read, self.len())
    }
}

impl<T: Pod> ToOperand<Writes<T>> for GraphBuffer<T> {
    fn to_operand(&self) -> Operand {
        Operand::Buffer(self.region, Access::Write, self.len())
    }
}

macro_rules! operands {
    ($($p:ident $a:ident $index:tt,)*) => {
        impl<$($p, $a: ToOperand<$p>),*> ToOperands<($($p,)*)> for ($($a,)*) {
            fn to_operands(&self) -> Vec<Operand> {
                vec![$(self.$index.to_operand()),*]
            }
        }
    };
}

for_tuples!(operands);
