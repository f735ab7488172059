//! The geometry of rows in memory: how many there are, and how far apart they lie.

/// The size of a box of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Bytes in a row.
    pub width: u64,
    /// Rows in a plane.
    pub height: u64,
    /// Planes.
    pub depth: u64,
}

/// How far apart the rows and planes of a box start, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitch {
    /// From one row to the next.
    pub row: u64,
    /// From one plane to the next. It need not be a multiple of `row`.
    pub plane: u64,
}

impl Extent {
    /// A single row.
    #[inline]
    pub const fn linear(width: u64) -> Self {
        Self { width, height: 1, depth: 1 }
    }

    /// Whether it has no bytes.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.width == 0 || self.height == 0 || self.depth == 0
    }

    /// Rows in all planes, saturating.
    #[inline]
    pub fn rows(&self) -> u64 {
        self.height.saturating_mul(self.depth)
    }

    /// Bytes in all rows, saturating.
    #[inline]
    pub fn bytes(&self) -> u64 {
        self.width.saturating_mul(self.rows())
    }

    /// The same bytes in the fewest dimensions, for boxes of this extent with each of `pitches`.
    /// Rows that touch become one row, and planes whose rows are evenly spaced become one plane.
    /// The pitch of a dimension that is left with one entry is what a packed box would have.
    ///
    /// Each pitch must have a [span](Pitch::span).
    #[inline]
    pub fn simplified<const N: usize>(mut self, pitches: &mut [Pitch; N]) -> Self {
        if self.height == 1 {
            (self.height, self.depth) = (self.depth, 1);
            pitches.iter_mut().for_each(|pitch| pitch.row = pitch.plane);
        }
        if pitches.iter().all(|pitch| pitch.row.checked_mul(self.height) == Some(pitch.plane)) {
            (self.height, self.depth) = (self.rows(), 1);
        }
        if pitches.iter().all(|pitch| pitch.row == self.width) {
            self = Self { width: self.width * self.height, height: self.depth, depth: 1 };
            pitches.iter_mut().for_each(|pitch| pitch.row = pitch.plane);
        }
        for pitch in pitches {
            if self.height == 1 {
                pitch.row = self.width;
            }
            if self.depth == 1 {
                pitch.plane = pitch.row.saturating_mul(self.height);
            }
        }
        self
    }

    /// Cuts a box that is not empty into boxes of at most `most_bytes`, in the order of their
    /// addresses. Each comes with its origin: its first byte, row and plane.
    pub fn pieces(self, most_bytes: u64) -> impl Iterator<Item = ([u64; 3], Self)> {
        let width = self.width.min(most_bytes);
        let height = self.height.min(most_bytes / width);
        let depth = self.depth.min(most_bytes / (width * height));
        let mut next = Some([0; 3]);
        std::iter::from_fn(move || {
            let [x, y, z] = next?;
            next = if self.width - x > width {
                Some([x + width, y, z])
            } else if self.height - y > height {
                Some([0, y + height, z])
            } else {
                (self.depth - z > depth).then(|| [0, 0, z + depth])
            };
            let piece = Self {
                width: width.min(self.width - x),
                height: height.min(self.height - y),
                depth: depth.min(self.depth - z),
            };
            Some(([x, y, z], piece))
        })
    }
}

impl Pitch {
    /// The pitch of a box with no gaps.
    #[inline]
    pub fn packed(extent: Extent) -> Self {
        Self { row: extent.width, plane: extent.width.saturating_mul(extent.height) }
    }

    /// The bytes from the first of a box to the end of its last row. It is `None` if rows or planes
    /// would overlap, or if that number overflows.
    #[inline]
    pub fn span(&self, extent: Extent) -> Option<u64> {
        if extent.is_empty() {
            return Some(0);
        }
        let repeat = |inner: u64, pitch: u64, count: u64| match count {
            1 => Some(inner),
            _ if pitch < inner => None,
            _ => pitch.checked_mul(count - 1)?.checked_add(inner),
        };
        repeat(repeat(extent.width, self.row, extent.height)?, self.plane, extent.depth)
    }

    /// Where byte `x` of row `y` of plane `z` lies, counted from the first byte of the box.
    #[inline]
    pub fn offset(&self, [x, y, z]: [u64; 3]) -> u64 {
        x + y * self.row + z * self.plane
    }

    /// Where each row of a box starts, in rising order.
    #[inline]
    pub fn row_offsets(self, extent: Extent) -> impl Iterator<Item = u64> + Clone {
        let rows_of = move |z| (0..extent.height).map(move |y| self.offset([0, y, z]));
        (0..extent.depth).flat_map(rows_of)
    }
}

