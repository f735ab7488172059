//! Which launches are recorded, and to which files. `raw::capture` records them.

use super::say;
use offload_diagnostics::with_suffix;
use offload_hal::{DevicePtr, Memory, MemoryKind, Result, VirtualMemory};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::RwLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

/// Far from where Linux puts a program, its heap and its mappings, so that a replay finds it free.
const QUIET_ADDRESSES: u64 = 0x2000_0000_0000;

pub(crate) struct Recorder {
    path: PathBuf,
    pub(crate) run_began: SystemTime,
    kernel: String,
    launches: RangeInclusive<u64>,
    /// Only a count, hence Relaxed.
    seen: AtomicU64,
    /// Exclusive while memory is being read, and shared by calls that give memory back to a driver.
    pub(crate) unmap_lock: RwLock<()>,
}

impl Recorder {
    pub(super) fn new(
        path: PathBuf,
        run_began: SystemTime,
        kernel: String,
        launches: RangeInclusive<u64>,
    ) -> Self {
        Self { path, run_began, kernel, launches, seen: 0.into(), unmap_lock: RwLock::default() }
    }

    /// Counts a launch, and gives its file if it is chosen.
    pub(crate) fn choose(&self, kernel: &str) -> Option<PathBuf> {
        let number = kernel.contains(&self.kernel).then(|| self.seen.fetch_add(1, Relaxed) + 1)?;
        self.launches.contains(&number).then(|| {
            match self.launches.start() == self.launches.end() {
                true => self.path.clone(),
                false => with_suffix(&self.path, &number.to_string()),
            }
        })
    }

    pub(super) fn say_if_unused(&self) {
        let (seen, kernel) = (self.seen.load(Relaxed), &self.kernel);
        if seen < *self.launches.start() {
            say(format_args!(
                "nothing was recorded: {seen} launch(es) had {kernel:?} in their name"
            ));
        }
    }

    pub(crate) fn reserve(
        offer: &dyn VirtualMemory,
        kind: MemoryKind,
        size: u64,
    ) -> Result<Memory> {
        // Only a count, hence Relaxed.
        static NEXT: AtomicU64 = AtomicU64::new(QUIET_ADDRESSES);
        let address = DevicePtr(NEXT.fetch_add(size, Relaxed));
        offer.reserve_at(kind, address, size).or_else(|_| offer.reserve(kind, size))
    }
}
