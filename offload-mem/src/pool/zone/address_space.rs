//! Which addresses of the reserved ranges have memory behind them.
//!
//! To the arena, unmapped addresses are allocated blocks, called holes here. So it only ever hands
//! out mapped memory, and it coalesces across extents without knowing of them.

use crate::arena::{Allocation, FreeRange, SLAB_BYTES};
use crate::pool::lookup::ChunkArena;
use crate::pool::size_class::Span;
use std::collections::{BTreeMap, BTreeSet};

/// How many holes of each promising sort a search compares, which keeps it logarithmic.
const CANDIDATES: usize = 8;

#[derive(Default)]
pub(crate) struct AddressSpace {
    holes: BTreeMap<u64, Allocation>,
    /// The size and the address of each hole.
    holes_by_size: BTreeSet<(u64, u64)>,
    /// The size of each range, by its address.
    ranges: BTreeMap<u64, u64>,
    pub(crate) extents: BTreeMap<u64, Extent>,
    /// Addresses whose unmapping failed. They are never mapped again.
    pub(crate) quarantined: Vec<Allocation>,
}

/// What one `map` call mapped.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) address: u64,
    pub(crate) size: u64,
    pub(crate) mapping: Mapping,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mapping {
    /// With the backing's handle.
    Mapped(u64),
    Asleep,
    /// Its unmapping for sleep failed. Only waking its own blocks maps these addresses again.
    UnmapFailed,
}

/// Where mapping makes room for a span.
#[derive(Clone, Copy)]
pub(crate) struct MappingSite {
    hole: u64,
    hole_end: HoleEnd,
    /// The fewest bytes to map.
    pub(crate) least: u64,
    /// The most that can be mapped there.
    pub(crate) most: u64,
    /// The free ranges beside the hole that the span will also use.
    pub(crate) adjoining: [Option<FreeRange>; 2],
}

#[derive(Clone, Copy)]
enum HoleEnd {
    /// After this many bytes, which alignment leaves out.
    Front(u64),
    Back,
}

/// Addresses being mapped, and the free ranges beside them, kept from other threads meanwhile.
pub(crate) struct Claim {
    pub(crate) unmapped: Allocation,
    pub(crate) neighbours: [Option<Allocation>; 2],
}

impl AddressSpace {
    /// Adds a range in which nothing is mapped.
    pub(crate) fn add_range(&mut self, arena: &mut ChunkArena, whole: Allocation) {
        self.ranges.insert(arena.address(&whole), whole.size());
        self.add_hole(arena, whole);
    }

    pub(crate) fn add_hole(&mut self, arena: &mut ChunkArena, mut hole: Allocation) {
        arena.mark_hole(&hole);
        let address = arena.address(&hole);
        let above = self.holes.range(address..).next();
        if let Some((&key, _)) = above.filter(|(_, above)| arena.are_neighbours(&hole, above)) {
            hole = arena.join(hole, self.unlist(key));
        }
        let below = self.holes.range(..address).next_back();
        if let Some((&key, _)) = below.filter(|(_, below)| arena.are_neighbours(below, &hole)) {
            hole = arena.join(self.unlist(key), hole);
        }
        self.list(arena, hole);
    }

    fn list(&mut self, arena: &ChunkArena, hole: Allocation) {
        let address = arena.address(&hole);
        self.holes_by_size.insert((hole.size(), address));
        self.holes.insert(address, hole);
    }

    fn unlist(&mut self, address: u64) -> Allocation {
        let hole = self.holes.remove(&address).expect("a hole starts there");
        self.holes_by_size.remove(&(hole.size(), address));
        hole
    }

    /// The address of a range in which nothing is mapped.
    pub(crate) fn empty_range(&self) -> Option<u64> {
        let mut ranges = self.ranges.iter();
        let empty =
            ranges.find(|(address, size)| self.holes_by_size.contains(&(**size, **address)));
        empty.map(|(address, _)| *address)
    }

    /// Removes a hole that is a whole range.
    pub(crate) fn take_empty_range(&mut self) -> Option<Allocation> {
        let address = self.empty_range()?;
        self.ranges.remove(&address);
        Some(self.unlist(address))
    }

