//! What can be done with the objects, as methods of `State` and, where they wait, of `Model`.
//!
//! `progress` is lowest. `worker` runs a stream on top of it, `stream` queues work for a worker, and
//! the files that queue one kind of work each are above that.

mod command;
mod device;
mod event;
mod launch;
mod manual_event;
mod memory;
mod module;
mod progress;
mod stream;
mod transfer;
pub(crate) mod virtual_memory;
pub(crate) mod worker;
