//! Regular command lists, which record commands for an immediate list to run later.

use crate::code::{OBJECT_IN_USE, require_or};
use crate::command::{Action, Command, Events};
use crate::order::{Pending, PendingCommands};
use offload_sim::{Handle, LiveCount, Result, State, SyncPoint, require};
use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) struct Regular {
    /// In the order in which they will run.
    commands: Vec<Arc<Command>>,
    /// Where a command goes that waits for nothing: ahead of all the work that it may overtake.
    front: usize,
    /// Absent if the list is in order.
    pending: Option<PendingCommands>,
    /// The events that its commands signal.
    signals: BTreeSet<Handle>,
    is_closed: bool,
    /// When its latest execution ends.
    pub(crate) execution: Option<SyncPoint>,
    _count: LiveCount,
}

impl Regular {
    pub(crate) fn new(is_in_order: bool, tally: LiveCount) -> Self {
        Self {
            commands: Vec::new(),
            front: 0,
            pending: (!is_in_order).then(PendingCommands::default),
            signals: BTreeSet::new(),
            is_closed: false,
            execution: None,
            _count: tally,
        }
    }

    pub(crate) fn check_idle(&self, state: &State) -> Result {
        let is_idle = self.execution.is_none_or(|end| state.has_passed(end));
        require_or(is_idle, OBJECT_IN_USE, "the list is still executing")
    }

    pub(crate) fn close(&mut self) {
        self.is_closed = true;
    }

    /// Empties the list and opens it again.
    pub(crate) fn reset(&mut self) {
        self.commands.clear();
        self.signals.clear();
        (self.front, self.is_closed) = (0, false);
        if let Some(pending) = &mut self.pending {
            *pending = PendingCommands::default();
        }
    }

    pub(crate) fn record(&mut self, state: &State, mut command: Command) -> Result {
        require(!self.is_closed, "the list is closed")?;
        let Some(pending) = &mut self.pending else {
            self.commands.push(Arc::new(command));
            return Ok(());
        };
        let dependency = command.dependency(|event| self.signals.contains(&event));
        let (uses, signal) = (command.uses(), command.events.signal);
        let does_work = uses.is_some();
        pending.admit(state, &dependency, uses.as_deref().unwrap_or(&[]))?;
        pending.record(state, &dependency, uses.map(|uses| Pending { uses, signal, end: None }));
        self.signals.extend(signal);

        // Commands start in order, so the waits of this one hold up every later one too.
        let waits = std::mem::take(&mut command.events.waits);
        if !waits.is_empty() {
            let events = Events { signal: None, waits };
            self.push_boundary(Command { events, action: Action::Mark, is_timed: false });
        }
        if does_work {
            self.commands.insert(self.front, Arc::new(command));
        } else {
            self.push_boundary(command);
        }
        Ok(())
    }

    /// Adds a command that no later one overtakes.
    fn push_boundary(&mut self, command: Command) {
        self.commands.push(Arc::new(command));
        self.front = self.commands.len();
    }

    /// The commands for one execution.
    ///
    /// The specification forbids `zeCommandQueueExecuteCommandLists` while the device still refers
    /// to the list, as the driver may patch it for each submission. It is silent about the append
    /// to an immediate list. But Intel's driver implements that with the same function, and SYCL's
    /// runtime waits on the host for a list's previous execution before it appends the list again.
    pub(crate) fn commands_to_execute(&self, state: &State) -> Result<&[Arc<Command>]> {
        require(self.is_closed, "the list is not closed")?;
        self.check_idle(state)?;
        Ok(&self.commands)
    }
}
