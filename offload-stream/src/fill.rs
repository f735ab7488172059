//! Fills of any pattern. One that the driver cannot repeat is uploaded, and then doubled in place.

use crate::Streams;
use crate::lane::{Line, Refusal};
use crate::streams::{insist, is_over};
use offload_hal::{Endpoint, Error, EventKind, Memory, Place, Result, lock};
use std::collections::VecDeque;
use std::{fmt, sync::Mutex};

const STAGE_BYTES: u64 = 256 << 10;
/// Up to this much is repeated on the host, so that a small fill is one copy.
const SEED_BYTES: u64 = 4096;

/// Pinned memory for patterns. It is reused and not freed, since a free may wait for the device.
pub struct Stages<S: Streams>(Mutex<VecDeque<Stage<S>>>);

pub(crate) struct Stage<S: Streams> {
    memory: Memory,
    /// While no stream has the stage and this is not zero, `last_use` is recorded.
    used: u64,
    last_use: S::Event,
}

impl<S: Streams> Default for Stages<S> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<S: Streams> Stages<S> {
    /// Releases all stages.
    ///
    /// # Safety
    /// They are those of `device`, whose queues have all been destroyed.
    pub unsafe fn destroy(&self, device: &S) -> Result<()> {
        let stages = std::mem::take(&mut *lock(&self.0));
        // SAFETY: the caller's contract.
        Error::collect(stages.into_iter().flat_map(|stage| unsafe {
            [device.destroy_event(&stage.last_use), device.free_stage(stage.memory)]
        }))
    }

    /// For the stage of an idle stream.
    pub(crate) fn take_back(&self, stage: Option<Stage<S>>) {
        stage.into_iter().for_each(|stage| lock(&self.0).push_front(Stage { used: 0, ..stage }));
    }

    fn take(&self, device: &S, size: u64) -> Result<Stage<S>> {
        let mut stages = lock(&self.0);
        let is_idle = |stage: &Stage<S>| {
            stage.used == 0 || device.poll(&stage.last_use).is_ok_and(|seen| seen.is_complete())
        };
        let found = stages.iter().position(|stage| stage.memory.size >= size && is_idle(stage));
        if let Some(stage) = found.and_then(|position| stages.remove(position)) {
            return Ok(Stage { used: 0, ..stage });
        }
        drop(stages);
        let last_use = device.create_event(EventKind::Plain)?;
        match device.allocate_stage(size.next_power_of_two().max(STAGE_BYTES)) {
            Ok(memory) => Ok(Stage { memory, used: 0, last_use }),
            // SAFETY: the event is new.
            Err(error) => Err(error.with_cleanup(unsafe { device.destroy_event(&last_use) })),
        }
    }
}

impl<S: Streams> fmt::Debug for Stages<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stages").finish_non_exhaustive()
    }
}

/// Room for `size` bytes that no work touches.
fn reserve<S: Streams>(device: &S, line: &mut Line<S>, size: u64) -> Result<Place> {
    if let Some(full) = line.stage.as_ref().filter(|stage| size > stage.memory.size - stage.used) {
        // SAFETY: the event was complete when the stage was taken, and no stream waits for it.
        unsafe { device.record(&mut line.stream, &full.last_use) }?;
        lock(&device.stages().0).extend(line.stage.take());
    }
    let stage = line.stage.take().map_or_else(|| device.stages().take(device, size), Ok)?;
    let stage = line.stage.insert(stage);
    let place = stage.memory.start().advance(stage.used);
    stage.used += size.next_multiple_of(16);
    Ok(place)
}

/// The shortest start of `pattern` that repeats to give it, if the driver can do that at `address`.
pub(crate) fn native_unit(pattern: &[u8], address: u64, longest: usize) -> Option<&[u8]> {
    let lengths = (0..usize::BITS).map(|power| 1 << power).take_while(|length| *length <= longest);
    let mut fitting = lengths.filter(|length| {
        pattern.len().is_multiple_of(*length) && address.is_multiple_of(*length as u64)
    });
    let length = fitting.find(|length| pattern[*length..] == pattern[..pattern.len() - length]);
    length.map(|length| &pattern[..length])
}

/// How much of a fill is uploaded, if the driver cannot repeat its pattern.
pub(crate) fn seed_bytes(pattern: &[u8], size: u64) -> u64 {
    SEED_BYTES.next_multiple_of(pattern.len() as u64).min(size)
}

/// # Safety
/// The conditions of the HAL's `fill`.
pub(crate) unsafe fn fill<S: Streams>(
    device: &S,
    line: &mut Line<S>,
    to: Place,
    pattern: &[u8],
    size: u64,
) -> Result<(), Refusal> {
    if let Some(unit) = native_unit(pattern, to.address.0, device.longest_pattern()) {
        // SAFETY: the unit suits the driver, and the caller's contract.
        return Ok(unsafe { device.fill(&mut line.stream, to, unit, size) }?);
    }
    let mut done = seed_bytes(pattern, size);
    let seed = reserve(device, line, done)?;
    let start = seed.host.expect("host memory is mapped").as_ptr();
    for at in (0..done as usize).step_by(pattern.len()) {
        // SAFETY: the room is idle, and a whole number of patterns long.
        unsafe { start.add(at).copy_from_nonoverlapping(pattern.as_ptr(), pattern.len()) };
    }
    // SAFETY: every copy below stays within `size`, and its source ends where its target starts.
    let mut copy = |to, from, size| unsafe {
        device.copy(&mut line.stream, Endpoint::Place(to), Endpoint::Place(from), size)
    };
    copy(to, seed, done)?;
    while done < size {
        let step = done.min(size - done);
        if let Err(error) = copy(to.advance(done), to, step) {
            let drained = insist(|| device.synchronize(&mut line.stream));
            let refusal = if is_over(&drained) { Refusal::Whole } else { Refusal::Partial };
            return Err(refusal(error.with_cleanup(drained)));
        }
        done += step;
    }
    Ok(())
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
