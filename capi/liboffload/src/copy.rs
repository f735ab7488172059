//! Copies and fills.

use crate::abi::errc;
use crate::device::Device;
use crate::failure::{Failure, Result, given, require};
use crate::handles::Handle;
use crate::memory::{Pointer, address_of, owner};
use crate::queue::{QUEUES, Queue};
use crate::session::Session;
use offload_rt::MemoryKind;
use offload_rt::raw::{self, DevicePtr, HostPtr, Side};

/// One end of a copy.
#[derive(Clone, Copy)]
struct End<'a> {
    device: &'a Device,
    side: Side,
    /// A block that the program gave as the host's, with its real device.
    block: Option<(&'a Device, DevicePtr)>,
}

#[inline]
fn check_range(start: Pointer, size: u64) -> Result<()> {
    let fits = size <= isize::MAX as u64 && (start.addr() as u64).checked_add(size).is_some();
    require(
        fits,
        errc::INVALID_SIZE,
        format_args!("{size} bytes at {start:?} pass the last address"),
    )
}

/// A global of a program on the host.
#[inline]
fn global(host: &Device, address: DevicePtr) -> Option<raw::Memory> {
    host.if_open()?.imported(address).filter(|found| found.kind == MemoryKind::Device)
}

impl<'a> End<'a> {
    #[inline]
    fn new(session: &'a Session, device: &'a Device, pointer: HostPtr, size: u64) -> Result<Self> {
        check_range(pointer.as_ptr(), size)?;
        let address = session.aliases.resolve(pointer.as_ptr().expose_provenance() as u64);
        if !device.is_host() {
            return Ok(Self { device, side: Side::Device(address), block: None });
        }
        let found = owner(session, address).map(|(holder, _, block)| (holder, block));
        let found = found.or_else(|| Some((device, global(device, address)?)));
        // A GPU's address may equal a pointer to the program's own memory, so the mapping decides.
        let is_meant = |block: &raw::Memory| {
            block.start().advance(address.0 - block.address.0).host == Some(pointer)
        };
        let Some((holder, block)) = found.filter(|(_, block)| is_meant(block)) else {
            return Ok(Self { device, side: Side::Host(pointer), block: None });
        };
        let left = block.size - (address.0 - block.address.0);
        let why =
            format_args!("{size} bytes at {address:?} pass the allocation's end after {left}");
        require(size <= left, errc::INVALID_SIZE, why)?;
        Ok(Self { device, side: Side::Host(pointer), block: Some((holder, block.address)) })
    }

    /// How a queue of `device` names this end, or `None` if it lies on another GPU.
    #[inline]
    fn seen_from(self, session: &Session, device: &Device) -> Option<Side> {
        match (self.side, self.block) {
            (Side::Host(pointer), Some((holder, _))) if holder.handle == device.handle => {
                Some(Side::Device(session.aliases.resolve(pointer.as_ptr().addr() as u64)))
            }
            (Side::Host(_), _) => Some(self.side),
            _ => (self.device.handle == device.handle).then_some(self.side),
        }
    }
}

struct Copy<'a> {
    session: &'a Session,
    to: End<'a>,
    from: End<'a>,
    size: u64,
}

impl<'a> Copy<'a> {
    /// The device whose queues can do it.
    #[inline]
    fn copying_device(&self) -> &'a Device {
        if self.to.device.is_host() { self.from.device } else { self.to.device }
    }

    /// # Safety
    /// `queue` belongs to the copying device, and the ends stay valid until the copy is over.
    #[inline]
    unsafe fn submit(
        &self,
        queue: &raw::Queue,
        source: Option<&raw::Device>,
    ) -> offload_rt::Result<()> {
        let [to, from] =
            [self.to, self.from].map(|end| end.seen_from(self.session, self.copying_device()));
        // SAFETY: the caller guarantees that the ends stay valid until the copy is over.
        unsafe {
            match (to.zip(from), self.to.side, self.from.side, source) {
                (Some((to, from)), ..) => queue.copy_in_turn(to, from, self.size),
                (None, Side::Device(to), Side::Device(from), Some(source)) => {
                    queue.copy_from_peer(to, source, from, self.size)
                }
                _ => unreachable!(
                    "only the source of a copy between two GPUs has no name on the queue"
                ),
            }
        }
    }

    /// # Safety
    /// The ends stay valid until the copy is over.
    #[inline]
    unsafe fn enqueue(&self, queue: &Queue, source: Option<&raw::Device>) -> Result<()> {
        let copying_device = self.copying_device();
        // SAFETY: the caller guarantees that the ends stay valid. Each queue used is the copying device's.
        unsafe {
            if queue.device == copying_device.handle {
                self.submit(&queue.raw, source)?;
            } else {
                let why = "the queue's device has no part in a copy within the host; pass no queue";
                require(!copying_device.is_host(), errc::INVALID_ARGUMENT, why)?;
                let own_queue = copying_device.open(&self.session.context)?.queue()?;
                own_queue.wait_for(&queue.raw.event()?)?;
                self.submit(&own_queue, source)?;
                queue.raw.wait_for(&own_queue.event()?)?;
            }
        }
        for (holder, base) in [self.to.block, self.from.block].into_iter().flatten() {
            if holder.platform_handle != copying_device.platform_handle {
                self.session.foreign_copies.add(base, queue.raw.event()?);
            }
        }
        Ok(())
    }
}

