//! A device's objects of one kind, so that its teardown finds those that are left.

use super::shutdown_guard::ShutdownGuards;
use offload_hal::{Error, Result, lock};
use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError, RwLock};

/// A back end's object, or `None` once it has been destroyed.
pub(super) type Child<T> = Arc<RwLock<Option<Box<T>>>>;

type Destroy<T> = Box<dyn Fn(u64, &mut T) -> Result<()> + Send + Sync>;

pub(super) struct Children<T: ?Sized> {
    guards: Arc<ShutdownGuards>,
    destroy: Destroy<T>,
    table: Mutex<Table<T>>,
    destroyed_one: Condvar,
}

struct Table<T: ?Sized> {
    live: BTreeMap<u64, Child<T>>,
    next_number: u64,
    /// How many have left `live`, and are being destroyed now.
    in_progress: usize,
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
        let table = Mutex::new(Table {
            live: BTreeMap::new(),
            next_number: 0,
            in_progress: 0,
            unreported: None,
        });
        Arc::new(Self {
            guards: Arc::clone(guards),
            destroy: Box::new(destroy),
            table,
            destroyed_one: Condvar::new(),
        })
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

    /// Destroys those that are left, newest first, and goes on past errors. It also waits for any
    /// that another thread is destroying, since what the teardown destroys next may be their parent.
    ///
    /// # Safety
    /// No work uses any of them.
    pub(super) unsafe fn destroy_all(&self) -> Result<()> {
        let numbers = Vec::from_iter(lock(&self.table).live.keys().copied());
        let destroyed =
            Error::collect(numbers.into_iter().rev().map(|number| self.destroy(number)));
        let idle = self.destroyed_one.wait_while(lock(&self.table), |it| it.in_progress > 0);
        let earlier = idle.unwrap_or_else(PoisonError::into_inner).unreported.take();
        Error::collect([earlier.map_or(Ok(()), Err), destroyed])
    }

    fn destroy(&self, number: u64) -> Result<()> {
        let Ok(_active) = self.guards.release.enter("destroy") else { return Ok(()) };
        let mut table = lock(&self.table);
        let Some(child) = table.live.remove(&number) else { return Ok(()) };
        table.in_progress += 1;
        drop(table);
        let mut child = child.write().unwrap_or_else(PoisonError::into_inner).take();
        let destroyed = child.as_mut().map_or(Ok(()), |child| (self.destroy)(number, child));
        // Before the child is dropped, which may run a user's destructor that panics.
        lock(&self.table).in_progress -= 1;
        self.destroyed_one.notify_all();
        destroyed
    }
}

impl<T: ?Sized> Drop for DestroyOnDrop<T> {
    fn drop(&mut self) {
        if let Err(error) = self.children.destroy(self.number) {
            lock(&self.children.table).unreported.get_or_insert(error);
        }
    }
}
