//! Fills of any pattern, from a command that repeats only aligned 32-bit words.

use crate::batch::{Batch, Command};
use crate::gpu::Gpu;
use crate::scratch::PAGE_BYTES;
use ash::vk::{self, Handle};
use offload_hal::{Place, Result};
use smallvec::SmallVec;

/// A short pattern is repeated up to this size on the host, which saves doublings on the device.
const SEED_BYTES: u64 = 4096;

/// # Safety
/// The conditions of the HAL's `fill` hold.
pub(crate) unsafe fn record(
    gpu: &Gpu,
    batch: &mut Batch,
    to: Place,
    pattern: &[u8],
    size: u64,
) -> Result<()> {
    let (buffer, length) = (vk::Buffer::from_raw(to.handle), pattern.len() as u64);
    let byte_at = |offset: u64| pattern[(offset % length) as usize];
    let repeats_every_word = (0..length).all(|offset| byte_at(offset) == byte_at(offset + 4));

    // The words lie in `head..tail`. What is left on either side is copied, as is a seed.
    let (head, tail) = if repeats_every_word {
        let head = (to.offset.wrapping_neg() % 4).min(size);
        (head, head + (size - head) / 4 * 4)
    } else {
        (size.min(SEED_BYTES.next_multiple_of(length)), size)
    };
    let mut copies = SmallVec::<[_; 2]>::new();
    for edge in [0..head, tail..size] {
        for start in edge.clone().step_by(PAGE_BYTES) {
            let bytes: SmallVec<[u8; 4]> =
                (start..edge.end).take(PAGE_BYTES).map(byte_at).collect();
            let written = batch.write(gpu, &bytes)?;
            let region = vk::BufferCopy {
                src_offset: written.offset.into(),
                dst_offset: to.offset + start,
                size: bytes.len() as u64,
            };
            copies.push((written.buffer, region));
        }
    }

    batch.next_operation();
    // SAFETY: the caller's contract. Every region lies in the range, and none overlaps its source.
    unsafe {
        copies
            .into_iter()
            .for_each(|(page, region)| batch.add(Command::Copy { from: page, to: buffer, region }));
        if repeats_every_word && head < tail {
            let word = u32::from_ne_bytes([0, 1, 2, 3].map(|at| byte_at(head + at)));
            batch.add(Command::Fill {
                to: buffer,
                offset: to.offset + head,
                size: tail - head,
                word,
            });
        }
        let mut done = if repeats_every_word { size } else { head };
        while done < size {
            let region = vk::BufferCopy {
                src_offset: to.offset,
                dst_offset: to.offset + done,
                size: done.min(size - done),
            };
            batch.next_operation().add(Command::Copy { from: buffer, to: buffer, region });
            done += region.size;
        }
    }
    Ok(())
}
