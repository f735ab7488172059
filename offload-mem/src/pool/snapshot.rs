//! Listing a pool's blocks, with the labels that callers gave them.

use super::pending::Form;
use super::record::{Phase, Sighting, State};
use super::sync::MutexGuard;
use super::{Address, Block, FreeError, Holder, Pool, PoolOptions};
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, PoisonError};

/// Where a listed block is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlockState {
    /// Allocated.
    Live,
    /// [Retired](Pool::retire), or what is left of a [deferred free](Pool::free_after).
    Pending,
}

/// One block of a [snapshot](Pool::snapshot).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SnapshotEntry {
    /// The block.
    pub block: Block,
    /// The bytes that it occupies, rounding included.
    pub capacity: u64,
    /// Live or pending.
    pub state: BlockState,
    /// Its [label](Pool::set_label).
    pub label: Option<Arc<str>>,
}

/// The blocks that are still live, largest first. Displayed, it lists the first twenty.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeakReport {
    /// The blocks. There is at least one.
    pub blocks: Vec<SnapshotEntry>,
}

impl fmt::Display for LeakReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LISTED: usize = 20;
        let bytes: u64 = self.blocks.iter().map(|entry| entry.block.size).sum();
        write!(f, "{bytes} bytes in {} block(s) were never freed", self.blocks.len())?;
        for SnapshotEntry { block, label, .. } in self.blocks.iter().take(LISTED) {
            write!(f, "\n  {} bytes at {:?}", block.size, block.base)?;
            label.iter().try_for_each(|label| write!(f, ": {label:?}"))?;
        }
        match self.blocks.len().saturating_sub(LISTED) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}

/// Labels sit beside the pool and name one life of one block, so that a free never looks at them.
#[derive(Default)]
pub(super) struct Labels {
    by_address: HashMap<Address, (Life, Arc<str>)>,
    size_after_purge: usize,
}

#[derive(PartialEq, Eq)]
struct Life {
    record: usize,
    state: State,
}

impl Life {
    fn of(found: &Sighting) -> Self {
        let record = std::ptr::from_ref(&*found.slot.record).addr();
        Self { record, state: found.state.with(Phase::Live) }
    }
}

/// Looking inside.
impl Pool {
    /// Names the live block at `address` in snapshots and leak reports, until it is freed.
    pub fn set_label(&self, address: Address, label: impl Into<Arc<str>>) -> Result<(), FreeError> {
        let found =
            self.find_live(address).filter(|found| found.base() == address && found.confirm());
        let life = Life::of(&found.ok_or_else(|| self.why_not_a_block(address))?);
        let label = label.into();
        let mut labels = self.labels();
        labels.by_address.insert(address, (life, label));
        if labels.by_address.len() > 64 + 2 * labels.size_after_purge {
            labels.by_address.retain(|address, (life, _)| {
                self.map.find(address.0).is_some_and(|found| Life::of(&found) == *life)
            });
            labels.size_after_purge = labels.by_address.len();
        }
        Ok(())
    }

    /// Every live and pending block, by address.
    pub fn snapshot(&self) -> Vec<SnapshotEntry> {
        let central = self.central();
        let records = Vec::from_iter(central.main.records().chain(central.reserve.records()));
        let PoolOptions { kind, owner, .. } = self.options;
        let without_records = central
            .pending
            .iter()
            .filter(|free| matches!(free.form, Form::Loose(_) | Form::Parked(..)));
        let pending = Vec::from_iter(without_records.map(|free| SnapshotEntry {
            block: Block {
                base: Address(free.start),
                size: free.size,
                kind,
                owner,
                holder: Holder::User,
            },
            capacity: free.capacity,
            state: BlockState::Pending,
            label: None,
        }));
        drop(central);
        let labels = self.labels();
        let blocks = records.into_iter().flat_map(|record| {
            let (base, stride) = (record.base(), record.stride());
            let addresses = (0..record.blocks()).map(move |index| base + index * stride);
            addresses.filter_map(move |address| Sighting::of(record, address))
        });
        let mut entries: Vec<_> = blocks
            .filter(Sighting::confirm)
            .map(|found| {
                let label = labels.by_address.get(&found.base());
                let label = label.filter(|(life, _)| *life == Life::of(&found));
                let live = found.state.is_live();
                SnapshotEntry {
                    block: self.block(&found),
                    capacity: found.slot.capacity,
                    state: if live { BlockState::Live } else { BlockState::Pending },
                    label: label.map(|(_, label)| Arc::clone(label)),
                }
            })
            .chain(pending)
            .collect();
        entries.sort_unstable_by_key(|entry| entry.block.base);
        entries
    }

    /// The blocks that are still live, if there are any. Call it when all should have been freed.
    pub fn leaks(&self) -> Option<LeakReport> {
        let mut blocks = self.snapshot();
        blocks.retain(|entry| entry.state == BlockState::Live);
        blocks.sort_by_key(|entry| std::cmp::Reverse(entry.block.size));
        (!blocks.is_empty()).then_some(LeakReport { blocks })
    }

    fn labels(&self) -> MutexGuard<'_, Labels> {
        self.labels.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
