//! How the model knows that queued work still uses something.

use crate::{Result, require};
use std::any::Any;
use std::sync::Arc;

/// Keeps memory or code alive. Queued work holds a clone, so a second owner means pending use.
pub(crate) type Lease = Arc<dyn Any + Send + Sync>;

pub(crate) fn check_unused(lease: &Lease) -> Result {
    require(Arc::strong_count(lease) == 1, "pending work still uses it")
}
