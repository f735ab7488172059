//! Finds data races, by following the order that PTX's memory model gives to the threads of a launch.
//!
//! Two accesses race if they overlap, one writes, neither happens before the other, and they are not
//! both atomic within each other's scope. Order comes from barriers, `bar.warp.sync`, and a release
//! that an acquire observes. Running in lockstep gives none, so the result does not depend on luck
//! in the schedule.
//!
//! It never reports accesses that are ordered. It can miss a race with a read or an atomic, since
//! only two of those are kept for a word, and it does not compare one launch with another.

mod access;
mod clock;
mod shadow;

pub(crate) use access::{AtomicAccess, Reach, Scope, Semantics};
pub(crate) use clock::Clock;
use clock::Tick;
use rustc_hash::FxHashMap;
pub(crate) use shadow::Kind;
use shadow::{Cell, Record, Shadow};

/// An earlier access that a new one races with.
pub(crate) struct Conflict {
    pub(crate) block: u64,
    pub(crate) thread: usize,
    pub(crate) kind: Kind,
}

/// In a clock's key, this stands for all threads of a block.
const ALL_THREADS: usize = 1024;
/// In the key of what a word passes on, this stands for all blocks.
const ALL_BLOCKS: u64 = u64::MAX;

fn key(block: u64, thread: usize) -> u64 {
    block << 11 | thread as u64
}

/// The order within one launch. A block gets a new tick when it starts, and whenever any of its
/// threads passes order on.
pub(crate) struct Order {
    /// The block of each tick.
    blocks: Vec<u64>,
    global: Shadow,
    /// What the releases to an address pass on to the threads of one block, or of all.
    words: FxHashMap<(u64, u64), Clock>,
    /// What has been released to the host. It may pass that on through any word that it can write.
    host: Clock,
}

/// Each array has a clock for each scope.
#[derive(Clone, Default)]
struct Thread {
    /// What it has acquired since its block's last barrier.
    known: Clock,
    /// What it knew at its last release fence. Its later atomic writes pass that on.
    fenced: [Clock; 3],
    /// What its atomic reads have found. It knows that after its next acquire fence.
    observed: [Clock; 3],
}

pub(crate) struct BlockOrder {
    number: u64,
    now: Tick,
    /// All the block's accesses before this tick happen before its later ones.
    last_barrier: Tick,
    /// What its threads knew at that barrier.
    known: Clock,
    /// Only those that have acquired or released anything.
    threads: FxHashMap<usize, Thread>,
    shared: Shadow,
}

impl BlockOrder {
    fn thread(&mut self, thread: usize) -> &mut Thread {
        self.threads.entry(thread).or_default()
    }

    /// Makes what `clock` knows happen before the thread's later accesses.
    pub(crate) fn learn(&mut self, thread: usize, clock: &Clock) {
        if !clock.is_empty() {
            self.thread(thread).known.join(clock);
        }
    }
}

/// An access under way, to compare with the earlier ones.
struct NewAccess<'a> {
    blocks: &'a [u64],
    block: u64,
    last_barrier: Tick,
    known: &'a Clock,
    threads: &'a FxHashMap<usize, Thread>,
    access: Record,
}

impl NewAccess<'_> {
    #[inline]
    fn block_of(&self, earlier: Record) -> u64 {
        self.blocks[earlier.tick as usize]
    }

    /// Whether the order shows without a look at the clocks.
    #[inline]
    fn plainly_follows(&self, earlier: Record) -> bool {
        self.block_of(earlier) == self.block
            && (earlier.thread == self.access.thread || earlier.tick < self.last_barrier)
    }

    #[inline]
    fn races_with(&self, earlier: Record) -> bool {
        let conflicts = earlier.tick != 0 && (earlier.kind.writes || self.access.kind.writes);
        if !conflicts || self.plainly_follows(earlier) {
            return false;
        }
        let block = self.block_of(earlier);
        let needed = if block == self.block { Scope::Block } else { Scope::Device };
        earlier.kind.scope.min(self.access.kind.scope) < Some(needed) && !self.knows_of(earlier)
    }

    fn knows_of(&self, earlier: Record) -> bool {
        let own = self.threads.get(&self.access.thread.into()).map(|thread| &thread.known);
        let keys = [ALL_THREADS, earlier.thread.into()].map(|it| key(self.block_of(earlier), it));
        let mut clocks = own.into_iter().chain([self.known]);
        clocks.any(|clock| keys.iter().any(|&key| earlier.tick < clock.get(key)))
    }

    #[inline]
    fn record_in(&self, cell: &mut Cell) {
        if self.access.kind == (Kind { writes: true, scope: None }) {
            *cell = Cell { write: self.access, since: Default::default() };
            return;
        }
        let is_spent = |earlier: Record| {
            let is_weaker = earlier.kind == self.access.kind;
            earlier.tick == 0 || is_weaker && self.plainly_follows(earlier)
        };
        let [first, second] = cell.since;
        if is_spent(first) {
            cell.since[0] = self.access;
        } else if is_spent(second) || self.block_of(first) == self.block_of(second) {
            // A barrier orders only one block, so two records tell most if their blocks differ.
            cell.since[1] = self.access;
        } else if first.kind == second.kind && first.kind != self.access.kind {
            cell.since[usize::from(self.block_of(first) != self.block)] = self.access;
        }
    }
}

impl Order {
    pub(crate) fn new() -> Self {
        let (global, words, host) = Default::default();
        Self { blocks: vec![ALL_BLOCKS], global, words, host }
    }

