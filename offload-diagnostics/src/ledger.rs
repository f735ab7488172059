//! The history of one pool. A change costs constant time, and memory follows the live blocks.

use crate::series::Series;
use crate::{ExtentChange, Levels, Site};
use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::sync::Arc;

const REMEMBERED_FREES: usize = 1 << 16;
const MAX_LABEL_BYTES: usize = 256;

/// When a block lived, counted in the ledger's changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lifetime {
    /// The change that allocated it.
    pub lower: u64,
    /// The change that freed it.
    pub upper: u64,
    /// Its size.
    pub size: u64,
}

/// A block or an extent.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) address: u64,
    pub(crate) size: u64,
    born: u64,
    /// The change that ended a block's life.
    pub(crate) freed: Option<u64>,
    pub(crate) site: Option<Site>,
    pub(crate) label: Option<Arc<str>>,
}

/// The entries of now, and those of the peak that have gone since.
#[derive(Debug, Default)]
pub(crate) struct Entries {
    present: HashMap<u64, Entry>,
    gone: Vec<Entry>,
}

/// The history of one pool. Times are in any one unit, and changes that make no sense are ignored.
#[derive(Debug, Default)]
pub struct Ledger {
    pub(crate) blocks: Entries,
    pub(crate) extents: Entries,
    pub(crate) series: Series,
    pub(crate) allocations: u64,
    /// The first change with the most live bytes, and its time and levels.
    pub(crate) peak: (u64, u64, Levels),
    levels: Levels,
    changes: u64,
    /// Each with where it was freed, newest last.
    frees: VecDeque<(Entry, Site)>,
}

impl Entries {
    fn remove(&mut self, address: u64, peak: u64) -> Option<u64> {
        let entry = self.present.remove(&address)?;
        let size = entry.size;
        if entry.born <= peak {
            self.gone.push(entry);
        }
        Some(size)
    }

    pub(crate) fn at(&self, peak: u64) -> impl Iterator<Item = &Entry> {
        self.present.values().filter(move |entry| entry.born <= peak).chain(&self.gone)
    }

    pub(crate) fn live(&self, address: u64) -> Option<&Entry> {
        self.present.get(&address).filter(|block| block.freed.is_none())
    }
}

impl Entry {
    fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size
    }

    fn describe(&self, address: u64, state: &str) -> String {
        let mut text = match address - self.address {
            0 => format!("{address:#x} is "),
            offset => format!("{address:#x} is {offset} bytes into "),
        };
        let _ = write!(text, "a block of {} bytes", self.size);
        if let Some(label) = &self.label {
            let _ = write!(text, ", {label:?},");
        }
        let _ = write!(text, " that {state}");
        if let Some(site) = &self.site {
            let _ = write!(text, "\n  allocated at\n{site}");
        }
        text
    }
}

impl Ledger {
    /// An empty history.
    pub fn new() -> Self {
        Self::default()
    }

    /// The levels now.
    pub fn levels(&self) -> Levels {
        self.levels
    }

    /// How many blocks have been allocated.
    pub fn allocations(&self) -> u64 {
        self.allocations
    }

    /// The pool has obtained an extent.
    pub fn map(&mut self, time: u64, address: u64, size: u64) {
        self.unmap(time, address);
        let extent = self.entry(address, size, None);
        self.extents.present.insert(address, extent);
        self.levels.reserved += size;
        self.series.sample(time, self.levels);
    }

    /// The pool gives an extent back.
    pub fn unmap(&mut self, time: u64, address: u64) {
        if let Some(size) = self.extents.remove(address, self.peak.0) {
            self.levels.reserved -= size;
            self.series.sample(time, self.levels);
        }
    }

    /// Notes the mapping or unmapping that an [`Observed`](crate::Observed) backing reports.
    pub fn note_extent(&mut self, time: u64, extent: ExtentChange) {
        match extent {
            ExtentChange::Mapped(address, size) => self.map(time, address.0, size),
            ExtentChange::Unmapped(address) => self.unmap(time, address.0),
        }
    }

