//! The memory that a launch can reach, besides its module's own.

/// Where memory is, as far as it matters to a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// On the device.
    Device,
    /// On the device, and kernels may only read it.
    ReadOnly,
    /// The host may touch it while the kernel runs.
    Host,
    /// Like `Host`, behind a bus that has no atomics.
    HostWithoutAtomics,
}

/// Bytes that a kernel may touch.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    /// Their first address on the device.
    pub start: u64,
    /// How many there are.
    pub bytes: u64,
    /// Their first address in this process.
    pub host: u64,
    /// Where they are.
    pub residence: Residence,
}

impl Allocation {
    #[inline]
    pub(crate) fn holds(&self, address: u64, bytes: u64) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset < self.bytes && bytes <= self.bytes - offset
    }
}

/// What a launch runs on.
///
/// # Safety
/// An allocation that [`find`](Self::find) gives is readable and, unless it is read-only, writable
/// at `host`, until the launch ends or [frees](Self::free) it. Its two addresses agree modulo 32.
pub unsafe trait Device {
    /// The allocation around an address, or why the kernel may not touch it.
    fn find(&mut self, address: u64) -> Result<Allocation, String>;

    /// Serves the kernel's `malloc`. Zero means that there is no room.
    fn allocate(&mut self, _bytes: u64) -> u64 {
        0
    }

    /// Serves the kernel's `free`.
    fn free(&mut self, _address: u64) -> Result<(), String> {
        Err("malloc did not give it".into())
    }

    /// Takes the text of the kernel's `vprintf`.
    fn print(&mut self, text: &str) {
        print!("{text}");
    }
}

/// A device with no memory, for kernels that use only their module's variables.
#[derive(Clone, Copy, Debug)]
pub struct NoMemory;

// SAFETY: it gives no allocation.
unsafe impl Device for NoMemory {
    fn find(&mut self, _address: u64) -> Result<Allocation, String> {
        Err("outside any allocation".into())
    }
}
