//! A command as it is appended to a list: its events, and what it does between them.

use crate::code::{INVALID_SYNCHRONIZATION, require_or};
use crate::order::{Dependency, MemoryUse};
use crate::structure::array;
use offload_sim::{EventAction, Handle, HostFunction, In, Recorded, Result, State, SyncPoint};
use std::sync::Arc;

/// The events around a command.
#[derive(Clone, Default)]
pub(crate) struct Events {
    pub(crate) signal: Option<Handle>,
    pub(crate) waits: Vec<Handle>,
}

impl Events {
    /// # Safety
    /// `waits` has `count` elements.
    pub(crate) unsafe fn new(signal: Handle, count: u32, waits: In<Handle>) -> Result<Self> {
        // SAFETY: the caller guarantees that `waits` has `count` elements.
        let waits = unsafe { array(count, waits) }?;
        require_or(
            !waits.contains(&signal),
            INVALID_SYNCHRONIZATION,
            "it waits for its own event",
        )?;
        Ok(Self { signal: (signal != 0).then_some(signal), waits })
    }
}

/// A check that runs on the stream just before a kernel.
pub(crate) type Check = Arc<dyn Fn() + Send + Sync>;

/// A copy, a fill or a launch.
pub(crate) struct Work {
    pub(crate) command: Recorded,
    pub(crate) uses: Vec<MemoryUse>,
    /// The kernel, which must live until the launch has finished.
    pub(crate) kernel: Option<Handle>,
    pub(crate) check: Option<Check>,
}

/// What a command does between its waits and its signal.
pub(crate) enum Action {
    /// No work, so it has ended once it has started.
    Mark,
    Barrier,
    Reset(Handle),
    Work(Work),
    /// Runs the commands of regular lists, which are in the order in which they are to run.
    Execute(Vec<Arc<Command>>),
}

pub(crate) struct Command {
    pub(crate) events: Events,
    pub(crate) action: Action,
    /// Whether the event that it signals keeps its start and end times.
    pub(crate) is_timed: bool,
}

impl Command {
    /// What it waits for. `is_own` says whether its own list signals an event.
    pub(crate) fn dependency(&self, is_own: impl Fn(Handle) -> bool) -> Dependency<'_> {
        let waits = &self.events.waits;
        match self.action {
            // With events, a barrier waits for those alone.
            Action::Barrier if waits.is_empty() => Dependency::Barrier,
            _ if waits.iter().all(|&event| is_own(event)) => Dependency::Own(waits),
            _ => Dependency::Foreign,
        }
    }

    /// Its work, or that of the lists which it runs.
    pub(crate) fn work(&self) -> Vec<&Work> {
        match &self.action {
            Action::Work(work) => vec![work],
            Action::Execute(commands) => commands.iter().flat_map(|it| it.work()).collect(),
            Action::Mark | Action::Barrier | Action::Reset(_) => Vec::new(),
        }
    }

    /// The memory that it uses. `None` if it is of a kind that does no work.
    pub(crate) fn uses(&self) -> Option<Vec<MemoryUse>> {
        let does_work = matches!(self.action, Action::Work(_) | Action::Execute(_));
        does_work.then(|| self.work().iter().flat_map(|work| &work.uses).copied().collect())
    }

    /// Gives the points at which the command starts and its work is done.
    pub(crate) fn queue_on(&self, state: &mut State, stream: Handle) -> Result<[SyncPoint; 2]> {
        let Events { signal, waits } = &self.events;
        for &event in waits {
            state.queue_event_action(stream, event, EventAction::Wait)?;
        }
        if let Some(event) = *signal
            && self.is_timed
            && !matches!(self.action, Action::Mark)
        {
            state.queue_event_action(stream, event, EventAction::Start)?;
        }
        let started = state.stream_tail(stream)?;
        match &self.action {
            Action::Mark | Action::Barrier => {}
            Action::Reset(event) => state.queue_event_action(stream, *event, EventAction::Clear)?,
            Action::Work(work) => {
                if let Some(check) = work.check.clone() {
                    state.call_host(stream, HostFunction::Skippable(Box::new(move || check())))?;
                }
                state.replay(stream, &work.command)?;
            }
            Action::Execute(commands) => {
                for command in commands {
                    command.queue_on(state, stream)?;
                }
            }
        }
        let done = state.stream_tail(stream)?;
        if let Some(event) = *signal {
            state.queue_event_action(stream, event, EventAction::Set)?;
        }
        Ok([started, done])
    }
}
