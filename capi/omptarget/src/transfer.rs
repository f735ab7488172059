//! Copies between the host and a device, planned under the table's lock and made outside it.

use crate::device::{Device, Lane, State};
use crate::report::{Result, inform};
use crate::table::{Key, Mapping};
use offload_rt::raw::{self, DevicePtr, Event, Memory};
use smallvec::SmallVec;
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, MutexGuard, OnceLock};

/// On a CPU, copying this much takes less than telling other threads of it.
const QUICK_BYTES: usize = 16 << 10;

/// A device, with the queue that some work takes unless it is a CPU.
#[derive(Clone, Copy)]
pub(crate) struct Port<'a> {
    pub(crate) device: &'a Device,
    pub(crate) queue: Option<&'a raw::Queue>,
}

/// Stands for one construct's transfers, which another construct on the same data must follow.
#[derive(Default)]
pub(crate) struct Latch {
    /// With an event if they have only been submitted.
    submitted: OnceLock<Option<Event>>,
    /// Release pairs with Acquire, so that the data is seen with it.
    is_over: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

#[derive(Clone, Copy)]
enum Step {
    Copy { direction: Direction, host: usize, device: u64, size: usize },
    Word { device: u64, value: u64 },
}

/// What is left to do once the table has been changed.
#[derive(Default)]
pub(crate) struct Plan {
    steps: SmallVec<[Step; 12]>,
    bytes: usize,
    /// The mappings that the steps touch, each with the construct that made it.
    touched: SmallVec<[(Key, u64); 12]>,
    earlier: Vec<Arc<Latch>>,
    removed: SmallVec<[(Range<usize>, DevicePtr); 8]>,
}

/// Whether the caller waits for the queue itself afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Then {
    Return,
    Launch,
}

impl<'a> Port<'a> {
    #[inline]
    pub(crate) fn new(device: &'a Device, lane: impl FnOnce() -> Lane) -> Result<Self> {
        Ok(Self { device, queue: device.queue(lane)? })
    }

