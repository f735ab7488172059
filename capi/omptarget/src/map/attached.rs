//! Leaving attached pointers out of a copy.
//!
//! An attached pointer keeps its own value on each side. The rest of an attached descriptor goes to the
//! device, but does not come back.

use crate::devices::Direction;
use crate::rows::{Dimension, Rows};
use crate::table::Mapping;
use std::ops::Range;

/// The bytes of a mapping that a copy in one direction may move.
#[derive(Clone, Copy)]
pub(super) struct Movable<'a> {
    pub(super) mapping: &'a Mapping,
    pub(super) direction: Direction,
}

impl Movable<'_> {
    /// The parts of `host` that lie between attached pointers. None is empty.
    #[inline]
    pub(super) fn parts_of(self, host: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let straddling = self.mapping.attached.range(..host.start).next_back();
        let pointers = straddling.into_iter().chain(self.mapping.attached.range(host.clone()));
        let skipped = pointers.map(move |(&pointer, attached)| match self.direction {
            Direction::ToHost => pointer..pointer + attached.size,
            Direction::ToDevice => pointer..pointer + size_of::<usize>(),
        });
        let mut start = host.start;
        skipped.chain(std::iter::once(host.end..host.end)).filter_map(move |skipped| {
            let part = start..skipped.start;
            start = start.max(skipped.end);
            (!part.is_empty()).then_some(part)
        })
    }

    /// Cuts the section at `start`, which lies in the mapping, into sections that hold no attached
    /// pointer. Neighbouring rows with pointers at the same offsets stay together, so an array of structs
    /// gives one section for each run of members between its pointers.
    pub(super) fn split(self, start: usize, rows: &Rows<1>, emit: &mut impl FnMut(usize, Rows<1>)) {
        if self.mapping.attached.is_empty() {
            emit(start, Rows::new(rows.width, &rows.dimensions));
        } else {
            self.split_from(0, start, rows, emit);
        }
    }

    /// In each dimension before `depth`, all entries are known to have pointers at the same offsets.
    fn split_from(
        self,
        depth: usize,
        start: usize,
        rows: &Rows<1>,
        emit: &mut impl FnMut(usize, Rows<1>),
    ) {
        let Some(&Dimension { length, strides: [stride] }) = rows.dimensions.get(depth) else {
            for part in self.parts_of(start..start + rows.width) {
                emit(part.start, Rows::new(part.len(), &rows.dimensions));
            }
            return;
        };
        let span = rows.entry_span(depth);
        let pattern_of = |index: usize| {
            let first = start + index * stride;
            self.parts_of(first..first + span).map(move |part| part.start - first..part.end - first)
        };
        let mut index = 0;
        while index < length {
            let is_alike = |later: &usize| pattern_of(*later).eq(pattern_of(index));
            let together = 1 + (index + 1..length).take_while(is_alike).count();
            self.split_from(
                depth + 1,
                start + index * stride,
                &rows.shortened(depth, together),
                emit,
            );
            index += together;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::{Attached, Owner};

    /// Three planes of four rows of 24 bytes, starting at address 8.
    const DIMENSIONS: [Dimension<1>; 2] =
        [Dimension { length: 3, strides: [144] }, Dimension { length: 4, strides: [32] }];

    fn bytes_of(start: usize, rows: Rows<1>) -> impl Iterator<Item = usize> {
        let width = rows.width;
        rows.into_offsets().flat_map(move |[offset]| start + offset..start + offset + width)
    }

    /// Checks that just the bytes outside these descriptors of `size` bytes are moved, each once, and
    /// gives the number of sections that it takes.
    fn sections(direction: Direction, pointers: &[usize], size: usize) -> usize {
        let mut mapping = Mapping::new(0..512, 4096, Owner::User, 0);
        mapping.attached.extend(pointers.iter().map(|at| (*at, Attached { value: 1, size })));
        let (rows, mut moved, mut count) = (Rows::new(24, &DIMENSIONS), Vec::new(), 0);
        Movable { mapping: &mapping, direction }.split(8, &rows, &mut |start, rows| {
            moved.extend(bytes_of(start, rows));
            count += 1;
        });
        moved.sort_unstable();
        let skipped = if direction == Direction::ToHost { size } else { 8 };
        let is_movable =
            |byte: &usize| !pointers.iter().any(|at| (*at..at + skipped).contains(byte));
        assert_eq!(moved, Vec::from_iter(bytes_of(8, rows).filter(is_movable)), "{pointers:?}");
        count
    }

    #[test]
    fn rows_with_pointers_at_the_same_offsets_stay_together() {
        let in_each_row =
            Vec::from_iter(Rows::new(24, &DIMENSIONS).into_offsets().map(|[row]| row + 16));
        assert_eq!(sections(Direction::ToDevice, &in_each_row, 8), 2);
        assert_eq!(sections(Direction::ToHost, &in_each_row, 16), 1);
        assert_eq!(sections(Direction::ToHost, &[496], 8), 1);
    }

    #[test]
    fn exactly_the_attached_bytes_are_left_out_wherever_they_lie() {
        for first in (0..480).step_by(4) {
            for second in (first + 16..480).step_by(20) {
                sections(Direction::ToDevice, &[first, second], 16);
                sections(Direction::ToHost, &[first, second], 16);
            }
        }
    }
}
