//! How an object keeps the one that it was made from alive.

use crate::code::{OBJECT_IN_USE, require_or};
use offload_sim::{Handle, Result, require};
use std::sync::Arc;

/// The handle of a context, pool or module. Each child holds a clone, which keeps the parent from
/// being destroyed.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Parent(Arc<Handle>);

impl Parent {
    pub(crate) fn new(handle: Handle) -> Self {
        Self(Arc::new(handle))
    }

    pub(crate) fn handle(&self) -> Handle {
        *self.0
    }

    pub(crate) fn check_childless(&self, breach: &'static str) -> Result {
        require_or(Arc::strong_count(&self.0) == 1, OBJECT_IN_USE, breach)
    }

    pub(crate) fn check_is(&self, context: Handle) -> Result {
        require(self.handle() == context, "objects of two contexts are mixed")
    }
}
