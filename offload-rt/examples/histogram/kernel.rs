//! The kernel: adds the bytes of some words to 256 bins.

use offload_rt::lang::*;

#[kernel]
pub fn histogram(block: Block, words: Chunk<&u32>, bins: &[Atomic<u32>]) {
    // A table for each byte of a word, so that a run of equal bytes does not wait on one counter.
    let tables = block.atomics::<u32, 1024>();
    block.for_range(words.len(), |i| {
        for byte in 0..4 {
            tables[256 * byte + (words[i] >> (8 * byte) & 255) as usize].fetch_add(1);
        }
    });
    block.for_range(256, |bin| {
        let mut count = 0;
        for byte in 0..4 {
            count += tables[256 * byte + bin].load();
        }
        if count > 0 {
            bins[bin].fetch_add(count);
        }
    });
}
