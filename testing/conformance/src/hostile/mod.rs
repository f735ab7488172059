//! A wrapper around any back end that holds queues, copies late, caps memory, fails calls, counts
//! handles, and notices memory that is freed under pending work.

mod backend;
mod command;
mod controls;
mod device;
mod event;
mod footprint;
mod queue;

pub use backend::{Hostile, Profile};
pub use controls::Controls;
pub use queue::{Hold, QueueControls};
