//! What a launch gets besides its arguments: a reduction buffer, block memory, and a mailbox.

use super::mailbox::MailboxSession;
use super::{Kernel, Mailbox, Queue};
use offload_hal::{ArgumentPack, DevicePtr, ErrorKind, Geometry, MemoryKind, Place, Result};
use offload_mem::Holder;
use offload_queue::Fences;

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
    pub(crate) mailbox: Option<&'a Mailbox>,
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

    /// Raises it to what a signature needs. A kernel that needs block memory gets the device's own,
    /// or is refused.
    pub(crate) fn at_least(self, reduction: u32, block_memory: u32) -> Self {
        let overflow = if block_memory > 0 { Overflow::Fail } else { self.overflow };
        Self { reduction: self.reduction.max(reduction), overflow, ..self }
    }

    /// Works out what a launch of `kernel` gets, and sets the block memory of `geometry`.
    pub(crate) fn lay_out(
        self,
        kernel: &Kernel,
        geometry: &mut Geometry,
    ) -> Result<EnvironmentLayout> {
        let wanted = self.block_memory.max(geometry.block_memory);
        let (native, granted) = match self.overflow {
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
        let blocks = geometry.blocks().max(1);
        // The count is padded, so that the blocks' parts are aligned.
        let reduction = if self.reduction > 0 {
            EnvironmentLayout::ALIGNMENT + blocks * u64::from(self.reduction)
        } else {
            0
        };
        let spilled =
            blocks * u64::from(granted - native).next_multiple_of(EnvironmentLayout::ALIGNMENT);
        Ok(EnvironmentLayout {
            sizes: [reduction, spilled],
            block_memory_bytes: granted,
            reduction_bytes: self.reduction,
        })
    }
}

/// What an environment comes to for one launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EnvironmentLayout {
    /// The bytes of the reduction buffer, and of the device memory that stands in for block memory.
    pub(crate) sizes: [u64; 2],
    block_memory_bytes: u32,
    reduction_bytes: u32,
}

impl EnvironmentLayout {
    /// The size of the argument.
    pub(crate) const BYTES: usize = 32;
    /// The alignment of the temporaries, and of each block's stand-in for block memory.
    pub(crate) const ALIGNMENT: u64 = 64;
    /// A reduction buffer starts with a zeroed count, by which its blocks find the last of them.
    pub(crate) const COUNT_BYTES: u64 = 4;

    /// Appends the argument, with the addresses of the two temporaries and of a mailbox's slots.
    pub(crate) fn push_to(
        &self,
        pack: &mut ArgumentPack,
        temporaries: [DevicePtr; 2],
        mailbox: DevicePtr,
    ) {
        let sizes = bytemuck::cast([self.block_memory_bytes, self.reduction_bytes]);
        pack.push(bytemuck::bytes_of(&[temporaries[0].0, temporaries[1].0, mailbox.0, sizes]), 8);
    }
}

/// The environment of one launch. Drop it once the launch has been submitted to the same queue.
#[derive(Debug)]
#[must_use]
pub struct Provisions<'q> {
    queue: &'q Queue,
    layout: EnvironmentLayout,
    temporaries: [Option<Place>; 2],
    session: Option<MailboxSession>,
}

impl Queue {
    /// Gets what a launch of `kernel` asks for, and sets the block memory of `geometry`.
    pub fn provide(
        &self,
        kernel: &Kernel,
        geometry: &mut Geometry,
        asked: Environment<'_>,
    ) -> Result<Provisions<'_>> {
        let layout = asked.lay_out(kernel, geometry)?;
        let mut provisions =
            Provisions { queue: self, layout, temporaries: [None; 2], session: None };
        for (temporary, size) in provisions.temporaries.iter_mut().zip(layout.sizes) {
            *temporary = (size > 0).then(|| self.temporary(size)).transpose()?;
        }
        if let [Some(reduction), _] = provisions.temporaries {
            // SAFETY: the block is this queue's from here on, and longer than the count.
            unsafe { self.fill_place(reduction, &[0], EnvironmentLayout::COUNT_BYTES) }?;
        }
        provisions.session =
            asked.mailbox.map(|mailbox| mailbox.begin_session(self)).transpose()?;
        Ok(provisions)
    }

    /// Has the mailboxes answer the work that `submit` gives this queue.
    #[inline]
    pub(crate) fn serving<T>(
        &self,
        mailboxes: &[Mailbox],
        submit: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let mut sessions = Vec::new();
        let begin = |mailbox: &Mailbox| -> Result<()> {
            sessions.push(mailbox.begin_session(self)?);
            Ok(())
        };
        let submitted = mailboxes.iter().try_for_each(begin).and_then(|()| submit());
        for session in sessions {
            session.end_after(self);
        }
        submitted
    }

    fn temporary(&self, size: u64) -> Result<Place> {
        let (device, queue) = (self.device(), Some(&self.timeline));
        device
            .allocate_tracked(
                Holder::Runtime,
                queue,
                MemoryKind::Device,
                size,
                EnvironmentLayout::ALIGNMENT,
            )
            .map(|(place, _)| place)
    }
}

impl Provisions<'_> {
    /// The address of the reduction buffer, or else null.
    #[cfg(feature = "kernels")]
    pub(crate) fn reduction(&self) -> DevicePtr {
        self.temporaries[0].map_or(DevicePtr::NULL, |place| place.address)
    }

    /// Appends the argument that a kernel takes as `offload_environment`.
    pub fn push_to(&self, pack: &mut ArgumentPack) {
        let address = |place: Option<Place>| place.map_or(DevicePtr::NULL, |place| place.address);
        let mailbox = address(self.session.as_ref().map(MailboxSession::slots));
        self.layout.push_to(pack, self.temporaries.map(address), mailbox);
    }
}

impl Drop for Provisions<'_> {
    fn drop(&mut self) {
        for place in self.temporaries.iter().flatten() {
            self.queue.device().free_tracked(
                Holder::Runtime,
                place,
                Fences::from_iter([self.queue.timeline.tail()]),
            );
        }
        if let Some(session) = self.session.take() {
            session.end_after(self.queue);
        }
    }
}
