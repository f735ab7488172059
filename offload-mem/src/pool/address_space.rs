//! Which addresses of the reserved ranges have memory behind them.
//!
//! To the arena, unmapped addresses are allocated blocks, called holes here. So it only ever hands
//! out mapped memory, and it coalesces across extents without knowing of them.

use super::heap::ChunkArena;
use super::size_class::Span;
use crate::arena::{Allocation, FreeRange, SLAB_BYTES};
use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct AddressSpace {
    holes: BTreeMap<u64, Allocation>,
    pub(super) extents: BTreeMap<u64, Extent>,
    /// Addresses whose unmapping failed. They are never mapped again.
    pub(super) stranded: Vec<Allocation>,
}

/// What one `map` call mapped.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) address: u64,
    pub(super) size: u64,
    pub(super) handle: u64,
}

/// Where mapping makes room for a span.
#[derive(Clone, Copy)]
pub(super) struct Site {
    hole: u64,
    side: Side,
    /// The fewest bytes to map.
    pub(super) least: u64,
    /// The most that can be mapped there.
    pub(super) most: u64,
    /// The free ranges beside the hole that the span will also use.
    pub(super) leans_on: [Option<FreeRange>; 2],
}

#[derive(Clone, Copy)]
enum Side {
    /// After this many bytes, which alignment leaves out.
    Front(u64),
    Back,
}

/// Addresses being mapped, and the free ranges beside them, kept from other threads meanwhile.
pub(super) struct Claim {
    pub(super) unmapped: Allocation,
    pub(super) neighbours: [Option<Allocation>; 2],
}

impl AddressSpace {
    pub(super) fn add_hole(&mut self, arena: &mut ChunkArena, mut hole: Allocation) {
        let address = arena.address(&hole);
        let above = self.holes.range(address..).next();
        if let Some((&key, _)) = above.filter(|(_, above)| arena.are_neighbours(&hole, above)) {
            hole = arena.join(hole, self.holes.remove(&key).expect("just found"));
        }
        let below = self.holes.range(..address).next_back();
        if let Some((&key, _)) = below.filter(|(_, below)| arena.are_neighbours(below, &hole)) {
            hole = arena.join(self.holes.remove(&key).expect("just found"), hole);
        }
        self.holes.insert(arena.address(&hole), hole);
    }

    pub(super) fn has_empty_range(&self, arena: &ChunkArena) -> bool {
        self.holes.values().any(|hole| arena.covers_chunk(hole))
    }

    /// Removes the holes that are whole ranges.
    pub(super) fn take_empty_ranges(&mut self, arena: &ChunkArena) -> Vec<Allocation> {
        let empty = self.holes.extract_if(.., |_, hole| arena.covers_chunk(hole));
        empty.map(|(_, hole)| hole).collect()
    }

    /// The site that needs the least new memory, in the smallest hole.
    pub(super) fn best_site(&self, arena: &ChunkArena, span: Span) -> Option<Site> {
        let sites = self.holes.iter().flat_map(|(&address, hole)| {
            sites_in(address, hole.size(), arena.free_neighbours(hole), span)
        });
        sites.flatten().min_by_key(|site| (site.least, site.most))
    }

    /// Takes `bytes` of a site's hole.
    pub(super) fn claim(&mut self, arena: &mut ChunkArena, site: Site, bytes: u64) -> Claim {
        let neighbours =
            site.leans_on.map(|free| free.map(|at| arena.claim(at, at.offset, at.size)));
        let mut front = self.holes.remove(&site.hole).expect("the site was just found");
        let (unmapped, rest) = match site.side {
            Side::Back if bytes < site.most => {
                let back = arena.split_off(&mut front, site.most - bytes);
                (back.expect("`bytes` is not zero"), Some(front))
            }
            Side::Back | Side::Front(0) => {
                let rest = arena.split_off(&mut front, bytes);
                (front, rest)
            }
            Side::Front(skipped) => {
                let mut middle =
                    arena.split_off(&mut front, skipped).expect("the site is in the hole");
                self.holes.insert(site.hole, front);
                let rest = arena.split_off(&mut middle, bytes);
                (middle, rest)
            }
        };
        self.holes.extend(rest.map(|rest| (arena.address(&rest), rest)));
        Claim { unmapped, neighbours }
    }

    /// The extents that lie wholly in `size` free bytes at `address`.
    pub(super) fn extents_within(&self, address: u64, size: u64) -> impl Iterator<Item = Extent> {
        let from_here = self.extents.range(address..).map(|(_, extent)| *extent);
        from_here.take_while(move |extent| {
            (extent.address - address).saturating_add(extent.size) <= size
        })
    }
}

/// The two ways to use a hole: go on from the free range below it, or lead up to the one above.
fn sites_in(
    hole: u64,
    hole_size: u64,
    [below, above]: [Option<FreeRange>; 2],
    span: Span,
) -> [Option<Site>; 2] {
    // Wider than addresses, since a range may end at 2⁶⁴.
    let size_of = |free: Option<FreeRange>| u128::from(free.map_or(0, |free| free.size));
    let (bytes, align) = (u128::from(span.bytes), u128::from(span.align));
    let (start, end) = (u128::from(hole), u128::from(hole) + u128::from(hole_size));
    let (floor, ceiling) = (start - size_of(below), end + size_of(above));
    let site = |side, needed: u128, most: u64, leans_on| {
        let least = (needed.clamp(1, most.into()) as u64).next_multiple_of(SLAB_BYTES);
        Site { hole, side, least, most, leans_on }
    };

    let lowest_start = floor.next_multiple_of(align);
    let lowest_end = lowest_start + bytes;
    let front = (lowest_start < end && lowest_end <= ceiling).then(|| {
        let skipped = lowest_start.saturating_sub(start) as u64 / SLAB_BYTES * SLAB_BYTES;
        let leans_on = [below.filter(|_| skipped == 0), above.filter(|_| lowest_end > end)];
        let needed = lowest_end.saturating_sub(start + u128::from(skipped));
        site(Side::Front(skipped), needed, hole_size - skipped, leans_on)
    });
    let highest_start = ceiling.checked_sub(bytes).map(|at| at / align * align);
    let back = highest_start
        .filter(|at| *at >= start && above.is_some())
        .map(|at| site(Side::Back, end.saturating_sub(at), hole_size, [None, above]));
    [front, back]
}
