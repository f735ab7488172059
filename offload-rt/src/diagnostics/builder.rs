//! Choosing what to watch.

use super::collector::Collector;
use super::handle::Diagnostics;
use super::messages::cannot_write;
use super::pool_ledger::AllocationFiles;
use super::recorder::Recorder;
use offload_diagnostics::{OutputFile, Sites, Trace};
use offload_hal::{Process, Result};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant, SystemTime};

/// Chooses what [`Diagnostics`] watch.
///
/// If another process or library is writing a file, this one's name gets the process's number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct DiagnosticsBuilder {
    call_sites: bool,
    reports_misuse: bool,
    remembered_launches: Option<usize>,
    timeline: Option<PathBuf>,
    memory_report: Option<PathBuf>,
    allocations: Option<PathBuf>,
    recording: Option<(PathBuf, String, RangeInclusive<u64>)>,
}

/// Paths are made absolute at the start, since the program may change its directory later.
fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| cannot_write(path, cause))
}

fn claim(path: Option<PathBuf>, run_began: SystemTime) -> Result<Option<OutputFile>> {
    let claim = |path: PathBuf| {
        OutputFile::claim(&absolute(&path)?, run_began).map_err(|it| cannot_write(&path, it))
    };
    path.map(claim).transpose()
}

fn emptied(mut file: OutputFile) -> Result<OutputFile> {
    file.clear().map_err(|cause| cannot_write(file.path(), cause))?;
    Ok(file)
}

/// Flushes the timeline regularly, so that little is missing if the program hangs or is killed.
fn keep_flushed(collector: Weak<Collector>) {
    let flush = move || {
        while collector.upgrade().map(|collector| collector.trace(Trace::flush)).is_some() {
            std::thread::sleep(Duration::from_millis(250));
        }
    };
    // Without it, the file is only written in larger pieces.
    let _ = offload_hal::thread::spawn("offload-timeline", flush);
}

impl Diagnostics {
    /// Starts choosing what to watch. Memory levels and labels always are.
    pub fn builder() -> DiagnosticsBuilder {
        DiagnosticsBuilder::default()
    }
}

impl DiagnosticsBuilder {
    /// Notes where each block is allocated, for memory reports.
    pub fn call_sites(self) -> Self {
        Self { call_sites: true, ..self }
    }

    /// Gives bad frees and faults a [report](crate::Error::report) with call stacks. A shutdown
    /// lists leaks on standard error.
    pub fn misuse_reports(self) -> Self {
        Self { reports_misuse: true, ..self.call_sites() }
    }

    /// Gives a fault a [report](crate::Error::report) of this many of the device's last launches,
    /// with their call stacks. [Misuse reports](Self::misuse_reports) have eight otherwise.
    pub fn remembered_launches(self, count: usize) -> Self {
        Self { remembered_launches: Some(count), ..self.call_sites() }
    }

    /// Writes a timeline in Chrome's trace format, which Perfetto opens.
    pub fn timeline(self, path: impl Into<PathBuf>) -> Self {
        Self { timeline: Some(path.into()), ..self }
    }

    /// Writes a memory report, with call sites, at the [finish](Diagnostics::finish).
    pub fn memory_report(self, path: impl Into<PathBuf>) -> Self {
        Self { memory_report: Some(path.into()), ..self.call_sites() }
    }

    /// Writes the CSV file that `offloadctl simulate` reads. It has the first device memory to be
    /// allocated; each other pool gets a file with its name as a suffix. They are whole at all times.
    pub fn allocations(self, path: impl Into<PathBuf>) -> Self {
        Self { allocations: Some(path.into()), ..self }
    }

    /// Records launches for `offloadctl replay`. It counts, from 1, those of kernels whose names
    /// contain `kernel`. With more than one, each file has its number as a suffix.
    ///
    /// A recorded launch waits for its back end's work. What cannot be recorded runs all the same,
    /// with a message on standard error.
    ///
    /// # Safety
    /// While such a launch is submitted, no other thread writes memory of its device.
    pub unsafe fn record(
        self,
        path: impl Into<PathBuf>,
        kernel: &str,
        launches: RangeInclusive<u64>,
    ) -> Self {
        Self { recording: Some((path.into(), kernel.into(), launches)), ..self }
    }

    /// Creates the files.
    pub fn start(self) -> Result<Diagnostics> {
        self.start_in_run(SystemTime::now())
    }

    /// Files written since `run_began` are other processes'.
    pub(super) fn start_in_run(self, run_began: SystemTime) -> Result<Diagnostics> {
        let origin = Instant::now();
        let recorder = self.recording.map(|(path, kernel, launches)| {
            absolute(&path).map(|path| Recorder::new(path, run_began, kernel, launches))
        });
        let streamed = |path| claim(path, run_began)?.map(emptied).transpose();
        let start_trace = |file: OutputFile| {
            let path = file.path().to_owned();
            Mutex::new(Some((Trace::new(file, origin), path)))
        };
        let usual_launches = if self.reports_misuse { 8 } else { 0 };
        let collector = Arc::new(Collector {
            process: Process::current(),
            origin,
            sites: self.call_sites.then(Sites::default),
            reports_misuse: self.reports_misuse,
            remembered_launches: self.remembered_launches.unwrap_or(usual_launches),
            recorder: recorder.transpose()?,
            memory_report: claim(self.memory_report, run_began)?.into(),
            timeline: streamed(self.timeline)?.map(start_trace),
            allocation_files: streamed(self.allocations)?
                .map(|it| AllocationFiles::new(it, run_began).into()),
            pools: Mutex::default(),
            devices: Mutex::default(),
        });
        if collector.timeline.is_some() {
            keep_flushed(Arc::downgrade(&collector));
        }
        Ok(Diagnostics(collector))
    }
}
