//! Reduction. Each block reduces a tile, and the tiles' totals are then reduced in the same way.

use crate::operators::{add, max, min};
use offload_rt::lang::{BinaryFunction, Block, Number, Tile, Value, kernel};
use offload_rt::{
    Device, Error, ErrorKind, Kernel, Pod, Queue, Reads, Result, Scalar, Slice, SliceMut, Writes,
};

/// It decides how floats round, so it is the same on every device.
const TILE: usize = 8192;

/// A kernel that takes the identity, an element for each tile's total, and the tiles.
pub(crate) type TileTotals<T> = Kernel<(Scalar<T>, Writes<T>, Reads<T>)>;

#[kernel]
pub(crate) fn reduce_tiles<T: Value + Pod, F: BinaryFunction<T, T, T>, const LEN: usize>(
    block: Block,
    identity: T,
    total: &mut T,
    from: Tile<&T, LEN>,
) {
    *total = block.reduce(from.len(), identity, |i| from[i], |a, b| F::apply(a, b));
}

/// Combines all elements into one.
///
/// The order depends only on the length. So a sum of floats repeats exactly, and is the same on all
/// devices that add alike.
#[derive(Clone, Debug)]
pub struct Reduce<T: Pod> {
    identity: T,
    totals: TileTotals<T>,
}

impl<T: Number> Reduce<T> {
    /// Loads one that adds. Integers wrap.
    pub fn sum(device: &Device) -> Result<Self> {
        Self::new::<add<T>>(device, T::ZERO)
    }

    /// Loads one that gives the least element that is not NaN, or else [`Number::GREATEST`].
    pub fn min(device: &Device) -> Result<Self> {
        Self::new::<min<T>>(device, T::GREATEST)
    }

    /// Loads one that gives the greatest element that is not NaN, or else [`Number::LEAST`].
    pub fn max(device: &Device) -> Result<Self> {
        Self::new::<max<T>>(device, T::LEAST)
    }
}

impl<T: Value + Pod> Reduce<T> {
    /// Loads it for `F`, which is the name of a `#[function]`.
    ///
    /// `F` must be associative and commutative, and `F(identity, x)` must be `x`.
    pub fn new<F: BinaryFunction<T, T, T>>(device: &Device, identity: T) -> Result<Self> {
        Ok(Self { identity, totals: reduce_tiles::<T, F, TILE>(device)? })
    }

    /// Sets the one element of `to` to the total of `from`. That of nothing is the identity.
    ///
    /// # Errors
    /// [`OutOfRange`](ErrorKind::OutOfRange) unless `to` has one element.
    pub fn run<'a>(
        &self,
        queue: &Queue,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        let to = to.into();
        if to.len() != 1 {
            let why = format!("`to` has {} elements; give it one, for the result", to.len());
            return Err(Error::new(ErrorKind::OutOfRange, "reduce", why));
        }
        self.reduce(queue, to, from.into())
    }

    fn reduce(&self, queue: &Queue, to: SliceMut<'_, T>, from: Slice<'_, T>) -> Result<()> {
        match from.len().div_ceil(TILE) {
            0 => queue.fill(to, self.identity),
            1 => queue.launch(&self.totals, from.len(), (self.identity, to, from)),
            tiles => {
                let mut totals = queue.zeros(tiles)?;
                queue.launch(&self.totals, from.len(), (self.identity, &mut totals, from))?;
                self.reduce(queue, to, Slice::from(&totals))
            }
        }
    }
}