/// # Safety
/// Host memory stays valid until the copy is over.
#[inline]
pub(crate) unsafe fn copy(
    session: &Session,
    queue: Handle,
    (to, to_device): (Pointer, Handle),
    (from, from_device): (Pointer, Handle),
    size: usize,
) -> Result<()> {
    let (target, origin, size) =
        (session.device(to_device)?, session.device(from_device)?, size as u64);
    let (to, from) = (given(HostPtr::new(to), "DstPtr")?, given(HostPtr::new(from), "SrcPtr")?);
    // The usual case: between the program's own memory and the queue's GPU.
    let (own, gpu) = if origin.is_host() { (from, target) } else { (to, origin) };
    let address = |pointer: HostPtr| DevicePtr(pointer.as_ptr().expose_provenance() as u64);
    let is_usual = queue.if_given().is_some()
        && origin.is_host() != target.is_host()
        && !session.aliases.are_in_use()
        && is_plain_memory(session, address(own));
    // SAFETY: the caller guarantees that host memory stays valid until the copy is over.
    unsafe {
        let enqueue = |queue: &Queue| {
            if queue.device != gpu.handle {
                return Ok(false);
            }
            check_range(own.as_ptr(), size)?;
            match origin.is_host() {
                true => {
                    queue.raw.copy_in_turn(Side::Device(address(to)), Side::Host(from), size)?
                }
                false => {
                    queue.raw.copy_in_turn(Side::Host(to), Side::Device(address(from)), size)?
                }
            }
            Ok(true)
        };
        if is_usual && QUEUES.with(queue, enqueue)? {
            return Ok(());
        }
        copy_slow_path(session, queue, (to, target), (from, origin), size)
    }
}

/// Whether it is no block of a device, and no global of the host's.
#[inline(always)]
fn is_plain_memory(session: &Session, address: DevicePtr) -> bool {
    session.open_devices().all(|(device, open)| {
        !(open.holds(address) || device.is_host() && global(device, address).is_some())
    })
}

/// # Safety
/// Host memory stays valid until the copy is over.
#[inline(never)]
unsafe fn copy_slow_path(
    session: &Session,
    queue: Handle,
    (to, target): (HostPtr, &Device),
    (from, origin): (HostPtr, &Device),
    size: u64,
) -> Result<()> {
    let (to, from) = (End::new(session, target, to, size)?, End::new(session, origin, from, size)?);
    let source = (!origin.is_host()).then(|| origin.open(&session.context)).transpose()?;
    let copy = Copy { session, to, from, size };
    // SAFETY: the caller guarantees that host memory stays valid until the copy is over.
    unsafe {
        match (queue.if_given(), to.side, from.side) {
            (Some(queue), ..) => QUEUES.with(queue, |queue| copy.enqueue(queue, source)),
            (None, Side::Host(to), Side::Host(from)) => {
                to.as_ptr().copy_from(from.as_ptr(), size as usize);
                Ok(())
            }
            (None, ..) => copy
                .copying_device()
                .synchronously(&session.context, |queue| copy.submit(queue, source)),
        }
    }
}

/// # Safety
/// `pattern` has `pattern_size` bytes.
pub(crate) unsafe fn fill(
    session: &Session,
    queue: Handle,
    to: Pointer,
    (pattern, pattern_size): (Pointer, usize),
    size: usize,
) -> Result<()> {
    let why = format_args!("{size} bytes are no whole number of {pattern_size}-byte patterns");
    require(pattern_size > 0 && size.is_multiple_of(pattern_size), errc::INVALID_SIZE, why)?;
    check_range(to, size as u64)?;
    let to = session.aliases.resolve(address_of(to, "Ptr")?);
    address_of(pattern, "PatternPtr")?;
    // SAFETY: the caller guarantees that `pattern` has `pattern_size` bytes.
    // The runtime checks the range before it reads the pattern.
    let submit = |queue: &raw::Queue| unsafe {
        queue.fill(to, std::slice::from_raw_parts(pattern, pattern_size.min(size)), size as u64)
    };
    match queue.if_given() {
        Some(queue) => QUEUES.with(queue, |queue| Ok(submit(&queue.raw)?)),
        None => {
            let holder = session.open_devices().find(|(_, open)| open.lookup(to).is_ok());
            let unknown =
                || Failure::new(errc::INVALID_ARGUMENT, format_args!("no device has {to:?}"));
            holder.ok_or_else(unknown)?.0.synchronously(&session.context, submit)
        }
    }
}
