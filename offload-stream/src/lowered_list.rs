//! The commands of a graph, in a form that its driver takes.

use crate::limits::Limits;
use crate::lower::{Piece, lower};
use crate::staging::{StagingBuffer, StagingPool, padded};
use crate::streams::Streams;
use offload_hal::{CommandList, Result};
use std::{fmt, sync::Arc};

/// A list of commands within a driver's limits, with the pinned patterns that its fills upload.
pub struct LoweredList<S: Streams> {
    commands: CommandList,
    /// Where the pieces of each original command start.
    starts: Vec<usize>,
    seeds: Option<StagingBuffer<S>>,
    pool: Arc<StagingPool<S>>,
}

impl<S: Streams> LoweredList<S> {
    /// Lowers commands that are valid for the pool's device.
    pub fn new(pool: &Arc<StagingPool<S>>, limits: &Limits, source: &CommandList) -> Result<Self> {
        let mut seed_bytes = 0;
        for command in source.iter() {
            lower(&command, limits, &mut |piece| {
                if let Piece::Seed(seed) = piece {
                    seed_bytes += padded(seed.size);
                }
                Ok(())
            })?;
        }
        let mut seeds = (seed_bytes > 0).then(|| pool.take(seed_bytes)).transpose()?;

        let (mut commands, mut starts) = (CommandList::new(), Vec::with_capacity(source.len()));
        for command in source.iter() {
            starts.push(commands.len());
            lower(&command, limits, &mut |piece| {
                commands.push(match piece {
                    Piece::Command(command) => *command,
                    Piece::Seed(seed) => {
                        let room = seeds.as_mut().expect("it was counted").reserve(seed.size);
                        // SAFETY: the room has just been reserved for this seed.
                        unsafe { seed.write(room) }
                    }
                });
                Ok(())
            })?;
        }
        Ok(Self { commands, starts, seeds, pool: Arc::clone(pool) })
    }

    /// The commands, which must run in order.
    pub fn commands(&self) -> &CommandList {
        &self.commands
    }

    /// The position of the first piece of the original command at `index`.
    pub fn position_of(&self, index: usize) -> usize {
        self.starts[index]
    }

    /// Gives the pinned memory back to the pool.
    ///
    /// # Safety
    /// None of the commands is running, and none is submitted afterwards.
    pub unsafe fn destroy(&mut self) {
        if let Some(buffer) = self.seeds.take() {
            self.pool.return_idle(buffer);
        }
    }
}

impl<S: Streams> fmt::Debug for LoweredList<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.commands.fmt(f)
    }
}
