//! From any 64-bit address to its record, without a lock.
//!
//! A hashed root leads to a leaf of 2 MiB pages. A page lists the spans that start in it, at most
//! one in each 32 KiB, and the one that reaches into it from below. Most pages hold large blocks, so a
//! page has room for one start in each 256 KiB, and gets a finer list only when two starts collide.
//!
//! Nodes are recycled, so a lookup may be led to the wrong record; the record itself then says no.
//! A path to a span stays valid while the span is in the map. Release stores pair with the Acquire
//! loads here.

use super::record::{ObservedBlock, Record};
use super::store::{Link, Store, Stored, TAGS, TaggedLink};
use crate::arena::SLAB_BYTES;
use crate::pool::size_class::SMALL_BYTES;
use crate::pool::sync::AtomicU64;
use std::array::from_fn;
use std::hint::select_unpredictable;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const BUCKETS: usize = if cfg!(loom) { 2 } else { 1024 };
/// A leaf is built on the stack, so it must stay small.
const LEAF_PAGES: usize = if cfg!(loom) { 2 } else { 128 };
const STARTS: usize = (SLAB_BYTES / SMALL_BYTES) as usize;
/// Each entry of a page's coarse list stands for 2³ of its fine one.
const COARSE_SHIFT: usize = 3;

pub(crate) struct PageMap {
    buckets: [Link<Leaf>; BUCKETS],
}

#[repr(C)]
struct Leaf {
    key: AtomicU64,
    next: Link<Leaf>,
    pages: [Page; LEAF_PAGES],
    /// Entries in `pages`. Only the writer uses it, hence Relaxed.
    entries: AtomicU64,
}

#[derive(Default)]
struct Page {
    /// One bit for each 32 KiB in which a span starts.
    occupied: AtomicU64,
    /// Once it is there, it stays until the page is empty.
    fine: Link<Starts>,
    from_below: TaggedLink<Record>,
    /// It is left as it is while there is a fine list, since a lookup may not have seen that yet.
    coarse: [TaggedLink<Record>; STARTS >> COARSE_SHIFT],
}

impl Page {
    /// The list of starts, and the shift that turns a bit of `occupied` into an index in it.
    #[inline(always)]
    fn starts(&self) -> (&[TaggedLink<Record>], usize) {
        let (fine, coarse) = (self.fine.get_ref(), &self.coarse[..]);
        let shift = select_unpredictable(fine.is_some(), 0, COARSE_SHIFT);
        (fine.map_or(coarse, |fine| &fine.0), shift)
    }
}

/// Each tag says roughly where in its 32 KiB the span starts.
struct Starts([TaggedLink<Record>; STARTS]);

impl Starts {
    fn new() -> Self {
        Self(from_fn(|_| TaggedLink::default()))
    }
}

#[inline(always)]
fn start_tag(address: u64) -> usize {
    (address % SMALL_BYTES) as usize / (SMALL_BYTES as usize / TAGS)
}

#[inline(always)]
fn start_index(address: u64) -> usize {
    (address % SLAB_BYTES / SMALL_BYTES) as usize
}

impl PageMap {
    /// The live or pending block whose capacity covers `address`.
    #[inline(always)]
    pub(crate) fn find(&self, address: u64) -> Option<ObservedBlock> {
        let page = self.page(address / SLAB_BYTES)?;
        let ((starts, shift), own) = (page.starts(), start_index(address));
        let occupied = page.occupied.load(Acquire);
        // Branches here would be guesses, and each wrong one would cost more than the rest together.
        let lower = occupied & ((1 << own) - 1);
        let below = select_unpredictable(
            lower == 0,
            &page.from_below,
            starts.get((lower | 1).ilog2() as usize >> shift)?,
        );
        let beside =
            select_unpredictable(occupied >> own & 1 == 0, below, starts.get(own >> shift)?);
        let ((below, _), (beside, tag)) = (below.get(), beside.get());
        let likeliest = select_unpredictable(tag <= start_tag(address), beside, below);
        match likeliest.and_then(|record| ObservedBlock::of(record, address)) {
            None => {
                // Tags are coarse, so the span that starts beside the address may yet be above it.
                std::hint::cold_path();
                ObservedBlock::of(below?, address)
            }
            found => found,
        }
    }