    /// The site that needs the least new memory, in the smallest hole. It compares the holes that
    /// are nearest the span in size, the largest ones, and those after the largest free ranges.
    pub(crate) fn best_site(&self, arena: &ChunkArena, span: Span) -> Option<MappingSite> {
        let by_size = &self.holes_by_size;
        let larger = by_size.range((span.bytes, 0)..).take(CANDIDATES);
        let smaller = by_size.range(..(span.bytes, 0)).rev().take(CANDIDATES);
        let largest = by_size.iter().rev().take(CANDIDATES);
        let after_tops =
            arena.largest_tops(CANDIDATES).map(|top| arena.range_address(top) + top.size);
        let addresses = larger.chain(smaller).chain(largest).map(|(_, address)| *address);
        let sites = addresses.chain(after_tops).filter_map(|address| {
            let hole = self.holes.get(&address)?;
            Some(sites_in(address, hole.size(), arena.free_neighbours(hole), span))
        });
        sites.flatten().flatten().min_by_key(|site| (site.least, site.most, site.hole))
    }

    /// Takes `bytes` of a site's hole.
    pub(crate) fn claim(&mut self, arena: &mut ChunkArena, site: MappingSite, bytes: u64) -> Claim {
        let neighbours =
            site.adjoining.map(|free| free.map(|at| arena.claim(at, at.offset, at.size)));
        let mut front = self.unlist(site.hole);
        let (unmapped, rest) = match site.hole_end {
            HoleEnd::Back if bytes < site.most => {
                let back = arena.split_off(&mut front, site.most - bytes);
                (back.expect("`bytes` is not zero"), Some(front))
            }
            HoleEnd::Back | HoleEnd::Front(0) => {
                let rest = arena.split_off(&mut front, bytes);
                (front, rest)
            }
            HoleEnd::Front(skipped) => {
                let mut middle =
                    arena.split_off(&mut front, skipped).expect("the site is in the hole");
                self.list(arena, front);
                let rest = arena.split_off(&mut middle, bytes);
                (middle, rest)
            }
        };
        if let Some(rest) = rest {
            self.list(arena, rest);
        }
        Claim { unmapped, neighbours }
    }

    /// The extents that lie wholly in `size` free bytes at `address`, from the top down.
    pub(crate) fn extents_within(&self, address: u64, size: u64) -> impl Iterator<Item = Extent> {
        let starting_inside = self.extents.range(address..=address + (size - 1));
        let extents = starting_inside.rev().map(|(_, extent)| *extent);
        extents.filter(move |extent| extent.size <= size - (extent.address - address))
    }
}

/// The two ways to use a hole: go on from the free range below it, or lead up to the one above.
fn sites_in(
    hole: u64,
    hole_size: u64,
    [below, above]: [Option<FreeRange>; 2],
    span: Span,
) -> [Option<MappingSite>; 2] {
    // Wider than addresses, since a range may end at 2⁶⁴.
    let size_of = |free: Option<FreeRange>| u128::from(free.map_or(0, |free| free.size));
    let (bytes, align) = (u128::from(span.bytes), u128::from(span.align));
    let (start, end) = (u128::from(hole), u128::from(hole) + u128::from(hole_size));
    let (floor, ceiling) = (start - size_of(below), end + size_of(above));
    let site = |hole_end, needed: u128, most: u64, adjoining| {
        let least = (needed.clamp(1, most.into()) as u64).next_multiple_of(SLAB_BYTES);
        MappingSite { hole, hole_end, least, most, adjoining }
    };

    let lowest_start = floor.next_multiple_of(align);
    let lowest_end = lowest_start + bytes;
    let front = (lowest_start < end && lowest_end <= ceiling).then(|| {
        let skipped = lowest_start.saturating_sub(start) as u64 / SLAB_BYTES * SLAB_BYTES;
        let adjoining = [below.filter(|_| skipped == 0), above.filter(|_| lowest_end > end)];
        let needed = lowest_end.saturating_sub(start + u128::from(skipped));
        site(HoleEnd::Front(skipped), needed, hole_size - skipped, adjoining)
    });
    let highest_start = ceiling.checked_sub(bytes).map(|at| at / align * align);
    let back = highest_start
        .filter(|at| *at >= start && above.is_some())
        .map(|at| site(HoleEnd::Back, end.saturating_sub(at), hole_size, [None, above]));
    [front, back]
}
