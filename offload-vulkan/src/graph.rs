//! A graph is a command buffer that is recorded once, and submitted as it is for each replay.
//!
//! There is no `update`: a recorded command cannot be changed, so that would be compiling again.

use crate::command_buffer::Usage;
use crate::encoder::Encoder;
use crate::gpu::Gpu;
use crate::pitched::RowKernels;
use ash::vk::{self, Handle};
use offload_hal::{CommandList, Graph, GraphHandle, Result};
use std::sync::Arc;

pub(crate) struct VulkanGraph {
    encoder: Encoder,
}

impl VulkanGraph {
    /// `None` if some command is too large for one command buffer.
    ///
    /// # Safety
    /// The commands are valid for the device.
    pub(crate) unsafe fn compile(
        gpu: &Arc<Gpu>,
        row_kernels: &Arc<RowKernels>,
        commands: &CommandList,
    ) -> Result<Option<Self>> {
        gpu.check()?;
        if commands.iter().any(|command| row_kernels.needs_pieces(gpu, &command)) {
            return Ok(None);
        }
        let mut graph = Self { encoder: Encoder::new(gpu, row_kernels, Usage::Repeated)? };
        // SAFETY: the caller guarantees that the commands are valid, and nothing has been submitted.
        unsafe {
            if let Err(error) = graph.record(commands) {
                graph.encoder.destroy();
                return Err(gpu.observe(error));
            }
        }
        Ok(Some(graph))
    }

    /// # Safety
    /// The commands are valid for the device, and the command buffer has never been submitted.
    unsafe fn record(&mut self, commands: &CommandList) -> Result<()> {
        // SAFETY: the caller guarantees that the commands are valid and the buffer is not pending.
        // Each command is encoded right after it has been prepared.
        unsafe {
            self.encoder.buffer.begin()?;
            for command in commands.iter() {
                self.encoder.prepare(&command)?;
                self.encoder.encode(&command);
            }
            self.encoder.buffer.end().map(drop)
        }
    }

    /// What a replay of the graph with this handle submits.
    #[inline]
    pub(crate) fn command_buffer(handle: GraphHandle) -> vk::CommandBuffer {
        vk::CommandBuffer::from_raw(handle.0)
    }
}

// SAFETY: a barrier stands between each two commands and after the last. The handle is the command
// buffer, which only `destroy` frees.
unsafe impl Graph for VulkanGraph {
    fn handle(&self) -> GraphHandle {
        GraphHandle(self.encoder.buffer.raw.as_raw())
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: the caller guarantees that no replay is unfinished. Memory that has been freed
        // leaves the command buffer invalid, and such a buffer may still be destroyed.
        unsafe { self.encoder.destroy() };
        Ok(())
    }
}
