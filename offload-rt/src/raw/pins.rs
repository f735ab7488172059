//! Registration of host memory that counts its users.

use super::Device;
use offload_hal::{DevicePtr, Error, ErrorKind, HostPtr, Result, lock};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// By the host's address of each range.
#[derive(Default)]
pub(super) struct Pins(Mutex<BTreeMap<usize, Pin>>);

struct Pin {
    size: usize,
    address: DevicePtr,
    users: usize,
    /// A pool's host memory needs no registration.
    is_registered: bool,
}

/// Pinning for callers who do not know of each other.
impl Device {
    /// Like [`register_host`](Self::register_host), but a range inside a pinned one only adds a user
    /// to that. Any other overlap is refused.
    ///
    /// # Safety
    /// The bytes stay allocated until their last user has [unpinned](Self::unpin) them.
    pub unsafe fn pin(&self, start: HostPtr, size: usize) -> Result<DevicePtr> {
        self.check_not_inherited("pin")?;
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
        let mut pins = lock(&self.state.pins.0);
        match pins.range_mut(..end).next_back().filter(|(other, pin)| *other + pin.size > first) {
            Some((&other, pin)) if other <= first && end <= other + pin.size => {
                pin.users += 1;
                return Ok(pin.address.offset((first - other) as u64));
            }
            Some(_) => return Err(refuse("overlap a pinned range without lying inside it")),
            None => {}
        }
        let same = DevicePtr(first as u64);
        let pooled = self.block(same).filter(|block| {
            block.host.is_some_and(|host| host.as_ptr().addr() as u64 == block.address.0)
                && end as u64 <= block.address.0 + block.size
        });
        let address = match pooled {
            Some(_) => same,
            // SAFETY: the caller's contract.
            None => unsafe { self.register_host(start, size as u64) }?,
        };
        pins.insert(first, Pin { size, address, users: 1, is_registered: pooled.is_none() });
        Ok(address)
    }

    /// Takes one user from the pinned range around `inside`. The last one's call
    /// [forgets](Self::forget) the range.
    pub fn unpin(&self, inside: HostPtr) -> Result<()> {
        self.check_not_inherited("unpin")?;
        let (mut pins, address) = (lock(&self.state.pins.0), inside.as_ptr().addr());
        let below = pins.range_mut(..=address).next_back();
        let Some((&first, pin)) = below.filter(|(first, pin)| address - **first < pin.size) else {
            let message = format!("{address:#x} is not pinned");
            return Err(Error::new(ErrorKind::InvalidPointer, "unpin", message));
        };
        if pin.users > 1 {
            pin.users -= 1;
            return Ok(());
        }
        if pin.is_registered {
            self.forget(pin.address)?;
        }
        pins.remove(&first);
        Ok(())
    }
}
