//! Objects by their handles.

use offload_sim::{Handle, Result, unknown_handle};
use std::collections::BTreeMap;

/// The live objects of one sort.
pub(crate) struct Table<T> {
    sort: &'static str,
    live: BTreeMap<Handle, T>,
}

impl<T> Table<T> {
    pub(super) const fn new(sort: &'static str) -> Self {
        Self { sort, live: BTreeMap::new() }
    }

    pub(crate) fn insert(&mut self, handle: Handle, object: T) -> Handle {
        self.live.insert(handle, object);
        handle
    }

    pub(crate) fn get(&self, handle: Handle) -> Result<&T> {
        self.live.get(&handle).ok_or_else(|| unknown_handle(self.sort, handle))
    }

    pub(crate) fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        self.live.get_mut(&handle).ok_or_else(|| unknown_handle(self.sort, handle))
    }

    pub(crate) fn remove(&mut self, handle: Handle) -> Result<T> {
        self.live.remove(&handle).ok_or_else(|| unknown_handle(self.sort, handle))
    }
}
