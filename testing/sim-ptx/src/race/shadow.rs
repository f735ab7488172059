//! What is remembered of the accesses to some memory.

use super::access::Scope;
use super::clock::Tick;
use rustc_hash::FxHashMap;

const PAGE_BYTES: u64 = 1024;
const WIDEST_CELL: u64 = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Kind {
    pub(crate) writes: bool,
    /// An atomic or volatile access has one.
    pub(crate) scope: Option<Scope>,
}

/// One access. Its tick tells its block, and is zero if there was none.
#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    pub(super) tick: Tick,
    pub(super) thread: u16,
    pub(super) kind: Kind,
}

/// The accesses to a few bytes that a later one could race with.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    /// The last plain write, which followed all accesses before it.
    pub(super) write: Record,
    /// Two of the reads and atomics since then. Many may be unordered among themselves.
    pub(super) since: [Record; 2],
}

struct Page {
    /// A cell covers `1 << shift` bytes, which is no more than the narrowest access did.
    shift: u32,
    cells: Vec<Cell>,
}

pub(crate) struct Shadow {
    numbers: FxHashMap<u64, usize>,
    pages: Vec<Page>,
    /// The number and index of the page that was used last.
    recent: (u64, usize),
}

impl Default for Shadow {
    fn default() -> Self {
        Self { numbers: FxHashMap::default(), pages: Vec::new(), recent: (u64::MAX, 0) }
    }
}

impl Page {
    #[cold]
    fn narrow(&mut self, bytes: u64) {
        let copies = 1 << (self.shift - bytes.ilog2());
        self.cells =
            self.cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, copies)).collect();
        self.shift = bytes.ilog2();
    }
}

impl Shadow {
    /// The cells of an aligned access, whose size is a power of two.
    #[inline]
    pub(super) fn cells(&mut self, address: u64, bytes: u64) -> &mut [Cell] {
        if self.recent.0 != address / PAGE_BYTES {
            self.turn_to(address / PAGE_BYTES);
        }
        let page = &mut self.pages[self.recent.1];
        if bytes >> page.shift == 0 {
            page.narrow(bytes);
        }
        let first = (address % PAGE_BYTES) >> page.shift;
        &mut page.cells[first as usize..(first + (bytes >> page.shift)) as usize]
    }

    fn turn_to(&mut self, number: u64) {
        let index = *self.numbers.entry(number).or_insert_with(|| {
            let cells = vec![Cell::default(); (PAGE_BYTES / WIDEST_CELL) as usize];
            self.pages.push(Page { shift: WIDEST_CELL.ilog2(), cells });
            self.pages.len() - 1
        });
        self.recent = (number, index);
    }

    /// For memory that has been freed, whose addresses may be handed out again.
    pub(super) fn forget(&mut self, start: u64, bytes: u64) {
        for number in start / PAGE_BYTES..(start + bytes).div_ceil(PAGE_BYTES) {
            if let Some(&index) = self.numbers.get(&number) {
                self.pages[index].cells.fill(Cell::default());
            }
        }
    }
}
