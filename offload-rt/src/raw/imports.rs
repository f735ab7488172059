//! Memory that a device's queues may use, but that no pool owns.

use offload_hal::{DevicePtr, Error, ErrorKind, Memory, Result};
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

/// Who answers for the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    Caller,
    /// The caller's, and registered with the driver by us.
    Registration,
    /// A global of the module with this number.
    Module(u64),
}

#[derive(Default)]
pub(super) struct Imports(RwLock<BTreeMap<DevicePtr, (Memory, Source)>>);

impl Imports {
    pub(super) fn insert(&self, memory: Memory, source: Source) -> Result<()> {
        let refuse = |why| {
            let message = format!("{} bytes at {:?} {why}", memory.size, memory.address);
            Err(Error::new(ErrorKind::InvalidArgument, "import", message))
        };
        let Some(last) = memory.size.checked_sub(1).and_then(|n| memory.address.0.checked_add(n))
        else {
            return refuse("are not a range of addresses");
        };
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        match all.range(..=DevicePtr(last)).next_back().map(|(_, known)| *known) {
            Some(known) if matches!(source, Source::Module(_)) && known == (memory, source) => {}
            Some((below, _)) if below.address.0 + (below.size - 1) >= memory.address.0 => {
                return refuse("overlap memory that is imported already");
            }
            _ => drop(all.insert(memory.address, (memory, source))),
        }
        Ok(())
    }

    pub(super) fn find(&self, pointer: DevicePtr) -> Option<Memory> {
        let all = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let (_, (memory, _)) = all.range(..=pointer).next_back()?;
        (pointer.0 - memory.address.0 < memory.size).then_some(*memory)
    }

    pub(super) fn of_callers(&self) -> Vec<Memory> {
        let all = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let own = all.values().filter(|(_, source)| !matches!(source, Source::Module(_)));
        own.map(|(memory, _)| *memory).collect()
    }

    /// Removes the entries in `range` whose source is `wanted`.
    pub(super) fn remove(
        &self,
        range: impl std::ops::RangeBounds<DevicePtr>,
        wanted: impl Fn(Source) -> bool,
    ) -> Vec<(Memory, Source)> {
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        all.extract_if(range, |_, (_, source)| wanted(*source)).map(|(_, entry)| entry).collect()
    }
}
