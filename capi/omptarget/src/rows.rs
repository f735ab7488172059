//! Array sections with gaps, as rows of contiguous bytes, and the pitched copies that cover them.

use offload_rt::raw::{Extent, Pitch};

/// One dimension of a section that lies in each of `N` arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dimension<const N: usize> {
    pub(crate) length: usize,
    /// The bytes from one entry to the next, in each array. A negative stride has wrapped around.
    pub(crate) strides: [usize; N],
}

/// Where a section's rows lie in each of `N` arrays, counted from its first byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rows<const N: usize> {
    /// The bytes in a row. Zero if the section is empty.
    pub(crate) width: usize,
    /// Outermost first. A section without gaps has none.
    pub(crate) dimensions: Vec<Dimension<N>>,
}

impl<const N: usize> Rows<N> {
    #[inline]
    pub(crate) fn contiguous(width: usize) -> Self {
        Self { width, dimensions: Vec::new() }
    }

    /// A section with these dimensions, outermost first, in as few dimensions as keep its order.
    pub(crate) fn new(element: usize, dimensions: &[Dimension<N>]) -> Self {
        if element == 0 || dimensions.iter().any(|dimension| dimension.length == 0) {
            return Self::contiguous(0);
        }
        let mut rows = Self::contiguous(element);
        for outer in dimensions.iter().rev().filter(|dimension| dimension.length > 1) {
            match rows.dimensions.last_mut() {
                None if outer.strides == [rows.width; N] => {
                    rows.width = rows.width.saturating_mul(outer.length);
                }
                Some(inner) if inner.is_continued_by(outer) => {
                    inner.length = inner.length.saturating_mul(outer.length);
                }
                _ => rows.dimensions.push(*outer),
            }
        }
        rows.dimensions.reverse();
        rows
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.width == 0
    }

    /// The bytes in all rows, saturating.
    pub(crate) fn bytes(&self) -> usize {
        self.width.saturating_mul(count(&self.dimensions))
    }

    /// Where each row starts in each array, in order.
    pub(crate) fn into_offsets(self) -> impl Iterator<Item = [usize; N]> {
        let rows = if self.is_empty() { 0 } else { count(&self.dimensions) };
        (0..rows).map(move |index| offsets_of(&self.dimensions, index))
    }

    /// Covers the section with boxes of one extent, each of which is one pitched copy. It gives that
    /// extent, its pitch in each array, and where each box starts in each array, in order.
    ///
    /// A box takes a row and up to two dimensions. It leaves out a dimension that no pitch can
    /// express, because its entries overlap or run backwards.
    pub(crate) fn boxes(&self) -> (Extent, [Pitch; N], impl Iterator<Item = [usize; N]>) {
        let fits = |extent, pitches: [Pitch; N]| pitches.iter().all(|it| it.span(extent).is_some());
        let mut extent = Extent::linear(self.width as u64);
        let mut pitches = [Pitch::packed(extent); N];
        let mut outer = &self.dimensions[..];
        if let Some((rows, rest)) = outer.split_last() {
            let plane = Extent { height: rows.length as u64, ..extent };
            let of_plane = rows.strides.map(|row| Pitch {
                row: row as u64,
                plane: (row as u64).saturating_mul(plane.height),
            });
            if fits(plane, of_plane) {
                (extent, pitches, outer) = (plane, of_plane, rest);
            }
        }
        if let Some((planes, rest)) = outer.split_last() {
            let volume = Extent { depth: planes.length as u64, ..extent };
            let of_volume =
                std::array::from_fn(|at| Pitch { plane: planes.strides[at] as u64, ..pitches[at] });
            if fits(volume, of_volume) {
                (extent, pitches, outer) = (volume, of_volume, rest);
            }
        }
        (extent, pitches, (0..count(outer)).map(move |index| offsets_of(outer, index)))
    }
}

impl Rows<1> {
    /// The bytes from the first to the last of one entry of the dimension at `depth`, saturating.
    pub(crate) fn entry_span(&self, depth: usize) -> usize {
        let mut span = self.width;
        for Dimension { length, strides: [stride] } in &self.dimensions[depth + 1..] {
            span = span.saturating_add(stride.saturating_mul(length - 1));
        }
        span
    }

