//! The HAL's queue calls, passed on to a batcher.

use crate::batcher::Batcher;
use crate::event::VulkanEvent;
use crate::flusher::Flusher;
use crate::gpu::Gpu;
use crate::graph::Recording;
use crate::pitched::{self, RowKernels};
use crate::virtual_queue::VirtualQueuePool;
use ash::vk;
use offload_hal::{Command, Error, ErrorKind, Event, Queue, Result, lock};
use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard};

pub(crate) struct VulkanQueue {
    gpu: Arc<Gpu>,
    row_kernels: Arc<RowKernels>,
    batcher: Arc<Mutex<Batcher>>,
    flusher: Arc<Flusher>,
    /// Where the batcher's virtual queue goes back to.
    pool: Arc<VirtualQueuePool>,
}

impl VulkanQueue {
    pub(crate) fn new(
        gpu: &Arc<Gpu>,
        row_kernels: &Arc<RowKernels>,
        flusher: &Arc<Flusher>,
        pool: &Arc<VirtualQueuePool>,
    ) -> Result<Self> {
        Ok(Self {
            gpu: Arc::clone(gpu),
            row_kernels: Arc::clone(row_kernels),
            batcher: Arc::new(Mutex::new(Batcher::new(pool.take(gpu)?, row_kernels))),
            flusher: Arc::clone(flusher),
            pool: Arc::clone(pool),
        })
    }

    /// Lets `record` encode one operation of its own.
    pub(crate) fn record_native(
        &mut self,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<()> {
        self.listed_batcher()?.add(0, |batch| {
            let begun = self.gpu.unless_lost(|| batch.begin_native());
            record(&self.gpu.raw, begun.map_err(|error| self.gpu.observe(error))?);
            Ok(())
        })
    }

    /// Locks the batcher, and sees that whatever it then holds back is submitted soon.
    #[inline]
    fn listed_batcher(&self) -> Result<MutexGuard<'_, Batcher>> {
        let mut batcher = lock(&self.batcher);
        if !batcher.is_listed {
            self.flusher.list(&self.batcher)?;
            batcher.is_listed = true;
        }
        Ok(batcher)
    }

    /// Spreads `command` over many batches, whose back-pressure then bounds the driver's memory.
    ///
    /// # Safety
    /// The command is valid for the device.
    #[cold]
    unsafe fn submit_in_pieces(&self, command: &Command<'_>) -> Result<()> {
        let mut has_begun = false;
        let submitted = pitched::for_each_piece(command, |piece| {
            // SAFETY: the caller guarantees that the command is valid, and a piece lies within it.
            unsafe { self.listed_batcher()?.push(piece) }?;
            has_begun = true;
            Ok(())
        });
        // If a later piece is refused, for lack of memory, the command can be neither finished nor
        // taken back. That counts as the loss of the device, as a failed submit does.
        submitted.map_err(|cause| if has_begun { self.gpu.lose(&cause) } else { cause })
    }

    fn owns(&self, event: &VulkanEvent) -> bool {
        Arc::ptr_eq(&event.gpu, &self.gpu)
    }
}

fn foreign_event(call: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, call, "the event is not from this Vulkan device")
}

// SAFETY: barriers stand between all operations and at the end of each command buffer, and the
// virtual queue keeps submits and callbacks in order. Whatever can fail does so before a batch
// keeps the command.
unsafe impl Queue for VulkanQueue {
    unsafe fn submit(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller guarantees that the command is valid, so a replay's graph is alive.
        unsafe {
            match *command {
                Command::Callback(callback) => lock(&self.batcher).callback(Arc::clone(callback)),
                Command::Replay { graph, .. } => {
                    lock(&self.batcher).replay(Recording::share(graph))
                }
                _ if self.row_kernels.needs_pieces(&self.gpu, command) => {
                    self.submit_in_pieces(command)
                }
                _ => self.listed_batcher()?.push(command),
            }
        }
    }

    unsafe fn record(&mut self, event: &mut dyn Event) -> Result<()> {
        let event = (event as &mut dyn Any).downcast_mut::<VulkanEvent>();
        let event =
            event.filter(|event| self.owns(event)).ok_or_else(|| foreign_event("record"))?;
        let mut batcher = lock(&self.batcher);
        if let Some(query) = event.timestamp {
            batcher.add(0, |batch| {
                // SAFETY: the caller guarantees that the query's earlier use is over, and `mark`
                // closes the batch.
                unsafe { batch.end_with_timestamp(query) };
                Ok(())
            })?;
        }
        event.point = Some(batcher.mark());
        Ok(())
    }

    unsafe fn wait_for(&mut self, event: &dyn Event) -> Result<()> {
        let event = (event as &dyn Any).downcast_ref::<VulkanEvent>();
        let event =
            event.filter(|event| self.owns(event)).ok_or_else(|| foreign_event("wait_for"))?;
        event.point.as_ref().map_or(Ok(()), |point| lock(&self.batcher).wait_for(point))
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        let mut batcher = lock(&self.batcher);
        batcher.finish();
        self.pool.give_back(Arc::clone(&batcher.queue));
        Ok(())
    }
}
