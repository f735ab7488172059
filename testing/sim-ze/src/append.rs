//! Appending to a list of either kind, and the commands that use no memory of their own.

use crate::code::{INVALID_LIST_TYPE, INVALID_SIZE, UNSUPPORTED_FEATURE, require_or};
use crate::command::{Action, Command, Events};
use crate::driver;
use crate::objects::immediate::Queued;
use crate::objects::list::ListKind;
use crate::objects::{Objects, locked};
use crate::structure::array;
use offload_sim::{Handle, In, Result, State, require};

/// Queues a command on an immediate list, or records it in a regular one and gives `None`.
fn append(
    objects: &mut Objects,
    state: &mut State,
    handle: Handle,
    events: Events,
    action: Action,
) -> Result<Option<Queued>> {
    let list = objects.lists.get(handle)?;
    let reset = if let Action::Reset(event) = action { Some(event) } else { None };
    for &event in events.waits.iter().chain(&events.signal).chain(&reset) {
        objects.pool_of(event)?.check_user(list.context.handle(), list.device)?;
    }
    let signal = events.signal;
    let is_timed = signal.is_some_and(|it| objects.pool_of(it).is_ok_and(|pool| pool.is_timed()));
    let command = Command { events, action, is_timed };
    let immediate = match &mut objects.lists.get_mut(handle)?.kind {
        ListKind::Regular(regular) => return regular.record(state, command).map(|()| None),
        ListKind::Immediate(immediate) => immediate,
    };

    let kernels: Vec<_> = command.work().iter().filter_map(|work| work.kernel).collect();
    for &kernel in &kernels {
        objects.kernels.get(kernel)?;
    }
    let is_own = |event| objects.events.get(event).is_ok_and(|it| it.signalled_by == Some(handle));
    let queued = immediate.queue(state, &command, &command.dependency(is_own))?;
    if let Some(event) = signal.or(reset) {
        objects.events.get_mut(event)?.signalled_by = signal.map(|_| handle);
    }
    for kernel in kernels {
        let launches = &mut objects.kernels.get_mut(kernel)?.launches;
        if launches.insert(queued.stream, queued.done).is_none() {
            launches.retain(|_, &mut done| !state.has_passed(done));
        }
    }
    Ok(Some(queued))
}

/// Appends the action that `make` gives, under the same lock. Gives where it went, if it was queued.
pub(crate) fn append_with(
    list: Handle,
    events: Events,
    make: impl FnOnce(&Objects, &mut State) -> Result<Action>,
) -> Result<Option<Queued>> {
    locked(|objects, state| {
        let action = make(objects, state)?;
        append(objects, state, list, events, action)
    })
}

/// Like [`append_with`], and then waits if the list is synchronous.
pub(crate) fn run(
    list: Handle,
    events: Events,
    make: impl FnOnce(&Objects, &mut State) -> Result<Action>,
) -> Result {
    append_with(list, events, make)?.map_or(Ok(()), Queued::wait_if_blocking)
}

pub(crate) fn barrier(list: Handle, events: Events) -> Result {
    run(list, events, |_, _| Ok(Action::Barrier))
}

pub(crate) fn wait(list: Handle, events: Events) -> Result {
    require(!events.waits.is_empty(), "there is no event to wait for")?;
    run(list, events, |_, _| Ok(Action::Mark))
}

pub(crate) fn signal(list: Handle, event: Handle) -> Result {
    run(list, Events { signal: Some(event), waits: Vec::new() }, |_, _| Ok(Action::Mark))
}

pub(crate) fn reset(list: Handle, event: Handle) -> Result {
    run(list, Events::default(), |_, _| Ok(Action::Reset(event)))
}

/// Runs regular lists, one after another, as one command of an immediate list.
///
/// # Safety
/// `lists` has `count` elements.
pub(crate) unsafe fn execute(on: Handle, events: Events, count: u32, lists: In<Handle>) -> Result {
    require_or(driver::can_append_lists(), UNSUPPORTED_FEATURE, "this call needs version 1.9")?;
    require_or(count > 0, INVALID_SIZE, "there is no list to execute")?;
    // SAFETY: the caller guarantees that `lists` has `count` elements.
    let lists = unsafe { array(count, lists) }?;
    let queued = locked(|objects, state| {
        let target = objects.lists.get(on)?;
        target.immediate()?;
        let (context, device, group) = (target.context.handle(), target.device, target.group);
        let mut commands = Vec::new();
        for (index, handle) in lists.iter().enumerate() {
            require(!lists[..index].contains(handle), "a list is named twice")?;
            let list = objects.lists.get_mut(*handle)?;
            list.context.check_is(context)?;
            require(list.device == device, "the list is another device's")?;
            require_or(
                list.group == group,
                INVALID_LIST_TYPE,
                "the list is another queue group's",
            )?;
            commands.extend_from_slice(list.regular()?.commands_to_execute(state)?);
        }
        let queued = append(objects, state, on, events, Action::Execute(commands))?;
        for &handle in &lists {
            objects.lists.get_mut(handle)?.regular()?.execution = queued.as_ref().map(|it| it.done);
        }
        Result::Ok(queued)
    });
    queued?.map_or(Ok(()), Queued::wait_if_blocking)
}
