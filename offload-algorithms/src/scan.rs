//! Scans. One launch finds each tile's total. The totals are scanned in the same way as the whole,
//! and a last launch scans each tile from its own start.

use crate::lengths::same_len;
use crate::operators::{add, max, min};
use crate::reduce::{TileTotals, reduce_tiles};
use offload_rt::lang::{BinaryFunction, Block, Number, Tile, Value, kernel};
use offload_rt::{
    Device, DeviceClass, Kernel, Pod, Queue, Reads, Result, Scalar, Slice, SliceMut, Writes,
};

/// The threads of a block. Each takes a run of neighbouring elements of its tile.
const THREADS: usize = 128;

/// A kernel that takes a [`Kind`], each tile's start, the target and the source.
type ScanTiles<T> = Kernel<(Scalar<u32>, Reads<T>, Writes<T>, Reads<T>)>;

/// Like `reduce_tiles`, but the operands keep their order.
#[kernel]
fn reduce_tiles_in_order<T: Value + Pod, F: BinaryFunction<T, T, T>, const LEN: usize>(
    block: Block<THREADS>,
    identity: T,
    total: &mut T,
    from: Tile<&T, LEN>,
) {
    let tile = block.array::<T, LEN>(|i| if i < from.len() { from[i] } else { identity });
    let run_total = |run: usize| {
        let first = run * (LEN / THREADS);
        let mut total = tile[first];
        for i in 1..LEN / THREADS {
            total = F::apply(total, tile[first + i]);
        }
        total
    };
    let mut runs = block.array::<T, THREADS>(|_| identity);
    *total = block.inclusive_scan(&mut runs, identity, run_total, |a, b| F::apply(a, b));
}

/// For the CPU, where a block is one thread. It scans each group of four by itself, so that a group
/// waits for only one operation of the group before.
#[kernel]
fn scan_in_groups<T: Value + Pod, F: BinaryFunction<T, T, T>, const LEN: usize>(
    block: Block<THREADS>,
    is_inclusive: u32,
    start: &T,
    mut to: Tile<&mut T, LEN>,
    from: Tile<&T, LEN>,
) {
    let (is_inclusive, mut before) = (is_inclusive != 0, *start);
    if from.len() == LEN {
        for group in 0..LEN / 4 {
            let first = 4 * group;
            let mut own = [from[first]; 4];
            for i in 1..4 {
                own[i] = F::apply(own[i - 1], from[first + i]);
            }
            let carry = before;
            for i in 0..4 {
                let after = F::apply(carry, own[i]);
                to[first + i] = if is_inclusive { after } else { before };
                before = after;
            }
        }
    } else if is_inclusive {
        block.inclusive_scan(to, before, |i| from[i], |a, b| F::apply(a, b));
    } else {
        block.exclusive_scan(to, before, |i| from[i], |a, b| F::apply(a, b));
    }
}

/// For a GPU. The threads walk their runs in block memory, so that the buffers are read and written
/// with neighbouring threads on neighbouring elements.
#[kernel]
fn scan_in_block_memory<T: Value + Pod, F: BinaryFunction<T, T, T>, const LEN: usize>(
    block: Block<THREADS>,
    is_inclusive: u32,
    start: &T,
    to: Tile<&mut T, LEN>,
    from: Tile<&T, LEN>,
) {
    // What pads the last tile lies behind every element, so it reaches no result.
    let start = *start;
    let tile = block.array::<T, LEN>(|i| if i < from.len() { from[i] } else { start });
    let mut scanned = block.array::<T, LEN>(|_| start);
    block.inclusive_scan(&mut scanned, start, |i| tile[i], |a, b| F::apply(a, b));
    block.for_each(to, |i, to| {
        let included = i + (is_inclusive != 0) as usize;
        *to = if included == 0 { start } else { scanned[(included - 1).min(LEN - 1)] };
    });
}

/// Gives each element the total of those up to it: a prefix sum, with any operator.
///
/// Operands keep their order. Their grouping depends only on the length and on whether the device is
/// the CPU, so a scan of floats repeats exactly.
#[derive(Clone, Debug)]
pub struct Scan<T: Pod> {
    identity: T,
    tile_len: usize,
    totals: TileTotals<T>,
    scan: ScanTiles<T>,
}

