//! Commands that a queue holds back, so that they share one command buffer and one submit.
//!
//! Keeping a command is far cheaper than a driver's encoding of it, which another thread can do.

use crate::command_buffer::Usage;
use crate::encoder::Encoder;
use crate::gpu::Gpu;
use crate::pitched::RowKernels;
use ash::vk;
use offload_hal::{Command, CommandList, Result};
use std::sync::Arc;

/// It is recycled whole, so a steady loop allocates nothing.
pub(crate) struct Batch {
    encoder: Encoder,
    /// These have been prepared, and not encoded yet.
    commands: CommandList,
    /// A timed event is no command. It ends its batch, so there is at most one, and it comes last.
    timestamp: Option<vk::QueryPool>,
    operations: u32,
}

impl Batch {
    pub(crate) fn new(gpu: &Arc<Gpu>, row_kernels: &Arc<RowKernels>) -> Result<Box<Self>> {
        let encoder = Encoder::new(gpu, row_kernels, Usage::Once)?;
        Ok(Box::new(Self { encoder, commands: CommandList::new(), timestamp: None, operations: 0 }))
    }

    /// # Safety
    /// Its earlier work is over.
    pub(crate) unsafe fn clear(&mut self) {
        // SAFETY: the caller guarantees that the work which read the scratch memory is over.
        unsafe { self.encoder.resources.clear() };
        self.commands.clear();
        (self.timestamp, self.operations) = (None, 0);
    }

    #[inline]
    pub(crate) fn operations(&self) -> u32 {
        self.operations
    }

    #[inline]
    pub(crate) fn has_filled_a_page(&self) -> bool {
        self.encoder.resources.scratch.has_filled_a_page()
    }

    /// Accepts `command`, or refuses it whole.
    ///
    /// # Safety
    /// The command is valid for the device.
    #[inline]
    pub(crate) unsafe fn push(&mut self, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller guarantees that the command is valid.
        unsafe { self.encoder.prepare(command) }?;
        self.commands.push(*command);
        self.operations += 1;
        Ok(())
    }

    /// # Safety
    /// The query is not in use, and outlives the batch's work. Nothing is added after it.
    pub(crate) unsafe fn end_with_timestamp(&mut self, query: vk::QueryPool) {
        self.timestamp = Some(query);
        self.operations += 1;
    }

    /// Starts an operation whose commands the caller encodes.
    pub(crate) fn begin_native(&mut self) -> Result<vk::CommandBuffer> {
        self.encode_commands()?;
        let buffer = &mut self.encoder.buffer;
        // SAFETY: `encode_commands` has left the buffer recording.
        unsafe { buffer.next_operation() };
        buffer.forget_pipeline();
        self.operations += 1;
        Ok(buffer.raw)
    }

    /// Encodes the rest, and gives the command buffer to submit.
    pub(crate) fn finish(&mut self) -> Result<vk::CommandBuffer> {
        self.encode_commands()?;
        let buffer = &mut self.encoder.buffer;
        // SAFETY: `encode_commands` has left the buffer recording, and whoever set the query
        // guaranteed that it is free.
        unsafe {
            if let Some(query) = self.timestamp.take() {
                buffer.next_operation();
                buffer.write_timestamp(query);
            }
            buffer.end()
        }
    }

    fn encode_commands(&mut self) -> Result<()> {
        // SAFETY: a submitted batch is used again only after `clear`, when its work is over. The
        // commands were prepared in this order, and stay valid until they have run.
        unsafe {
            self.encoder.buffer.begin()?;
            for command in self.commands.iter() {
                self.encoder.encode(&command);
            }
        }
        self.commands.clear();
        Ok(())
    }

    /// # Safety
    /// Its work is over.
    pub(crate) unsafe fn destroy(mut self) {
        // SAFETY: the caller guarantees that the command buffer is not pending.
        unsafe { self.encoder.destroy() };
    }
}
