//! Seeing what the runtime does. Switched off, it costs one branch that is never taken.

mod builder;
mod device_watch;
mod environment;
mod pool_watch;
mod recorder;

pub use builder::DiagnosticsBuilder;
pub(crate) use {device_watch::DeviceWatch, pool_watch::PoolWatch, recorder::Recorder};

use offload_diagnostics::{Axis, OutputFile, Site, Sites, Trace, memory_page, write_atomically};
use offload_hal::{DevicePtr, Error, ErrorKind, Process, Result, lock};
use pool_watch::{Account, AllocationFiles};
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Instant;

/// Watches the contexts that [name it](crate::Options::diagnostics). Other contexts are watched as
/// the environment asks. Nothing is noted in a forked child.
///
/// ```
/// use offload_rt::{Context, Diagnostics, Options};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("memory.html");
/// let diagnostics = Diagnostics::builder().call_sites().start()?;
/// let context = Context::with_options(Options::new().diagnostics(&diagnostics));
/// let weights = context.device("host")?.queue()?.zeros::<f32>(1 << 20)?;
/// weights.set_label("weights");
/// diagnostics.write_memory_report(path)?;
/// # Ok::<(), offload_rt::Error>(())
/// ```
#[derive(Clone)]
pub struct Diagnostics(pub(crate) Arc<Observatory>);

pub(crate) struct Observatory {
    process: Process,
    origin: Instant,
    sites: Option<Sites>,
    reports_misuse: bool,
    pub(crate) recorder: Option<Recorder>,
    /// Each file is taken out when it is finished.
    timeline: Option<Mutex<Option<(Trace, PathBuf)>>>,
    memory_report: Mutex<Option<OutputFile>>,
    allocation_files: Option<Mutex<AllocationFiles>>,
    accounts: Mutex<Vec<Arc<Account>>>,
    devices: Mutex<Vec<Weak<DeviceWatch>>>,
}

fn cannot_write(path: &Path, cause: io::Error) -> Error {
    Error::caused_by(ErrorKind::Io, "write", cause).with_note(format_args!("the file is {path:?}"))
}

/// For what no caller can be told.
#[cold]
pub fn say(message: impl Display) {
    // One write, so that threads' lines do not mix.
    let _ = io::stderr().write_all(format!("offload: {message}\n").as_bytes());
}

impl Diagnostics {
    /// Starts choosing what to watch. Memory levels and labels always are.
    pub fn builder() -> DiagnosticsBuilder {
        DiagnosticsBuilder::default()
    }

    /// What the environment asks for, if anything. It is finished when the process exits.
    pub fn of_process() -> Option<&'static Self> {
        environment::diagnostics()
    }

    /// Writes one HTML page on the memory of every pool so far.
    pub fn write_memory_report(&self, path: impl AsRef<Path>) -> Result<()> {
        self.0.process.check("write")?;
        let (path, page) = (path.as_ref(), self.0.memory_page());
        write_atomically(path, |file| file.write_all(page.as_bytes()))
            .map_err(|cause| cannot_write(path, cause))
    }

    /// Completes the files, and reports every write that has failed. It calls no driver, so work
    /// that has not been seen to end has no times. Dropping the last user completes them too.
    pub fn finish(&self) -> Result<()> {
        self.0.finish()
    }
}

impl Observatory {
    /// Locks may have been held at a fork, so a child must touch none.
    pub(crate) fn is_active(&self) -> bool {
        self.process.is_current()
    }

    fn site(&self) -> Option<Site> {
        self.sites.as_ref()?.here()
    }

    fn trace(&self, add: impl FnOnce(&mut Trace)) {
        if let Some(timeline) = self.timeline.as_ref().filter(|_| self.is_active())
            && let Some((trace, _)) = &mut *lock(timeline)
        {
            add(trace);
        }
    }

    fn accounts(&self) -> Vec<Arc<Account>> {
        lock(&self.accounts).clone()
    }

    fn memory_page(&self) -> String {
        let pools = Vec::from_iter(self.accounts().iter().filter_map(|it| it.summarise()));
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
        let history = self.accounts().iter().find_map(|account| account.explain(pointer));
        let foreign = || format!("{pointer:?} lies in no block that is live or was freed lately");
        let here = self.site().map_or(String::new(), |site| format!("\n  this free is at\n{site}"));
        error.with_report(format!("  {}{here}", history.unwrap_or_else(foreign)))
    }

    fn finish(&self) -> Result<()> {
        self.process.check("finish")?;
        let devices = Vec::from_iter(lock(&self.devices).iter().filter_map(Weak::upgrade));
        devices.iter().for_each(|device| device.note_unfinished());
        let timeline = self.timeline.as_ref().and_then(|timeline| lock(timeline).take());
        let timeline = timeline.map(|(trace, path)| (trace.finish(), path));
        let report = lock(&self.memory_report).take();
        let report = report.map(|mut file| {
            let written = file.clear().and_then(|()| file.write_all(self.memory_page().as_bytes()));
            (written, file.path().to_owned())
        });
        let allocations = self.allocation_files.iter().flat_map(|files| {
            self.accounts().iter().for_each(|account| account.note_live_blocks(files));
            lock(files).finish()
        });
        let outcomes = timeline.into_iter().chain(report).chain(allocations);
        Error::collect(
            outcomes.map(|(outcome, path)| outcome.map_err(|it| cannot_write(&path, it))),
        )
    }
}

impl Drop for Observatory {
    fn drop(&mut self) {
        // `Diagnostics::finish` is for a caller who wants to hear of failures.
        let _ = self.finish();
    }
}

impl fmt::Debug for Observatory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Diagnostics").finish_non_exhaustive()
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An event for the `tracing` crate, if that feature is on.
macro_rules! event {
    ($($fields:tt)*) => {
        #[cfg(feature = "tracing")]
        tracing::trace!(target: "offload", $($fields)*);
    };
}
pub(crate) use event;
