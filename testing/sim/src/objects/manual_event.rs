//! Level Zero's events, which streams and the host set, clear and wait for. Unlike CUDA's, one may
//! be waited for before anyone has promised to set it, and it stays set until it is cleared.

use crate::SyncPoint;
use crate::lease::Lease;
use std::sync::{Arc, Condvar};
use std::time::Instant;

/// What a stream does with an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventAction {
    /// Stops until it is set.
    Wait,
    /// Notes when the work that will set it starts.
    Start,
    /// Sets it.
    Set,
    /// Clears it.
    Clear,
}

/// When the work behind an event ran.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    /// Known only after [`EventAction::Start`].
    pub start: Option<Instant>,
    /// When the event was set.
    pub end: Instant,
}

#[derive(Debug)]
pub(crate) struct ManualEvent {
    pub(crate) start: Option<Instant>,
    pub(crate) set_at: Option<Instant>,
    /// Whether it is set once all that is queued has run.
    pub(crate) is_promised: bool,
    /// The last change that was queued, which those who look will hurry.
    pub(crate) source: Option<SyncPoint>,
    pub(crate) lease: Lease,
    pub(crate) changed: Arc<Condvar>,
}
