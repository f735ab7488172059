//! What the pool knows of one span: a large block, or a slab of small ones.
//!
//! Records are recycled while lookups read them. A record moves only when all its blocks are free,
//! and each allocation gives a block's state a new generation. So whatever is read between two
//! equal readings of a state that is not free belongs to that block. Every store here is Release
//! and pairs with the Acquire loads here, which keeps the readings in that order.

use super::chunk_record::ChunkRecord;
use super::store::{Link, Stored};
use crate::pool::interface::{Address, Chunk, Holder};
use crate::pool::size_class::Class;
use crate::pool::sync::AtomicU64;
use std::hint::select_unpredictable;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32};

/// A block's capacity exceeds its requested size by this much at most.
const MAX_SLACK: u64 = (1 << SLACK_BITS) - 1;
/// They hold the phase and `INHERITS`.
const PHASE_BITS: u32 = 3;
/// Set in a live block that was made of pending memory. It keeps the block off the quick path of a
/// free, since the work on that memory may still be running.
const INHERITS: u64 = 4;
const SLACK_BITS: u32 = 24;
const GENERATION: u64 = 1 << (PHASE_BITS + SLACK_BITS);
const RECIPROCAL_BITS: u32 = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Free = 0,
    Live = 1,
    Pending = 2,
    /// Live, and the runtime's own. It shares its low bit with `Live`.
    Held = 3,
}

impl Phase {
    #[inline(always)]
    pub(crate) fn live_for(holder: Holder) -> Self {
        match holder {
            Holder::User => Self::Live,
            Holder::Runtime => Self::Held,
        }
    }
}

/// From the high bits down: generation, slack, phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct State(u64);

impl State {
    /// False for a block that [inherits](Self::inherits).
    #[inline(always)]
    pub(crate) fn is(self, phase: Phase) -> bool {
        self.0 & ((1 << PHASE_BITS) - 1) == phase as u64
    }

    #[inline(always)]
    pub(crate) fn inherits(self) -> bool {
        self.0 & INHERITS != 0
    }

    /// Whoever holds it.
    #[inline(always)]
    pub(crate) fn is_live(self) -> bool {
        self.0 & Phase::Live as u64 != 0
    }

    #[inline(always)]
    pub(crate) fn holder(self) -> Holder {
        if Self(self.0 & !INHERITS).is(Phase::Held) { Holder::Runtime } else { Holder::User }
    }

    #[inline(always)]
    pub(crate) fn with(self, phase: Phase) -> Self {
        Self(self.0 >> PHASE_BITS << PHASE_BITS | phase as u64)
    }

    /// The state of the block's next allocation.
    #[inline(always)]
    fn reissued(self, holder: Holder, slack: u64) -> Self {
        debug_assert!(slack <= MAX_SLACK);
        let next_generation = (self.0 | (GENERATION - 1)).wrapping_add(1);
        Self(next_generation | slack << PHASE_BITS | Phase::live_for(holder) as u64)
    }

    #[inline(always)]
    fn slack(self) -> u64 {
        self.0 >> PHASE_BITS & MAX_SLACK
    }
}

/// Which heap a record belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Main,
    Reserve,
}

#[repr(align(64))]
pub(crate) struct Record {
    base: AtomicU64,
    /// The capacity of each block.
    stride: AtomicU64,
    large_state: AtomicU64,
    small_states: Box<[AtomicU64]>,
    reciprocal: u64,
    chunk: Link<ChunkRecord>,
    /// The heap's own notes, which no lookup reads. They are changed under the pool's lock.
    pub(crate) number: AtomicU32,
    pub(crate) zone: AtomicU8,
    pub(crate) class: Option<Class>,
    pub(crate) origin: Origin,
}

#[cfg(not(loom))]
const _: () = assert!(size_of::<Record>() == 64, "a lookup should read one cache line of it");

impl Record {
    pub(crate) fn new(class: Option<Class>, origin: Origin) -> Self {
        let blocks = class.map_or(0, Class::slab_blocks);
        Self {
            base: AtomicU64::new(0),
            stride: AtomicU64::new(0),
            large_state: AtomicU64::new(0),
            small_states: (0..blocks).map(|_| AtomicU64::new(0)).collect(),
            reciprocal: class.map_or(0, |class| (1u64 << RECIPROCAL_BITS).div_ceil(class.bytes())),
            chunk: Link::default(),
            number: AtomicU32::new(0),
            zone: AtomicU8::new(0),
            class,
            origin,
        }
    }

    /// Points the record, all of whose blocks are free, at another span.
    #[inline]
    pub(crate) fn move_to(&self, base: u64, stride: u64, chunk: Stored<ChunkRecord>) {
        self.base.store(base, Release);
        self.stride.store(stride, Release);
        self.chunk.set(Some(chunk));
    }

    #[inline(always)]
    pub(crate) fn base(&self) -> u64 {
        self.base.load(Acquire)
    }

    #[inline(always)]
    pub(crate) fn stride(&self) -> u64 {
        self.stride.load(Acquire)
    }