    #[inline(always)]
    fn bucket(&self, key: u64) -> &Link<Leaf> {
        let hash = key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - BUCKETS.ilog2());
        &self.buckets[hash as usize]
    }

    #[inline(always)]
    fn leaf_where(&self, key: u64, wanted: impl Fn(&Leaf) -> bool) -> Option<&Leaf> {
        let mut leaf = self.bucket(key).get_ref()?;
        while !wanted(leaf) {
            leaf = leaf.next.get_ref()?;
        }
        Some(leaf)
    }

    #[inline(always)]
    fn leaf(&self, page: u64) -> Option<&Leaf> {
        let key = page / LEAF_PAGES as u64;
        self.leaf_where(key, |leaf| leaf.key.load(Acquire) == key)
    }

    #[inline(always)]
    fn page(&self, page: u64) -> Option<&Page> {
        Some(&self.leaf(page)?.pages[page as usize % LEAF_PAGES])
    }

    /// Counts one more entry in a page, first finding it a leaf if it has none.
    #[inline]
    fn enter(&self, page: u64, leaves: &mut Store<Leaf>) -> &Page {
        let leaf = self.leaf(page).unwrap_or_else(|| self.new_leaf(page, leaves));
        leaf.entries.store(leaf.entries.load(Relaxed) + 1, Relaxed);
        &leaf.pages[page as usize % LEAF_PAGES]
    }

    #[inline]
    fn leave(&self, page: u64) -> &Page {
        let leaf = self.leaf(page).expect("a leaf keeps its key while it has entries");
        leaf.entries.store(leaf.entries.load(Relaxed) - 1, Relaxed);
        &leaf.pages[page as usize % LEAF_PAGES]
    }

    /// An empty leaf is reused only within its bucket, so a lookup never strays from its chain.
    #[cold]
    fn new_leaf(&self, page: u64, leaves: &mut Store<Leaf>) -> &Leaf {
        let key = page / LEAF_PAGES as u64;
        if let Some(empty) = self.leaf_where(key, |leaf| leaf.entries.load(Relaxed) == 0) {
            empty.key.store(key, Release);
            return empty;
        }
        let leaf = leaves.add(Leaf {
            key: AtomicU64::new(key),
            next: Link::default(),
            pages: from_fn(|_| Page::default()),
            entries: AtomicU64::new(0),
        });
        let bucket = self.bucket(key);
        leaf.next.set(bucket.get());
        bucket.set(Some(leaf));
        bucket.get_ref().expect("it was just set")
    }
}

/// The one writer of a map, and the owner of its nodes.
pub(crate) struct MapWriter {
    map: Arc<PageMap>,
    leaves: Store<Leaf>,
    starts: Store<Starts>,
    spare_starts: Vec<Stored<Starts>>,
}

/// The pages that a span reaches into after its first.
fn later_pages(base: u64, size: u64) -> std::ops::Range<u64> {
    base / SLAB_BYTES + 1..(base + (size - 1)) / SLAB_BYTES + 1
}

impl MapWriter {
    pub(crate) fn new() -> Self {
        Self {
            map: Arc::new(PageMap { buckets: from_fn(|_| Link::default()) }),
            leaves: Store::default(),
            starts: Store::default(),
            spare_starts: Vec::new(),
        }
    }

    pub(crate) fn map(&self) -> Arc<PageMap> {
        Arc::clone(&self.map)
    }

    #[inline]
    pub(crate) fn insert(&mut self, base: u64, size: u64, record: Stored<Record>) {
        let page = self.map.enter(base / SLAB_BYTES, &mut self.leaves);
        // Relaxed: only this writer changes it.
        let (occupied, index) = (page.occupied.load(Relaxed), start_index(base));
        let neighbours = 0xff << (index >> COARSE_SHIFT << COARSE_SHIFT);
        if occupied & neighbours != 0 && page.fine.get().is_none() {
            let fine = self.spare_starts.pop().unwrap_or_else(|| self.starts.add(Starts::new()));
            for known in (0..STARTS).filter(|known| occupied >> known & 1 != 0) {
                let (record, tag) = page.coarse[known >> COARSE_SHIFT].get();
                fine.0[known].set(record, tag);
            }
            page.fine.set(Some(fine));
        }
        let (starts, shift) = page.starts();
        starts[index >> shift].set(Some(record), start_tag(base));
        page.occupied.store(occupied | 1 << index, Release);
        for page in later_pages(base, size) {
            self.map.enter(page, &mut self.leaves).from_below.set(Some(record), 0);
        }
    }

    #[inline]
    pub(crate) fn remove(&mut self, base: u64, size: u64) {
        let page = self.map.leave(base / SLAB_BYTES);
        // Relaxed: only this writer changes it.
        let occupied = page.occupied.load(Relaxed) & !(1 << start_index(base));
        page.occupied.store(occupied, Release);
        if occupied == 0 {
            self.spare_starts.extend(page.fine.get());
            page.fine.set(None);
        }
        for page in later_pages(base, size) {
            self.map.leave(page).from_below.set(None, 0);
        }
    }
}
