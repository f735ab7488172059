//! Pitched copies and fills, for which Vulkan has no command on buffers.
//!
//! Each row can be a region of `vkCmdCopyBuffer`, but a driver spends memory and a transfer on every
//! region. So narrow rows and many rows are copied by a built-in kernel, at a cost on the host that
//! does not depend on their number. A fill writes its first row, and copies that to the others.

use crate::command_buffer::CommandBuffer;
use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::memory::{buffer_of, places};
use crate::resources::Resources;
use crate::spirv::Spirv;
use ash::vk;
use offload_hal::{
    ArgumentPack, Command, Endpoint, Extent, Geometry, Pitch, PitchedCopy, PitchedFill, Result,
};
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock};

/// This many rows are regions however narrow they are, and one call takes this many regions.
const FEW_ROWS: usize = 64;
/// Rows of this many bytes are worth a region each.
const WIDE_ROW: u64 = 512;
/// One copy puts at most this many regions into a command buffer.
const MOST_REGIONS: u64 = 1 << 14;
/// The `local_size_x` of `copy_rows.glsl`.
const BLOCK_THREADS: u32 = 128;

/// A device's built-in kernels. Each is loaded when a copy first needs it.
pub(crate) struct RowKernels {
    words: RowKernel,
    bytes: RowKernel,
}

struct RowKernel {
    image: &'static [u8],
    /// How many bytes a thread copies.
    unit: u64,
    /// It holds `None` if the device lacks a feature that the image needs.
    loaded: OnceLock<Option<Kernel>>,
}

impl RowKernel {
    fn load(&self, gpu: &Gpu) -> Option<&Kernel> {
        let load = || {
            let module = Arc::new(Spirv::parse(self.image).ok()?);
            module.check_capabilities(&gpu.adapter.features).ok()?;
            Some(Kernel::new(&module, module.entry_points(&[]).ok()?.pop()?))
        };
        self.loaded.get_or_init(load).as_ref()
    }
}

impl RowKernels {
    pub(crate) fn new() -> Self {
        let kernel = |image, unit| RowKernel { image, unit, loaded: OnceLock::new() };
        Self {
            words: kernel(include_bytes!("../kernels/copy_words.spv"), 4),
            bytes: kernel(include_bytes!("../kernels/copy_bytes.spv"), 1),
        }
    }

    /// The kernel for `copy` and its unit, or `None` if each row is to be a region.
    fn choose(&self, gpu: &Gpu, copy: &PitchedCopy) -> Option<(&Kernel, u64)> {
        let PitchedCopy { to_pitch, from_pitch, extent, .. } = *copy;
        let most_regions = if extent.width >= WIDE_ROW { MOST_REGIONS } else { FEW_ROWS as u64 };
        if extent.rows() <= most_regions {
            return None;
        }
        let (to, from) = places(copy.to, copy.from).ok()?;
        let starts = to.address.0 | from.address.0;
        let pitches = to_pitch.row | to_pitch.plane | from_pitch.row | from_pitch.plane;
        let is_aligned = (starts | pitches | extent.width).is_multiple_of(4);
        let chosen = if is_aligned { &self.words } else { &self.bytes };
        Some((chosen.load(gpu)?, chosen.unit))
    }

    /// Whether `command` would put too many regions into one command buffer, and must be submitted
    /// in [pieces](for_each_piece). That takes unaligned rows, on a device without 8-bit storage.
    #[inline]
    pub(crate) fn needs_pieces(&self, gpu: &Gpu, command: &Command<'_>) -> bool {
        let is_too_large = |copy: &PitchedCopy| {
            copy.extent.rows() > MOST_REGIONS && self.choose(gpu, copy).is_none()
        };
        match command {
            Command::PitchedCopy(copy) => is_too_large(copy),
            Command::PitchedFill { rows, .. } => first_row_copies(rows).any(|it| is_too_large(&it)),
            _ => false,
        }
    }

    /// Adds what the launches of a built-in kernel need. Regions need nothing.
    pub(crate) fn prepare(
        &self,
        gpu: &Gpu,
        copy: &PitchedCopy,
        resources: &mut Resources,
    ) -> Result<()> {
        places(copy.to, copy.from)?;
        if let Some((kernel, unit)) = self.choose(gpu, copy) {
            for (geometry, pack) in launches(gpu, copy, unit) {
                Launch { kernel, geometry: &geometry, arguments: pack.arguments() }
                    .prepare(gpu, resources)?;
            }
        }
        Ok(())
    }

