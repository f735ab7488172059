//! Frees that wait for the caller's own completion counters.

use crate::pool::offload_pool;
use crate::status::offload_pool_status::{self, OFFLOAD_POOL_CALLBACK_FAILED};
use crate::status::{Failure, Result, boundary, required};
use offload_mem::{Address, AllocError, BackingError, Retired};
use offload_queue::DeferredList;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

type Lists = BTreeMap<u64, DeferredList<Retired>>;

#[derive(Debug, Default)]
pub(crate) struct Deferred {
    /// The retired blocks of each counter. No list is empty.
    lists: Mutex<Lists>,
    /// Shared while a block is in no list and not yet back in the pool.
    in_transit: RwLock<()>,
}

impl Deferred {
    fn lists(&self) -> MutexGuard<'_, Lists> {
        self.lists.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pop(&self, counter: u64, completed: u64) -> Option<Retired> {
        let mut lists = self.lists();
        let list = lists.get_mut(&counter)?;
        let block = list.reclaim(completed).next();
        if list.is_empty() {
            lists.remove(&counter);
        }
        block
    }

    /// Each counter, with the values that its blocks wait for.
    fn awaited(&self) -> Vec<(u64, u64)> {
        let lists = self.lists();
        let by_age = lists.iter().flat_map(|(counter, list)| {
            list.iter().enumerate().map(|(age, (value, _))| (age, *counter, value))
        });
        let mut all = Vec::from_iter(by_age);
        all.sort_unstable();
        all.into_iter().map(|(_, counter, value)| (counter, value)).collect()
    }
}

fn failed(error: BackingError) -> Failure {
    Failure(OFFLOAD_POOL_CALLBACK_FAILED, error.to_string())
}

impl offload_pool {
    /// A release may call the backing, so it happens outside the lock.
    fn reclaim(&self, counter: u64, completed: u64) -> usize {
        let _in_transit = self.deferred.in_transit.read();
        let blocks = std::iter::from_fn(|| self.deferred.pop(counter, completed));
        blocks.map(|block| self.pool.release(block).expect("this pool retired it")).count()
    }

    pub(crate) fn poll_counters(&self) -> Result<()> {
        let counters = Vec::from_iter(self.deferred.lists().keys().copied());
        for counter in counters {
            let Some(completed) = self.callbacks.completed(counter) else { break };
            self.reclaim(counter, completed.map_err(failed)?);
        }
        Ok(())
    }

    #[cold]
    pub(crate) fn reclaim_and_allocate(&self, size: u64, align: u64) -> Result<Address> {
        self.with_reclaiming(|| self.pool.allocate(size, align))
    }

    /// Polls and tries. While that runs out of memory, it waits for the oldest deferred frees.
    pub(crate) fn with_reclaiming<T>(
        &self,
        attempt: impl Fn() -> std::result::Result<T, AllocError>,
    ) -> Result<T> {
        let is_full = |result: &_| matches!(result, Err(AllocError::OutOfMemory(_)));
        self.poll_counters()?;
        let mut result = attempt();
        if is_full(&result) {
            let mut awaited = self.deferred.awaited().into_iter();
            while let Some((counter, value)) = awaited.next().filter(|_| is_full(&result)) {
                let Some(waited) = self.callbacks.wait(counter, value) else { break };
                waited.map_err(failed)?;
                if self.reclaim(counter, value) > 0 {
                    result = attempt();
                }
            }
        }
        if is_full(&result) {
            // Another thread may be doing the reclaiming.
            drop(self.deferred.in_transit.write());
            result = attempt();
        }
        Ok(result?)
    }
}

/// Frees a block, with the checks of `offload_pool_free`, but keeps its memory from reuse until your
/// counter has reached `value`. `counter` is any number that names one, such as a stream's handle.
/// It runs no callback.
#[unsafe(no_mangle)]
pub extern "C" fn offload_pool_free_after(
    pool: Option<&offload_pool>,
    address: u64,
    counter: u64,
    value: u64,
) -> offload_pool_status {
    boundary(|| {
        let pool = required(pool, "pool")?;
        let block = pool.pool.retire(Address(address))?;
        pool.deferred.lists().entry(counter).or_default().push(value, block);
        Ok(())
    })
}

/// Says that `counter` has reached `completed`, which frees the blocks that waited for that.
#[unsafe(no_mangle)]
pub extern "C" fn offload_pool_reclaim(
    pool: Option<&offload_pool>,
    counter: u64,
    completed: u64,
) -> offload_pool_status {
    boundary(|| required(pool, "pool").map(|pool| _ = pool.reclaim(counter, completed)))
}
