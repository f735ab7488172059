//! Registration of host memory that counts its users.

use super::Device;
use crate::raw::pins::Pin;
use offload_hal::{DevicePtr, Error, ErrorKind, HostPtr, Memory, MemoryKind, Result, lock};
use std::sync::Arc;

/// Pinning for callers who do not know of each other.
impl Device {
    /// Like [`register_host`](Self::register_host), but a range inside one that is pinned for any
    /// device of the back end only adds a user to that. Any other overlap is refused.
    ///
    /// # Safety
    /// The bytes stay allocated until their last user has [unpinned](Self::unpin) them.
    pub unsafe fn pin(&self, start: HostPtr, size: usize) -> Result<DevicePtr> {
        self.backend().guards.acquire.check("pin")?;
        let first = start.as_ptr().addr();
        let refuse = |why| {
            Error::new(
                ErrorKind::InvalidArgument,
                "pin",
                format!("{size} bytes at {first:#x} {why}"),
            )
        };
        let end = first.checked_add(size).filter(|_| size > 0);
        let end = end.ok_or_else(|| refuse("are not a range of addresses"))?;
        let mut pins = lock(&self.backend().pins.0);
        let below =
            pins.range(..end).next_back().map(|(at, pin)| *at..at + pin.memory.size as usize);
        let key = match below.filter(|other| other.end > first) {
            Some(other) if other.start <= first && end <= other.end => other.start,
            Some(_) => return Err(refuse("overlap a pinned range without lying inside it")),
            None => {
                // SAFETY: the caller keeps the bytes allocated until they are unpinned.
                pins.insert(first, unsafe { self.first_pin(start, size as u64) }?);
                first
            }
        };
        let pin = pins.get_mut(&key).expect("it was found or inserted");
        if self.state.memory.find(pin.memory.address).is_none() {
            // SAFETY: registration is portable, and the last user's call forgets it.
            match unsafe { self.import(pin.memory) } {
                Ok(_) => pin.importers.push(Arc::clone(&self.state)),
                Err(error) => {
                    pins.retain(|_, pin| pin.users > 0);
                    return Err(error);
                }
            }
        }
        pin.users += 1;
        Ok(pin.memory.address.offset((first - key) as u64))
    }

    /// # Safety
    /// As [`pin`](Self::pin).
    unsafe fn first_pin(&self, start: HostPtr, size: u64) -> Result<Pin> {
        let same = DevicePtr(start.as_ptr().addr() as u64);
        let is_pooled = self.backend().open_devices().any(|device| {
            device.memory.find_in_pools(same).is_some_and(|block| {
                let offset = same.0 - block.start.address.0;
                let is_reachable =
                    Arc::ptr_eq(device, &self.state) || device.hal().host_registration().is_some();
                is_reachable
                    && block.start.advance(offset).host == Some(start)
                    && size <= block.size - offset
            })
        });
        let (address, importers) = match is_pooled {
            true => (same, Vec::new()),
            // SAFETY: the caller keeps the bytes allocated until they are unpinned.
            false => (unsafe { self.register_host(start, size) }?, vec![Arc::clone(&self.state)]),
        };
        let memory = Memory::new(address, size, MemoryKind::Host).with_host(Some(start));
        Ok(Pin { memory, users: 0, importers })
    }

    /// Takes one user from the pinned range around `inside`. The last one's call
    /// [ends](Self::end_import) the registration.
    pub fn unpin(&self, inside: HostPtr) -> Result<()> {
        self.check_not_inherited("unpin")?;
        let (mut pins, address) = (lock(&self.backend().pins.0), inside.as_ptr().addr());
        let below = pins.range_mut(..=address).next_back();
        let Some((&first, pin)) =
            below.filter(|(at, pin)| address - **at < pin.memory.size as usize)
        else {
            let message = format!("{address:#x} is not pinned");
            return Err(Error::new(ErrorKind::InvalidPointer, "unpin", message));
        };
        if pin.users > 1 {
            pin.users -= 1;
            return Ok(());
        }
        // Ending it waits for queues, whose callbacks may pin.
        let mut pin = pins.remove(&first).expect("it was just found");
        drop(pins);
        while let Some(importer) = pin.importers.last() {
            if let Err(error) = self.sibling(importer).end_import(pin.memory.address) {
                lock(&self.backend().pins.0).insert(first, pin);
                return Err(error);
            }
            pin.importers.pop();
        }
        Ok(())
    }
}
