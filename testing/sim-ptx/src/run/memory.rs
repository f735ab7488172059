//! Loads, stores and atomics, and the checks that each passes.

use super::turn::Turn;
use crate::address::{self, ARGUMENT_BYTES, ARGUMENTS, LOCAL, SHARED, SLOT_BYTES};
use crate::error::Outcome;
use crate::instruction::{Access, Atomic, AtomicKind};
use crate::race::{AtomicAccess, Conflict, Kind, Reach, Semantics};
use crate::registers::{Mask, Register, Source};
use crate::{Fault, FaultKind, Residence};
use std::sync::atomic::Ordering::{Release, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    Write,
    /// An atomic that reads and writes.
    Update,
}

/// Bytes that a lane may touch now.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The generic address.
    address: u64,
    bytes: u64,
    pointer: *mut u8,
    /// A thread's own memory and the arguments have none.
    reach: Option<Reach>,
}

/// Evaluates an expression with the integer and the atomic of a size.
macro_rules! by_size {
    ($bytes:expr, $word:ident, $atomic:ident => $body:expr) => {
        match $bytes {
            1 => by_size!(@ u8, AtomicU8, $word, $atomic => $body),
            2 => by_size!(@ u16, AtomicU16, $word, $atomic => $body),
            4 => by_size!(@ u32, AtomicU32, $word, $atomic => $body),
            _ => by_size!(@ u64, AtomicU64, $word, $atomic => $body),
        }
    };
    (@ $integer:ty, $cell:ty, $word:ident, $atomic:ident => $body:expr) => {{
        type $word = $integer;
        type $atomic = $cell;
        #[allow(clippy::useless_conversion, reason = "it is for the other sizes")]
        $body
    }};
}

/// The host and other launches may touch global memory at the same time, so its words are atomics.
/// Each store releases and each load acquires, which gives whatever order a kernel may ask for.
impl Place {
    #[inline]
    fn is_global(self) -> bool {
        self.reach.is_some_and(|reach| reach != Reach::Block)
    }

    /// Reads the element with this index.
    #[inline]
    pub(super) fn read(self, index: usize, bytes: u64) -> u64 {
        assert!((index as u64 + 1) * bytes <= self.bytes);
        // SAFETY: the element is inside the place, and a global one is aligned.
        unsafe {
            by_size!(bytes, Word, Cell => match self.pointer.cast::<Word>().add(index) {
                word if self.is_global() => Cell::from_ptr(word).load(SeqCst).into(),
                word => word.read_unaligned().into(),
            })
        }
    }

    #[inline]
    fn write(self, index: usize, bytes: u64, value: u64) {
        assert!((index as u64 + 1) * bytes <= self.bytes);
        // SAFETY: the element is inside the place, which is writable, and a global one is aligned.
        unsafe {
            by_size!(bytes, Word, Cell => match self.pointer.cast::<Word>().add(index) {
                word if self.is_global() => Cell::from_ptr(word).store(value as Word, Release),
                word => word.write_unaligned(value as Word),
            })
        }
    }

    /// Gives the word that it found, and whether it was replaced.
    fn update(self, update: impl Fn(u128) -> Option<u128>) -> (u128, bool) {
        // The CPU has no atomics of this size.
        static WIDE: Mutex<()> = Mutex::new(());
        if self.bytes == 16 {
            let _alone = WIDE.lock().unwrap_or_else(PoisonError::into_inner);
            let found = u128::from(self.read(1, 8)) << 64 | u128::from(self.read(0, 8));
            let Some(new) = update(found) else { return (found, false) };
            self.write(0, 8, new as u64);
            self.write(1, 8, (new >> 64) as u64);
            return (found, true);
        }
        if !self.is_global() {
            let found = self.read(0, self.bytes).into();
            let Some(new) = update(found) else { return (found, false) };
            self.write(0, self.bytes, new as u64);
            return (found, true);
        }
        by_size!(self.bytes, Word, Cell => {
            // SAFETY: the place is one aligned, writable word.
            let cell = unsafe { Cell::from_ptr(self.pointer.cast()) };
            match cell.fetch_update(SeqCst, SeqCst, |found| update(found.into()).map(|new| new as Word)) {
                Ok(found) => (found.into(), true),
                Err(found) => (found.into(), false),
            }
        })
    }
}

fn slot_of(generic: u64) -> usize {
    (address::offset(generic) / SLOT_BYTES) as usize
}

