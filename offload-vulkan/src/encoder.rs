//! Turning commands into a command buffer, for batches and graphs alike.
//!
//! It takes two steps, since a batch must refuse a command when it is submitted, but may leave the
//! driver's slow encoding to another thread. [`Encoder::prepare`] does all that can fail, and
//! [`Encoder::encode`] does the rest. A new kind of command needs an arm in each.

use crate::command_buffer::{CommandBuffer, Usage};
use crate::fill::Fill;
use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::memory::{buffer_of, places};
use crate::pitched::{RowKernels, first_row_copies};
use crate::resources::Resources;
use ash::vk;
use offload_hal::{Command, Result};
use std::sync::Arc;

/// A command buffer, and the resources that its commands use.
pub(crate) struct Encoder {
    pub(crate) buffer: CommandBuffer,
    pub(crate) resources: Resources,
    row_kernels: Arc<RowKernels>,
}

impl Encoder {
    pub(crate) fn new(gpu: &Arc<Gpu>, row_kernels: &Arc<RowKernels>, usage: Usage) -> Result<Self> {
        Ok(Self {
            buffer: CommandBuffer::new(gpu, usage)?,
            resources: Resources::default(),
            row_kernels: Arc::clone(row_kernels),
        })
    }

    /// Compiles the pipelines of `command` and writes its scratch memory. If this succeeds, the
    /// command must be encoded in its turn.
    ///
    /// # Safety
    /// The command is valid for the device.
    #[inline]
    pub(crate) unsafe fn prepare(&mut self, command: &Command<'_>) -> Result<()> {
        let (gpu, row_kernels) = (&*self.buffer.gpu, &self.row_kernels);
        self.resources.all_or_none(|resources| match *command {
            Command::Launch { kernel, geometry, arguments } => {
                // SAFETY: the caller guarantees that the kernel is this device's, and alive.
                let kernel = unsafe { Kernel::from_handle(kernel) };
                Launch { kernel, geometry, arguments }.prepare(gpu, resources)
            }
            Command::Copy { to, from, .. } => places(to, from).map(drop),
            Command::Fill { to, pattern, size } => {
                Fill::new(to, pattern, size).prepare(gpu, resources)
            }
            Command::PitchedCopy(copy) => row_kernels.prepare(gpu, copy, resources),
            Command::PitchedFill { rows, pattern } => {
                Fill::new(rows.to, pattern, rows.extent.width).prepare(gpu, resources)?;
                first_row_copies(rows).try_for_each(|it| row_kernels.prepare(gpu, &it, resources))
            }
            _ => Err(command.unsupported()),
        })
    }

    /// Adds `command` to the command buffer, ordered after all that is in it.
    ///
    /// # Safety
    /// - The command is the oldest that has been prepared and not encoded, and it is still valid.
    /// - The command buffer is recording.
    pub(crate) unsafe fn encode(&mut self, command: &Command<'_>) {
        let Self { buffer, resources, row_kernels } = self;
        // SAFETY: the caller guarantees that the buffer is recording, and that the command is valid
        // and next in `resources`. Each arm takes them in the order in which `prepare` added them.
        unsafe {
            buffer.next_operation();
            match *command {
                Command::Launch { kernel, geometry, arguments } => {
                    let kernel = Kernel::from_handle(kernel);
                    Launch { kernel, geometry, arguments }.encode(buffer, resources);
                }
                Command::Copy { to, from, size } => {
                    let (to, from) = places(to, from).expect("pageable memory is refused");
                    let region =
                        vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size };
                    buffer.copy(buffer_of(to), buffer_of(from), &[region]);
                }
                Command::Fill { to, pattern, size } => {
                    Fill::new(to, pattern, size).encode(buffer, resources);
                }
                Command::PitchedCopy(copy) => row_kernels.encode(copy, buffer, resources),
                Command::PitchedFill { rows, pattern } => {
                    Fill::new(rows.to, pattern, rows.extent.width).encode(buffer, resources);
                    buffer.next_operation();
                    for copy in first_row_copies(rows) {
                        row_kernels.encode(&copy, buffer, resources);
                    }
                }
                _ => unreachable!("`prepare` refuses a {}", command.name()),
            }
        }
    }

    /// # Safety
    /// No submission of the command buffer is pending, and the encoder is not used again.
    pub(crate) unsafe fn destroy(&mut self) {
        // SAFETY: the caller guarantees that the buffer is not pending, and only it reads the pages.
        unsafe {
            self.buffer.destroy();
            self.resources.scratch.destroy(&self.buffer.gpu);
        }
    }
}
