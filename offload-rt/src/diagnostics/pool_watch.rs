//! Following one pool's blocks and extents.

use super::collector::Collector;
use super::pool_ledger::PoolLedger;
use offload_diagnostics::{ExtentChange, Ledger};
use offload_hal::{DevicePtr, MemoryKind, lock};
use offload_mem::Address;
use offload_queue::{BlockStep, PoolWatcher};
use std::sync::{Arc, Mutex};
use std::time::Instant;

#[derive(Debug)]
pub(crate) struct PoolWatch {
    collector: Arc<Collector>,
    pool: Arc<PoolLedger>,
}

impl PoolWatch {
    pub(crate) fn new(collector: &Arc<Collector>, device: &str, kind: MemoryKind) -> Arc<Self> {
        let mut pools = lock(&collector.pools);
        let known = pools.iter().find(|it| it.device == device && it.kind == kind).cloned();
        let fresh =
            || Arc::new(PoolLedger { device: device.into(), kind, ledger: Mutex::default() });
        let pool = known.unwrap_or_else(|| pools.push_mut(fresh()).clone());
        Arc::new(Self { collector: Arc::clone(collector), pool })
    }

    pub(crate) fn note_extent(&self, extent: ExtentChange) {
        self.change(|ledger, time| ledger.note_extent(time, extent));
    }

    pub(crate) fn set_label(&self, pointer: DevicePtr, label: &str) {
        if self.collector.is_active() {
            lock(&self.pool.ledger).set_label(pointer.0, label);
        }
    }

    /// For the blocks that a shutdown finds live.
    pub(crate) fn say_leaks(&self, blocks: &[Address]) {
        if self.collector.reports_misuse && self.collector.is_active() {
            self.pool.say_leaks(blocks.iter().map(|address| address.0).collect());
        }
    }

    fn change(&self, change: impl FnOnce(&mut Ledger, u64)) {
        if !self.collector.is_active() {
            return;
        }
        let (mut ledger, now) = (lock(&self.pool.ledger), Instant::now());
        change(&mut ledger, (now - self.collector.origin).as_nanos() as u64);
        self.collector.trace(|trace| {
            let (PoolLedger { device, kind, .. }, it) = (&*self.pool, ledger.levels());
            let values = [("live", it.live), ("pending", it.pending), ("reserved", it.reserved)];
            trace.count(device, &format!("{kind} memory"), now, &values);
        });
    }
}

impl PoolWatcher for PoolWatch {
    fn note(&self, Address(address): Address, step: BlockStep) {
        let wants_site = match step {
            BlockStep::Issued(_) => true,
            BlockStep::Freeing | BlockStep::Retiring => self.collector.reports_misuse,
            _ => false,
        };
        let site =
            (wants_site && self.collector.is_active()).then(|| self.collector.site()).flatten();
        self.change(|ledger, time| {
            let lifetime = match step {
                BlockStep::Issued(size) => Some(ledger.issue(time, address, size, site)),
                BlockStep::Freeing => ledger.free(time, address, site),
                BlockStep::Retiring => ledger.retire(time, address, site),
                _ => return ledger.release(time, address),
            };
            if let (Some(files), Some(lifetime)) = (&self.collector.allocation_files, lifetime)
                && let Some(file) = lock(files).of(&self.pool)
            {
                match step {
                    BlockStep::Issued(_) => file.begin(lifetime),
                    _ => file.end(lifetime),
                }
            }
        });
    }
}
