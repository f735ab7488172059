//! What a report shows of a ledger: who held memory at the peak and where, and what has leaked.

use crate::ledger::Entry;
use crate::series::Series;
use crate::{Ledger, Levels, Site};
use offload_mem::arena::SLAB_BYTES;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt;

/// Past this many slabs, a cell of the map stands for several.
const MAX_CELLS: u64 = 2048;
const LISTED_LEAKS: usize = 20;

/// The blocks with one label, or else from one line of code.
#[derive(Clone, Debug)]
pub(crate) struct Holder {
    pub(crate) name: String,
    pub(crate) bytes: u64,
    pub(crate) blocks: u64,
    /// Where its largest block was allocated.
    pub(crate) site: Option<Site>,
    largest: u64,
}

/// A run of reserved bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Cell {
    pub(crate) address: u64,
    pub(crate) live: u64,
    pub(crate) pending: u64,
    /// The rank of the holder with the most bytes here.
    pub(crate) holder: Option<usize>,
}

/// One pool's part of a [memory page](crate::memory_page).
#[derive(Clone, Debug)]
pub struct Summary {
    pub(crate) name: String,
    pub(crate) series: Series,
    pub(crate) allocations: u64,
    pub(crate) peak_time: u64,
    pub(crate) at_peak: Levels,
    pub(crate) at_end: Levels,
    /// Largest first.
    pub(crate) holders: Vec<Holder>,
    pub(crate) cell_bytes: u64,
    pub(crate) cells: Vec<Cell>,
}

/// Blocks that were never freed. It displays as a list by call site.
#[derive(Clone, Debug)]
pub struct Leaks(Vec<Holder>);

fn holder_name(block: &Entry) -> &str {
    block.label.as_deref().or(block.site.as_ref().map(Site::caller)).unwrap_or("unlabelled")
}

fn holders<'a>(blocks: impl Iterator<Item = &'a Entry>) -> Vec<Holder> {
    let mut by_name = HashMap::new();
    for block in blocks {
        let name = holder_name(block);
        let first = || Holder { name: name.into(), bytes: 0, blocks: 0, site: None, largest: 0 };
        let holder = by_name.entry(name).or_insert_with(first);
        holder.bytes += block.size;
        holder.blocks += 1;
        if block.size > holder.largest {
            (holder.largest, holder.site) = (block.size, block.site.clone());
        }
    }
    let mut holders = Vec::from_iter(by_name.into_values());
    holders.sort_unstable_by(|a, b| (b.bytes, &a.name).cmp(&(a.bytes, &b.name)));
    holders
}

/// Lays the extents end to end, and cuts that into cells. A pending block has no rank.
fn cells<'a>(
    extents: impl Iterator<Item = &'a Entry>,
    blocks: impl Iterator<Item = (&'a Entry, Option<usize>)>,
) -> (u64, Vec<Cell>) {
    let mut extents = Vec::from_iter(extents.map(|extent| (extent.address, extent.size, 0)));
    extents.sort_unstable();
    let mut total = 0;
    for (_, size, start) in &mut extents {
        *start = total;
        total += *size;
    }
    let width = total.div_ceil(SLAB_BYTES * MAX_CELLS).next_power_of_two() * SLAB_BYTES;
    let mut cells = Vec::from_iter((0..total).step_by(width as usize).map(|at| {
        let (address, _, start) = extents[extents.partition_point(|it| it.2 <= at) - 1];
        Cell { address: address + (at - start), ..Cell::default() }
    }));
    let mut shares = HashMap::<_, u64>::new();
    for (block, rank) in blocks {
        let before = &extents[..extents.partition_point(|extent| extent.0 <= block.address)];
        let Some((address, _, start)) = before.last() else { continue };
        let mut at = start.saturating_add(block.address - address);
        let end = at.saturating_add(block.size).min(total);
        while at < end {
            let (index, bytes) = ((at / width) as usize, (width - at % width).min(end - at));
            match rank {
                Some(rank) => *shares.entry((index, rank)).or_default() += bytes,
                None => cells[index].pending += bytes,
            }
            at += bytes;
        }
    }
    let mut shares = Vec::from_iter(shares);
    shares.sort_unstable_by_key(|&((_, rank), bytes)| (bytes, Reverse(rank)));
    for ((index, rank), bytes) in shares {
        cells[index].live += bytes;
        cells[index].holder = Some(rank);
    }
    (width, cells)
}

