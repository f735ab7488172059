//! A point in a stream's progress.

use crate::Handle;

/// The moment when a stream has finished some number of operations.
#[derive(Clone, Copy, Debug)]
pub struct SyncPoint {
    pub(crate) device: usize,
    pub(crate) stream: Handle,
    pub(crate) count: u64,
}
