//! Level Zero's own handles, for work that other libraries do beside ours.

use crate::device::LevelZeroDevice;
use crate::gpu::Gpu;
use crate::memory::described;
use offload_hal::{Device, Error, ErrorKind, Memory, MemoryKind, Queue, Result};
use offload_stream::StreamQueue;
use std::{any::Any, ffi::c_void, fmt};

/// The Level Zero objects of an open device. They remain the back end's to destroy.
#[derive(Clone, Copy)]
pub struct NativeDevice<'a>(&'a Gpu);

impl<'a> NativeDevice<'a> {
    /// Fails for a device of another back end.
    pub fn of(device: &'a dyn Device) -> Result<Self> {
        let foreign =
            || Error::new(ErrorKind::WrongDevice, "NativeDevice::of", "it is not Level Zero's");
        let own = (device as &dyn Any).downcast_ref::<LevelZeroDevice>();
        own.map(|device| Self(&device.gpu)).ok_or_else(foreign)
    }

    /// The `ze_driver_handle_t`.
    pub fn driver(&self) -> *mut c_void {
        self.0.adapter.driver.0.cast()
    }

    /// The `ze_device_handle_t`.
    pub fn device(&self) -> *mut c_void {
        self.0.adapter.device.0.cast()
    }

    /// The `ze_context_handle_t`.
    pub fn context(&self) -> *mut c_void {
        self.0.context.0.cast()
    }

    /// Describes an allocation of the caller's in that context, for the runtime's `import`.
    pub fn describe(&self, start: *mut c_void, size: u64, kind: MemoryKind) -> Memory {
        described(start, size, kind)
    }
}

impl fmt::Debug for NativeDevice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.adapter.fmt(f)
    }
}

/// Lends a queue's immediate `ze_command_list_handle_t`. Call it from the runtime's `Queue::native`.
/// The commands follow the queue's earlier work and precede its later work, but on an older driver
/// they are not ordered among themselves.
pub fn with_command_list(
    queue: &mut dyn Queue,
    work: impl FnOnce(*mut c_void) -> Result<()>,
) -> Result<()> {
    StreamQueue::<Gpu>::with_stream(queue, |gpu, list| work(list.lend(gpu)?.cast()))
}
