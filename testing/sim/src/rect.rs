//! The bytes that a copy or a fill touches: rows, in one or more slices.

use crate::{Address, Result, require};

/// Rows of one width at regular distances. Linear memory is a single row.
#[derive(Clone, Copy, Debug)]
pub struct Rect {
    /// The first byte of the first row.
    pub start: Address,
    /// Bytes in each row.
    pub width: u64,
    /// Rows in each slice.
    pub height: u64,
    /// How many slices.
    pub depth: u64,
    /// Bytes from one row's start to the next.
    pub pitch: u64,
    /// Bytes from one slice's start to the next.
    pub slice_pitch: u64,
}

impl Rect {
    /// A single row.
    pub fn linear(start: Address, bytes: u64) -> Self {
        Self::plane(start, 0, bytes, 1)
    }

    /// A single slice.
    pub fn plane(start: Address, pitch: u64, width: u64, height: u64) -> Self {
        Self { start, width, height, depth: 1, pitch, slice_pitch: 0 }
    }

    /// The same shape, so many bytes, rows and slices further on.
    pub fn moved_by(self, [x, y, z]: [u64; 3]) -> Self {
        Self { start: Address(self.start.0.saturating_add(self.offset_of(x, y, z))), ..self }
    }

    /// It saturates, so that an absurd shape fails the bounds check and does not wrap.
    fn offset_of(&self, x: u64, y: u64, z: u64) -> u64 {
        let in_slice = y.saturating_mul(self.pitch).saturating_add(x);
        z.saturating_mul(self.slice_pitch).saturating_add(in_slice)
    }

    /// The bytes in all rows together.
    pub fn bytes(&self) -> u64 {
        self.width.saturating_mul(self.height).saturating_mul(self.depth)
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.bytes() == 0
    }

    /// The distance from the first byte to the end of the last row, gaps included.
    pub fn extent(&self) -> u64 {
        if self.is_empty() {
            return 0;
        }
        self.offset_of(self.width, self.height - 1, self.depth - 1)
    }

    /// Checks that each row starts after the end of the one before it.
    pub(crate) fn check_pitches(&self) -> Result {
        require(self.height <= 1 || self.pitch >= self.width, "the pitch is below the width")?;
        let slice = Self { depth: 1, ..*self }.extent();
        require(self.depth <= 1 || self.slice_pitch >= slice, "the slices overlap")
    }

    /// The address of each row, lowest first.
    pub(crate) fn rows(self) -> impl Iterator<Item = u64> {
        let row = move |y, z| self.start.0.saturating_add(self.offset_of(0, y, z));
        (0..self.depth).flat_map(move |z| (0..self.height).map(move |y| row(y, z)))
    }

    /// Whether the two share a byte. Rows that only interleave do not.
    pub fn overlaps(&self, other: &Self) -> bool {
        let reaches = |from: u64, bytes: u64, to: u64| to.wrapping_sub(from) < bytes;
        let (mine, theirs) = (self.start.0, other.start.0);
        if !reaches(mine, self.extent(), theirs) && !reaches(theirs, other.extent(), mine) {
            return false;
        }
        let (mut mine, mut theirs) = (self.rows().peekable(), other.rows().peekable());
        while let (Some(&a), Some(&b)) = (mine.peek(), theirs.peek()) {
            if reaches(a, self.width, b) || reaches(b, other.width, a) {
                return true;
            }
            if a < b {
                mine.next();
            } else {
                theirs.next();
            }
        }
        false
    }
}
