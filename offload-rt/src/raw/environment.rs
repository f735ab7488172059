//! What a launch gets besides its arguments: a reduction buffer, block memory, and a mailbox.

use super::mailbox::Attendance;
use super::{Kernel, Mailbox, Queue};
use offload_hal::{ArgumentPack, ErrorKind, Geometry, MemoryKind, Place, Result};
use offload_mem::Holder;
use offload_queue::Fences;

/// Before the blocks' parts of a reduction buffer comes a zeroed count, for them to find the last.
const COUNT_BYTES: u64 = 64;
const ALIGNMENT: u64 = 64;

/// What happens if a launch asks for more block memory than the device has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overflow {
    /// The launch is refused.
    #[default]
    Fail,
    /// The kernel runs with none, and its environment says so.
    RunWithout,
    /// Each block gets that much device memory instead.
    UseGlobalMemory,
}

/// What a launch asks for. All of it comes from the pool, and returns when the launch is seen to end.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Environment<'a> {
    reduction: u32,
    block_memory: u32,
    overflow: Overflow,
    mailbox: Option<&'a Mailbox>,
}

impl<'a> Environment<'a> {
    /// Asks for nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// A reduction buffer of `bytes` for each block.
    pub fn reduction(self, bytes: u32) -> Self {
        Self { reduction: bytes, ..self }
    }

    /// `bytes` of dynamic memory for each block, unless the geometry has more.
    pub fn block_memory(self, bytes: u32, overflow: Overflow) -> Self {
        Self { block_memory: bytes, overflow, ..self }
    }

    /// Lets the kernel call the host.
    pub fn mailbox(self, mailbox: &'a Mailbox) -> Self {
        Self { mailbox: Some(mailbox), ..self }
    }

    /// A kernel that needs some block memory cannot run with none, nor without the real thing.
    pub(crate) fn at_least(self, reduction: u32, block_memory: u32) -> Self {
        let overflow = if block_memory > 0 { Overflow::Fail } else { self.overflow };
        Self { reduction: self.reduction.max(reduction), overflow, ..self }
    }
}

/// The environment of one launch. Drop it once the launch has been submitted to the same queue.
#[derive(Debug)]
#[must_use]
pub struct Provisions<'q> {
    queue: &'q Queue,
    reduction: Option<Place>,
    spilled: Option<Place>,
    attendance: Option<Attendance>,
    block_memory_bytes: u32,
    reduction_bytes: u32,
}

impl Queue {
    /// Gets what a launch of `kernel` asks for, and sets the block memory of `geometry`.
    pub fn provide(
        &self,
        kernel: &Kernel,
        geometry: &mut Geometry,
        asked: Environment<'_>,
    ) -> Result<Provisions<'_>> {
        let wanted = asked.block_memory.max(geometry.block_memory);
        let (native, granted) = match asked.overflow {
            _ if wanted <= kernel.max_block_memory() => (wanted, wanted),
            Overflow::Fail => (wanted, wanted),
            Overflow::RunWithout => (0, 0),
            Overflow::UseGlobalMemory => (0, wanted),
        };
        geometry.block_memory = native;
        kernel.check_geometry(geometry)?;
        if geometry.grid[1..] != [1, 1] || geometry.block[1..] != [1, 1] {
            let why = "an environment is laid out for one axis".into();
            return Err(kernel.refuse(ErrorKind::InvalidGeometry, why));
        }
        let mut provisions = Provisions {
            queue: self,
            reduction: None,
            spilled: None,
            attendance: None,
            block_memory_bytes: granted,
            reduction_bytes: asked.reduction,
        };
        let blocks = geometry.blocks().max(1);
        if asked.reduction > 0 {
            let buffer = self.temporary(COUNT_BYTES + blocks * u64::from(asked.reduction))?;
            // SAFETY: the block is this queue's from here on, and longer than the count.
            unsafe { self.fill_place(*provisions.reduction.insert(buffer), &[0], 4) }?;
        }
        if granted > native {
            let each = u64::from(granted).next_multiple_of(ALIGNMENT);
            provisions.spilled = Some(self.temporary(blocks * each)?);
        }
        provisions.attendance = asked.mailbox.map(|mailbox| mailbox.attend(self)).transpose()?;
        Ok(provisions)
    }

    fn temporary(&self, size: u64) -> Result<Place> {
        let (device, queue) = (self.device(), Some(&self.timeline));
        device
            .allocate_tracked(Holder::Runtime, queue, MemoryKind::Device, size, ALIGNMENT)
            .map(|(place, _)| place)
    }
}

impl Provisions<'_> {
    pub(crate) const BYTES: usize = 32;

    /// Appends the argument that a kernel takes as `offload_environment`.
    pub fn push_to(&self, pack: &mut ArgumentPack) {
        let address = |place: Option<Place>| place.map_or(0, |place| place.address.0);
        let mailbox = self.attendance.as_ref().map(Attendance::slots);
        let sizes = bytemuck::cast([self.block_memory_bytes, self.reduction_bytes]);
        let words = [address(self.reduction), address(self.spilled), address(mailbox), sizes];
        pack.push(bytemuck::bytes_of(&words), 8);
    }
}

impl Drop for Provisions<'_> {
    fn drop(&mut self) {
        for place in self.reduction.iter().chain(&self.spilled) {
            self.queue.device().free_tracked(
                Holder::Runtime,
                place,
                Fences::from_iter([self.queue.timeline.tail()]),
            );
        }
        self.attendance.take().into_iter().for_each(|attendance| attendance.end_after(self.queue));
    }
}
