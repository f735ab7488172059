//! Keeping the books of a pool.

use super::{Observatory, say};
use offload_diagnostics::{AllocationFile, ExtentChange, Ledger, OutputFile, Summary, with_suffix};
use offload_hal::{DevicePtr, MemoryKind, lock};
use offload_mem::Address;
use offload_queue::{BlockStep, PoolWatcher};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

/// One kind of memory of one device. Contexts that open the same device share it.
#[derive(Debug)]
pub(super) struct Account {
    device: String,
    kind: MemoryKind,
    /// It comes before the locks of files.
    ledger: Mutex<Ledger>,
}

#[derive(Debug)]
pub(crate) struct PoolWatch {
    all: Arc<Observatory>,
    account: Arc<Account>,
}

struct Sheet {
    /// The suffix of the pool that it is for.
    pool: Option<String>,
    file: AllocationFile,
    path: PathBuf,
}

pub(super) struct AllocationFiles {
    /// The first is the one that the user named.
    sheets: Vec<Sheet>,
    run_began: SystemTime,
}

impl AllocationFiles {
    pub(super) fn new(file: OutputFile, run_began: SystemTime) -> Self {
        let path = file.path().to_owned();
        Self {
            sheets: vec![Sheet { pool: None, file: AllocationFile::new(Ok(file)), path }],
            run_began,
        }
    }

    /// `None` once the files are finished.
    fn of(&mut self, account: &Account) -> Option<&mut AllocationFile> {
        let pool = format!("{}.{}", account.device.replace(':', "-"), account.kind);
        let first = self.sheets.first_mut()?;
        if account.kind == MemoryKind::Device {
            first.pool.get_or_insert_with(|| pool.clone());
        }
        if let Some(index) = self.sheets.iter().position(|it| it.pool.as_ref() == Some(&pool)) {
            return Some(&mut self.sheets[index].file);
        }
        let path = with_suffix(&self.sheets[0].path, &pool);
        let file = AllocationFile::new(OutputFile::claim(&path, self.run_began));
        Some(&mut self.sheets.push_mut(Sheet { pool: Some(pool), file, path }).file)
    }

    pub(super) fn finish(&mut self) -> Vec<(io::Result<()>, PathBuf)> {
        self.sheets.drain(..).map(|sheet| (sheet.file.finish(), sheet.path)).collect()
    }
}

impl Account {
    fn name(&self) -> String {
        format!("{} memory of {}", self.kind, self.device)
    }

    /// `None` if it was never used.
    pub(super) fn summarise(&self) -> Option<Summary> {
        let ledger = lock(&self.ledger);
        (ledger.allocations() > 0).then(|| ledger.summarise(&self.name()))
    }

    pub(super) fn explain(&self, pointer: DevicePtr) -> Option<String> {
        lock(&self.ledger).explain(pointer.0).map(|text| format!("in {}, {text}", self.name()))
    }

    pub(super) fn live_addresses(&self) -> Vec<u64> {
        lock(&self.ledger).live_blocks().into_iter().map(|(address, _)| address).collect()
    }

    pub(super) fn say_leaks(&self, addresses: Vec<u64>) {
        let leaks = lock(&self.ledger).leaks(addresses);
        leaks.inspect(|leaks| say(format_args!("in {}, {leaks}", self.name())));
    }

    pub(super) fn note_live_blocks(&self, files: &Mutex<AllocationFiles>) {
        let live = lock(&self.ledger).live_blocks();
        for (_, lifetime) in live {
            lock(files).of(self).into_iter().for_each(|file| file.end(lifetime));
        }
    }
}

impl PoolWatch {
    pub(crate) fn new(all: &Arc<Observatory>, device: &str, kind: MemoryKind) -> Arc<Self> {
        let mut accounts = lock(&all.accounts);
        let known = accounts.iter().find(|it| it.device == device && it.kind == kind).cloned();
        let fresh = || Arc::new(Account { device: device.into(), kind, ledger: Mutex::default() });
        let account = known.unwrap_or_else(|| accounts.push_mut(fresh()).clone());
        Arc::new(Self { all: Arc::clone(all), account })
    }

    pub(crate) fn note_extent(&self, extent: ExtentChange) {
        self.change(|ledger, time| ledger.note_extent(time, extent));
    }

    pub(crate) fn set_label(&self, pointer: DevicePtr, label: &str) {
        if self.all.is_active() {
            lock(&self.account.ledger).set_label(pointer.0, label);
        }
    }

    /// For the blocks that a shutdown finds live.
    pub(crate) fn say_leaks(&self, blocks: &[Address]) {
        if self.all.reports_misuse && self.all.is_active() {
            self.account.say_leaks(blocks.iter().map(|address| address.0).collect());
        }
    }

    fn change(&self, change: impl FnOnce(&mut Ledger, u64)) {
        if !self.all.is_active() {
            return;
        }
        let (mut ledger, now) = (lock(&self.account.ledger), Instant::now());
        change(&mut ledger, (now - self.all.origin).as_nanos() as u64);
        self.all.trace(|trace| {
            let (Account { device, kind, .. }, it) = (&*self.account, ledger.levels());
            let values = [("live", it.live), ("pending", it.pending), ("reserved", it.reserved)];
            trace.count(device, &format!("{kind} memory"), now, &values);
        });
    }
}

impl PoolWatcher for PoolWatch {
    fn note(&self, Address(address): Address, step: BlockStep) {
        let wants_site = match step {
            BlockStep::Issued(_) => true,
            BlockStep::Freeing | BlockStep::Retiring => self.all.reports_misuse,
            _ => false,
        };
        let site = (wants_site && self.all.is_active()).then(|| self.all.site()).flatten();
        self.change(|ledger, time| {
            let lifetime = match step {
                BlockStep::Issued(size) => Some(ledger.issue(time, address, size, site)),
                BlockStep::Freeing => ledger.free(time, address, site),
                BlockStep::Retiring => ledger.retire(time, address, site),
                _ => return ledger.release(time, address),
            };
            if let (Some(files), Some(lifetime)) = (&self.all.allocation_files, lifetime)
                && let Some(file) = lock(files).of(&self.account)
            {
                match step {
                    BlockStep::Issued(_) => file.begin(lifetime),
                    _ => file.end(lifetime),
                }
            }
        });
    }
}