#[derive(Clone, Copy)]
enum Kind {
    Exclusive = 0,
    Inclusive = 1,
}

impl<T: Number> Scan<T> {
    /// Loads one that adds. Integers wrap.
    pub fn sum(device: &Device) -> Result<Self> {
        Self::load::<add<T>, true>(device, T::ZERO)
    }

    /// Loads one that keeps the least so far that is not NaN, starting from [`Number::GREATEST`].
    pub fn min(device: &Device) -> Result<Self> {
        Self::load::<min<T>, true>(device, T::GREATEST)
    }

    /// Loads one that keeps the greatest so far that is not NaN, starting from [`Number::LEAST`].
    pub fn max(device: &Device) -> Result<Self> {
        Self::load::<max<T>, true>(device, T::LEAST)
    }
}

impl<T: Value + Pod> Scan<T> {
    /// Loads it for `F`, which is the name of a `#[function]`.
    ///
    /// `F` must be associative, and need not be commutative. Both `F(identity, x)` and
    /// `F(x, identity)` must be `x`.
    pub fn new<F: BinaryFunction<T, T, T>>(device: &Device, identity: T) -> Result<Self> {
        Self::load::<F, false>(device, identity)
    }

    /// Sets each `to[i]` to the total of `from[..=i]`.
    ///
    /// # Errors
    /// [`OutOfRange`](offload_rt::ErrorKind::OutOfRange) if the lengths differ.
    pub fn inclusive<'a>(
        &self,
        queue: &Queue,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        self.run(queue, Kind::Inclusive, to.into(), from.into())
    }

    /// Sets each `to[i]` to the total of `from[..i]`. So the first is the identity.
    ///
    /// # Errors
    /// [`OutOfRange`](offload_rt::ErrorKind::OutOfRange) if the lengths differ.
    pub fn exclusive<'a>(
        &self,
        queue: &Queue,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        self.run(queue, Kind::Exclusive, to.into(), from.into())
    }

    /// On a GPU a run's length is odd, which spreads the threads over the banks of block memory. Two
    /// tiles fit the 16 KiB that every device has, for elements of up to 28 bytes.
    fn load<F: BinaryFunction<T, T, T>, const COMMUTES: bool>(
        device: &Device,
        identity: T,
    ) -> Result<Self> {
        macro_rules! with_runs_of {
            ($run:literal, $scan:ident) => {{
                const LEN: usize = $run * THREADS;
                let totals = match COMMUTES {
                    true => reduce_tiles::<T, F, LEN>(device)?,
                    false => reduce_tiles_in_order::<T, F, LEN>(device)?,
                };
                Ok(Self { identity, tile_len: LEN, totals, scan: $scan::<T, F, LEN>(device)? })
            }};
        }
        // Conditions that are constants keep the other kernels from being compiled.
        if device.properties().class == DeviceClass::Cpu {
            if const { T::BLOCK_BYTES <= 16 } {
                with_runs_of!(64, scan_in_groups)
            } else {
                with_runs_of!(8, scan_in_groups)
            }
        } else if const { T::BLOCK_BYTES <= 4 } {
            with_runs_of!(11, scan_in_block_memory)
        } else if const { T::BLOCK_BYTES <= 8 } {
            with_runs_of!(5, scan_in_block_memory)
        } else {
            with_runs_of!(1, scan_in_block_memory)
        }
    }

    fn run(
        &self,
        queue: &Queue,
        kind: Kind,
        to: SliceMut<'_, T>,
        from: Slice<'_, T>,
    ) -> Result<()> {
        same_len("scan", ("to", to.len()), ("from", from.len()))?;
        let tiles = from.len().div_ceil(self.tile_len);
        let mut starts = queue.zeros(tiles)?;
        if tiles > 1 {
            let mut totals = queue.zeros(tiles)?;
            queue.launch(&self.totals, from.len(), (self.identity, &mut totals, from))?;
            self.exclusive(queue, &mut starts, &totals)?;
        } else {
            queue.fill(&mut starts, self.identity)?;
        }
        queue.launch(&self.scan, from.len(), (kind as u32, &starts, to, from))
    }
}
