//! A graph is a command buffer that is recorded once, and submitted as it is for each replay.
//!
//! There is no `update`: a recorded command cannot be changed, so that would be compiling again.

use crate::command_buffer::{CommandBuffer, Usage};
use crate::encoder::Encoder;
use crate::gpu::Gpu;
use crate::pitched::RowKernels;
use crate::scratch::Scratch;
use ash::vk;
use offload_hal::{CommandList, Graph, GraphHandle, Result};
use std::sync::Arc;

pub(crate) struct VulkanGraph {
    /// `None` once the graph has been destroyed.
    recording: Option<Recording>,
    scratch: Scratch,
}

/// A share of a graph's command buffer. The graph has one, and so has each recent replay, for the
/// reason that [`virtual_queue`](crate::virtual_queue) gives. Dropping a share destroys nothing.
pub(crate) struct Recording(Arc<CommandBuffer>);

impl Recording {
    /// Takes another share of the graph with this handle.
    ///
    /// # Safety
    /// The handle is that of a live [`VulkanGraph`].
    #[inline]
    pub(crate) unsafe fn share(handle: GraphHandle) -> Self {
        let buffer = std::ptr::with_exposed_provenance::<CommandBuffer>(handle.0 as usize);
        // SAFETY: the handle came from `Arc::as_ptr`, and the caller guarantees that the graph
        // still has its share.
        unsafe {
            Arc::increment_strong_count(buffer);
            Self(Arc::from_raw(buffer))
        }
    }

    pub(crate) fn command_buffer(&self) -> vk::CommandBuffer {
        self.0.raw
    }

    /// Destroys the command buffer if this is the last share.
    ///
    /// # Safety
    /// The work that this share stands for is over, and the device has not been destroyed.
    pub(crate) unsafe fn release(self) {
        if let Some(mut buffer) = Arc::into_inner(self.0) {
            // SAFETY: each replay had a share until it was over. Memory that has been freed leaves
            // the command buffer invalid, and such a buffer may still be destroyed.
            unsafe { buffer.destroy() };
        }
    }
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
        let mut encoder = Encoder::new(gpu, row_kernels, Usage::Repeated)?;
        // SAFETY: the caller guarantees that the commands are valid, and nothing has been submitted.
        unsafe {
            if let Err(error) = Self::record(&mut encoder, commands) {
                encoder.destroy();
                return Err(gpu.observe(error));
            }
        }
        let recording = Some(Recording(Arc::new(encoder.buffer)));
        Ok(Some(Self { recording, scratch: encoder.resources.scratch }))
    }

    /// # Safety
    /// The commands are valid for the device, and the command buffer has never been submitted.
    unsafe fn record(encoder: &mut Encoder, commands: &CommandList) -> Result<()> {
        // SAFETY: the caller guarantees that the commands are valid and the buffer is not pending.
        // Each command is encoded right after it has been prepared.
        unsafe {
            encoder.buffer.begin()?;
            for command in commands.iter() {
                encoder.prepare(&command)?;
                encoder.encode(&command);
            }
            encoder.buffer.end().map(drop)
        }
    }
}

// SAFETY: a barrier stands between each two commands and after the last. The handle is the address
// of the shared command buffer, of which only `destroy` gives up the graph's share.
unsafe impl Graph for VulkanGraph {
    fn handle(&self) -> GraphHandle {
        let Recording(buffer) = self.recording.as_ref().expect("the graph has not been destroyed");
        GraphHandle(Arc::as_ptr(buffer).expose_provenance() as u64)
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        if let Some(recording) = self.recording.take() {
            // SAFETY: the caller guarantees that no replay is unfinished, and only they read the pages.
            unsafe {
                self.scratch.destroy(&recording.0.gpu);
                recording.release();
            }
        }
        Ok(())
    }
}
