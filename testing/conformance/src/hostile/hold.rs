//! Keeping work or a call from starting.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

/// The switch that holds one queue.
#[derive(Clone, Debug, Default)]
pub struct QueueControls(Arc<Mutex<Holds>>);

#[derive(Debug, Default)]
struct Holds {
    before_any_call: Vec<Receiver<()>>,
    before_a_command: Vec<Receiver<()>>,
}

/// Keeps a queue's later work, or a call, from starting until it is dropped.
#[derive(Debug)]
#[must_use]
pub struct Hold {
    _released_when_dropped: Sender<()>,
}

impl Hold {
    /// With what blocks until it is dropped.
    pub(super) fn new() -> (Self, Receiver<()>) {
        let (sender, receiver) = channel();
        (Self { _released_when_dropped: sender }, receiver)
    }
}

impl QueueControls {
    /// Holds whatever is submitted from now on.
    pub fn hold(&self) -> Hold {
        let (hold, receiver) = Hold::new();
        self.0.lock().unwrap().before_any_call.push(receiver);
        hold
    }

    /// What the queue must wait for before a call, or before a command.
    pub(super) fn take(&self, is_command: bool) -> Vec<Receiver<()>> {
        let Holds { before_any_call, before_a_command } = &mut *self.0.lock().unwrap();
        if is_command {
            before_any_call.append(before_a_command);
        }
        std::mem::take(before_any_call)
    }

    /// Holds the next command and what follows it, as if that command took long. An event that is
    /// recorded before it is not held.
    pub fn hold_next_command(&self) -> Hold {
        let (hold, receiver) = Hold::new();
        self.0.lock().unwrap().before_a_command.push(receiver);
        hold
    }
}
