//! Array sections with gaps, in `target update`.
//!
//! For each dimension clang before 23 gives a lower bound in elements, a length, and a stride in bytes, which
//! is the step times the dimension's pitch. It gives the pitch itself only for the innermost one. So
//! where an outer dimension has a lower bound, the section's start must be worked out.

use super::steps::{Known, dimension_count, steps};
use crate::abi::{MapType, SectionEnd, SectionRecord as Record};
use crate::host::libraries;
use crate::map::{Entries, MapEntry};
use crate::report::{Failure, Result, say};
use crate::rows::{Dimension, Rows};
use crate::source::Name;
use std::ops::Range;
use std::sync::Once;

const MAX_DIMENSIONS: usize = 32;
/// How many steps are tried for one dimension, and for all of them together.
const MAX_STEP: usize = 4096;
const MAX_TRIES: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Anchor {
    /// The address of the section's first element.
    First(usize),
    /// The address of the array's.
    Array(usize),
}

pub(crate) struct Section {
    pub(crate) kind: MapType,
    pub(crate) name: Name,
    anchor: Anchor,
    /// Outermost first.
    dimensions: Vec<Record>,
    element: usize,
}

impl Section {
    /// The section that the strided entry at `index` stands for.
    #[cold]
    pub(super) fn read(entries: &Entries, index: usize) -> Result<Self> {
        let has_byte_bounds =
            libraries::at(entries.caller(), |it| it.needs(Record::BYTE_BOUNDS_LIBRARY));
        let entries = Vec::from_iter(entries.iter());
        let MapEntry { begin, size, kind, name, .. } = entries[index];
        let records = std::ptr::with_exposed_provenance::<Record>(begin);
        let mut dimensions = Vec::<Record>::new();
        // A dimension `[0:1]` may look like the last record, which only the text can tell.
        let least = name.expression().map_or(1, |text| dimension_count(&text));
        let SectionEnd { element, offset } = loop {
            // SAFETY: a strided entry begins with its records, and the last has not been seen.
            let record = unsafe { records.add(dimensions.len()).read() };
            if let Some(end) = record.ends(&dimensions, size, has_byte_bounds == Some(true))
                && dimensions.len() >= least
            {
                break end;
            }
            dimensions.push(record);
            if dimensions.len() > MAX_DIMENSIONS {
                return Err(Failure::new(format_args!(
                    "{name} has more than {MAX_DIMENSIONS} dimensions"
                )));
            }
        };
        let anchor = anchor(&entries, index, element).ok_or_else(|| {
            Failure::new(format_args!(
                "{name} is a strided member that clang does not locate; update it in a directive of its own"
            ))
        })?;
        let anchor = match (anchor, offset) {
            (Anchor::Array(array), Some(offset)) => Anchor::First(array.wrapping_add(offset)),
            _ => anchor,
        };
        Ok(Self { kind, name, anchor, dimensions, element })
    }

    /// The address of its first byte, and its rows. `is_mapped` rules out places where it cannot be: it
    /// is asked whether a range is mapped as part of the array at an address.
    pub(crate) fn rows(
        &self,
        is_mapped: &mut dyn FnMut(usize, &Range<usize>) -> bool,
    ) -> (usize, Rows<1>) {
        let dimension = |it: &Record| Dimension { length: it.length, strides: [it.stride] };
        let rows = Rows::new(self.element, &Vec::from_iter(self.dimensions.iter().map(dimension)));
        let first = match self.anchor {
            Anchor::Array(array) if !rows.is_empty() => {
                self.locate(array, |range| is_mapped(array, range))
            }
            Anchor::First(address) | Anchor::Array(address) => address,
        };
        (first, rows)
    }

    /// The host's range of each of its [rows](Self::rows), in order.
    pub(super) fn runs(
        &self,
        is_mapped: &mut dyn FnMut(usize, &Range<usize>) -> bool,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        let (first, rows) = self.rows(is_mapped);
        let width = rows.width;
        rows.into_offsets().map(move |[offset]| {
            let start = first.wrapping_add(offset);
            start..start.saturating_add(width)
        })
    }

    /// The address of the first element, by the least steps that agree with every fact: the source
    /// text, the way that pitches nest, and what is mapped.
    fn locate(&self, array: usize, mut is_mapped: impl FnMut(&Range<usize>) -> bool) -> usize {
        let (outer, inner) = self.dimensions.split_at(self.dimensions.len() - 1);
        let row = Placement {
            offset: inner[0].lower.wrapping_mul(self.element),
            extent: reach(&inner[0]).saturating_add(self.element),
            pitch: self.element,
        };
        if outer.iter().all(|dimension| dimension.lower == 0) {
            return array.wrapping_add(row.offset);
        }
        let written = self.written_steps();
        // Without the text, a step of one is far likelier than any other that fits.
        let wanted =
            if written.as_ref().is_some_and(|steps| steps.contains(&None)) { 2 } else { 1 };
        let (mut least, mut fitting) = (None, Vec::new());
        let mut search = Search { outer, written: written.as_deref().unwrap_or(&[]), tries: 0 };
        search.each_placement(outer.len(), row, &mut |Placement { offset, extent, .. }| {
            let start = array.wrapping_add(offset);
            least.get_or_insert(start);
            if !fitting.contains(&start) && is_mapped(&(start..start.saturating_add(extent))) {
                fitting.push(start);
            }
            fitting.len() < wanted
        });
        if fitting.len() > 1 {
            static SAID: Once = Once::new();
            SAID.call_once(|| say(format_args!(
                "clang does not pass the steps of {}, and the least that fit are taken; write them as numbers, or update each row",
                self.name
            )));
        }
        let with_steps_of_one = || {
            outer.iter().fold(array.wrapping_add(row.offset), |start, it| {
                start.wrapping_add(it.lower.wrapping_mul(it.stride))
            })
        };
        fitting.first().copied().or(least).unwrap_or_else(with_steps_of_one)
    }