impl Ledger {
    /// What a page shows of it, under this name.
    pub fn summarise(&self, name: &str) -> Summary {
        let (peak, peak_time, at_peak) = self.peak;
        let was_live = |block: &Entry| block.freed.is_none_or(|freed| freed > peak);
        let holders = holders(self.blocks.at(peak).filter(|block| was_live(block)));
        let ranks = HashMap::<_, _>::from_iter(holders.iter().map(|it| &*it.name).zip(0..));
        let rank = |block| was_live(block).then(|| ranks[holder_name(block)]);
        let blocks = self.blocks.at(peak).map(|block| (block, rank(block)));
        let (cell_bytes, cells) = cells(self.extents.at(peak), blocks);
        Summary {
            name: name.into(),
            series: self.series.clone(),
            allocations: self.allocations,
            peak_time,
            at_peak,
            at_end: self.levels(),
            holders,
            cell_bytes,
            cells,
        }
    }

    /// Those of these blocks that are live, if any is.
    pub fn leaks(&self, addresses: impl IntoIterator<Item = u64>) -> Option<Leaks> {
        let holders = holders(addresses.into_iter().filter_map(|at| self.blocks.live(at)));
        (!holders.is_empty()).then_some(Leaks(holders))
    }
}

impl fmt::Display for Leaks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = |part: fn(&Holder) -> u64| self.0.iter().map(part).sum::<u64>();
        let (bytes, blocks) = (total(|it| it.bytes), total(|it| it.blocks));
        write!(f, "{bytes} bytes in {blocks} block(s) were never freed")?;
        for Holder { name, bytes, blocks, site, .. } in self.0.iter().take(LISTED_LEAKS) {
            write!(f, "\n  {bytes} bytes in {blocks} block(s)")?;
            if site.as_ref().is_none_or(|site| site.caller() != name) {
                write!(f, ", {name:?}")?;
            }
            if let Some(site) = site {
                write!(f, ", allocated at\n{site}")?;
            }
        }
        match self.0.len().saturating_sub(LISTED_LEAKS) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more call sites"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    const MIB: u64 = 1 << 20;

    #[test]
    fn a_block_shows_in_every_slab_that_it_crosses() {
        let mut ledger = Ledger::new();
        [64, 66, 8].into_iter().for_each(|at| ledger.map(0, at * MIB, 2 * MIB));
        ledger.issue(1, 8 * MIB, 100, None);
        ledger.retire(2, 8 * MIB, None);
        ledger.issue(3, 65 * MIB, 2 * MIB + 5, None);
        ledger.release(4, 8 * MIB);
        ledger.unmap(5, 8 * MIB);
        let cell = |at, live, pending, holder| Cell { address: at * MIB, live, pending, holder };
        assert_eq!(
            ledger.summarise("").cells,
            [cell(8, 0, 100, None), cell(64, MIB, 0, Some(0)), cell(66, MIB + 5, 0, Some(0))]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn the_summary_is_the_state_at_the_first_peak(
            steps in prop::collection::vec((0..4, 0..12u64, 1..=MIB), 1..200)
        ) {
            let (mut ledger, mut best) = (Ledger::new(), (0, 0));
            let (mut live, mut pending) = (HashMap::new(), HashMap::new());
            ledger.map(0, 0, 12 * MIB);
            for (time, (action, slot, size)) in (0..).zip(steps) {
                let at = slot * MIB;
                match action {
                    0 => _ = (ledger.issue(time, at, size, None), pending.remove(&at), live.insert(at, size)),
                    1 => _ = (ledger.free(time, at, None), live.remove(&at)),
                    2 => _ = (ledger.retire(time, at, None), pending.extend(live.remove_entry(&at))),
                    _ => _ = (ledger.release(time, at), pending.remove(&at)),
                }
                let now = (live.values().sum::<u64>(), pending.values().sum::<u64>());
                prop_assert_eq!((ledger.levels().live, ledger.levels().pending), now);
                best = if now.0 > best.0 { now } else { best };
            }
            let Summary { cells, holders, .. } = ledger.summarise("");
            let total = |part: fn(&Cell) -> u64| cells.iter().map(part).sum::<u64>();
            prop_assert_eq!((total(|cell| cell.live), total(|cell| cell.pending)), best);
            prop_assert_eq!(holders.iter().map(|holder| holder.bytes).sum::<u64>(), best.0);
        }
    }
}
