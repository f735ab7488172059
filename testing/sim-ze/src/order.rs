//! Lists without `IN_ORDER`, whose commands only *start* in order. A command that is not chained
//! to the unfinished ones before it may overtake them, and so must not share their memory.

use crate::code::{INVALID_SYNCHRONIZATION, demand};
use offload_sim::{Access, Handle, Point, Rect, Result, State};
use std::collections::VecDeque;

/// Only so many unfinished commands are compared with a new one, to keep long lists quick.
const WINDOW: usize = 256;

/// Bytes that a command is known to use.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    pub(crate) rect: Rect,
    pub(crate) access: Access,
}

impl Touch {
    fn races_with(&self, other: &Self) -> bool {
        self.access.max(other.access) == Access::Write && self.rect.overlaps(&other.rect)
    }
}

/// A command that nothing has yet been ordered after.
pub(crate) struct Open {
    pub(crate) touches: Vec<Touch>,
    pub(crate) signal: Option<Handle>,
    /// A regular list's command has none, as it has not been queued.
    pub(crate) end: Option<Point>,
}

impl Open {
    fn has_ended(&self, state: &State) -> bool {
        self.end.is_some_and(|end| state.has_passed(end))
    }
}

/// What a command waits for before it starts.
pub(crate) enum Chain<'a> {
    /// All earlier commands.
    Barrier,
    /// Events that this list signals, or none.
    Own(&'a [Handle]),
    /// An event that is signalled elsewhere, which might be in answer to any of this list's.
    Foreign,
}

impl Chain<'_> {
    fn follows(&self, open: &Open) -> bool {
        match self {
            Self::Barrier => true,
            Self::Own(events) => open.signal.is_some_and(|signal| events.contains(&signal)),
            Self::Foreign => open.signal.is_some(),
        }
    }
}

/// The commands of a list that a new one might run beside.
#[derive(Default)]
pub(crate) struct Unordered {
    open: VecDeque<Open>,
}

impl Unordered {
    /// Checks a new command for races, and says whether it may run beside an earlier one.
    pub(crate) fn admit(&self, state: &State, chain: &Chain, touches: &[Touch]) -> Result<bool> {
        let mut overlaps = false;
        for open in self.open.iter().filter(|it| !chain.follows(it) && !it.has_ended(state)) {
            let races =
                open.touches.iter().any(|old| touches.iter().any(|new| new.races_with(old)));
            let breach = "an unfinished command uses this memory, with no event or barrier between";
            demand(!races, INVALID_SYNCHRONIZATION, breach)?;
            overlaps = true;
        }
        Ok(overlaps)
    }

    /// Notes a command that was queued. What it follows, every later one follows too.
    pub(crate) fn record(&mut self, state: &State, chain: &Chain, command: Option<Open>) {
        self.open.retain(|open| !chain.follows(open) && !open.has_ended(state));
        self.open.extend(command);
        if self.open.len() > WINDOW {
            self.open.pop_front();
        }
    }
}
