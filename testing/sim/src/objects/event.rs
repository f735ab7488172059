//! CUDA's and HIP's events, each of which captures a point in a stream.

use crate::SyncPoint;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

/// Whether an event may be asked for its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// It may.
    Enabled,
    /// Asking is a violation.
    Disabled,
}

#[derive(Debug)]
pub(crate) struct Event {
    pub(crate) device: usize,
    pub(crate) timing: Timing,
    /// A thread that waits for it sleeps. Otherwise it spins.
    pub(crate) lets_sleep: bool,
    pub(crate) capture: Option<(SyncPoint, Arc<OnceLock<Instant>>)>,
}
