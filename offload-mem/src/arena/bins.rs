//! Finds the next non-empty size bin in constant time.

use alloc::vec::Vec;

pub(super) const NONE: u32 = u32::MAX;

/// Each doubling of size has 2⁵ bins, so sizes in one bin differ by 3% at most.
const STEP_BITS: u32 = 5;
/// The largest span that has a bin.
pub(super) const MAX_BINNED: u64 = 1 << 20;
const BINS: usize = bin_of(MAX_BINNED) + 1;
const WORDS: usize = BINS.div_ceil(64);

/// The head of each bin's list of free spans.
#[derive(Debug)]
pub(super) struct Bins {
    heads: Vec<u32>,
    occupied: [u64; WORDS],
    occupied_words: u64,
}

#[inline]
pub(super) const fn bin_of(size: u64) -> usize {
    let shift = (size | 1 << STEP_BITS).ilog2() - STEP_BITS;
    ((shift as usize) << STEP_BITS) + (size >> shift) as usize
}

impl Bins {
    pub(super) fn new() -> Self {
        Self { heads: Vec::new(), occupied: [0; WORDS], occupied_words: 0 }
    }

    /// Makes the bins for spans of up to `size` bytes. An arena that stays empty costs no memory.
    pub(super) fn extend_to(&mut self, size: u64) {
        self.heads.resize(self.heads.len().max(bin_of(size.min(MAX_BINNED)) + 1), NONE);
    }

    #[inline]
    pub(super) fn head(&self, bin: usize) -> u32 {
        self.heads[bin]
    }

    #[inline]
    pub(super) fn set_head(&mut self, bin: usize, span: u32) {
        self.heads[bin] = span;
        let word = &mut self.occupied[bin / 64];
        *word = *word & !(1 << (bin % 64)) | u64::from(span != NONE) << (bin % 64);
        self.occupied_words =
            self.occupied_words & !(1 << (bin / 64)) | u64::from(*word != 0) << (bin / 64);
    }

    /// The first non-empty bin from `bin` on.
    #[inline]
    pub(super) fn first_from(&self, bin: usize) -> Option<usize> {
        let here = self.occupied.get(bin / 64)? >> (bin % 64);
        if here != 0 {
            return Some(bin + here.trailing_zeros() as usize);
        }
        let later = self.occupied_words & (!1 << (bin / 64));
        let word = later.trailing_zeros() as usize;
        Some(word * 64 + self.occupied.get(word)?.trailing_zeros() as usize)
    }

    pub(super) fn last(&self) -> Option<usize> {
        let word = self.occupied_words.checked_ilog2()? as usize;
        Some(word * 64 + self.occupied[word].ilog2() as usize)
    }
}
