//! What all watches of one [`Diagnostics`](crate::Diagnostics) share: its settings and its files.

use super::messages::cannot_write;
use super::pool_ledger::{AllocationFiles, PoolLedger};
use super::recorder::Recorder;
use offload_diagnostics::{Axis, OutputFile, Site, Sites, Trace, Track, memory_page};
use offload_hal::{DevicePtr, Error, ErrorKind, Process, Result, Summary, SyncPoint, lock};
use std::collections::HashMap;
use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

/// The operations of one device that have not been seen to end.
#[derive(Debug)]
pub(super) struct UnfinishedWork {
    pub(super) device: String,
    /// Each with the time of its submission.
    pub(super) operations: Mutex<HashMap<SyncPoint, (Summary, Instant)>>,
}

/// Gathers what the watches of devices and pools report, and writes it to the files.
pub(crate) struct Collector {
    pub(super) process: Process,
    pub(super) origin: Instant,
    pub(super) sites: Option<Sites>,
    pub(super) reports_misuse: bool,
    /// How many of a device's last launches the report of a fault lists.
    pub(super) remembered_launches: usize,
    pub(crate) recorder: Option<Recorder>,
    /// Each file is taken out when it is finished.
    pub(super) timeline: Option<Mutex<Option<(Trace, PathBuf)>>>,
    pub(super) memory_report: Mutex<Option<OutputFile>>,
    pub(super) allocation_files: Option<Mutex<AllocationFiles>>,
    pub(super) pools: Mutex<Vec<Arc<PoolLedger>>>,
    pub(super) devices: Mutex<Vec<Weak<UnfinishedWork>>>,
}

impl Collector {
    /// Locks may have been held at a fork, so a child must touch none.
    pub(crate) fn is_active(&self) -> bool {
        self.process.is_current()
    }

    pub(super) fn site(&self) -> Option<Site> {
        self.sites.as_ref()?.here()
    }

    pub(super) fn trace(&self, add: impl FnOnce(&mut Trace)) {
        if let Some(timeline) = self.timeline.as_ref().filter(|_| self.is_active())
            && let Some((trace, _)) = &mut *lock(timeline)
        {
            add(trace);
        }
    }

    /// Shows an operation in the timeline.
    pub(super) fn add_span(
        &self,
        device: &str,
        track: Track,
        work: &Summary,
        during: Range<Instant>,
    ) {
        let what = (work.category, &*work.name);
        self.trace(|trace| trace.span((device, track), what, during, &work.sizes));
    }

    /// Shows each operation at the time of its submission, with no length.
    fn add_unfinished(&self, unfinished: &UnfinishedWork) {
        let operations = std::mem::take(&mut *lock(&unfinished.operations));
        for (sync_point, (mut work, submitted)) in operations {
            work.sizes.push(("unfinished", 1));
            let track = Track::Queue(sync_point.queue.number());
            self.add_span(&unfinished.device, track, &work, submitted..submitted);
        }
    }

    pub(super) fn pools(&self) -> Vec<Arc<PoolLedger>> {
        lock(&self.pools).clone()
    }

    pub(super) fn memory_page(&self) -> String {
        let pools = Vec::from_iter(self.pools().iter().filter_map(|it| it.summarise()));
        let program = std::env::current_exe().unwrap_or_default();
        let title = program.file_name().map_or("a program".into(), |name| name.to_string_lossy());
        memory_page(&title, Axis::Nanoseconds, &pools)
    }

    /// Adds the history of `pointer` to the refusal of its free.
    #[cold]
    pub(crate) fn explain_free(&self, error: Error, pointer: DevicePtr) -> Error {
        if !(self.reports_misuse && self.is_active()) || error.kind() != ErrorKind::InvalidPointer {
            return error;
        }
        let history = self.pools().iter().find_map(|pool| pool.explain(pointer));
        let foreign = || format!("{pointer:?} lies in no block that is live or was freed lately");
        let here = self.site().map_or(String::new(), |site| format!("\n  this free is at\n{site}"));
        error.with_report(format!("  {}{here}", history.unwrap_or_else(foreign)))
    }

    pub(super) fn finish(&self) -> Result<()> {
        self.process.check("finish")?;
        let devices = Vec::from_iter(lock(&self.devices).iter().filter_map(Weak::upgrade));
        for unfinished in &devices {
            self.add_unfinished(unfinished);
        }
        let timeline = self.timeline.as_ref().and_then(|timeline| lock(timeline).take());
        let timeline = timeline.map(|(trace, path)| (trace.finish(), path));
        let report = lock(&self.memory_report).take();
        let report = report.map(|mut file| {
            let written = file.clear().and_then(|()| file.write_all(self.memory_page().as_bytes()));
            (written, file.path().to_owned())
        });
        let allocations = self.allocation_files.iter().flat_map(|files| {
            for pool in self.pools() {
                pool.note_live_blocks(files);
            }
            lock(files).finish()
        });
        let outcomes = timeline.into_iter().chain(report).chain(allocations);
        Error::collect(
            outcomes.map(|(outcome, path)| outcome.map_err(|it| cannot_write(&path, it))),
        )
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        // `Diagnostics::finish` is for a caller who wants to hear of failures.
        let _ = self.finish();
    }
}

impl fmt::Debug for Collector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diagnostics").finish_non_exhaustive()
    }
}
