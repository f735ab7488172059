//! Recording commands, and replaying them.

use super::transfer::check_copy;
use crate::lease::Lease;
use crate::require;
use crate::{Access, Command, Handle, MemoryKind, Recorded, Rect, Result, Span, State};
use std::sync::Arc;

impl State {
    fn spans(&self, device: usize, to: Rect, from: Rect) -> Result<(Span, Span)> {
        Ok((self.span(device, to, Access::Write)?, self.span(device, from, Access::Read)?))
    }

    /// Queues a command.
    pub fn submit(&mut self, stream: Handle, command: &Command) -> Result {
        match command {
            Command::Copy { to, from } => {
                let (to, from) = self.spans(self.stream_device(stream)?, *to, *from)?;
                self.copy(stream, to, from).map(drop)
            }
            Command::Fill { to, pattern } => self.fill(stream, *to, pattern),
            Command::Launch(call) => self.launch(stream, call.clone()),
        }
    }

    /// Makes the checks that `submit` would make on this device, and queues nothing.
    pub fn record_command(&self, device: usize, command: Command) -> Result<Recorded> {
        let addresses = match &command {
            Command::Copy { to, from } => {
                let (target, source) = self.spans(device, *to, *from)?;
                check_copy(&target, &source)?;
                vec![to.start.0, from.start.0]
            }
            Command::Fill { to, pattern } => {
                self.check_fill(device, *to, pattern)?;
                vec![to.start.0]
            }
            Command::Launch(call) => {
                self.check_launch(device, call)?.iter().map(|view| view.start).collect()
            }
        };
        let lease_at = |address| self.region_at(device, address).map(|(region, _)| &region.lease);
        let note = |address| lease_at(address).map(|it: &Lease| (address, Arc::downgrade(it)));
        Ok(Recorded { device, command, memory: addresses.into_iter().filter_map(note).collect() })
    }

    /// Queues a recorded command, whose memory and module must still be there.
    pub fn replay(&mut self, stream: Handle, recorded: &Recorded) -> Result {
        let device = self.stream_device(stream)?;
        require(device == recorded.device, "the command was recorded for another device")?;
        for (address, then) in &recorded.memory {
            // A command holds only addresses, so other memory may be mapped behind them.
            let is_alive = self.region_at(device, *address).is_some_and(|(now, _)| {
                now.kind == MemoryKind::Mapping || then.ptr_eq(&Arc::downgrade(&now.lease))
            });
            require(is_alive, "memory that a recorded command uses has been freed")?;
        }
        self.submit(stream, &recorded.command)
    }
}
