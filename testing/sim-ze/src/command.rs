//! What all appended commands share: their events, and their place in the list.

use crate::code::{INVALID_SYNCHRONIZATION, demand};
use crate::objects::{Objects, locked};
use crate::order::{Chain, Open, Touch};
use crate::structure::array;
use offload_sim::{Effect, Handle, In, Point, Result, State, model, require};

/// A list, and the events around a command in it.
pub(crate) struct Command {
    pub(crate) list: Handle,
    signal: Option<Handle>,
    waits: Vec<Handle>,
}

type Enqueue<'a> = Box<dyn FnOnce(&mut State, Handle) -> Result + 'a>;

/// What a command does between its waits and its signal.
pub(crate) enum Action<'a> {
    /// No work, so it has ended once it has started.
    Mark,
    Barrier,
    Reset(Handle),
    /// Uses memory, by what the function queues on the stream that it is given.
    Work(Vec<Touch>, Enqueue<'a>),
}

/// Where a command went.
pub(crate) struct Queued {
    pub(crate) stream: Handle,
    /// When its work is done, which is before its event is signalled.
    pub(crate) done: Point,
    end: Point,
    pub(crate) blocks: bool,
}

impl Queued {
    /// Waits, if the caller must. Nothing may be locked.
    pub(crate) fn settle(self) -> Result {
        if self.blocks { model().wait([self.end]) } else { Ok(()) }
    }
}

impl Command {
    /// # Safety
    /// `waits` has `count` elements.
    pub(crate) unsafe fn new(
        list: Handle,
        signal: Handle,
        count: u32,
        waits: In<Handle>,
    ) -> Result<Self> {
        // SAFETY: the caller's contract.
        let waits = unsafe { array(count, waits) }?;
        demand(!waits.contains(&signal), INVALID_SYNCHRONIZATION, "it waits for its own event")?;
        Ok(Self { list, signal: (signal != 0).then_some(signal), waits })
    }

    fn chain(&self, objects: &Objects, action: &Action) -> Chain<'_> {
        let is_own =
            |&event| objects.events.get(event).is_ok_and(|it| it.signaller == Some(self.list));
        match action {
            // With events, a barrier waits for those alone.
            Action::Barrier if self.waits.is_empty() => Chain::Barrier,
            _ if self.waits.iter().all(is_own) => Chain::Own(&self.waits),
            _ => Chain::Foreign,
        }
    }

    /// Gives the points at which the command starts and its work is done.
    fn queue_on(
        &self,
        state: &mut State,
        stream: Handle,
        action: Action,
        timed: Option<Handle>,
    ) -> Result<[Point; 2]> {
        self.waits.iter().try_for_each(|&event| state.queue_effect(stream, event, Effect::Wait))?;
        if let Some(event) = timed.filter(|_| !matches!(action, Action::Mark)) {
            state.queue_effect(stream, event, Effect::Start)?;
        }
        let started = state.stream_tail(stream)?;
        match action {
            Action::Mark | Action::Barrier => {}
            Action::Reset(event) => state.queue_effect(stream, event, Effect::Clear)?,
            Action::Work(_, work) => work(state, stream)?,
        }
        let done = state.stream_tail(stream)?;
        self.signal.iter().try_for_each(|&event| state.queue_effect(stream, event, Effect::Set))?;
        Ok([started, done])
    }

    /// Queues the whole command, or nothing.
    pub(crate) fn append(
        &self,
        objects: &mut Objects,
        state: &mut State,
        mut action: Action,
    ) -> Result<Queued> {
        let list = objects.lists.get(self.list)?;
        let reset = if let Action::Reset(event) = action { Some(event) } else { None };
        for &event in self.waits.iter().chain(&self.signal).chain(&reset) {
            objects.pool_of(event)?.check_user(list.context.handle(), list.device)?;
        }
        let timed = self.signal.filter(|&it| objects.pool_of(it).is_ok_and(|pool| pool.is_timed()));
        let chain = self.chain(objects, &action);
        let touches = match &mut action {
            Action::Work(touches, _) => Some(std::mem::take(touches)),
            _ => None,
        };
        let (stream, after) = match &list.overlap {
            Some(overlap) if overlap.admit(state, &chain, touches.as_deref().unwrap_or(&[]))? => {
                (overlap.spare, overlap.started)
            }
            Some(overlap) if matches!(chain, Chain::Barrier) => {
                (list.stream, Some(state.stream_tail(overlap.spare)?))
            }
            _ => (list.stream, None),
        };

        let before = state.stream_tail(stream)?;
        let after = after.filter(|&point| !state.has_passed(point));
        let queued = after.map_or(Ok(()), |_| state.follow(stream, after));
        let queued = queued.and_then(|()| self.queue_on(state, stream, action, timed));
        let [started, done] = queued.inspect_err(|_| state.retract(before))?;
        let end = state.stream_tail(stream)?;

        if let Some(event) = self.signal.or(reset) {
            objects.events.get_mut(event)?.signaller = self.signal.map(|_| self.list);
        }
        let list = objects.lists.get_mut(self.list)?;
        if let Some(overlap) = &mut list.overlap {
            if stream == overlap.spare {
                std::mem::swap(&mut overlap.spare, &mut list.stream);
            }
            overlap.started = Some(if touches.is_some() { started } else { end });
            let open = touches.map(|touches| Open { touches, signal: self.signal, end: done });
            overlap.record(state, &chain, open);
        }
        Ok(Queued { stream, done, end, blocks: list.is_synchronous })
    }

    fn run(&self, action: Action) -> Result {
        locked(|objects, state| self.append(objects, state, action))?.settle()
    }
}

pub(crate) fn barrier(command: Command) -> Result {
    command.run(Action::Barrier)
}

pub(crate) fn wait(command: Command) -> Result {
    require(!command.waits.is_empty(), "there is no event to wait for")?;
    command.run(Action::Mark)
}

pub(crate) fn signal(list: Handle, event: Handle) -> Result {
    Command { list, signal: Some(event), waits: Vec::new() }.run(Action::Mark)
}

pub(crate) fn reset(list: Handle, event: Handle) -> Result {
    Command { list, signal: None, waits: Vec::new() }.run(Action::Reset(event))
}