    fn tick(&mut self, block: u64) -> Tick {
        self.blocks.push(block);
        Tick::try_from(self.blocks.len() - 1).expect("a launch has under 2³² barriers and releases")
    }

    pub(crate) fn start_block(&mut self, number: u64) -> BlockOrder {
        let (known, threads, shared) = Default::default();
        BlockOrder { number, now: self.tick(number), last_barrier: 0, known, threads, shared }
    }

    /// Checks and remembers an aligned access.
    #[inline]
    pub(crate) fn access(
        &mut self,
        block: &mut BlockOrder,
        thread: usize,
        (reach, address, bytes): (Reach, u64, u64),
        kind: Kind,
    ) -> Result<(), Conflict> {
        let BlockOrder { number, now, last_barrier, known, threads, shared } = block;
        let access = Record { tick: *now, thread: thread as u16, kind };
        let (blocks, block, last_barrier) = (&self.blocks[..], *number, *last_barrier);
        let new = NewAccess { blocks, block, last_barrier, known, threads, access };
        let shadow = if reach == Reach::Block { shared } else { &mut self.global };
        for cell in shadow.cells(address, bytes) {
            for earlier in [cell.write, cell.since[0], cell.since[1]] {
                if new.races_with(earlier) {
                    let Record { thread, kind, .. } = earlier;
                    return Err(Conflict {
                        block: new.block_of(earlier),
                        thread: thread.into(),
                        kind,
                    });
                }
            }
            new.record_in(cell);
        }
        Ok(())
    }

    pub(crate) fn forget(&mut self, start: u64, bytes: u64) {
        self.global.forget(start, bytes);
    }

    /// A barrier that the whole block has reached.
    pub(crate) fn barrier(&mut self, block: &mut BlockOrder) {
        block.now = self.tick(block.number);
        block.last_barrier = block.now;
        for thread in block.threads.values_mut() {
            block.known.join(&std::mem::take(&mut thread.known));
        }
    }

    /// Adds all that some threads have done and know to `clock`.
    pub(crate) fn publish(
        &mut self,
        block: &mut BlockOrder,
        threads: impl IntoIterator<Item = usize>,
        clock: &mut Clock,
    ) {
        block.now = self.tick(block.number);
        clock.join(&block.known);
        clock.raise(key(block.number, ALL_THREADS), block.last_barrier);
        let mut own = Clock::default();
        for thread in threads {
            if let Some(thread) = block.threads.get(&thread) {
                clock.join(&thread.known);
            }
            own.raise(key(block.number, thread), block.now);
        }
        clock.join(&own);
    }

    fn snapshot(&mut self, block: &mut BlockOrder, thread: usize) -> Clock {
        let mut clock = Clock::default();
        self.publish(block, [thread], &mut clock);
        clock
    }

    pub(crate) fn fence(
        &mut self,
        block: &mut BlockOrder,
        thread: usize,
        semantics: Semantics,
        scope: Scope,
    ) {
        if semantics.acquires() {
            let Thread { known, observed, .. } = block.thread(thread);
            observed[..=scope as usize].iter_mut().for_each(|it| known.join(&std::mem::take(it)));
        }
        if semantics.releases() {
            let clock = self.snapshot(block, thread);
            block.thread(thread).fenced[..=scope as usize].fill(clock);
        }
    }

    /// The reading half of an atomic or volatile access.
    #[inline]
    pub(crate) fn observe(
        &mut self,
        block: &mut BlockOrder,
        thread: usize,
        atomic_access: AtomicAccess,
    ) {
        if self.words.is_empty() {
            return;
        }
        let AtomicAccess { address, reach, semantics, scope } = atomic_access;
        let found = [
            self.words.get(&(address, block.number)),
            self.words.get(&(address, ALL_BLOCKS)),
            Some(&self.host).filter(|_| reach == Reach::Host),
        ];
        for (level, clock) in found.into_iter().enumerate().take(scope as usize + 1) {
            let Some(clock) = clock else { continue };
            let Thread { known, observed, .. } = block.thread(thread);
            if semantics.acquires() { known } else { &mut observed[level] }.join(clock);
        }
    }

    /// A plain atomic store ends what earlier releases to the word passed on. An update keeps it.
    pub(crate) fn overwrite(&mut self, block: &BlockOrder, address: u64) {
        for owner in [block.number, ALL_BLOCKS] {
            self.words.entry((address, owner)).and_modify(|clock| *clock = Clock::default());
        }
    }

    /// The writing half of an atomic or volatile access, which has been remembered already.
    #[inline]
    pub(crate) fn announce(
        &mut self,
        block: &mut BlockOrder,
        thread: usize,
        atomic_access: AtomicAccess,
    ) {
        let AtomicAccess { address, reach, semantics, scope } = atomic_access;
        let own = semantics.releases().then(|| self.snapshot(block, thread));
        let fenced = block.threads.get(&thread).map(|thread| &thread.fenced);
        for level in 0..=(scope as usize).min(reach as usize) {
            let clock = own.as_ref().or(fenced.map(|fenced| &fenced[level]));
            let Some(clock) = clock.filter(|clock| !clock.is_empty()) else { return };
            match [block.number, ALL_BLOCKS].get(level) {
                Some(&owner) => self.words.entry((address, owner)).or_default().join(clock),
                None => self.host.join(clock),
            }
        }
    }
}