impl Turn<'_, '_> {
    /// Checks that an access is aligned, and inside one allocation that allows it.
    #[inline]
    pub(super) fn locate(
        &mut self,
        lane: usize,
        address: u64,
        bytes: u64,
        purpose: Use,
    ) -> Outcome<Place> {
        let refuse = |turn: &Self, kind, why: &str| {
            turn.bad_access(kind, lane, (address, bytes), purpose, why)
        };
        let outside = |turn: &Self, why: &str| refuse(turn, FaultKind::IllegalAddress, why);
        if address & (bytes - 1) != 0 {
            return Err(refuse(self, FaultKind::Misaligned, "which is not aligned to that size"));
        }
        let offset = address::offset(address);
        let (pointer, reach) = match address::window(address) {
            SHARED => match self.in_block_memory(address, bytes) {
                Some((slot, range)) => {
                    (self.block.memory[slot].bytes[range].as_mut_ptr(), Some(Reach::Block))
                }
                None => return Err(outside(self, "outside its allocation")),
            },
            LOCAL => match self.warp.stacks[lane].get(offset, bytes) {
                Some(found) => (found.as_mut_ptr(), None),
                None => return Err(outside(self, "outside any allocation on its stack")),
            },
            ARGUMENTS => {
                let argument = self.grid.launch.arguments.get((offset / ARGUMENT_BYTES) as usize);
                let start = (offset % ARGUMENT_BYTES) as usize;
                match argument.and_then(|argument| argument.get(start..start + bytes as usize)) {
                    Some(found) if purpose == Use::Read => (found.as_ptr().cast_mut(), None),
                    Some(_) => return Err(outside(self, "which is in a kernel's argument")),
                    None => return Err(outside(self, "outside the kernel's argument")),
                }
            }
            _ => {
                let found = self
                    .grid
                    .allocations
                    .holding(address, bytes)
                    .map_err(|why| outside(self, &why))?;
                let reach = match (found.residence, purpose) {
                    (Residence::ReadOnly, Use::Write | Use::Update) => {
                        return Err(outside(self, "which is read-only"));
                    }
                    (Residence::HostWithoutAtomics, Use::Update) => {
                        return Err(outside(
                            self,
                            "which is host memory, and the bus has no atomics",
                        ));
                    }
                    (Residence::Device | Residence::ReadOnly, _) => Reach::Device,
                    (Residence::Host | Residence::HostWithoutAtomics, _) => Reach::Host,
                };
                let host = found.host + (address - found.start);
                (std::ptr::with_exposed_provenance_mut(host as usize), Some(reach))
            }
        };
        Ok(Place { address, bytes, pointer, reach })
    }

    /// The slot of an access to block memory and its bytes there, if it is inside the variable.
    #[inline]
    fn in_block_memory(&self, address: u64, bytes: u64) -> Option<(usize, std::ops::Range<usize>)> {
        let slot = slot_of(address);
        let start =
            address::offset(address).checked_sub(self.grid.module.shared.0.get(slot)?.start)?;
        let range = start as usize..(start + bytes) as usize;
        (range.end <= self.block.memory[slot].bytes.len()).then_some((slot, range))
    }

    #[inline]
    fn place_of(
        &mut self,
        access: &Access,
        lane: usize,
        count: usize,
        purpose: Use,
    ) -> Outcome<Place> {
        let address =
            access.space.to_generic(self.read(access.base)[lane].wrapping_add(access.offset));
        let bytes = access.element_bytes() * count as u64;
        if !access.space.holds(address) {
            let why = "outside the state space that the instruction names";
            return Err(self.bad_access(
                FaultKind::IllegalAddress,
                lane,
                (address, bytes),
                purpose,
                why,
            ));
        }
        self.locate(lane, address, bytes, purpose)
    }

    /// Compares an access with those of other threads.
    #[inline]
    fn check_order(&mut self, access: &Access, lane: usize, place: Place, purpose: Use) -> Outcome {
        let Some(reach) = place.reach.filter(|_| !self.grid.launch.is_lenient) else {
            return Ok(());
        };
        let scope = (access.semantics != Semantics::Weak).then_some(access.scope);
        let (kind, thread) = (Kind { writes: purpose != Use::Read, scope }, self.warp.thread(lane));
        let checked = self.grid.order.access(
            &mut self.block.order,
            thread,
            (reach, place.address, place.bytes),
            kind,
        );
        checked.map_err(|conflict| self.race(lane, place, purpose, &conflict))
    }

    /// Notes a read of block memory in which a whole element was never written. Part of one may
    /// be a struct's padding.
    #[inline]
    fn check_written(&mut self, access: &Access, lane: usize, place: Place) {
        if place.reach == Some(Reach::Block)
            && let Some((slot, range)) = self.in_block_memory(place.address, place.bytes)
            && let flags = &self.block.memory[slot].is_written[range]
            && flags.chunks(access.element_bytes() as usize).any(|element| !element.contains(&true))
            && self.block.unwritten_read.is_none()
        {
            let (at, why) = ((place.address, place.bytes), "which was never written");
            self.block.unwritten_read =
                Some(self.bad_access(FaultKind::Uninitialized, lane, at, Use::Read, why));
        }
    }

    #[inline]
    fn mark_written(&mut self, place: Place) {
        if place.reach == Some(Reach::Block)
            && let Some((slot, range)) = self.in_block_memory(place.address, place.bytes)
        {
            self.block.memory[slot].is_written[range].fill(true);
        }
    }

