//! The HAL's queue calls as operations of a batch.

use crate::batch::{Batch, Command};
use crate::batcher::Batcher;
use crate::device::Lanes;
use crate::event::VulkanEvent;
use crate::fill;
use crate::flusher::Flusher;
use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::lane::Lane;
use ash::vk::{self, Handle};
use offload_hal::{
    self as hal, Arguments, Endpoint, Error, ErrorKind, Event, Geometry, KernelHandle, Place,
    Queue, Result, lock,
};
use std::any::Any;
use std::sync::{Arc, Mutex};

pub(crate) struct VulkanQueue {
    gpu: Arc<Gpu>,
    batcher: Arc<Mutex<Batcher>>,
    flusher: Arc<Flusher>,
    home: Arc<Mutex<Lanes>>,
}

impl VulkanQueue {
    pub(crate) fn new(lane: Arc<Lane>, flusher: &Arc<Flusher>, home: &Arc<Mutex<Lanes>>) -> Self {
        Self {
            gpu: Arc::clone(&lane.gpu),
            batcher: Arc::new(Mutex::new(Batcher::new(lane))),
            flusher: Arc::clone(flusher),
            home: Arc::clone(home),
        }
    }

    /// Records one operation, and sees that it is submitted soon.
    #[inline]
    pub(crate) fn operation(
        &mut self,
        weight: u64,
        record: impl FnOnce(&Gpu, &mut Batch) -> Result<()>,
    ) -> Result<()> {
        let mut batcher = lock(&self.batcher);
        if !batcher.is_listed {
            self.flusher.list(&self.batcher)?;
            batcher.is_listed = true;
        }
        batcher.operation(weight, record)
    }

    fn own_event(&self, event: &VulkanEvent) -> bool {
        Arc::ptr_eq(&event.gpu, &self.gpu)
    }
}

fn foreign_event(call: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, call, "the event is not from this Vulkan device")
}

impl VulkanQueue {
    unsafe fn copy(&mut self, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
        let (Endpoint::Place(to), Endpoint::Place(from)) = (to, from) else {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "copy",
                "Vulkan copies only between buffers",
            ));
        };
        let [target, source] = [to, from].map(|place| vk::Buffer::from_raw(place.handle));
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
        self.operation(size / 4, |_, batch| {
            // SAFETY: the caller's contract.
            unsafe {
                batch.next_operation().add(Command::Copy { from: source, to: target, region })
            };
            Ok(())
        })
    }

    unsafe fn fill(&mut self, to: Place, pattern: &[u8], size: u64) -> Result<()> {
        // SAFETY: the caller's contract.
        self.operation(size / 4, |gpu, batch| unsafe {
            fill::record(gpu, batch, to, pattern, size)
        })
    }

    unsafe fn launch(
        &mut self,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        // SAFETY: a handle is the address of a kernel, which the caller keeps valid.
        self.operation(geometry.threads(), |gpu, batch| unsafe {
            let kernel: &Kernel = &*std::ptr::with_exposed_provenance(kernel.0 as usize);
            kernel.record(gpu, batch, geometry, arguments)
        })
    }
}

// SAFETY: barriers stand between all operations and at the end of each batch, and the lane keeps
// batches and callbacks in order. Whatever can fail does so before a command is recorded.
unsafe impl Queue for VulkanQueue {
    unsafe fn submit(&mut self, command: &hal::Command<'_>) -> Result<()> {
        // SAFETY: each arm passes on the parts of the command, which the caller says is valid.
        unsafe {
            match *command {
                hal::Command::Copy { to, from, size } => self.copy(to, from, size),

                hal::Command::Fill { to, pattern, size } => self.fill(to, pattern, size),
                hal::Command::Launch { kernel, geometry, arguments } => {
                    self.launch(kernel, geometry, arguments)
                }
                hal::Command::Callback(callback) => {
                    lock(&self.batcher).callback(Arc::clone(callback))
                }
                _ => Err(command.unsupported()),
            }
        }
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event = (event as &mut dyn Any).downcast_mut::<VulkanEvent>();
        let event =
            event.filter(|event| self.own_event(event)).ok_or_else(|| foreign_event("record"))?;
        if let Some(query) = event.timestamp {
            self.operation(0, |_, batch| {
                // SAFETY: the query's earlier use is over, and the event outlives this one.
                unsafe { batch.next_operation().add(Command::Timestamp(query)) };
                Ok(())
            })?;
        }
        event.point = Some(lock(&self.batcher).mark());
        Ok(())
    }

    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<VulkanEvent>();
        let event =
            event.filter(|event| self.own_event(event)).ok_or_else(|| foreign_event("wait_for"))?;
        event.point.as_ref().map_or(Ok(()), |point| lock(&self.batcher).wait_for(point))
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        let mut batcher = lock(&self.batcher);
        batcher.finish();
        lock(&self.home).spare.push(Arc::clone(&batcher.lane));
        Ok(())
    }
}
