//! Fills of any pattern, though `vkCmdFillBuffer` repeats only aligned 32-bit words.
//!
//! If the pattern repeats every word, that call fills the middle, and the ragged ends are copied
//! from scratch memory. Otherwise a seed is copied to the start, and doubled until the range is full.

use crate::command_buffer::CommandBuffer;
use crate::gpu::Gpu;
use crate::memory::buffer_of;
use crate::resources::Resources;
use crate::scratch::PAGE_BYTES;
use ash::vk;
use offload_hal::{Place, Result};
use std::ops::Range;

/// A short pattern is repeated up to this size on the host, which saves doublings on the device.
const SEED_BYTES: u64 = 4096;

pub(crate) struct Fill<'a> {
    to: Place,
    pattern: &'a [u8],
    size: u64,
    repeats_every_word: bool,
    /// The bytes that are not copied from scratch memory, counted from `to`.
    middle: Range<u64>,
}

impl<'a> Fill<'a> {
    pub(crate) fn new(to: Place, pattern: &'a [u8], size: u64) -> Self {
        let length = pattern.len();
        let repeats_every_word = (0..length).all(|at| pattern[at] == pattern[(at + 4) % length]);
        let middle = if repeats_every_word {
            let start = (to.offset.wrapping_neg() % 4).min(size);
            start..start + (size - start) / 4 * 4
        } else {
            size.min(SEED_BYTES.next_multiple_of(length as u64))..size
        };
        Self { to, pattern, size, repeats_every_word, middle }
    }

    /// Adds a slice for each range that is copied.
    pub(crate) fn prepare(&self, gpu: &Gpu, resources: &mut Resources) -> Result<()> {
        for range in self.copied_ranges() {
            let bytes = resources.add_slice(gpu, (range.end - range.start) as usize)?;
            for (byte, offset) in bytes.iter_mut().zip(range) {
                *byte = self.byte_at(offset);
            }
        }
        Ok(())
    }

    /// # Safety
    /// The fill is valid and is the next that `resources` were prepared for. `buffer` is recording.
    pub(crate) unsafe fn encode(&self, buffer: &mut CommandBuffer, resources: &mut Resources) {
        let (target, start) = (buffer_of(self.to), self.to.offset);
        let region = |src_offset, range: Range<u64>| vk::BufferCopy {
            src_offset,
            dst_offset: start + range.start,
            size: range.end - range.start,
        };
        // SAFETY: the caller guarantees that the range is valid and the slices are this fill's.
        // Every region lies in the range, and none overlaps its source.
        unsafe {
            for range in self.copied_ranges() {
                let slice = resources.next_slice();
                buffer.copy(target, slice.buffer, &[region(slice.offset.into(), range)]);
            }
            let Range { start: mut done, end } = self.middle;
            if self.repeats_every_word && done < end {
                let word = u32::from_ne_bytes([0, 1, 2, 3].map(|at| self.byte_at(done + at)));
                return buffer.fill(target, start + done, end - done, word);
            }
            while done < end {
                let next = done.saturating_mul(2).min(end);
                buffer.next_operation();
                buffer.copy(target, target, &[region(start, done..next)]);
                done = next;
            }
        }
    }

    /// What lies before and after the middle, in pieces of at most a page.
    fn copied_ranges(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        [0..self.middle.start, self.middle.end..self.size].into_iter().flat_map(|edge| {
            let end = edge.end;
            edge.step_by(PAGE_BYTES).map(move |start| start..end.min(start + PAGE_BYTES as u64))
        })
    }

    fn byte_at(&self, offset: u64) -> u8 {
        self.pattern[(offset % self.pattern.len() as u64) as usize]
    }
}
