//! Array sections with gaps, in `target update`.
//!
//! For each dimension clang gives a lower bound in elements, a count, and the step times the pitch in
//! bytes. The pitch itself is lost but for the innermost dimension, so the others assume a step of one.

use crate::abi::MapType;
use crate::clauses::Item;
use crate::report::Result;
use std::ops::Range;

const MAX_DIMENSIONS: usize = 32;
const MAX_GUESSED_STEP: usize = 4096;

#[derive(Clone, Copy)]
#[repr(C)]
struct Dimension {
    lower: usize,
    count: usize,
    stride: usize,
}

pub(crate) struct Section {
    start: usize,
    /// Outermost first.
    dimensions: Vec<Dimension>,
    element: usize,
    /// Whether `start` rests on the outermost dimension having a step of one.
    is_guessed: bool,
}

impl Section {
    /// # Safety
    /// The item at `index` is a compiler's, and strided.
    pub(crate) unsafe fn read(items: &[Item], index: usize) -> Result<Self> {
        let item = &items[index];
        let records = std::ptr::with_exposed_provenance::<Dimension>(item.begin);
        let mut dimensions = Vec::<Dimension>::new();
        // A last record stands for the element. The size counts the records, unless the innermost
        // length is no constant: then it is that dimension's bytes.
        let element = loop {
            // SAFETY: the caller's contract, and the last record has not been seen.
            let record = unsafe { records.add(dimensions.len()).read() };
            let ends = |inner: &Dimension| {
                [dimensions.len() + 1, inner.count.wrapping_mul(record.stride)].contains(&item.size)
            };
            if (record.lower, record.count) == (0, 1) && dimensions.last().is_some_and(ends) {
                break record.stride;
            }
            dimensions.push(record);
            if dimensions.len() > MAX_DIMENSIONS {
                return Err(item.refuse(format_args!("has more than {MAX_DIMENSIONS} dimensions")));
            }
        };
        // For an array in a struct the base is the struct's, but the struct's own item starts right.
        let parent = index.checked_sub(1).map(|before| &items[before]);
        let is_sole =
            items.get(index + 1).is_none_or(|next| next.kind.parent() != item.kind.parent());
        let parent =
            parent.filter(|parent| is_sole && parent.has_members && parent.base == item.base);
        Ok(match parent {
            Some(parent) => Self { start: parent.begin, dimensions, element, is_guessed: false },
            None if item.kind.parent().is_some() && !item.kind.has(MapType::POINTER_AND_OBJECT) => {
                return Err(item.refuse(
                    "is a strided member that clang does not locate; update it in a directive of its own",
                ));
            }
            // SAFETY: the caller's contract.
            None => Self::new(unsafe { item.origin() }, dimensions, element),
        })
    }

    fn new(base: usize, dimensions: Vec<Dimension>, element: usize) -> Self {
        let innermost = dimensions.len() - 1;
        let offsets = dimensions.iter().enumerate().map(|(depth, dimension)| {
            dimension.lower.wrapping_mul(if depth == innermost {
                element
            } else {
                dimension.stride
            })
        });
        let is_guessed = innermost > 0 && dimensions[0].lower > 0;
        Self { start: offsets.fold(base, usize::wrapping_add), dimensions, element, is_guessed }
    }

    fn extent(&self, dimensions: &[Dimension]) -> usize {
        let reaches =
            dimensions.iter().map(|it| it.count.saturating_sub(1).saturating_mul(it.stride));
        reaches.fold(self.element, usize::saturating_add)
    }

    /// If a step of one would leave the mapping, takes the least outermost step that does not.
    pub(crate) fn fit(&mut self, mut is_mapped: impl FnMut(&Range<usize>) -> bool) {
        let (Dimension { lower, stride, .. }, whole) =
            (self.dimensions[0], self.extent(&self.dimensions));
        let row = self.extent(&self.dimensions[1..]);
        let steps =
            (1..=MAX_GUESSED_STEP).take_while(|step| self.is_guessed && stride / step >= row);
        let steps = steps.filter(|step| stride.is_multiple_of(step * self.element));
        let mut starts =
            steps.map(|step| self.start.wrapping_sub(lower.wrapping_mul(stride - stride / step)));
        self.start = starts
            .find(|start| is_mapped(&(*start..start.saturating_add(whole))))
            .unwrap_or(self.start);
    }

    /// Its contiguous runs, in order.
    pub(crate) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let (mut outer, mut length) = (&self.dimensions[..], self.element);
        while let Some((inner, rest)) =
            outer.split_last().filter(|(inner, _)| inner.stride == length)
        {
            (outer, length) = (rest, length.saturating_mul(inner.count));
        }
        let count = outer
            .iter()
            .map(|dimension| dimension.count)
            .fold(length.min(1), usize::saturating_mul);
        (0..count).map(move |mut run| {
            let mut start = self.start;
            for dimension in outer.iter().rev() {
                start = start.wrapping_add((run % dimension.count).wrapping_mul(dimension.stride));
                run /= dimension.count;
            }
            start..start.saturating_add(length)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(dimensions: &[[usize; 3]], mapped: usize) -> Vec<(usize, usize)> {
        let dimensions =
            dimensions.iter().map(|&[lower, count, stride]| Dimension { lower, count, stride });
        let mut section = Section::new(0, dimensions.collect(), 4);
        section.fit(|range| range.end <= mapped);
        section.runs().map(|run| (run.start, run.len())).collect()
    }

    #[test]
    fn sections_start_at_their_lower_bounds_and_rows_move_whole() {
        assert_eq!(runs(&[[3, 2, 8]], 80), [(12, 4), (20, 4)]);
        assert_eq!(runs(&[[1, 2, 32], [2, 3, 4]], 192), [(40, 12), (72, 12)]);
        assert_eq!(runs(&[[1, 2, 32], [0, 8, 4]], 192), [(32, 64)]);
        assert_eq!(runs(&[[1, 2, 32], [2, 0, 4]], 192), []);
        // Rows 1 and 3 of four. With a step of one they would lie past the array.
        assert_eq!(runs(&[[1, 2, 64], [0, 3, 4]], 128), [(32, 12), (96, 12)]);
    }
}
