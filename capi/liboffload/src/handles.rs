//! Handles, and the tables behind those of queues, events, programs and symbols.

use crate::abi::errc;
use crate::failure::{Failure, Result, require};
use offload_rt::hal::lock;
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};

const INDEX_BITS: u32 = 24;
const GENERATION_BITS: u32 = 20;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Platform = 1,
    Device,
    Queue,
    Event,
    Program,
    Symbol,
}

/// From the high bits down: kind, generation, index. It fits the 47 bits of a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) usize);

impl Handle {
    #[inline]
    pub(crate) fn new(kind: Kind, generation: usize, index: usize) -> Self {
        let generation = generation % (1 << GENERATION_BITS);
        Self((((kind as usize) << GENERATION_BITS | generation) << INDEX_BITS) | index)
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 % (1 << INDEX_BITS)
    }

    #[inline]
    pub(crate) fn if_given(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }

    #[cold]
    pub(crate) fn refuse(self, kind: Kind) -> Failure {
        let code = match kind {
            _ if self.0 == 0 => {
                return Failure::new(errc::INVALID_NULL_HANDLE, format_args!("{kind:?} is null"));
            }
            Kind::Platform => errc::INVALID_PLATFORM,
            Kind::Device => errc::INVALID_DEVICE,
            Kind::Queue => errc::INVALID_QUEUE,
            Kind::Event => errc::INVALID_EVENT,
            Kind::Program | Kind::Symbol => errc::INVALID_ARGUMENT,
        };
        Failure::new(code, format_args!("{kind:?} {self:?} has been destroyed, or never was one"))
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// Segments double in length and never move, so a use takes only its own slot's lock.
pub(crate) struct Table<T> {
    kind: Kind,
    segments: [OnceLock<Box<[Slot<T>]>>; INDEX_BITS as usize],
    free_slots: Mutex<FreeSlots>,
}

/// The generation, and the value.
type Slot<T> = RwLock<(usize, Option<T>)>;

struct FreeSlots {
    reusable: Vec<usize>,
    /// Indices start at 1, so that segment `n` starts at 2ⁿ.
    last: usize,
}

impl<T> Table<T> {
    pub(crate) const fn new(kind: Kind) -> Self {
        let free_slots = Mutex::new(FreeSlots { reusable: Vec::new(), last: 0 });
        Self { kind, segments: [const { OnceLock::new() }; _], free_slots }
    }

    #[inline]
    fn slot(&self, index: usize) -> Option<&Slot<T>> {
        let segment = index.checked_ilog2()?;
        self.segments[segment as usize].get()?.get(index - (1 << segment))
    }

    #[inline]
    fn free_index(&self) -> Result<usize> {
        let mut free_slots = lock(&self.free_slots);
        if let Some(index) = free_slots.reusable.pop() {
            return Ok(index);
        }
        let index = free_slots.last + 1;
        let why =
            format_args!("{} {:?} handles are live, which is the limit", index - 1, self.kind);
        require(index < 1 << INDEX_BITS, errc::OUT_OF_RESOURCES, why)?;
        let empty = || (0..index).map(|_| RwLock::new((0, None))).collect();
        self.segments[index.ilog2() as usize].get_or_init(empty);
        free_slots.last = index;
        Ok(index)
    }

    #[inline]
    pub(crate) fn insert(&self, value: T) -> Result<Handle> {
        let index = self.free_index()?;
        let slot = self.slot(index).expect("a free index has a slot");
        let mut slot = slot.write().unwrap_or_else(PoisonError::into_inner);
        *slot = (slot.0 + 1, Some(value));
        Ok(Handle::new(self.kind, slot.0, index))
    }

    /// Destroying the handle waits for `work`.
    #[inline]
    pub(crate) fn with<R>(&self, handle: Handle, work: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let slot = self.slot(handle.index());
        match slot.map(|slot| slot.read().unwrap_or_else(PoisonError::into_inner)).as_deref() {
            Some((generation, Some(value))) if self.names(handle, *generation) => work(value),
            _ => Err(handle.refuse(self.kind)),
        }
    }

    #[inline]
    pub(crate) fn remove(&self, handle: Handle) -> Result<T> {
        let value = self.take_if(handle.index(), |generation| self.names(handle, generation));
        value.ok_or_else(|| handle.refuse(self.kind))
    }

    pub(crate) fn clear(&self) {
        let last = lock(&self.free_slots).last;
        for index in 1..=last {
            drop(self.take_if(index, |_| true));
        }
    }

    #[inline]
    fn names(&self, handle: Handle, generation: usize) -> bool {
        handle == Handle::new(self.kind, generation, handle.index())
    }

    #[inline]
    fn take_if(&self, index: usize, is_wanted: impl Fn(usize) -> bool) -> Option<T> {
        let mut slot = self.slot(index)?.write().unwrap_or_else(PoisonError::into_inner);
        let generation = slot.0;
        let value = slot.1.take_if(|_| is_wanted(generation))?;
        drop(slot);
        lock(&self.free_slots).reusable.push(index);
        Some(value)
    }
}
