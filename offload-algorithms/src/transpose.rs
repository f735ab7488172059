//! Transposition. Each block writes a tile of the target.

use crate::lengths::same_len;
use offload_rt::lang::{Block, Tile2, Value, kernel};
use offload_rt::{
    Device, DeviceClass, Error, ErrorKind, Kernel, Pod, Queue, Reads, Result, Slice, SliceMut,
    Writes,
};

/// For the CPU. A tile is first copied row by row, since in the source its rows may all fall into one
/// set of the cache.
#[kernel]
fn transpose_in_cache<T: Value + Pod, const SIDE: usize>(
    block: Block,
    to: Tile2<&mut T, SIDE, SIDE>,
    from: &[T],
) {
    let ([left, top], [rows, columns], [_, pitch, _]) = (to.origin(), to.size(), block.extent());
    if rows == SIDE && columns == SIDE {
        let tile = block.array2::<T, SIDE, SIDE>(|[x, y]| {
            let first = (left + y) * pitch + top;
            // Slicing a whole row moves the check of the index out of the loop.
            from[first..first + SIDE][x]
        });
        block.for_each(to, |[x, y], to| *to = tile[[y, x]]);
    } else {
        block.for_each(to, |[x, y], to| *to = from[(left + x) * pitch + top + y]);
    }
}

/// For a GPU. Both buffers are accessed along their rows, and the tile is turned in block memory.
/// Each of its rows is rotated by its number there, so that a column is spread over all banks.
#[kernel]
fn transpose_in_block_memory<T: Value + Pod, const SIDE: usize>(
    block: Block,
    to: Tile2<&mut T, SIDE, SIDE>,
    from: &[T],
) {
    let ([left, top], [rows, columns], [_, pitch, _]) = (to.origin(), to.size(), block.extent());
    let corner = left * pitch + top;
    // Past an edge the last row or column is read again, and never written.
    let tile = block.array2::<T, SIDE, SIDE>(|[x, y]| {
        from[corner + y.min(rows - 1) * pitch + ((x + y) % SIDE).min(columns - 1)]
    });
    block.for_each(to, |[x, y], to| *to = tile[[(SIDE + y - x) % SIDE, x]]);
}

/// Turns a matrix's rows into its columns.
#[derive(Clone, Debug)]
pub struct Transpose<T: Pod>(Kernel<(Writes<T>, Reads<T>)>);

impl<T: Value + Pod> Transpose<T> {
    /// Loads it.
    pub fn new(device: &Device) -> Result<Self> {
        // A tile fits the 16 KiB of block memory that every GPU has, for elements of up to 252 bytes.
        let kernel = if device.properties().class == DeviceClass::Cpu {
            if const { T::BLOCK_BYTES <= 16 } {
                transpose_in_cache::<T, 64>(device)
            } else {
                transpose_in_cache::<T, 16>(device)
            }
        } else if const { T::BLOCK_BYTES <= 12 } {
            transpose_in_block_memory::<T, 32>(device)
        } else if const { T::BLOCK_BYTES <= 60 } {
            transpose_in_block_memory::<T, 16>(device)
        } else {
            transpose_in_block_memory::<T, 8>(device)
        };
        kernel.map(Self)
    }

    /// Sets `to[x * height + y]` to `from[y * width + x]`. So `from` has `height` rows of `width`
    /// elements, and `to` gets `width` rows of `height`.
    ///
    /// # Errors
    /// [`OutOfRange`](ErrorKind::OutOfRange) unless both have `width * height` elements.
    pub fn run<'a>(
        &self,
        queue: &Queue,
        to: impl Into<SliceMut<'a, T>>,
        from: impl Into<Slice<'a, T>>,
        [width, height]: [usize; 2],
    ) -> Result<()> {
        let (to, from) = (to.into(), from.into());
        if width.checked_mul(height) != Some(from.len()) {
            let why = format!("`from` has {} elements, not {height} rows of {width}", from.len());
            return Err(Error::new(ErrorKind::OutOfRange, "transpose", why));
        }
        same_len("transpose", ("to", to.len()), ("from", from.len()))?;
        if width <= 1 || height <= 1 {
            return queue.copy(to, from);
        }
        queue.launch(&self.0, [height, width], (to, from))
    }
}
