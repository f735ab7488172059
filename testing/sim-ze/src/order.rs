//! Lists without `IN_ORDER`, whose commands only *start* in order. A command that is not chained
//! to the unfinished ones before it may overtake them, and so must not share their memory.

use crate::code::{INVALID_SYNCHRONIZATION, require_or};
use offload_sim::{Access, Handle, Rect, Result, State, SyncPoint};
use std::collections::VecDeque;

/// Only so many unfinished commands are compared with a new one, to keep long lists quick.
const WINDOW: usize = 256;

/// Bytes that a command is known to use.
#[derive(Clone, Copy)]
pub(crate) struct MemoryUse {
    pub(crate) rect: Rect,
    pub(crate) access: Access,
}

impl MemoryUse {
    fn races_with(&self, other: &Self) -> bool {
        self.access.max(other.access) == Access::Write && self.rect.overlaps(&other.rect)
    }
}

/// A command that nothing has yet been ordered after.
pub(crate) struct Pending {
    pub(crate) uses: Vec<MemoryUse>,
    pub(crate) signal: Option<Handle>,
    /// A regular list's command has none, as it has not been queued.
    pub(crate) end: Option<SyncPoint>,
}

impl Pending {
    fn has_ended(&self, state: &State) -> bool {
        self.end.is_some_and(|end| state.has_passed(end))
    }
}

/// What a command waits for before it starts.
pub(crate) enum Dependency<'a> {
    /// All earlier commands.
    Barrier,
    /// Events that this list signals, or none.
    Own(&'a [Handle]),
    /// An event that is signalled elsewhere, which might be in answer to any of this list's.
    Foreign,
}

impl Dependency<'_> {
    fn follows(&self, earlier: &Pending) -> bool {
        match self {
            Self::Barrier => true,
            Self::Own(events) => earlier.signal.is_some_and(|signal| events.contains(&signal)),
            Self::Foreign => earlier.signal.is_some(),
        }
    }
}

/// The commands of a list that a new one might run beside.
#[derive(Default)]
pub(crate) struct PendingCommands {
    commands: VecDeque<Pending>,
}

impl PendingCommands {
    /// Checks a new command for races, and says whether it may run beside an earlier one.
    pub(crate) fn admit(
        &self,
        state: &State,
        dependency: &Dependency,
        uses: &[MemoryUse],
    ) -> Result<bool> {
        let mut overlaps = false;
        for earlier in
            self.commands.iter().filter(|it| !dependency.follows(it) && !it.has_ended(state))
        {
            let races = earlier.uses.iter().any(|old| uses.iter().any(|new| new.races_with(old)));
            let breach = "an unfinished command uses this memory, with no event or barrier between";
            require_or(!races, INVALID_SYNCHRONIZATION, breach)?;
            overlaps = true;
        }
        Ok(overlaps)
    }

    /// Notes a command that was queued. What it follows, every later one follows too.
    pub(crate) fn record(
        &mut self,
        state: &State,
        dependency: &Dependency,
        command: Option<Pending>,
    ) {
        self.commands.retain(|earlier| !dependency.follows(earlier) && !earlier.has_ended(state));
        self.commands.extend(command);
        if self.commands.len() > WINDOW {
            self.commands.pop_front();
        }
    }
}
