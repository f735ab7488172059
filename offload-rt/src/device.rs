//! A device, for the safe API.

use crate::{
    Buffer, HostVisible, Image, MailboxBuilder, MemoryKind, Module, PinnedBuffer, Pod, Program,
    Properties, Result, SharedBuffer, Stats, raw,
};
use std::fmt;

/// An open device. Clones are cheap, and name the same device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device(raw::Device);

impl Device {
    /// Its description and limits.
    pub fn properties(&self) -> &Properties {
        self.0.properties()
    }

    /// Allocates `len` zeroed elements of pinned host memory, which copies use without staging.
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<PinnedBuffer<T>> {
        self.zeroed(len)
    }

    /// Allocates `len` zeroed elements that both the CPU and kernels use directly.
    pub fn shared<T: Pod>(&self, len: usize) -> Result<SharedBuffer<T>> {
        self.zeroed(len)
    }

    /// Loads an image.
    ///
    /// # Safety
    /// Loading may run the image's constructors, so its code must be trusted.
    pub unsafe fn load(&self, image: Image<'_>) -> Result<Module> {
        // SAFETY: the caller trusts the image's code.
        unsafe { self.0.load(image) }.map(Module::from)
    }

    /// Loads the images of `program` that fit this device, or says which it has and which is needed.
    ///
    /// # Safety
    /// As [`load`](Self::load).
    pub unsafe fn load_program(&self, program: &Program<'_>) -> Result<Module> {
        // SAFETY: the caller trusts the code of the program's images.
        unsafe { self.0.load_program(program) }.map(Module::from)
    }

    /// Starts making a mailbox, through which this device's running kernels call the host.
    pub fn mailbox(&self) -> MailboxBuilder {
        self.0.mailbox()
    }

    /// See [`raw::Device::synchronize`].
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// See [`raw::Device::trim`].
    pub fn trim(&self) -> Result<u64> {
        self.0.trim()
    }

    /// The counts of one kind's pool.
    pub fn stats(&self, kind: MemoryKind) -> Stats {
        self.0.stats(kind)
    }

    /// The same device, for bare pointers.
    pub fn raw(&self) -> &raw::Device {
        &self.0
    }

    fn zeroed<T: Pod, K: HostVisible>(&self, len: usize) -> Result<Buffer<T, K>> {
        let buffer = Buffer::allocate(&self.0, None, len)?;
        // SAFETY: the memory is new, idle, mapped and `len` elements long.
        unsafe { buffer.host_elements().cast::<T>().write_bytes(0, len) };
        Ok(buffer)
    }
}

impl From<raw::Device> for Device {
    fn from(device: raw::Device) -> Self {
        Self(device)
    }
}

/// The name that selects it, such as `host:0`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
