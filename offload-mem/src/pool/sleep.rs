//! Giving back the memory of live blocks while keeping their addresses, and mapping it again.

use super::address_space::{Extent, Mapping};
use super::backing::Backing;
use super::central::Central;
use super::thread_cache::ThreadCache;
use super::visit::Visit;
use super::zone::ZoneId;
use super::{Address, BackingError, BackingFailures, BlockState, Pool, SleepError, VirtualBacking};
use std::alloc::Layout;
use std::collections::BTreeMap;

/// What becomes of the bytes in live blocks while a pool sleeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// They are unspecified after the pool wakes.
    Discard,
    /// They are copied to the host's memory, and back when the pool wakes.
    Save,
}

/// Only a pool that is awake hands out blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wakefulness {
    Awake,
    /// One thread is putting the pool to sleep or waking it.
    Changing,
    Asleep,
}

/// The contents of sleeping extents, by address.
pub(super) type Saved = BTreeMap<u64, Vec<u8>>;

/// Sleep and wake, for a pool on virtual memory.
impl Pool {
    /// Gives all memory back to the backing, and says how many bytes that was. Live blocks keep
    /// their addresses, but nothing may touch them until [`wake`](Self::wake). Meanwhile lookups
    /// and frees work, and allocations are refused. A pool that is asleep already stays as it is.
    ///
    /// # Errors
    /// After [`SleepError::Unmapping`] the pool is asleep, and waking it maps those addresses again
    /// only if they hold a block. After any other error it is awake, with
    /// its blocks untouched.
    pub fn sleep(&self, contents: Contents) -> Result<u64, SleepError> {
        let Backing::Virtual(backing) = &self.backing else { return Err(SleepError::NotVirtual) };
        self.outlast_pending_frees()?;
        let mut visit = Visit::new(self);
        if !visit.begin_change(Wakefulness::Awake) {
            return Ok(0);
        }
        drop(visit);
        self.for_each_cache(ThreadCache::close);
        let has_retired = self.snapshot().iter().any(|entry| entry.state == BlockState::Pending);
        let mut visit = Visit::new(self);
        visit.wait_while(|central| central.ledger.callers > 0);
        let reserved = visit.central().ledger.reserved;
        let prepared = match contents {
            _ if has_retired || !visit.central().pending.is_empty() => {
                Err(SleepError::PendingFrees)
            }
            Contents::Discard => Ok(()),
            Contents::Save => visit.save_all(&**backing),
        };
        if let Err(error) = prepared {
            visit.end_change(Wakefulness::Awake);
            return Err(error);
        }
        visit.unmap_all(&**backing);
        visit.end_change(Wakefulness::Asleep);
        visit.shrink(u64::MAX);
        visit.release_empty_ranges();
        BackingFailures::check(visit.failures).map(|()| reserved).map_err(SleepError::Unmapping)
    }

    /// Maps memory behind the live blocks again, and restores their contents if those were saved.
    /// A pool that is awake already stays as it is.
    ///
    /// # Errors
    /// After an error the pool is still asleep and has lost nothing, so it can be woken later.
    pub fn wake(&self) -> Result<(), SleepError> {
        let Backing::Virtual(backing) = &self.backing else { return Ok(()) };
        match self.try_to_wake(&**backing) {
            // Blocks whose frees were deferred during the sleep may be all that does not fit.
            Err(SleepError::OutOfMemory { .. }) if self.pending_blocks() > 0 => {
                self.outlast_pending_frees()?;
                self.try_to_wake(&**backing)
            }
            woken => woken,
        }
    }

    fn try_to_wake(&self, backing: &dyn VirtualBacking) -> Result<(), SleepError> {
        let mut visit = Visit::new(self);
        visit.wait_while(|central| central.wakefulness == Wakefulness::Changing);
        if visit.central().wakefulness == Wakefulness::Asleep {
            // Blocks that were freed meanwhile need no memory.
            visit.shrink(u64::MAX);
        }
        if !visit.begin_change(Wakefulness::Asleep) {
            return Ok(());
        }
        let saved = std::mem::take(&mut visit.central().saved);
        let Err(cause) = visit.map_all(backing, &saved) else {
            visit.end_change(Wakefulness::Awake);
            return Ok(());
        };
        visit.unmap_all(backing);
        let central = visit.central();
        central.saved = saved;
        let needed = central.held();
        visit.end_change(Wakefulness::Asleep);
        if matches!(cause, BackingError::OutOfMemory) && visit.failures.is_empty() {
            return Err(SleepError::OutOfMemory { needed });
        }
        visit.failures.insert(0, cause);
        Err(SleepError::Backing(BackingFailures(visit.failures)))
    }

