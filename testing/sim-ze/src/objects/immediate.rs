//! Immediate command lists, which queue each command as it is appended.

use crate::code::{OBJECT_IN_USE, require_or};
use crate::command::Command;
use crate::order::{Dependency, Pending, PendingCommands};
use offload_sim::{Handle, Result, State, StreamKind, SyncPoint, model};

/// What a list without `IN_ORDER` needs to let a command overtake: a second stream.
struct Overlap {
    /// The stream that the last command did not go to.
    spare: Handle,
    /// When the last command starts, which no later one may precede.
    started: Option<SyncPoint>,
    pending: PendingCommands,
}

pub(crate) struct Immediate {
    is_synchronous: bool,
    /// Where the last command went.
    stream: Handle,
    /// Absent if the list is in order.
    overlap: Option<Overlap>,
}

/// Where a command went.
pub(crate) struct Queued {
    pub(crate) stream: Handle,
    /// When its work is done, which is before its event is signalled.
    pub(crate) done: SyncPoint,
    end: SyncPoint,
    pub(crate) blocks: bool,
}

impl Queued {
    /// Waits, if the caller must. Nothing may be locked.
    pub(crate) fn wait_if_blocking(self) -> Result {
        if self.blocks { model().wait([self.end]) } else { Ok(()) }
    }
}

impl Immediate {
    pub(crate) fn new(
        state: &mut State,
        device: usize,
        is_in_order: bool,
        is_synchronous: bool,
    ) -> Self {
        let stream = state.create_stream(device, StreamKind::Independent);
        let overlap = (!is_in_order).then(|| Overlap {
            spare: state.create_stream(device, StreamKind::Helper),
            started: None,
            pending: PendingCommands::default(),
        });
        Self { is_synchronous, stream, overlap }
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.overlap.is_none()
    }

    pub(crate) fn streams(&self) -> impl Iterator<Item = Handle> {
        self.overlap.iter().map(|overlap| overlap.spare).chain([self.stream])
    }

    pub(crate) fn tails(&self, state: &State) -> Result<Vec<SyncPoint>> {
        self.streams().map(|stream| state.stream_tail(stream)).collect()
    }

    pub(crate) fn check_idle(&self, state: &State) -> Result {
        let is_idle = self.tails(state)?.into_iter().all(|tail| state.has_passed(tail));
        require_or(is_idle, OBJECT_IN_USE, "the list has unfinished commands")
    }

    /// Queues the whole command, or nothing.
    pub(crate) fn queue(
        &mut self,
        state: &mut State,
        command: &Command,
        dependency: &Dependency,
    ) -> Result<Queued> {
        let uses = command.uses();
        let (mut stream, mut after) = (self.stream, None);
        if let Some(overlap) = &self.overlap {
            if overlap.pending.admit(state, dependency, uses.as_deref().unwrap_or(&[]))? {
                (stream, after) = (overlap.spare, overlap.started);
            } else if matches!(dependency, Dependency::Barrier) {
                after = Some(state.stream_tail(overlap.spare)?);
            }
        }
        let [started, done] = state.all_or_nothing(stream, |state| {
            if after.is_some_and(|point| !state.has_passed(point)) {
                state.follow(stream, after)?;
            }
            command.queue_on(state, stream)
        })?;
        let end = state.stream_tail(stream)?;

        if let Some(overlap) = &mut self.overlap {
            if stream == overlap.spare {
                std::mem::swap(&mut overlap.spare, &mut self.stream);
            }
            overlap.started = Some(if uses.is_some() { started } else { end });
            let signal = command.events.signal;
            let queued = uses.map(|uses| Pending { uses, signal, end: Some(done) });
            overlap.pending.record(state, dependency, queued);
        }
        Ok(Queued { stream, done, end, blocks: self.is_synchronous })
    }
}
