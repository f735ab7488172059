//! The record of each pool's blocks, and the CSV files that list their lifetimes.

use super::messages::say;
use offload_diagnostics::{AllocationFile, Ledger, OutputFile, Summary, with_suffix};
use offload_hal::{DevicePtr, MemoryKind, lock};
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::SystemTime;

/// One kind of memory of one device. Contexts that open the same device share it.
#[derive(Debug)]
pub(super) struct PoolLedger {
    pub(super) device: String,
    pub(super) kind: MemoryKind,
    /// Lock order: this, then the output files.
    pub(super) ledger: Mutex<Ledger>,
}

struct PoolFile {
    /// Names the pool that it is for, once one has taken it.
    suffix: Option<String>,
    file: AllocationFile,
    path: PathBuf,
}

pub(super) struct AllocationFiles {
    /// The first is the one that the user named.
    files: Vec<PoolFile>,
    run_began: SystemTime,
}

impl AllocationFiles {
    pub(super) fn new(file: OutputFile, run_began: SystemTime) -> Self {
        let path = file.path().to_owned();
        Self {
            files: vec![PoolFile { suffix: None, file: AllocationFile::new(Ok(file)), path }],
            run_began,
        }
    }

    /// `None` once the files are finished.
    pub(super) fn of(&mut self, pool: &PoolLedger) -> Option<&mut AllocationFile> {
        let suffix = format!("{}.{}", pool.device.replace(':', "-"), pool.kind);
        let first = self.files.first_mut()?;
        if pool.kind == MemoryKind::Device {
            first.suffix.get_or_insert_with(|| suffix.clone());
        }
        if let Some(index) = self.files.iter().position(|it| it.suffix.as_ref() == Some(&suffix)) {
            return Some(&mut self.files[index].file);
        }
        let path = with_suffix(&self.files[0].path, &suffix);
        let file = AllocationFile::new(OutputFile::claim(&path, self.run_began));
        Some(&mut self.files.push_mut(PoolFile { suffix: Some(suffix), file, path }).file)
    }

    pub(super) fn finish(&mut self) -> Vec<(io::Result<()>, PathBuf)> {
        self.files.drain(..).map(|it| (it.file.finish(), it.path)).collect()
    }
}

impl PoolLedger {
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
        if let Some(leaks) = leaks {
            say(format_args!("in {}, {leaks}", self.name()));
        }
    }

    pub(super) fn note_live_blocks(&self, files: &Mutex<AllocationFiles>) {
        let live = lock(&self.ledger).live_blocks();
        for (_, lifetime) in live {
            if let Some(file) = lock(files).of(self) {
                file.end(lifetime);
            }
        }
    }
}