    /// The same rows, with only the first `length` entries of the dimension at `depth`.
    pub(crate) fn shortened(&self, depth: usize, length: usize) -> Self {
        let mut rows = self.clone();
        rows.dimensions[depth].length = length;
        rows
    }
}

impl<const N: usize> Dimension<N> {
    /// Whether `outer` steps to where this dimension's next entry would lie.
    fn is_continued_by(&self, outer: &Self) -> bool {
        self.strides.map(|stride| stride.checked_mul(self.length)) == outer.strides.map(Some)
    }
}

fn count<const N: usize>(dimensions: &[Dimension<N>]) -> usize {
    dimensions.iter().map(|dimension| dimension.length).fold(1, usize::saturating_mul)
}

/// Where the entry at `index` lies in each array, if the innermost dimension counts fastest.
fn offsets_of<const N: usize>(dimensions: &[Dimension<N>], mut index: usize) -> [usize; N] {
    let mut offsets = [0usize; N];
    for dimension in dimensions.iter().rev() {
        for (offset, stride) in offsets.iter_mut().zip(dimension.strides) {
            *offset = offset.wrapping_add((index % dimension.length).wrapping_mul(stride));
        }
        index /= dimension.length;
    }
    offsets
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dimensions(pairs: &[(usize, usize)]) -> Vec<Dimension<1>> {
        pairs.iter().map(|&(length, stride)| Dimension { length, strides: [stride] }).collect()
    }

    /// The extent of a box and the number of boxes, for a section of integers.
    fn boxes(pairs: &[(usize, usize)]) -> ([u64; 3], usize) {
        let rows = Rows::new(4, &dimensions(pairs));
        let (extent, _, starts) = rows.boxes();
        ([extent.width, extent.height, extent.depth], starts.count())
    }

    #[test]
    fn three_dimensions_make_one_box_once_contiguous_ones_are_merged() {
        assert_eq!(boxes(&[(5, 32), (8, 4)]), ([160, 1, 1], 1));
        assert_eq!(boxes(&[(7, 400), (5, 40), (3, 4)]), ([12, 5, 7], 1));
        assert_eq!(boxes(&[(2, 2800), (7, 400), (1, 80), (5, 40), (3, 4)]), ([12, 5, 14], 1));
        assert_eq!(boxes(&[(6, 4000), (7, 400), (5, 40), (3, 4)]), ([12, 5, 7], 6));
    }

    #[test]
    fn dimensions_merge_only_if_they_are_contiguous_in_both_arrays() {
        let section =
            [Dimension { length: 5, strides: [12, 16] }, Dimension { length: 3, strides: [4, 4] }];
        assert_eq!(Rows::new(4, &section), Rows { width: 12, dimensions: vec![section[0]] });
    }

    #[test]
    fn boxes_and_rows_have_the_sections_bytes_in_order_whatever_its_strides() {
        let choices =
            [0, 1, 2, 3].map(|length| [0, 1, 2, 4, 5, 12, -2isize as usize].map(|it| (length, it)));
        let choices = choices.as_flattened();
        for mut number in 0..choices.len().pow(3) {
            let pairs = [(); 3].map(|()| {
                let choice = choices[number % choices.len()];
                number /= choices.len();
                choice
            });
            let mut expected = vec![0usize, 1];
            for (length, stride) in pairs.into_iter().rev() {
                let entry = |index: usize| {
                    expected.iter().map(move |it| it.wrapping_add(index.wrapping_mul(stride)))
                };
                expected = (0..length).flat_map(entry).collect();
            }
            let rows = Rows::new(2, &dimensions(&pairs));
            let width = rows.width;
            let bytes_at = |start: usize| (0..width).map(move |byte| start.wrapping_add(byte));
            let (extent, [pitch], starts) = rows.boxes();
            assert!(pitch.span(extent).is_some(), "{pairs:?}");
            let in_boxes = starts.flat_map(|[start]| {
                pitch.row_offsets(extent).map(move |row| start.wrapping_add(row as usize))
            });
            assert_eq!(Vec::from_iter(in_boxes.flat_map(bytes_at)), expected, "{pairs:?}");
            let in_rows = rows.into_offsets().flat_map(|[start]| bytes_at(start));
            assert_eq!(Vec::from_iter(in_rows), expected, "{pairs:?}");
        }
    }
}
