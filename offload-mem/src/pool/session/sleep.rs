//! The steps of going to sleep and waking: saving, unmapping, mapping and restoring extents.

use super::calls::BackingSession;
use crate::pool::central::{Saved, SleepState};
use crate::pool::interface::{Address, BackingError, SleepError, VirtualBacking};
use crate::pool::zone::{Mapping, ZoneId};
use std::alloc::Layout;
use std::collections::BTreeMap;

impl BackingSession<'_> {
    /// Starts a change if the pool is in the state `from`, once any other change has ended.
    pub(crate) fn begin_change(&mut self, from: SleepState) -> bool {
        self.wait_while(|central| central.sleep_state == SleepState::Changing);
        let sleep_state = &mut self.central().sleep_state;
        let is_needed = *sleep_state == from;
        if is_needed {
            *sleep_state = SleepState::Changing;
        }
        is_needed
    }

    pub(crate) fn end_change(&mut self, sleep_state: SleepState) {
        self.central().sleep_state = sleep_state;
        self.call_ended.notify_all();
    }

    pub(crate) fn save_all(&mut self, backing: &dyn VirtualBacking) -> Result<(), SleepError> {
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

    pub(crate) fn unmap_all(&mut self, backing: &dyn VirtualBacking) {
        for (zone, extent) in self.central().extents() {
            let mapping =
                if self.unmap(backing, extent) { Mapping::Asleep } else { Mapping::UnmapFailed };
            self.central().set_mapping(zone, extent, mapping);
        }
    }

    pub(crate) fn map_all(
        &mut self,
        backing: &dyn VirtualBacking,
        saved: &Saved,
    ) -> Result<(), BackingError> {
        for (zone, extent) in self.central().extents() {
            let handle = self.call(|| backing.map(Address(extent.address), extent.size))?;
            self.central().usage.obtained(extent.size);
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