    /// # Safety
    /// - Both boxes lie in live buffers, and no row of the target shares a byte with another row.
    /// - The copy is the next that `resources` were prepared for, and `buffer` is recording.
    pub(crate) unsafe fn encode(
        &self,
        copy: &PitchedCopy,
        buffer: &mut CommandBuffer,
        resources: &mut Resources,
    ) {
        let Some((kernel, unit)) = self.choose(&buffer.gpu, copy) else {
            // SAFETY: the caller guarantees that the rows are live and apart, and the buffer is recording.
            return unsafe { encode_regions(copy, buffer) };
        };
        for (geometry, pack) in launches(&buffer.gpu, copy, unit) {
            let launch = Launch { kernel, geometry: &geometry, arguments: pack.arguments() };
            // SAFETY: `prepare` made the same launches, and the kernel touches only the rows. The
            // pieces write different bytes, so they need no barriers between them.
            unsafe { launch.encode(buffer, resources) };
        }
    }

    /// # Safety
    /// No unfinished work uses the kernels.
    pub(crate) unsafe fn destroy(&self, gpu: &Gpu) {
        for built_in in [&self.words, &self.bytes] {
            if let Some(Some(kernel)) = built_in.loaded.get() {
                // SAFETY: the caller guarantees that no unfinished work uses it.
                unsafe { kernel.destroy(gpu) };
            }
        }
    }
}

/// The copies from the first row of a fill to the rest of its plane, and to the other planes. Their
/// source has a pitch of zero. They may run in any order.
pub(crate) fn first_row_copies(rows: &PitchedFill) -> impl Iterator<Item = PitchedCopy> + use<> {
    let PitchedFill { to, pitch, extent } = *rows;
    let whole =
        PitchedCopy::new((to.into(), pitch), (to.into(), Pitch { row: 0, plane: 0 }), extent);
    let other_rows =
        whole.part([0, 1, 0], Extent { height: extent.height - 1, depth: 1, ..extent });
    let other_planes = whole.part([0, 0, 1], Extent { depth: extent.depth - 1, ..extent });
    [other_rows, other_planes].into_iter().filter(|copy| !copy.extent.is_empty())
}

/// Passes on commands that each fit a command buffer, and together do the work of `command`.
pub(crate) fn for_each_piece(
    command: &Command<'_>,
    mut take: impl FnMut(&Command<'_>) -> Result<()>,
) -> Result<()> {
    if let Command::PitchedFill { rows, pattern } = *command {
        take(&Command::Fill { to: rows.to, pattern, size: rows.extent.width })?;
    }
    let mut take_copy = |copy: &PitchedCopy| {
        let mut pieces = copy.pieces(copy.extent.width.saturating_mul(MOST_REGIONS));
        pieces.try_for_each(|piece| take(&Command::PitchedCopy(&piece)))
    };
    match *command {
        Command::PitchedCopy(copy) => take_copy(copy),
        Command::PitchedFill { rows, .. } => {
            first_row_copies(rows).try_for_each(|it| take_copy(&it))
        }
        _ => take(command),
    }
}

/// The launches of a built-in kernel that make `copy`. Each fits in one dispatch, and its threads
/// can be counted in 32 bits.
fn launches<'a>(
    gpu: &Gpu,
    copy: &'a PitchedCopy,
    unit: u64,
) -> impl Iterator<Item = (Geometry, ArgumentPack)> + use<'a> {
    let most_blocks = gpu.adapter.limits.max_compute_work_group_count[0].min(u16::MAX.into());
    copy.pieces(u64::from(most_blocks * BLOCK_THREADS) * unit).map(move |piece| {
        let mut pack = ArgumentPack::new();
        for (start, pitch) in [(piece.to, piece.to_pitch), (piece.from, piece.from_pitch)] {
            let Endpoint::Place(start) = start else { unreachable!("pageable memory is refused") };
            pack.push_word(start.address).push_word(pitch.row).push_word(pitch.plane);
        }
        let units = piece.extent.bytes() / unit;
        for count in [piece.extent.width / unit, piece.extent.height, units] {
            pack.push(&(count as u32).to_ne_bytes(), 4);
        }
        (Geometry::linear((units as u32).div_ceil(BLOCK_THREADS), BLOCK_THREADS), pack)
    })
}

/// # Safety
/// Both boxes lie in live buffers, and no row of the target shares a byte with another row.
/// `buffer` is recording.
unsafe fn encode_regions(copy: &PitchedCopy, buffer: &mut CommandBuffer) {
    let (to, from) = places(copy.to, copy.from).expect("pageable memory is refused");
    let rows = copy.to_pitch.row_offsets(copy.extent).zip(copy.from_pitch.row_offsets(copy.extent));
    let mut regions = rows.map(|(target, source)| vk::BufferCopy {
        src_offset: from.offset + source,
        dst_offset: to.offset + target,
        size: copy.extent.width,
    });
    loop {
        let group = SmallVec::<[_; FEW_ROWS]>::from_iter(regions.by_ref().take(FEW_ROWS));
        if group.is_empty() {
            return;
        }
        // SAFETY: the caller guarantees that no target row overlaps a source row. That is all that
        // valid usage 00117 asks, so the boxes may interleave in one buffer.
        unsafe { buffer.copy(buffer_of(to), buffer_of(from), &group) };
    }
}
