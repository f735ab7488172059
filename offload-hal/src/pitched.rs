//! Copies and fills of rows that lie apart.

use crate::{Endpoint, Extent, Pitch, Place};

/// A copy between two boxes of one extent, which share no byte. Both pitches have a
/// [span](Pitch::span). The gaps between rows are neither read nor written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PitchedCopy {
    /// The first byte of the target.
    pub to: Endpoint,
    /// How the target's rows lie.
    pub to_pitch: Pitch,
    /// The first byte of the source.
    pub from: Endpoint,
    /// How the source's rows lie.
    pub from_pitch: Pitch,
    /// The size of both.
    pub extent: Extent,
}

/// The target of a fill of rows. Its pitch has a [span](Pitch::span).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PitchedFill {
    /// Its first byte.
    pub to: Place,
    /// How its rows lie.
    pub pitch: Pitch,
    /// Its size.
    pub extent: Extent,
}

impl PitchedCopy {
    /// A copy between these starts and pitches.
    #[inline]
    pub fn new(to: (Endpoint, Pitch), from: (Endpoint, Pitch), extent: Extent) -> Self {
        Self { to: to.0, to_pitch: to.1, from: from.0, from_pitch: from.1, extent }
    }

    /// A copy of one row.
    #[inline]
    pub fn linear(to: Endpoint, from: Endpoint, size: u64) -> Self {
        let (extent, pitch) = (Extent::linear(size), Pitch { row: size, plane: size });
        Self::new((to, pitch), (from, pitch), extent)
    }

    /// The same copy in [the fewest dimensions](Extent::simplified).
    #[must_use]
    #[inline]
    pub fn simplified(self) -> Self {
        let mut pitches = [self.to_pitch, self.from_pitch];
        let extent = self.extent.simplified(&mut pitches);
        Self { to_pitch: pitches[0], from_pitch: pitches[1], extent, ..self }
    }

    /// The part of this extent that starts at `origin`: a byte, a row and a plane.
    #[must_use]
    #[inline]
    pub fn part(&self, origin: [u64; 3], extent: Extent) -> Self {
        let to = self.to.advance(self.to_pitch.offset(origin));
        Self { to, from: self.from.advance(self.from_pitch.offset(origin)), extent, ..*self }
    }

    /// Its [pieces](Extent::pieces) of at most `most_bytes`.
    pub fn pieces(&self, most_bytes: u64) -> impl Iterator<Item = Self> {
        self.extent.pieces(most_bytes).map(|(origin, extent)| self.part(origin, extent))
    }

    /// Makes the copy on the calling thread.
    ///
    /// # Safety
    /// - The CPU can write the target's rows and read the source's.
    /// - Nothing else uses the target's rows, or writes the source's, meanwhile.
    ///
    /// # Panics
    /// If either end has no [host pointer](Endpoint::host).
    #[inline]
    pub unsafe fn run_on_cpu(&self) {
        // A call of `memcpy` would cost several times as much as moving one element does.
        // SAFETY: the caller vouches for the rows, and each arm passes their width.
        unsafe {
            match self.extent.width {
                width if self.extent.rows() == 1 => self.copy_each_row(width as usize),
                1 => self.copy_each_row(1),
                2 => self.copy_each_row(2),
                4 => self.copy_each_row(4),
                8 => self.copy_each_row(8),
                16 => self.copy_each_row(16),
                width => self.copy_each_row(width as usize),
            }
        }
    }

    /// # Safety
    /// As [`run_on_cpu`](Self::run_on_cpu), and `width` is that of a row.
    #[inline(always)]
    unsafe fn copy_each_row(&self, width: usize) {
        let Self { to_pitch, from_pitch, extent, .. } = *self;
        let [to, from] = [self.to, self.from].map(|end| end.host().expect("it is mapped").as_ptr());
        for z in 0..extent.depth {
            for y in 0..extent.height {
                // SAFETY: both rows lie within their boxes, which share no byte.
                unsafe {
                    let source = from.add(from_pitch.offset([0, y, z]) as usize);
                    let target = to.add(to_pitch.offset([0, y, z]) as usize);
                    target.copy_from_nonoverlapping(source, width);
                }
            }
        }
    }
}

impl PitchedFill {
    /// The same rows in [the fewest dimensions](Extent::simplified).
    #[must_use]
    #[inline]
    pub fn simplified(self) -> Self {
        let mut pitches = [self.pitch];
        let extent = self.extent.simplified(&mut pitches);
        Self { pitch: pitches[0], extent, ..self }
    }

    /// For a driver that cannot fill rows: the simplified copies that spread the first row over
    /// the others. Each doubles what is filled, so they must run in order.
    pub fn doubling_copies(&self) -> impl Iterator<Item = PitchedCopy> + use<> {
        let Self { to, pitch, extent } = *self;
        let doublings = |count: u64| {
            let filled = std::iter::successors(Some(1u64), |filled| filled.checked_mul(2));
            filled.take_while(move |it| *it < count).map(move |it| (it, it.min(count - it)))
        };
        let rows = doublings(extent.height)
            .map(move |(y, height)| ([0, y, 0], Extent { height, depth: 1, ..extent }));
        let planes =
            doublings(extent.depth).map(move |(z, depth)| ([0, 0, z], Extent { depth, ..extent }));
        rows.chain(planes).map(move |(origin, extent)| {
            let target = Endpoint::Place(to.advance(pitch.offset(origin)));
            PitchedCopy::new((target, pitch), (Endpoint::Place(to), pitch), extent).simplified()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DevicePtr, HostPtr, Memory, MemoryKind};

    #[test]
    fn doubling_copies_spread_the_first_row_and_spare_the_gaps() {
        let (extent, pitch) =
            (Extent { width: 2, height: 5, depth: 3 }, Pitch { row: 3, plane: 17 });
        let mut bytes = vec![0u8; 60];
        bytes[..2].copy_from_slice(&[1, 2]);
        let memory = Memory::new(DevicePtr(64), 60, MemoryKind::Host);
        let to = memory.with_host(HostPtr::new(bytes.as_mut_ptr())).start();
        let copies = Vec::from_iter(PitchedFill { to, pitch, extent }.doubling_copies());
        // SAFETY: every row lies within `bytes`, which nothing else uses.
        copies.iter().for_each(|copy| unsafe { copy.run_on_cpu() });
        let mut expected = vec![0; 60];
        pitch
            .row_offsets(extent)
            .for_each(|at| expected[at as usize..][..2].copy_from_slice(&[1, 2]));
        assert_eq!((bytes, copies.len()), (expected, 5));
    }
}
