//! Seeing what the runtime does. Switched off, it costs one branch that is never taken.
//!
//! A `DeviceWatch` follows one device's queues, and a `PoolWatch` one pool. Both report to a
//! `Collector`, which owns the output files. [`Diagnostics`] is the user's handle on that.

mod builder;
mod collector;
mod device_watch;
mod environment;
mod handle;
mod messages;
mod pool_ledger;
mod pool_watch;
mod recorder;
mod trace_event;

pub use builder::DiagnosticsBuilder;
pub use handle::Diagnostics;
pub use messages::say;

pub(crate) use collector::Collector;
pub(crate) use device_watch::DeviceWatch;
pub(crate) use pool_watch::PoolWatch;
pub(crate) use recorder::Recorder;
pub(crate) use trace_event::event;