    pub(super) fn load(&mut self, access: &Access, targets: &[Register], mask: Mask) -> Outcome {
        for lane in self.in_order(mask) {
            let place = self.place_of(access, lane, targets.len(), Use::Read)?;
            for (index, &target) in targets.iter().enumerate() {
                self.warp.set(
                    lane,
                    target,
                    access.element.extend(place.read(index, access.element_bytes())),
                );
            }
            if let Some(atomic_access) = as_atomic(access, place) {
                self.has_polled = true;
                self.grid.order.observe(
                    &mut self.block.order,
                    self.warp.thread(lane),
                    atomic_access,
                );
            }
            self.check_order(access, lane, place, Use::Read)?;
            self.check_written(access, lane, place);
        }
        Ok(())
    }

    pub(super) fn store(&mut self, access: &Access, sources: &[Source], mask: Mask) -> Outcome {
        for lane in self.in_order(mask) {
            let place = self.place_of(access, lane, sources.len(), Use::Write)?;
            self.check_order(access, lane, place, Use::Write)?;
            for (index, &source) in sources.iter().enumerate() {
                place.write(index, access.element_bytes(), self.read(source)[lane]);
            }
            self.mark_written(place);
            if let Some(atomic_access) = as_atomic(access, place) {
                self.grid.order.overwrite(&self.block.order, place.address);
                self.grid.order.announce(
                    &mut self.block.order,
                    self.warp.thread(lane),
                    atomic_access,
                );
            }
        }
        Ok(())
    }

    pub(super) fn atomic(&mut self, atomic: &Atomic, mask: Mask) -> Outcome {
        let Atomic { access, kind, found: targets, operands, update } = atomic;
        self.has_polled |= *kind != AtomicKind::Arithmetic;
        for lane in self.in_order(mask) {
            let place = self.place_of(access, lane, targets.len(), Use::Update)?;
            let operands = operands.each_ref().map(|halves| {
                let words =
                    halves.iter().map(|&half| access.element.truncate(self.read(half)[lane]));
                words.rfold(0, |high, low| high << 64 | u128::from(low))
            });
            // An exchange is also a way to initialise.
            if *kind != AtomicKind::Exchange {
                self.check_written(access, lane, place);
            }
            let (found, has_written) = place.update(|found| update(found, operands));
            for (index, &target) in targets.iter().enumerate() {
                self.warp.set(lane, target, (found >> (64 * index)) as u64);
            }
            self.mark_written(place);
            let Some(atomic_access) = as_atomic(access, place) else { continue };
            self.grid.order.observe(&mut self.block.order, self.warp.thread(lane), atomic_access);
            self.check_order(
                access,
                lane,
                place,
                if has_written { Use::Update } else { Use::Read },
            )?;
            if has_written {
                self.grid.order.announce(
                    &mut self.block.order,
                    self.warp.thread(lane),
                    atomic_access,
                );
            }
        }
        Ok(())
    }

    #[cold]
    fn bad_access(
        &self,
        kind: FaultKind,
        lane: usize,
        (address, bytes): (u64, u64),
        purpose: Use,
        why: &str,
    ) -> Box<Fault> {
        let verb = ["reads", "writes", "updates"][purpose as usize];
        let (offset, slot) = (address::offset(address), slot_of(address));
        let place = match (address::window(address), self.grid.module.shared.0.get(slot)) {
            (SHARED, Some(variable)) => format!(
                "{offset:#x} in block memory (byte {} of the {} of {})",
                offset as i64 - variable.start as i64,
                self.block.memory[slot].bytes.len(),
                variable.name
            ),
            (SHARED, None) => format!("{offset:#x} in block memory"),
            (LOCAL, _) => format!("{offset:#x} in local memory"),
            _ => format!("{address:#x}"),
        };
        self.fault(kind, lane, &format!("{verb} {bytes} bytes at {place}, {why}"))
    }

    #[cold]
    fn race(&self, lane: usize, place: Place, purpose: Use, conflict: &Conflict) -> Box<Fault> {
        let other = self.grid.describe_thread(conflict.block, conflict.thread);
        let verb = if conflict.kind.writes { "wrote" } else { "read" };
        let manner = if conflict.kind.scope.is_some() { " atomically" } else { "" };
        let why = format!("where {other} {verb}{manner}, and nothing orders the two");
        self.bad_access(FaultKind::Race, lane, (place.address, place.bytes), purpose, &why)
    }
}

/// What an access passes on, unless it is plain or private.
#[inline]
fn as_atomic(access: &Access, place: Place) -> Option<AtomicAccess> {
    let (&Access { semantics, scope, .. }, reach) = (access, place.reach?);
    (semantics != Semantics::Weak).then_some(AtomicAccess {
        address: place.address,
        reach,
        semantics,
        scope,
    })
}