    pub(crate) fn blocks(&self) -> u64 {
        self.small_states.len().max(1) as u64
    }

    #[inline(always)]
    fn states(&self) -> &[AtomicU64] {
        let large = std::slice::from_ref(&self.large_state);
        select_unpredictable(self.small_states.is_empty(), large, &self.small_states)
    }

    #[inline]
    pub(crate) fn index_of(&self, Address(address): Address) -> u64 {
        self.index_at(address.wrapping_sub(self.base()))
    }

    /// Exact for offsets inside the span, and anything for others. It is 0 for a large block.
    #[inline(always)]
    fn index_at(&self, offset: u64) -> u64 {
        offset.wrapping_mul(self.reciprocal) >> RECIPROCAL_BITS
    }
}

/// One block of a record, with all that issuing it takes.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) record: Stored<Record>,
    state: Stored<AtomicU64>,
    pub(crate) address: Address,
    pub(crate) capacity: u64,
}

impl Slot {
    #[inline]
    pub(crate) fn new(record: Stored<Record>, index: usize) -> Option<Self> {
        let (state, capacity) =
            (record.part(|record| record.states().get(index))?, record.stride());
        Some(Self {
            record,
            state,
            address: Address(record.base() + index as u64 * capacity),
            capacity,
        })
    }

    /// The block at `address`, which the caller alone holds.
    #[inline]
    pub(crate) fn at(record: Stored<Record>, address: Address) -> Self {
        Self::new(record, record.index_of(address) as usize).expect("the record has a block there")
    }

    /// Makes a free block live. The caller alone holds it.
    #[inline(always)]
    pub(crate) fn issue(self, holder: Holder, size: u64) -> ObservedBlock {
        // Relaxed: the lock that handed the block over also ordered its last change.
        let state = State(self.state.load(Relaxed)).reissued(holder, self.capacity - size);
        self.state.store(state.0, Release);
        ObservedBlock { slot: self, state }
    }

    /// Like [`issue`](Self::issue), for a block that was made of pending memory.
    pub(crate) fn issue_inheriting(self, holder: Holder, size: u64) {
        let state = State(self.state.load(Relaxed)).reissued(holder, self.capacity - size);
        self.state.store(state.0 | INHERITS, Release);
    }

    /// Makes a pending block free. The caller alone holds it.
    pub(crate) fn set_free(self) {
        self.state.store(State(self.state.load(Relaxed)).with(Phase::Free).0, Release);
    }
}

/// A live or pending block as one lookup saw it. It counts only once confirmed or changed.
#[derive(Clone, Copy)]
pub(crate) struct ObservedBlock {
    pub(crate) slot: Slot,
    pub(crate) state: State,
}

impl ObservedBlock {
    /// The block of `record` whose capacity covers `address`, unless it is free.
    #[inline(always)]
    pub(crate) fn of(record: Stored<Record>, address: u64) -> Option<Self> {
        let (base, capacity) = (record.base(), record.stride());
        let offset = address.wrapping_sub(base);
        let index = record.index_at(offset);
        let within = offset.wrapping_sub(index.wrapping_mul(capacity));
        let cell = record
            .part(|record| record.states().get(index as usize))
            .filter(|_| within < capacity)?;
        let state = State(cell.load(Acquire));
        let slot =
            Slot { record, state: cell, address: Address(address.wrapping_sub(within)), capacity };
        let unmoved = record.base() == base && record.stride() == capacity;
        // A record with only free blocks may be half way through a move.
        (unmoved && !state.is(Phase::Free)).then_some(Self { slot, state })
    }

    #[inline(always)]
    pub(crate) fn base(&self) -> Address {
        self.slot.address
    }

    /// The size that was requested. It wraps for a block that will fail to be confirmed.
    #[inline(always)]
    pub(crate) fn size(&self) -> u64 {
        self.slot.capacity.wrapping_sub(self.state.slack())
    }

    /// Whether `address`, within the capacity, is one of the requested bytes or the base.
    #[inline(always)]
    pub(crate) fn holds(&self, address: Address) -> bool {
        address.0.wrapping_sub(self.base().0) < self.size().max(1)
    }

    #[inline]
    pub(crate) fn chunk(&self) -> Option<Chunk> {
        self.slot.record.chunk.get().map(|chunk| chunk.get())
    }

    #[inline(always)]
    pub(crate) fn confirm(&self) -> bool {
        self.slot.state.load(Acquire) == self.state.0
    }

    /// Makes it live again at the same size. It is free, and the caller alone holds it.
    #[inline(always)]
    pub(crate) fn reissue(&mut self, holder: Holder) {
        self.state = State(self.state.0.wrapping_add(GENERATION) | Phase::live_for(holder) as u64);
        self.slot.state.store(self.state.0, Release);
    }

    /// Changes the state if it is still as seen. Of racing callers, one wins.
    #[inline(always)]
    pub(crate) fn change_to(&self, next: State) -> bool {
        self.slot.state.compare_exchange(self.state.0, next.0, AcqRel, Relaxed).is_ok()
    }
}
