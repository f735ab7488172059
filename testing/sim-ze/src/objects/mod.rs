//! What the face knows about handles, beyond what the model does. [`Objects`] owns it all.

pub(crate) mod context;
pub(crate) mod event;
pub(crate) mod immediate;
pub(crate) mod kernel;
pub(crate) mod list;
pub(crate) mod memory;
pub(crate) mod module;
pub(crate) mod parent;
pub(crate) mod regular;
mod table;

use crate::objects::context::Context;
use crate::objects::event::{Event, Pool};
use crate::objects::kernel::Kernel;
use crate::objects::list::List;
use crate::objects::memory::Allocation;
use crate::objects::module::{Log, Module};
use crate::objects::parent::Parent;
use crate::objects::table::Table;
use offload_sim::{Address, Handle, Result, State, model};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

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

impl Objects {
    /// Checks a handle, and gives what a new child of that context holds.
    pub(crate) fn context(&self, handle: Handle) -> Result<Parent> {
        Ok(self.contexts.get(handle)?.this.clone())
    }

    pub(crate) fn pool_of(&self, event: Handle) -> Result<&Pool> {
        self.pools.get(self.events.get(event)?.pool.handle())
    }

    /// The allocation around an address, and its start.
    pub(crate) fn allocation_at(&self, address: u64) -> Option<(u64, &Allocation)> {
        let (&start, allocation) = self.allocations.range(..=address).next_back()?;
        (address - start < allocation.bytes).then_some((start, allocation))
    }

    /// Checks that an address, if the driver knows it, belongs to this context.
    pub(crate) fn check_address(&self, context: Handle, address: Address) -> Result {
        self.allocation_at(address.value()).map_or(Ok(()), |(_, it)| it.context.check_is(context))
    }
}
