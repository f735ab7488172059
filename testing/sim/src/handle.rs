//! The numbers that name objects, and the counting of those that are alive.

use crate::{Fault, Reason};
use std::sync::Arc;

/// Names a stream, event, module, function or physical allocation. None is used twice.
pub type Handle = u64;

/// Counts its owner among the handles that the client has not given back, while it lives.
#[derive(Debug)]
pub struct LiveCount {
    pub(crate) _share: Arc<()>,
}

/// The fault for a handle that names no live object of this sort.
pub fn unknown_handle(sort: &str, handle: Handle) -> Fault {
    Reason::InvalidHandle.violation(format!("{handle:#x} is no live {sort}"))
}
