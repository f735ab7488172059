//! The user's handle on diagnostics.

use super::collector::Collector;
use super::messages::cannot_write;
use offload_diagnostics::write_atomically;
use offload_hal::Result;
use std::path::Path;
use std::{fmt, sync::Arc};

/// Watches the contexts that [name it](crate::Options::diagnostics). Other contexts are watched as
/// the environment asks. Nothing is noted in a forked child.
///
/// ```
/// use offload_rt::{Context, Diagnostics, Options};
///
/// # let path = &std::env::temp_dir().join(format!("memory-{}.html", std::process::id()));
/// let diagnostics = Diagnostics::builder().call_sites().start()?;
/// let context = Context::with_options(Options::new().diagnostics(&diagnostics));
/// let weights = context.device("host")?.queue()?.zeros::<f32>(1 << 20)?;
/// weights.set_label("weights");
/// diagnostics.write_memory_report(path)?;
/// # std::fs::remove_file(path).unwrap();
/// # Ok::<(), offload_rt::Error>(())
/// ```
#[derive(Clone)]
pub struct Diagnostics(pub(crate) Arc<Collector>);

impl Diagnostics {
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

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
