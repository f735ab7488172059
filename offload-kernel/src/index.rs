//! Indices that know their source line. The attributes wrap every index in one.

use crate::fault::{BAD_INDEX, BAD_RANGE, Site, fail};
use std::ops::{Index, IndexMut, Range};

/// A position.
#[derive(Clone, Copy, Debug)]
pub struct At<P>(pub P, pub &'static Site);

/// `start..end`, where either may be left out.
#[derive(Clone, Copy, Debug)]
pub struct Between(pub Option<usize>, pub Option<usize>, pub &'static Site);

impl At<usize> {
    #[inline(always)]
    pub(crate) fn within(self, len: usize) -> usize {
        if self.0 >= len {
            fail(BAD_INDEX, self.1);
        }
        self.0
    }
}

impl Between {
    #[inline(always)]
    fn within(self, len: usize) -> Range<usize> {
        let (start, end) = (self.0.unwrap_or(0), self.1.unwrap_or(len));
        // This is `start > end || end > len`. For `i..i + 16`, only one test depends on `i`.
        let count = end.wrapping_sub(start);
        if count > len || start > len - count {
            fail(BAD_RANGE, self.2);
        }
        start..end
    }
}

macro_rules! index_slices {
    ($($index:ty => $output:ty),*) => {$(
        impl<T> Index<$index> for [T] {
            type Output = $output;

            #[inline(always)]
            fn index(&self, index: $index) -> &$output {
                // SAFETY: `within` has checked it against the length.
                unsafe { self.get_unchecked(index.within(self.len())) }
            }
        }

        impl<T> IndexMut<$index> for [T] {
            #[inline(always)]
            fn index_mut(&mut self, index: $index) -> &mut $output {
                // SAFETY: `within` has checked it against the length.
                unsafe { self.get_unchecked_mut(index.within(self.len())) }
            }
        }
    )*};
}

index_slices!(At<usize> => T, Between => [T]);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fault::catch;

    #[test]
    fn a_range_is_taken_only_if_it_is_in_order_and_ends_in_time() {
        let edges = [0, 1, 2, 3, 4, usize::MAX / 2, usize::MAX - 2, usize::MAX - 1, usize::MAX];
        for (start, end) in edges.into_iter().flat_map(|start| edges.map(|end| (start, end))) {
            for len in edges {
                let range = Between(Some(start), Some(end), &Site { file: "", line: 0 });
                let outcome = catch(|| assert_eq!(range.within(len), start..end));
                assert_eq!(outcome.is_ok(), start <= end && end <= len, "{start}..{end} of {len}");
            }
        }
    }
}
