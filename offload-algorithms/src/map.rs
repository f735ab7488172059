//! A function of each element, or of each pair.

use crate::lengths::same_len;
use offload_rt::lang::{BinaryFunction, UnaryFunction, Value, kernel};
use offload_rt::{Device, Kernel, Pod, Queue, Reads, Result, Slice, SliceMut, Writes};

#[kernel]
fn map<A: Value + Pod, R: Value + Pod, F: UnaryFunction<A, R>>(to: &mut R, from: &A) {
    *to = F::apply(*from);
}

#[kernel]
fn binary_map<A: Value + Pod, B: Value + Pod, R: Value + Pod, F: BinaryFunction<A, B, R>>(
    to: &mut R,
    left: &A,
    right: &B,
) {
    *to = F::apply(*left, *right);
}

/// Applies a function from `A` to `R` to each element.
#[derive(Clone, Debug)]
pub struct Map<A: Pod, R: Pod = A>(Kernel<(Writes<R>, Reads<A>)>);

impl<A: Value + Pod, R: Value + Pod> Map<A, R> {
    /// Loads it for `F`, which is the name of a `#[function]`.
    pub fn new<F: UnaryFunction<A, R>>(device: &Device) -> Result<Self> {
        map::<A, R, F>(device).map(Self)
    }

    /// Sets each `to[i]` to `F(from[i])`.
    ///
    /// # Errors
    /// [`OutOfRange`](offload_rt::ErrorKind::OutOfRange) if the lengths differ.
    pub fn run<'a>(
        &self,
        queue: &Queue,
        to: impl Into<SliceMut<'a, R>>,
        from: impl Into<Slice<'a, A>>,
    ) -> Result<()> {
        let (to, from) = (to.into(), from.into());
        same_len("map", ("to", to.len()), ("from", from.len()))?;
        queue.launch(&self.0, from.len(), (to, from))
    }
}

/// Applies a function from `A` and `B` to `R` to the elements of two buffers, pair by pair.
#[derive(Clone, Debug)]
pub struct BinaryMap<A: Pod, B: Pod = A, R: Pod = A>(Kernel<(Writes<R>, Reads<A>, Reads<B>)>);

impl<A: Value + Pod, B: Value + Pod, R: Value + Pod> BinaryMap<A, B, R> {
    /// Loads it for `F`, which is the name of a `#[function]`.
    pub fn new<F: BinaryFunction<A, B, R>>(device: &Device) -> Result<Self> {
        binary_map::<A, B, R, F>(device).map(Self)
    }

    /// Sets each `to[i]` to `F(left[i], right[i])`.
    ///
    /// # Errors
    /// [`OutOfRange`](offload_rt::ErrorKind::OutOfRange) if the lengths differ.
    pub fn run<'a>(
        &self,
        queue: &Queue,
        to: impl Into<SliceMut<'a, R>>,
        left: impl Into<Slice<'a, A>>,
        right: impl Into<Slice<'a, B>>,
    ) -> Result<()> {
        let (to, left, right) = (to.into(), left.into(), right.into());
        same_len("map", ("left", left.len()), ("right", right.len()))?;
        same_len("map", ("to", to.len()), ("left", left.len()))?;
        queue.launch(&self.0, left.len(), (to, left, right))
    }
}
