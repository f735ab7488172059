//! A set of back ends, for the safe API.

use crate::{BackendReport, Device, Options, Result, raw};
use offload_hal::Process;
use std::sync::OnceLock;

/// A set of back ends with pools of its own. Making one calls no driver.
///
/// Most programs need none, and start from [`Device::best`]. Make one to choose [`Options`], or to
/// shut down at a known moment.
#[derive(Clone, Debug, Default)]
pub struct Context(raw::Context);

impl Context {
    /// A context with the built-in back ends.
    pub fn new() -> Self {
        Self::default()
    }

    /// A context with the given settings.
    pub fn with_options(options: Options) -> Self {
        Self(raw::Context::with_options(options))
    }

    /// See [`raw::Context::discover`].
    pub fn discover(&self) -> Vec<BackendReport> {
        self.0.discover()
    }

    /// See [`raw::Context::device`].
    pub fn device(&self, name: &str) -> Result<Device> {
        self.0.device(name).map(Device::from)
    }

    /// See [`raw::Context::best_device`].
    pub fn best_device(&self) -> Result<Device> {
        self.0.best_device().map(Device::from)
    }

    /// See [`raw::Context::shutdown`].
    pub fn shutdown(&self) -> Result<()> {
        self.0.shutdown()
    }

    /// The same context, for bare pointers.
    pub fn raw(&self) -> &raw::Context {
        &self.0
    }

    /// The context behind [`Device::best`]. It is never torn down, and a forked child gets its own.
    fn of_process() -> &'static Self {
        struct Generation {
            process: Process,
            context: Context,
            in_child: OnceLock<Box<Generation>>,
        }
        fn fresh() -> Box<Generation> {
            let (process, context) = (Process::current(), Context::new());
            Box::new(Generation { process, context, in_child: OnceLock::new() })
        }
        static FIRST: OnceLock<Box<Generation>> = OnceLock::new();

        let mut generation = FIRST.get_or_init(fresh);
        while !generation.process.is_current() {
            generation = generation.in_child.get_or_init(fresh);
        }
        &generation.context
    }
}

/// The devices of the process's own context.
impl Device {
    /// The device that `OFFLOAD_DEVICE` names, or else the best one found: the CPU if there is no
    /// other.
    pub fn best() -> Result<Self> {
        Context::of_process().best_device()
    }

    /// The device named `BACKEND:INDEX`, or the best one of `BACKEND`.
    pub fn open(name: &str) -> Result<Self> {
        Context::of_process().device(name)
    }
}
