//! Lowering: turning a command into pieces that a driver takes in one call each.
//!
//! A pattern that the driver cannot repeat is uploaded as a *seed*, which copies then double in
//! place. So the pieces must run in order.

use crate::boxes::Boxes;
use crate::limits::{Limits, PlanePitch};
use offload_hal::{Command, Endpoint, PitchedCopy, PitchedFill, Place, Result};

/// Up to this much is repeated on the host, so that a small fill is one copy.
const SEED_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    /// A command within the driver's limits.
    Command(&'a Command<'a>),
    Seed(Seed<'a>),
}

/// The start of a fill, which is to be copied from pinned memory.
#[derive(Clone, Copy)]
pub(crate) struct Seed<'a> {
    pub(crate) to: Place,
    pattern: &'a [u8],
    /// A multiple of the pattern's length.
    pub(crate) size: u64,
}

impl Seed<'_> {
    /// Writes the seed to `room`, and gives the copy that uploads it.
    ///
    /// # Safety
    /// `room` starts `size` bytes of host memory that nothing else uses.
    pub(crate) unsafe fn write(&self, room: Place) -> Command<'static> {
        let Self { to, pattern, size } = *self;
        let start = room.host.expect("host memory is mapped").as_ptr();
        for at in (0..size as usize).step_by(pattern.len()) {
            // SAFETY: the caller lends `size` bytes, which hold a whole number of patterns.
            unsafe { start.add(at).copy_from_nonoverlapping(pattern.as_ptr(), pattern.len()) };
        }
        Command::Copy { to: to.into(), from: room.into(), size }
    }
}

/// Passes the pieces of a valid command to `emit`, and stops at its first error.
pub(crate) fn lower(
    command: &Command<'_>,
    limits: &Limits,
    emit: &mut impl FnMut(Piece<'_>) -> Result<()>,
) -> Result<()> {
    match *command {
        Command::PitchedCopy(copy) => pitched_copy(copy, limits, emit),
        Command::Fill { to, pattern, size } => fill(to, pattern, size, limits, emit),
        Command::PitchedFill { rows, pattern } => pitched_fill(rows, pattern, limits, emit),
        _ => emit(Piece::Command(command)),
    }
}

fn pitched_copy(
    copy: &PitchedCopy,
    limits: &Limits,
    emit: &mut impl FnMut(Piece<'_>) -> Result<()>,
) -> Result<()> {
    Boxes::new([copy.to_pitch, copy.from_pitch], copy.extent).cut(limits, &mut |part| {
        let to = (copy.to.advance(part.offsets[0]), part.pitches[0]);
        let from = (copy.from.advance(part.offsets[1]), part.pitches[1]);
        emit(Piece::Command(&Command::copy_rows(&PitchedCopy::new(to, from, part.extent))))
    })
}

fn fill(
    to: Place,
    pattern: &[u8],
    size: u64,
    limits: &Limits,
    emit: &mut impl FnMut(Piece<'_>) -> Result<()>,
) -> Result<()> {
    if let Some(pattern) = native_unit(pattern, to.address.0, limits.longest_pattern) {
        return emit(Piece::Command(&Command::Fill { to, pattern, size }));
    }
    let mut done = SEED_BYTES.next_multiple_of(pattern.len() as u64).min(size);
    emit(Piece::Seed(Seed { to, pattern, size: done }))?;
    while done < size {
        let (target, step) = (Endpoint::Place(to.advance(done)), done.min(size - done));
        emit(Piece::Command(&Command::Copy { to: target, from: to.into(), size: step }))?;
        done += step;
    }
    Ok(())
}

fn pitched_fill(
    rows: &PitchedFill,
    pattern: &[u8],
    limits: &Limits,
    emit: &mut impl FnMut(Piece<'_>) -> Result<()>,
) -> Result<()> {
    let PitchedFill { to, pitch, extent } = *rows;
    // A power of two divides the start of every row if it divides these bits.
    let start_bits = to.address.0 | pitch.row | pitch.plane;
    let Some(unit) = native_unit(pattern, start_bits, limits.longest_pitched_pattern) else {
        fill(to, pattern, extent.width, limits, emit)?;
        return rows.doubling_copies().try_for_each(|copy| pitched_copy(&copy, limits, emit));
    };
    let one_plane = Limits { planes: PlanePitch::Unsupported, ..*limits };
    Boxes::new([pitch], extent).cut(&one_plane, &mut |part| {
        let Boxes { offsets: [offset], pitches: [pitch], extent } = part;
        let part = PitchedFill { to: to.advance(offset), pitch, extent };
        emit(Piece::Command(&Command::fill_rows(&part, unit)))
    })
}

/// The shortest start of `pattern` that repeats to give it, if the driver can do that at `address`.
fn native_unit(pattern: &[u8], address: u64, longest: usize) -> Option<&[u8]> {
    let lengths = (0..usize::BITS).map(|power| 1 << power).take_while(|length| *length <= longest);
    let mut fitting = lengths.filter(|length| {
        pattern.len().is_multiple_of(*length) && address.is_multiple_of(*length as u64)
    });
    let length = fitting.find(|length| pattern[*length..] == pattern[..pattern.len() - length]);
    length.map(|length| &pattern[..length])
}

#[cfg(test)]
mod tests {
    use super::native_unit;

    #[test]
    fn a_pattern_shrinks_to_the_shortest_unit_that_the_address_allows() {
        assert_eq!(native_unit(&[7; 24], 3, 4), Some(&[7][..]));
        assert_eq!(native_unit(&[1, 2, 1, 2, 1, 2], 6, 4), Some(&[1, 2][..]));
        assert_eq!(native_unit(&[1, 2, 3, 4], 8, 4), Some(&[1, 2, 3, 4][..]));
        assert_eq!(native_unit(&[1, 2, 3, 4], 6, 4), None);
        assert_eq!(native_unit(&[1, 2, 1], 0, 4), None);
        assert_eq!(native_unit(&[0, 0, 0, 0, 0, 0, 0, 1], 0, 4), None);
    }
}
