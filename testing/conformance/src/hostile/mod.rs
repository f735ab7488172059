//! A wrapper around any back end that holds queues, copies late, caps memory, fails calls, counts
//! handles, and notices memory that is freed under pending work.

mod backend;
mod command;
mod controls;
mod device;
mod device_state;
mod event;
mod footprint;
mod hold;
mod profile;
mod queue;

pub use backend::Hostile;
pub use controls::Controls;
pub use hold::{Hold, QueueControls};
pub use profile::Profile;
