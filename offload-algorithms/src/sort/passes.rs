//! The launches of a sort: for each digit, a count, a scan of the counts, and a move.

use super::kernels::{
    CPU_RADIX, GPU_RADIX, GPU_TILE, count_digits, move_by_tiles, move_in_batches,
};
use super::key::Key;
use crate::lengths::same_len;
use crate::scan::Scan;
use offload_rt::lang::AtomicNumber;
use offload_rt::{
    Device, DeviceClass, Error, ErrorKind, Kernel, Queue, Reads, Result, Scalar, SliceMut, Writes,
};
use std::ops::RangeInclusive;

type Count<K> = Kernel<(Scalar<u32>, Scalar<u32>, Writes<u32>, Reads<K>)>;
type Move<K, V> =
    Kernel<(Scalar<u32>, Scalar<u32>, Reads<u32>, Writes<K>, Writes<V>, Reads<K>, Reads<V>)>;

/// Sorts keys of type `K` into rising order, alone or with values of type `V`. Equal keys keep their
/// order.
///
/// A value is a number of 32 or 64 bits. For anything else, sort its indices as the values. A run
/// needs temporaries as large as the keys and the values, and takes up to 2³² − 1 keys.
#[derive(Clone, Debug)]
pub struct Sort<K: Key, V: AtomicNumber = u32> {
    radix: usize,
    /// How many blocks fill the device.
    blocks: usize,
    /// How many keys a block may get.
    shares: RangeInclusive<usize>,
    count: Count<K>,
    scan: Scan<u32>,
    scatter: Move<K, V>,
}

impl<K: Key, V: AtomicNumber> Sort<K, V> {
    /// Loads it. `Sort::<f32>::new` is for `f32` keys, alone or with `u32` values.
    pub fn new(device: &Device) -> Result<Self> {
        let scan = Scan::sum(device)?;
        if device.properties().class == DeviceClass::Cpu {
            // The batches fit the 256 KiB that a block has on the CPU.
            let scatter = if const { size_of::<K>() + size_of::<V>() < 16 } {
                move_in_batches::<K, V, 64>(device)?
            } else {
                move_in_batches::<K, V, 32>(device)?
            };
            return Ok(Self {
                radix: CPU_RADIX,
                blocks: 4 * device.properties().compute_units as usize,
                shares: 1 << 15..=1 << 30,
                count: count_digits::<K, CPU_RADIX, { 2 * CPU_RADIX }>(device)?,
                scan,
                scatter,
            });
        }
        Ok(Self {
            radix: GPU_RADIX,
            blocks: 2048,
            // The longest keeps a thread's loops far below the iterations that lavapipe allows.
            shares: 2 * GPU_TILE..=64 * GPU_TILE,
            count: count_digits::<K, GPU_RADIX, { 32 * GPU_RADIX }>(device)?,
            scan,
            scatter: move_by_tiles(device)?,
        })
    }

    /// Sorts `keys`.
    ///
    /// # Errors
    /// [`OutOfRange`](ErrorKind::OutOfRange) if there are too many.
    pub fn run<'a>(&self, queue: &Queue, keys: impl Into<SliceMut<'a, K>>) -> Result<()> {
        self.sort(queue, keys.into(), SliceMut::from(&mut queue.zeros(0)?))
    }

    /// Sorts `keys`, and moves each of `values` with its key.
    ///
    /// # Errors
    /// [`OutOfRange`](ErrorKind::OutOfRange) if the lengths differ, or there are too many.
    pub fn run_with_values<'a>(
        &self,
        queue: &Queue,
        keys: impl Into<SliceMut<'a, K>>,
        values: impl Into<SliceMut<'a, V>>,
    ) -> Result<()> {
        let (keys, values) = (keys.into(), values.into());
        same_len("sort", ("keys", keys.len()), ("values", values.len()))?;
        self.sort(queue, keys, values)
    }

    fn sort(&self, queue: &Queue, keys: SliceMut<'_, K>, values: SliceMut<'_, V>) -> Result<()> {
        let len = keys.len();
        if u32::try_from(len).is_err() {
            let why = format!("there are {len} keys, and a sort takes up to 2³² − 1");
            return Err(Error::new(ErrorKind::OutOfRange, "sort", why));
        }
        let even_share = len.div_ceil(self.blocks).next_multiple_of(GPU_TILE);
        let share = even_share.clamp(*self.shares.start(), *self.shares.end());
        let (blocks, share) = (len.div_ceil(share), share as u32);

        let mut counts = queue.zeros(self.radix * blocks)?;
        let mut starts = queue.zeros(self.radix * blocks)?;
        let (mut spare_keys, mut spare_values) = (queue.zeros(len)?, queue.zeros(values.len())?);
        let mut from = (keys, values);
        let mut to = (SliceMut::from(&mut spare_keys), SliceMut::from(&mut spare_values));
        // The number of passes is even, so the last one writes the caller's buffers.
        for shift in (0..8 * size_of::<K>() as u32).step_by(self.radix.ilog2() as usize) {
            queue.launch(&self.count, blocks, (shift, share, &mut counts, &from.0))?;
            self.scan.exclusive(queue, &mut starts, &counts)?;
            let arguments = (shift, share, &starts, &mut to.0, &mut to.1, &from.0, &from.1);
            queue.launch(&self.scatter, blocks, arguments)?;
            std::mem::swap(&mut from, &mut to);
        }
        Ok(())
    }
}
