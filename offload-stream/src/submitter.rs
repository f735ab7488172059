//! Putting a command on a stream, in as many calls as the driver needs.

use crate::errors::{is_over, retry_once};
use crate::lower::{Piece, Seed, lower};
use crate::staging::{StagingBuffer, StagingPool};
use crate::streams::Streams;
use offload_hal::{Command, Error, Extent, MemoryKind, Result};
use std::sync::Arc;

/// A stream takes this much staging memory at a time, so that it rarely needs an event for it.
const STAGING_BYTES: u64 = 256 << 10;

/// A stream, with the staging buffer that its fills are using.
pub(crate) struct Submitter<S: Streams> {
    pub(crate) stream: S::Stream,
    pool: Arc<StagingPool<S>>,
    staging: Option<StagingBuffer<S>>,
}

/// How a command failed.
pub(crate) enum SubmitError {
    /// No part of it is running.
    Stopped(Error),
    /// Some of it was submitted, and cannot be seen to end.
    Partial(Error),
}

/// What submitting a command would take.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) calls: usize,
    /// The driver would wait for the stream's earlier work in one of them.
    pub(crate) blocks: bool,
}

/// # Safety
/// The command is valid for the device.
unsafe fn for_each_piece<S: Streams>(
    device: &S,
    command: &Command<'_>,
    emit: &mut impl FnMut(Piece<'_>) -> Result<()>,
) -> Result<()> {
    if let Command::Replay { graph, .. } = *command
        // SAFETY: the caller guarantees that the replay is valid.
        && let Some(commands) = unsafe { device.prepare_replay(graph) }?
    {
        return commands.iter().try_for_each(|command| emit(Piece::Command(&command)));
    }
    lower(command, device.limits(), emit)
}

/// Whether the driver would wait for the stream's earlier work before it returns from a piece.
#[inline]
pub(crate) fn would_block<S: Streams>(
    device: &S,
    stream: &mut S::Stream,
    piece: Piece<'_>,
) -> bool {
    let (ends, extent) = match piece {
        Piece::Seed(Seed { to, size, .. }) => {
            ([Some(to.kind), Some(MemoryKind::Host)], Extent::linear(size))
        }
        Piece::Command(Command::Copy { to, from, size }) => {
            ([to.kind(), from.kind()], Extent::linear(*size))
        }
        Piece::Command(Command::PeerCopy { to, from, size, .. }) => {
            ([Some(to.kind), Some(from.kind)], Extent::linear(*size))
        }
        Piece::Command(Command::PitchedCopy(copy)) => {
            ([copy.to.kind(), copy.from.kind()], copy.extent)
        }
        Piece::Command(_) => return false,
    };
    device.copy_would_block(stream, ends, extent)
}

impl<S: Streams> Submitter<S> {
    pub(crate) fn new(pool: &Arc<StagingPool<S>>, stream: S::Stream) -> Self {
        Self { stream, pool: Arc::clone(pool), staging: None }
    }

    /// # Safety
    /// The command is valid for the device, which is the stream's.
    pub(crate) unsafe fn plan(&mut self, device: &S, command: &Command<'_>) -> Result<Plan> {
        let mut plan = Plan::default();
        let mut note = |piece: Piece<'_>| {
            plan.calls += 1;
            plan.blocks = plan.blocks || would_block(device, &mut self.stream, piece);
            Ok(())
        };
        // SAFETY: the caller guarantees that the command is valid.
        unsafe { for_each_piece(device, command, &mut note) }.map(|()| plan)
    }

    /// If a call fails after the first, this waits for the pieces that were submitted.
    ///
    /// # Safety
    /// The command is no callback, and is valid for the device, which is the stream's.
    pub(crate) unsafe fn submit(
        &mut self,
        device: &S,
        command: &Command<'_>,
    ) -> Result<(), SubmitError> {
        let mut has_started = false;
        let mut submit = |piece: Piece<'_>| {
            let command = match piece {
                Piece::Command(command) => command,
                Piece::Seed(seed) => &self.write_seed(device, seed)?,
            };
            // SAFETY: a piece of a valid command is valid, and within the driver's limits.
            unsafe { device.submit(&mut self.stream, command) }?;
            has_started = true;
            Ok(())
        };
        // SAFETY: the caller guarantees that the command is valid.
        let Err(error) = (unsafe { for_each_piece(device, command, &mut submit) }) else {
            return Ok(());
        };
        let drained = if has_started { self.drain(device) } else { Ok(()) };
        let kind = if is_over(&drained) { SubmitError::Stopped } else { SubmitError::Partial };
        Err(kind(error.with_cleanup(drained)))
    }

    /// Blocks until the stream is idle.
    pub(crate) fn drain(&mut self, device: &S) -> Result<()> {
        retry_once(|| device.synchronize(&mut self.stream))
    }

    /// # Safety
    /// The stream is the device's and is idle, and nothing uses it afterwards.
    pub(crate) unsafe fn destroy(&mut self, device: &S) -> Result<()> {
        if let Some(buffer) = self.staging.take() {
            self.pool.return_idle(buffer);
        }
        // SAFETY: the caller guarantees that the stream is idle and of no further use.
        unsafe { device.destroy_stream(&mut self.stream) }
    }

    /// Writes a seed to staging memory, and gives the copy that uploads it.
    fn write_seed(&mut self, device: &S, seed: Seed<'_>) -> Result<Command<'static>> {
        if let Some(full) = self.staging.take_if(|buffer| !buffer.has_room(seed.size)) {
            // SAFETY: the event was complete when the buffer was taken, and no stream waits for it.
            if let Err(error) = unsafe { device.record(&mut self.stream, &full.last_use) } {
                self.staging = Some(full);
                return Err(error);
            }
            self.pool.return_recorded(full);
        }
        let buffer = match &mut self.staging {
            Some(buffer) => buffer,
            none => none.insert(self.pool.take(seed.size.max(STAGING_BYTES))?),
        };
        // SAFETY: the room has just been reserved for this seed.
        Ok(unsafe { seed.write(buffer.reserve(seed.size)) })
    }
}