/// Whether two boxes of one extent share a byte. Each is given by its first address and its pitch,
/// which must have a [span](Pitch::span).
pub fn boxes_overlap(first: (u64, Pitch), second: (u64, Pitch), extent: Extent) -> bool {
    let end = |(start, pitch): (u64, Pitch)| start.saturating_add(pitch.span(extent).unwrap_or(0));
    if end(first) <= second.0 || end(second) <= first.0 {
        return false;
    }
    // The boxes interleave, as two faces of one array do, so their rows are compared in order.
    let rows = |(start, pitch): (u64, Pitch)| {
        pitch.row_offsets(extent).map(move |offset| start.saturating_add(offset)).peekable()
    };
    let (mut first, mut second) = (rows(first), rows(second));
    while let (Some(a), Some(b)) = (first.peek(), second.peek()) {
        if a.abs_diff(*b) < extent.width {
            return true;
        }
        let _ = if a < b { first.next() } else { second.next() };
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every box of up to three entries a side, with each choice of gaps up to two bytes.
    fn small_boxes() -> impl Iterator<Item = (Extent, Vec<Pitch>)> {
        (0..27).map(|n| {
            let extent = Extent { width: 1 + n % 3, height: 1 + n / 3 % 3, depth: 1 + n / 9 };
            let pitch = |gaps: u64| {
                let row = extent.width + gaps % 3;
                Pitch { row, plane: row * (extent.height - 1) + extent.width + gaps / 3 }
            };
            (extent, (0..9).map(pitch).collect())
        })
    }

    fn bytes_of(start: u64, pitch: Pitch, extent: Extent) -> Vec<u64> {
        pitch.row_offsets(extent).flat_map(|row| start + row..start + row + extent.width).collect()
    }

    #[test]
    fn simplifying_keeps_every_byte_in_its_order() {
        for (extent, pitches) in small_boxes() {
            for before in pitches.iter().flat_map(|a| pitches.iter().map(|b| [*a, *b])) {
                let mut after = before;
                let simple = extent.simplified(&mut after);
                for (before, after) in before.into_iter().zip(after) {
                    assert_eq!(bytes_of(0, after, simple), bytes_of(0, before, extent));
                    assert_eq!(after.span(simple), before.span(extent));
                }
                assert!(simple.height > 1 || simple.depth == 1);
            }
        }
    }

    #[test]
    fn each_face_of_a_cube_has_two_dimensions_at_most() {
        let simplify = |width, height, depth| {
            let extent = Extent { width, height, depth };
            let simple =
                extent.simplified(&mut [Pitch::packed(extent), Pitch { row: 8, plane: 64 }]);
            [simple.width, simple.height, simple.depth]
        };
        assert_eq!(simplify(1, 8, 8), [1, 64, 1]);
        assert_eq!(simplify(8, 1, 8), [8, 8, 1]);
        assert_eq!(simplify(8, 8, 1), [64, 1, 1]);
    }

    #[test]
    fn pieces_cover_a_box_once_and_keep_to_their_limit() {
        for ((extent, pitches), most) in
            small_boxes().flat_map(|it| [1, 2, 5, 99].map(|n| (it.clone(), n)))
        {
            let mut covered = Vec::new();
            for (origin, piece) in extent.pieces(most) {
                assert!((1..=most).contains(&piece.bytes()));
                covered.extend(bytes_of(pitches[4].offset(origin), pitches[4], piece));
            }
            assert_eq!(covered, bytes_of(0, pitches[4], extent));
        }
    }

    #[test]
    fn boxes_overlap_exactly_when_they_share_a_byte() {
        for (extent, pitches) in small_boxes() {
            for (pitch, start) in pitches.iter().flat_map(|it| (0..50).map(|start| (*it, start))) {
                let (fixed, moved) =
                    (bytes_of(20, pitches[5], extent), bytes_of(start, pitch, extent));
                let shares = moved.iter().any(|byte| fixed.contains(byte));
                assert_eq!(boxes_overlap((20, pitches[5]), (start, pitch), extent), shares);
            }
        }
    }

    #[test]
    fn overlapping_rows_and_overflow_have_no_span() {
        let extent = Extent { width: 4, height: 2, depth: 2 };
        assert_eq!(Pitch { row: 5, plane: 9 }.span(extent), Some(18));
        assert_eq!(Pitch { row: 3, plane: 100 }.span(extent), None);
        assert_eq!(Pitch { row: 5, plane: 8 }.span(extent), None);
        assert_eq!(Pitch { row: 5, plane: u64::MAX }.span(extent), None);
    }
}
