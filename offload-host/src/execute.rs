//! What running a command does, and which threads may run it. A graph is a list that runs as one.

use crate::kernel::{Code, kernel_of};
use crate::plain_call::Words;
use crate::team::Team;
use crate::{plain_call, transfer};
use offload_hal::{Arguments, Command, CommandList, Dependant, Extent, Graph, GraphHandle, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Which threads may run a job, from the least demanding to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Affinity {
    AnyThread,
    /// Compiled code can tell threads apart only by running out of stack.
    AmpleStack,
    /// A closure can also see a thread's executor, thread pool and locals.
    Worker,
    /// The user has asked for the thread that submits it.
    Submitter,
}

/// `command` in the form that [`run`] takes: a launch's arguments are the bytes that its function
/// reads. Those of a plain call are put in `words`.
///
/// # Safety
/// The command is valid.
#[inline(always)]
pub(crate) unsafe fn prepare<'a>(
    command: &Command<'a>,
    words: &'a mut Words,
) -> Result<Command<'a>> {
    let Command::Launch { kernel, geometry, arguments } = *command else { return Ok(*command) };
    // SAFETY: the kernel of a valid command is loaded.
    let bytes = match unsafe { kernel_of(kernel) }.code {
        Code::Plain(_) => {
            *words = plain_call::words(arguments)?;
            words.as_flattened()
        }
        _ => arguments.bytes(),
    };
    Ok(Command::Launch { kernel, geometry, arguments: Arguments::opaque(bytes) })
}

/// # Safety
/// The command is valid.
#[inline(always)]
pub(crate) unsafe fn affinity(command: &Command<'_>) -> Affinity {
    match *command {
        // SAFETY: the kernel of a valid command is loaded.
        Command::Launch { kernel, .. } => match unsafe { kernel_of(kernel) }.code {
            Code::Rust(ref kernel) if !kernel.is_self_contained() => Affinity::Worker,
            _ => Affinity::AmpleStack,
        },
        // SAFETY: the graph of a valid command is alive.
        Command::Replay { graph, .. } => unsafe { compiled(graph) }.affinity,
        Command::Callback(_) => Affinity::Worker,
        _ => Affinity::AnyThread,
    }
}

/// Whether it should start at once, at the price of waking a thread.
///
/// # Safety
/// The command is valid.
#[inline(always)]
pub(crate) unsafe fn is_long(command: &Command<'_>) -> bool {
    match *command {
        Command::Copy { size, .. }
        | Command::PeerCopy { size, .. }
        | Command::Fill { size, .. } => transfer::is_long(Extent::linear(size)),
        Command::PitchedCopy(copy) => transfer::is_long(copy.extent),
        Command::PitchedFill { rows, .. } => transfer::is_long(rows.extent),
        // SAFETY: the kernel of a valid command is loaded.
        Command::Launch { kernel, geometry, .. } => unsafe { kernel_of(kernel) }.is_long(geometry),
        // SAFETY: the graph of a valid command is alive.
        Command::Replay { graph, .. } => unsafe { compiled(graph) }.is_long.load(Relaxed),
        _ => false,
    }
}

/// # Safety
/// The command is valid, [prepared](prepare) and no callback, and it is its turn in `queue`.
#[inline]
pub(crate) unsafe fn run(command: &Command<'_>, team: &Arc<Team>, queue: Dependant) -> Result<()> {
    // SAFETY: each arm passes on the parts of the command, which the caller says is valid.
    unsafe {
        match *command {
            Command::Copy { to, from, size } => transfer::copy(team, to, from, size),
            Command::PeerCopy { to, from, size, .. } => {
                transfer::copy(team, to.into(), from.into(), size)
            }
            Command::PitchedCopy(copy) => transfer::copy_rows(team, copy),
            Command::Fill { to, pattern, size } => transfer::fill(team, to, pattern, size),
            Command::PitchedFill { rows, pattern } => transfer::fill_rows(team, rows, pattern),
            Command::Launch { kernel, geometry, arguments } => {
                kernel_of(kernel).run(team, geometry, arguments.bytes(), queue)
            }
            Command::Replay { graph, .. } => compiled(graph).run(team, queue),
            _ => Err(command.unsupported()),
        }
    }
}

/// A list of commands that a queue takes as one job. Its handle is the address of the list.
pub(crate) struct HostGraph(Arc<Compiled>);

struct Compiled {
    commands: CommandList,
    affinity: Affinity,
    /// One of the commands was long last time. Only an estimate, hence Relaxed.
    is_long: AtomicBool,
}

impl HostGraph {
    /// # Safety
    /// The commands are valid.
    pub(crate) unsafe fn new(given: &CommandList) -> Result<Self> {
        let (mut commands, mut most, mut any_is_long) =
            (CommandList::new(), Affinity::AnyThread, false);
        for command in given.iter() {
            // SAFETY: the caller guarantees that the command is valid.
            unsafe {
                commands.push(prepare(&command, &mut Words::new())?);
                most = most.max(affinity(&command));
                any_is_long |= is_long(&command);
            }
        }
        Ok(Self(Arc::new(Compiled { commands, affinity: most, is_long: any_is_long.into() })))
    }
}

impl Compiled {
    /// # Safety
    /// The commands are valid, and it is the replay's turn in `queue`.
    #[inline(never)]
    unsafe fn run(&self, team: &Arc<Team>, queue: Dependant) -> Result<()> {
        let mut any_is_long = false;
        for command in self.commands.iter() {
            // SAFETY: the command is valid, it was prepared in `new`, and the earlier ones are over.
            unsafe {
                run(&command, team, queue)?;
                any_is_long |= is_long(&command);
            }
        }
        // Writing only a change keeps the cache line with the submitter.
        if self.is_long.load(Relaxed) != any_is_long {
            self.is_long.store(any_is_long, Relaxed);
        }
        Ok(())
    }
}

/// # Safety
/// The handle's graph is alive for as long as the reference is used.
#[inline]
unsafe fn compiled<'a>(handle: GraphHandle) -> &'a Compiled {
    // SAFETY: a handle is the address of the list that its graph owns.
    unsafe { &*std::ptr::with_exposed_provenance(handle.0 as usize) }
}

// SAFETY: a replay runs the commands one after another, and the `Arc` keeps them in one place.
unsafe impl Graph for HostGraph {
    fn handle(&self) -> GraphHandle {
        GraphHandle(Arc::as_ptr(&self.0).expose_provenance() as u64)
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        Ok(())
    }
}
