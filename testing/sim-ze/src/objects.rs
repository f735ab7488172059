//! What the face knows about handles, beyond what the model does.

use crate::code::{OBJECT_IN_USE, demand};
use crate::context::Context;
use crate::event::{Event, Pool};
use crate::kernel::Kernel;
use crate::list::List;
use crate::memory::Allocation;
use crate::module::{Log, Module};
use offload_sim::{Fault, Handle, Reason, Result, State, model, require};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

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
        demand(Arc::strong_count(&self.0) == 1, OBJECT_IN_USE, breach)
    }

    pub(crate) fn check_is(&self, context: Handle) -> Result {
        require(self.handle() == context, "objects of two contexts are mixed")
    }
}

/// The live objects of one sort.
pub(crate) struct Table<T> {
    sort: &'static str,
    live: BTreeMap<Handle, T>,
}

impl<T> Table<T> {
    const fn new(sort: &'static str) -> Self {
        Self { sort, live: BTreeMap::new() }
    }

    fn unknown(sort: &str, handle: Handle) -> Fault {
        Reason::InvalidHandle.violation(format!("{handle:#x} is no live {sort}"))
    }

    pub(crate) fn insert(&mut self, handle: Handle, object: T) -> Handle {
        self.live.insert(handle, object);
        handle
    }

    pub(crate) fn get(&self, handle: Handle) -> Result<&T> {
        self.live.get(&handle).ok_or_else(|| Self::unknown(self.sort, handle))
    }

    pub(crate) fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        self.live.get_mut(&handle).ok_or_else(|| Self::unknown(self.sort, handle))
    }

    pub(crate) fn remove(&mut self, handle: Handle) -> Result<T> {
        self.live.remove(&handle).ok_or_else(|| Self::unknown(self.sort, handle))
    }
}

pub(crate) struct Objects {
    pub(crate) contexts: Table<Context>,
    pub(crate) lists: Table<List>,
    pub(crate) pools: Table<Pool>,
    pub(crate) events: Table<Event>,
    pub(crate) modules: Table<Module>,
    pub(crate) logs: Table<Log>,
    pub(crate) kernels: Table<Kernel>,
    /// Each with its context.
    pub(crate) physical: Table<Parent>,
    /// By first address.
    pub(crate) allocations: BTreeMap<u64, Allocation>,
}

static OBJECTS: Mutex<Objects> = Mutex::new(Objects {
    contexts: Table::new("context"),
    lists: Table::new("command list"),
    pools: Table::new("event pool"),
    events: Table::new("event"),
    modules: Table::new("module"),
    logs: Table::new("build log"),
    kernels: Table::new("kernel"),
    physical: Table::new("physical memory"),
    allocations: BTreeMap::new(),
});

/// Runs with the face's objects and the model's locked, always in that order.
pub(crate) fn locked<T>(work: impl FnOnce(&mut Objects, &mut State) -> T) -> T {
    let mut objects: MutexGuard<_> = OBJECTS.lock().unwrap_or_else(PoisonError::into_inner);
    work(&mut objects, &mut model().lock())
}