    /// It is done with the host's bytes on return, since a GPU's back end stages them.
    ///
    /// # Safety
    /// Both ranges are valid.
    #[inline]
    pub(crate) unsafe fn copy(
        self,
        direction: Direction,
        host: usize,
        device: u64,
        size: usize,
    ) -> Result<()> {
        let verb = if direction == Direction::ToDevice { "to" } else { "from" };
        inform!(
            TRANSFERS,
            "{size} bytes at {host:#x} are copied {verb} {device:#x} on device {}",
            self.device.number
        );
        let (near, far) =
            (with_exposed_provenance_mut::<u8>(host), with_exposed_provenance_mut(device as usize));
        // SAFETY: the caller's contract.
        unsafe {
            match (self.queue, direction) {
                (None, Direction::ToDevice) => self.device.open()?.copy_on_cpu(far, near, size),
                (None, Direction::ToHost) => self.device.open()?.copy_on_cpu(near, far, size),
                (Some(queue), Direction::ToDevice) => {
                    queue.upload(DevicePtr(device), near, size as u64)?
                }
                (Some(queue), Direction::ToHost) => {
                    queue.download(near, DevicePtr(device), size as u64)?
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// The device's range is valid.
    pub(crate) unsafe fn write<T: offload_rt::Pod>(self, device: u64, values: &[T]) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe {
            self.copy(
                Direction::ToDevice,
                values.as_ptr().expose_provenance(),
                device,
                size_of_val(values),
            )
        }
    }

    /// Writes as much of `value` as the global has room for.
    pub(crate) fn write_global(self, global: Memory, value: &[u8]) -> Result<()> {
        // SAFETY: no more than the global is written.
        unsafe { self.write(global.address.0, &value[..value.len().min(global.size as usize)]) }?;
        self.finish()
    }

    pub(crate) fn read_word(self, global: Memory) -> Result<u64> {
        let mut word = 0u64;
        let host = (&raw mut word).expose_provenance();
        // SAFETY: no more than the word and the global is copied.
        unsafe {
            self.copy(Direction::ToHost, host, global.address.0, global.size.min(8) as usize)
        }?;
        self.finish().map(|()| word)
    }

    #[inline]
    pub(crate) fn finish(self) -> Result<()> {
        Ok(self.queue.map_or(Ok(()), raw::Queue::synchronize)?)
    }
}

impl Latch {
    fn wait(&self) -> Result<()> {
        self.submitted.wait().as_ref().map_or(Ok(()), Event::wait)?;
        self.end();
        Ok(())
    }

    /// Says that the transfers are over.
    pub(crate) fn end(&self) {
        self.is_over.store(true, Release);
    }

    fn is_over(&self) -> bool {
        self.is_over.load(Acquire)
    }
}

impl Plan {
    /// Puts the construct behind other threads' transfers of the mapping.
    #[inline]
    pub(crate) fn follow(&mut self, mapping: &mut Mapping) {
        if mapping.busy.is_some() {
            mapping.busy.take_if(|latch| latch.is_over());
            self.earlier.extend(mapping.busy.clone());
        }
    }

    /// How many other constructs it follows.
    #[inline]
    pub(crate) fn awaited(&self) -> usize {
        self.earlier.len()
    }

    /// Like `follow`, for a host range that is about to be mapped again.
    #[inline]
    pub(crate) fn follow_draining(
        &mut self,
        draining: &mut Vec<(Range<usize>, Arc<Latch>)>,
        host: &Range<usize>,
    ) {
        if !draining.is_empty() {
            draining.retain(|(_, latch)| !latch.is_over());
            let overlapping = draining
                .iter()
                .filter(|(range, _)| range.start < host.end && host.start < range.end);
            self.earlier.extend(overlapping.map(|(_, latch)| Arc::clone(latch)));
        }
    }

    /// Copies the part of `host` that lies in the mapping. Attached pointers keep their value on each side.
    #[inline]
    pub(crate) fn copy(
        &mut self,
        direction: Direction,
        key: Key,
        mapping: &Mapping,
        host: &Range<usize>,
    ) {
        let (mut start, end) = (host.start.max(mapping.host.start), host.end.min(mapping.host.end));
        self.touch(key, mapping);
        if !mapping.attached.is_empty() && start < end {
            let straddling = mapping.attached.range(..start).next_back();
            for (&pointer, attachment) in
                straddling.into_iter().chain(mapping.attached.range(start..end))
            {
                self.copy_bytes(direction, start..pointer, mapping.translate(start));
                start = start.max(
                    pointer + if direction == Direction::ToHost { attachment.size } else { 8 },
                );
            }
        }
        self.copy_bytes(direction, start..end, mapping.translate(start));
    }

    #[inline]
    pub(crate) fn copy_bytes(&mut self, direction: Direction, host: Range<usize>, device: u64) {
        if !host.is_empty() {
            self.bytes = self.bytes.saturating_add(host.len());
            self.steps.push(Step::Copy { direction, host: host.start, device, size: host.len() });
        }
    }

    pub(crate) fn write_word(&mut self, device: u64, value: u64) {
        self.bytes += 8;
        self.steps.push(Step::Word { device, value });
    }

    #[inline]
    pub(crate) fn touch(&mut self, key: Key, mapping: &Mapping) {
        if self.touched.last().is_none_or(|(last, _)| *last != key) {
            self.touched.push((key, mapping.made_by));
        }
    }

    #[inline]
    pub(crate) fn free(&mut self, host: Range<usize>, block: DevicePtr) {
        self.removed.push((host, block));
    }

    /// Gives the latch if the transfers have only been submitted, for the caller to end.
    ///
    /// # Safety
    /// The host's ranges are valid.
    #[inline]
    pub(crate) unsafe fn carry_out(
        &self,
        port: Port<'_>,
        mut state: MutexGuard<'_, State>,
        then: Then,
    ) -> Result<Option<Arc<Latch>>> {
        let is_quick = self.steps.is_empty() || port.queue.is_none() && self.bytes <= QUICK_BYTES;
        let unfinished = if is_quick && self.earlier.is_empty() {
            // SAFETY: the caller's contract.
            unsafe { self.take_steps(port) }?;
            drop(state);
            None
        } else {
            let latch = self.announce(&mut state);
            drop(state);
            // SAFETY: the caller's contract.
            unsafe { self.take_steps_behind(latch, port, then) }?
        };
        for (_, block) in &self.removed {
            // SAFETY: no buffer owns it.
            unsafe { port.device.open()?.free(*block) }?;
        }
        Ok(unfinished)
    }

    fn announce(&self, State { table, .. }: &mut State) -> Arc<Latch> {
        let latch = Arc::<Latch>::default();
        for &(key, made_by) in &self.touched {
            table.surviving(key, made_by).map(|mapping| mapping.busy.replace(Arc::clone(&latch)));
        }
        table.draining.retain(|(_, latch)| !latch.is_over());
        table
            .draining
            .extend(self.removed.iter().map(|(host, _)| (host.clone(), Arc::clone(&latch))));
        latch
    }

    /// A failure ends the process, so nobody is left waiting for the latch.
    ///
    /// # Safety
    /// The host's ranges are valid.
    unsafe fn take_steps_behind(
        &self,
        latch: Arc<Latch>,
        port: Port<'_>,
        then: Then,
    ) -> Result<Option<Arc<Latch>>> {
        // These are all older than ours, so no two threads wait for each other.
        self.earlier.iter().try_for_each(|earlier| earlier.wait())?;
        // SAFETY: the caller's contract.
        unsafe { self.take_steps(port) }?;
        let event =
            port.queue.filter(|_| then == Then::Launch).map(raw::Queue::event).transpose()?;
        if event.is_none() {
            port.finish()?;
            latch.end();
        }
        let is_pending = latch.submitted.get_or_init(|| event).is_some();
        Ok(is_pending.then_some(latch))
    }

    /// # Safety
    /// The host's ranges are valid.
    #[inline]
    unsafe fn take_steps(&self, port: Port<'_>) -> Result<()> {
        // SAFETY: the caller's contract. The device's ranges lie in mappings or private copies.
        self.steps.iter().try_for_each(|step| unsafe {
            match *step {
                Step::Copy { direction, host, device, size } => {
                    port.copy(direction, host, device, size)
                }
                Step::Word { device, value } => port.write(device, &[value]),
            }
        })
    }
}

/// The value of the host's pointer at `address`.
///
/// # Safety
/// There is one.
#[inline]
pub(crate) unsafe fn pointer_at(address: usize) -> usize {
    // SAFETY: the caller's contract. A packed struct may hold it anywhere.
    unsafe { with_exposed_provenance::<usize>(address).read_unaligned() }
}