    fn written_steps(&self) -> Option<Vec<Option<usize>>> {
        let innermost = self.dimensions.len() - 1;
        let known = self.dimensions.iter().enumerate().map(|(depth, dimension)| Known {
            lower: dimension.lower,
            length: dimension.length,
            step: dimension.stride.checked_div(self.element).filter(|_| depth == innermost),
        });
        let mut steps = steps(&self.name.expression()?, &Vec::from_iter(known))?;
        steps.truncate(innermost);
        Some(steps)
    }
}

/// From the first of a dimension's elements to the last.
fn reach(dimension: &Record) -> usize {
    dimension.length.saturating_sub(1).saturating_mul(dimension.stride)
}

/// The base of a member's entry is its struct's. But the struct's span starts with the first
/// element of its lowest member, and ends with that of its highest.
fn anchor(entries: &[MapEntry], index: usize, element: usize) -> Option<Anchor> {
    let entry = &entries[index];
    let Some(parent) = entry.kind.parent().filter(|_| !entry.is_indirect()) else {
        return Some(Anchor::Array(entry.base_address()));
    };
    let span = entries.get(parent)?.range();
    let is_sibling =
        |(at, other): &(usize, &MapEntry)| *at != index && other.kind.parent() == Some(parent);
    let others =
        Vec::from_iter(entries.iter().enumerate().filter(is_sibling).map(|(_, other)| other));
    let last = span.end.checked_sub(element)?;
    if others.iter().any(|other| other.kind.has(MapType::STRIDED) || other.is_indirect()) {
        None
    } else if others.iter().all(|other| other.begin > span.start) {
        Some(Anchor::First(span.start))
    } else {
        others.iter().all(|other| other.range().end <= last).then_some(Anchor::First(last))
    }
}

/// Where the section's inner dimensions lie in one element of the next dimension out.
#[derive(Clone, Copy)]
struct Placement {
    offset: usize,
    extent: usize,
    /// Of the outermost of those dimensions.
    pitch: usize,
}

/// Tries steps for the outer dimensions, from the inside out and from one upwards.
struct Search<'a> {
    outer: &'a [Record],
    written: &'a [Option<usize>],
    tries: usize,
}

impl Search<'_> {
    /// Calls `visit` with each possible place, until it returns false.
    fn each_placement(
        &mut self,
        depth: usize,
        inner: Placement,
        visit: &mut impl FnMut(Placement) -> bool,
    ) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return visit(inner) };
        let dimension = self.outer[depth];
        let steps = match self.written.get(depth) {
            Some(Some(step @ 1..)) => *step..=*step,
            _ => 1..=MAX_STEP,
        };
        for step in steps {
            self.tries += 1;
            let pitch = dimension.stride / step;
            if pitch < inner.offset.saturating_add(inner.extent) || self.tries > MAX_TRIES {
                break;
            }
            if dimension.stride.is_multiple_of(step) && pitch.is_multiple_of(inner.pitch) {
                let offset = inner.offset.wrapping_add(dimension.lower.wrapping_mul(pitch));
                let extent = inner.extent.saturating_add(reach(&dimension));
                if !self.each_placement(depth, Placement { offset, extent, pitch }, visit) {
                    return false;
                }
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::ffi::CString;

    /// The runs of a section of integers, in an array of which `mapped` bytes are mapped.
    fn runs(text: &str, dimensions: &[[usize; 3]], mapped: usize) -> Vec<(usize, usize)> {
        let name = CString::new(format!(";{text};a.c;1;1;;")).unwrap();
        let dimensions =
            dimensions.iter().map(|&[lower, length, stride]| Record { lower, length, stride });
        let section = Section {
            kind: MapType(0),
            name: Name(name.as_ptr()),
            anchor: Anchor::Array(0),
            dimensions: dimensions.collect(),
            element: 4,
        };
        section
            .runs(&mut |_, range| range.end <= mapped)
            .map(|run| (run.start, run.len()))
            .collect()
    }

    #[test]
    fn sections_start_at_their_lower_bounds_and_rows_move_whole() {
        assert_eq!(runs("unknown", &[[3, 2, 8]], 80), [(12, 4), (20, 4)]);
        assert_eq!(runs("unknown", &[[1, 2, 32], [2, 3, 4]], 192), [(40, 12), (72, 12)]);
        assert_eq!(runs("unknown", &[[1, 2, 32], [0, 8, 4]], 192), [(32, 64)]);
        assert_eq!(runs("unknown", &[[1, 2, 32], [2, 0, 4]], 192), []);
    }

    #[test]
    fn an_outer_step_follows_from_the_mapping_the_pitches_or_the_text() {
        // Rows 1 and 3 of four. With a step of one they would lie past the array.
        assert_eq!(runs("unknown", &[[1, 2, 64], [0, 3, 4]], 128), [(32, 12), (96, 12)]);
        // In `int[2][5][2]`, a plane is no whole number of rows of 16 bytes.
        assert_eq!(runs("unknown", &[[0, 1, 40], [1, 1, 16], [0, 2, 4]], 80), [(8, 8)]);
        // Equal entries, for `int[8][8]` and for `int[4][16]`.
        let entries = [[2, 2, 64], [0, 3, 4]];
        assert_eq!(runs("a[2:2:2][0:3]", &entries, 256), [(64, 12), (128, 12)]);
        assert_eq!(runs("a[2:2][0:3]", &entries, 256), [(128, 12), (192, 12)]);
    }
}
