//! A device's objects of one kind, so that its teardown finds those that are left.

use super::shutdown_guard::ShutdownGuards;
use offload_hal::{Error, Result, lock};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

/// A back end's object, or `None` once it has been destroyed.
pub(super) type Child<T> = Arc<RwLock<Option<Box<T>>>>;

type Destroy<T> = Box<dyn Fn(u64, &mut T) -> Result<()> + Send + Sync>;

pub(super) struct Children<T: ?Sized> {
    guards: Arc<ShutdownGuards>,
    destroy: Destroy<T>,
    table: Mutex<Table<T>>,
}

struct Table<T: ?Sized> {
    live: BTreeMap<u64, Child<T>>,
    next_number: u64,
    /// The first failure to destroy one that had no caller to tell.
    unreported: Option<Error>,
}

/// Destroys a child when it is dropped. It holds no device handle, so it can wait among a queue's
/// pending frees without putting off the teardown.
pub(super) struct DestroyOnDrop<T: ?Sized> {
    children: Arc<Children<T>>,
    pub(super) number: u64,
}

impl<T: ?Sized> Children<T> {
    /// `destroy` is called once for each child, with its number, when no work uses it.
    pub(super) fn new(
        guards: &Arc<ShutdownGuards>,
        destroy: impl Fn(u64, &mut T) -> Result<()> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let table = Mutex::new(Table { live: BTreeMap::new(), next_number: 0, unreported: None });
        Arc::new(Self { guards: Arc::clone(guards), destroy: Box::new(destroy), table })
    }

    /// # Safety
    /// The guard is dropped only when no work uses the child.
    pub(super) unsafe fn insert(self: &Arc<Self>, child: Box<T>) -> (Child<T>, DestroyOnDrop<T>) {
        let child = Arc::new(RwLock::new(Some(child)));
        let mut table = lock(&self.table);
        let number = table.next_number;
        table.next_number += 1;
        table.live.insert(number, Arc::clone(&child));
        (child, DestroyOnDrop { children: Arc::clone(self), number })
    }

    /// Destroys those that are left, newest first, and goes on past errors.
    ///
    /// # Safety
    /// No work uses any of them.
    pub(super) unsafe fn destroy_all(&self) -> Result<()> {
        let mut table = lock(&self.table);
        let (earlier, numbers) =
            (table.unreported.take(), Vec::from_iter(table.live.keys().copied()));
        drop(table);
        let destroyed = numbers.into_iter().rev().map(|number| self.destroy(number));
        Error::collect(earlier.map(Err).into_iter().chain(destroyed))
    }

    fn destroy(&self, number: u64) -> Result<()> {
        let Ok(_active) = self.guards.release.enter("destroy") else { return Ok(()) };
        let Some(child) = lock(&self.table).live.remove(&number) else { return Ok(()) };
        let child = child.write().unwrap_or_else(PoisonError::into_inner).take();
        child.map_or(Ok(()), |mut child| (self.destroy)(number, &mut child))
    }
}

impl<T: ?Sized> Drop for DestroyOnDrop<T> {
    fn drop(&mut self) {
        if let Err(error) = self.children.destroy(self.number) {
            lock(&self.children.table).unreported.get_or_insert(error);
        }
    }
}