    /// A block has been allocated. Its lifetime is empty so far.
    pub fn issue(&mut self, time: u64, address: u64, size: u64, site: Option<Site>) -> Lifetime {
        self.free(time, address, None);
        self.release(time, address);
        let block = self.entry(address, size, site);
        self.blocks.present.insert(address, block);
        self.allocations += 1;
        self.levels.live += size;
        if self.levels.live > self.peak.2.live {
            self.peak = (self.changes, time, self.levels);
            self.blocks.gone.clear();
            self.extents.gone.clear();
        }
        self.series.sample(time, self.levels);
        Lifetime { lower: self.changes, upper: self.changes, size }
    }

    /// A live block is freed at once.
    pub fn free(&mut self, time: u64, address: u64, site: Option<Site>) -> Option<Lifetime> {
        let lifetime = self.end_life(address, site)?;
        self.release(time, address);
        Some(lifetime)
    }

    /// A live block is freed, and is pending until it is [released](Self::release).
    pub fn retire(&mut self, time: u64, address: u64, site: Option<Site>) -> Option<Lifetime> {
        let lifetime = self.end_life(address, site)?;
        self.series.sample(time, self.levels);
        Some(lifetime)
    }

    /// A pending block returns to the pool.
    pub fn release(&mut self, time: u64, address: u64) {
        if self.blocks.live(address).is_none()
            && let Some(size) = self.blocks.remove(address, self.peak.0)
        {
            self.levels.pending -= size;
            self.series.sample(time, self.levels);
        }
    }

    /// Names a live block in reports, with the first 256 bytes of `label`.
    pub fn set_label(&mut self, address: u64, label: &str) {
        if let Some(block) = self.blocks.present.get_mut(&address) {
            block.label = Some(label[..label.floor_char_boundary(MAX_LABEL_BYTES)].into());
        }
    }

    /// The address of each live block, with its lifetime if it were freed now.
    pub fn live_blocks(&self) -> Vec<(u64, Lifetime)> {
        let live = self.blocks.present.values().filter(|block| block.freed.is_none());
        let upper = self.changes + 1;
        let mut all = Vec::from_iter(live.map(|&Entry { address, size, born, .. }| {
            (address, Lifetime { lower: born, upper, size })
        }));
        all.sort_unstable_by_key(|(_, lifetime)| lifetime.lower);
        all
    }

    /// Tells of the block around `address`: the live one, or else the newest among the last 65,536
    /// that were freed at a known site.
    pub fn explain(&self, address: u64) -> Option<String> {
        let mut live = self.blocks.present.values().filter(|block| block.freed.is_none());
        let live = live.find(|block| block.holds(address));
        live.map(|block| block.describe(address, "is live")).or_else(|| {
            let (block, site) = self.frees.iter().rfind(|(block, _)| block.holds(address))?;
            Some(format!("{}\n  freed at\n{site}", block.describe(address, "has been freed")))
        })
    }

    fn entry(&mut self, address: u64, size: u64, site: Option<Site>) -> Entry {
        self.changes += 1;
        Entry { address, size, born: self.changes, freed: None, site, label: None }
    }

    fn end_life(&mut self, address: u64, site: Option<Site>) -> Option<Lifetime> {
        let block = self.blocks.present.get_mut(&address).filter(|it| it.freed.is_none())?;
        self.changes += 1;
        block.freed = Some(self.changes);
        self.levels.live -= block.size;
        self.levels.pending += block.size;
        if let Some(site) = site {
            if self.frees.len() == REMEMBERED_FREES {
                self.frees.pop_front();
            }
            self.frees.push_back((block.clone(), site));
        }
        Some(Lifetime { lower: block.born, upper: self.changes, size: block.size })
    }
}