    /// Whether allocations are refused until the pool is woken.
    pub fn is_asleep(&self) -> bool {
        self.central().wakefulness != Wakefulness::Awake
    }

    fn outlast_pending_frees(&self) -> Result<(), SleepError> {
        self.poll_counters().map_err(SleepError::Backing)?;
        let awaited = self.central().pending.newest_points();
        for point in awaited {
            self.wait_for(point).map_err(|failure| SleepError::Backing(failure.into()))?;
        }
        Ok(())
    }
}

impl Central {
    fn extents(&self) -> Vec<(ZoneId, Extent)> {
        let spaces =
            ZoneId::BACKED.into_iter().filter_map(|id| Some((id, self.zones[id].space.as_ref()?)));
        spaces
            .flat_map(|(id, space)| space.extents.values().map(move |extent| (id, *extent)))
            .collect()
    }

    fn set_mapping(&mut self, zone: ZoneId, extent: Extent, mapping: Mapping) {
        self.zones[zone].mapped().0.extents.insert(extent.address, Extent { mapping, ..extent });
    }
}

impl Visit<'_> {
    /// Starts a change if the pool is in the state `from`, once any other change has ended.
    fn begin_change(&mut self, from: Wakefulness) -> bool {
        self.wait_while(|central| central.wakefulness == Wakefulness::Changing);
        let wakefulness = &mut self.central().wakefulness;
        let is_needed = *wakefulness == from;
        if is_needed {
            *wakefulness = Wakefulness::Changing;
        }
        is_needed
    }

    fn end_change(&mut self, wakefulness: Wakefulness) {
        self.central().wakefulness = wakefulness;
        self.pool.backing_call_ended.notify_all();
    }

    fn save_all(&mut self, backing: &dyn VirtualBacking) -> Result<(), SleepError> {
        let central = self.central();
        let idle =
            Vec::from_iter(ZoneId::BACKED.into_iter().flat_map(|id| central.idle_pieces(id)));
        let mut in_use =
            BTreeMap::from_iter(central.extents().iter().map(|(_, it)| (it.address, it.size)));
        idle.iter().for_each(|piece| _ = in_use.remove(&piece.address));
        let (mut saved, needed) = (Saved::new(), in_use.values().sum());
        for (address, size) in in_use {
            let copy = self.call(|| {
                let mut copy = zeroed(size as usize).ok_or(BackingError::OutOfMemory)?;
                backing.save(Address(address), &mut copy).map(|()| copy)
            });
            match copy {
                Ok(copy) => _ = saved.insert(address, copy),
                Err(BackingError::OutOfMemory) => return Err(SleepError::OutOfMemory { needed }),
                Err(failure) => return Err(SleepError::Backing(failure.into())),
            }
        }
        self.central().saved = saved;
        Ok(())
    }

    fn unmap_all(&mut self, backing: &dyn VirtualBacking) {
        for (zone, extent) in self.central().extents() {
            let mapping =
                if self.unmap(backing, extent) { Mapping::Asleep } else { Mapping::Doubtful };
            self.central().set_mapping(zone, extent, mapping);
        }
    }

    fn map_all(&mut self, backing: &dyn VirtualBacking, saved: &Saved) -> Result<(), BackingError> {
        for (zone, extent) in self.central().extents() {
            let handle = self.call(|| backing.map(Address(extent.address), extent.size))?;
            self.central().ledger.obtained(extent.size);
            self.central().set_mapping(zone, extent, Mapping::Mapped(handle));
        }
        for (address, copy) in saved {
            self.call(|| backing.restore(Address(*address), copy))?;
        }
        Ok(())
    }
}

/// Like `vec![0; size]`, which writes no page, but gives `None` where that would abort.
fn zeroed(size: usize) -> Option<Vec<u8>> {
    let layout = Layout::array::<u8>(size).ok().filter(|_| size > 0)?;
    // SAFETY: the layout is not empty. The vector gets that many zeros from the global allocator.
    unsafe {
        let start = std::alloc::alloc_zeroed(layout);
        (!start.is_null()).then(|| Vec::from_raw_parts(start, size, size))
    }
}
