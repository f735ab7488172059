//! The one model in each loaded copy of a face, and its life in the process.

use crate::device::Device;
use crate::event::Event;
use crate::gate::Gate;
use crate::graph::{Executable, Graph};
use crate::library::Build;
use crate::memory::{MemoryKind, Region};
use crate::module::{Function, Module};
use crate::pages::Store;
use crate::signal::Signal;
use crate::stream::Stream;
use crate::virtual_memory::{Physical, Range};
use crate::{Fault, Reason, Result, Settings};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Instant;

/// Names a stream, event, module, function or physical allocation. None is used twice.
pub type Handle = u64;

static MODEL: OnceLock<Model> = OnceLock::new();

/// The model, set up from the environment at first use.
pub fn model() -> &'static Model {
    model_with(|name| std::env::var(name).ok())
}

pub(crate) fn model_with(variable: impl Fn(&str) -> Option<String>) -> &'static Model {
    MODEL.get_or_init(|| Model::new(Settings::read(variable)))
}

/// A panic is reported as a violation, so later calls need not fail for it too.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn sleep<'a, T>(on: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    on.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// Like `sleep`, but fails once the deadline, if there is one, has passed.
pub(crate) fn sleep_until<'a, T>(
    on: &Condvar,
    guard: MutexGuard<'a, T>,
    deadline: Option<Instant>,
) -> Result<MutexGuard<'a, T>> {
    let Some(deadline) = deadline else { return Ok(sleep(on, guard)) };
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() {
        return Err(Reason::NotReady.expected("work is pending"));
    }
    Ok(on.wait_timeout(guard, left).unwrap_or_else(PoisonError::into_inner).0)
}

/// Makes an object of a face's own count among the handles, while this lives.
#[derive(Debug)]
pub struct Tally {
    _share: Arc<()>,
}

pub(crate) fn unknown(sort: &str, handle: Handle) -> Fault {
    Reason::InvalidHandle.violation(format!("{handle:#x} is no live {sort}"))
}

/// The devices, with the operations that may wait. The rest are on [`State`].
#[derive(Debug)]
pub struct Model {
    state: Mutex<State>,
    pub(crate) gate: Gate,
    pub(crate) violations: Mutex<Vec<String>>,
    strict: bool,
    process: u32,
}

/// Every object of every device. Nothing waits or runs a kernel while it is locked.
#[derive(Debug)]
pub struct State {
    /// May change while the model runs.
    pub settings: Settings,
    pub(crate) devices: Vec<Device>,
    pub(crate) streams: BTreeMap<Handle, Stream>,
    pub(crate) events: BTreeMap<Handle, Event>,
    pub(crate) signals: BTreeMap<Handle, Signal>,
    pub(crate) modules: BTreeMap<Handle, Module>,
    pub(crate) functions: BTreeMap<Handle, Function>,
    pub(crate) graphs: BTreeMap<Handle, Graph>,
    pub(crate) executables: BTreeMap<Handle, Executable>,
    pub(crate) regions: BTreeMap<u64, Region>,
    pub(crate) ranges: BTreeMap<u64, Range>,
    pub(crate) physical: BTreeMap<Handle, Arc<Physical>>,
    pub(crate) store: Store,
    pub(crate) builds: Vec<Arc<Build>>,
    pub(crate) holds: u32,
    /// The PTX instructions that finished launches have executed, counted for each thread.
    pub(crate) instructions: u64,
    /// What resets destroyed. It stays in the counts, or a reset would hide every leak.
    pub(crate) forgotten: BTreeMap<&'static str, u64>,
    tallies: BTreeMap<&'static str, Arc<()>>,
    last_handle: Handle,
    log: Option<File>,
}

impl Model {
    fn new(settings: Settings) -> Self {
        crate::library::stay_loaded();
        let build = |path: &_| Arc::new(Build::read(path).expect("bad OFFLOAD_SIM_KERNELS"));
        let append = |path| File::options().create(true).append(true).open(path);
        let state = State {
            devices: (0..settings.devices).map(|_| Device::default()).collect(),
            streams: BTreeMap::new(),
            events: BTreeMap::new(),
            signals: BTreeMap::new(),
            modules: BTreeMap::new(),
            functions: BTreeMap::new(),
            graphs: BTreeMap::new(),
            executables: BTreeMap::new(),
            regions: BTreeMap::new(),
            ranges: BTreeMap::new(),
            physical: BTreeMap::new(),
            store: Store::default(),
            builds: settings.kernels.iter().map(|path| build(path.as_path())).collect(),
            holds: 0,
            instructions: 0,
            forgotten: BTreeMap::new(),
            tallies: BTreeMap::new(),
            last_handle: 0x10_0000,
            log: settings.log.clone().map(|path| append(path).expect("bad OFFLOAD_SIM_LOG")),
            settings,
        };
        Self {
            strict: state.settings.strict,
            state: Mutex::new(state),
            gate: Gate::default(),
            violations: Mutex::default(),
            process: std::process::id(),
        }
    }

    /// Locks the objects.
    pub fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Records a breach of the contract of `call`.
    pub fn report(&self, call: &str, breach: &str) {
        let line = format!("{call}: {breach}").replace('\n', " ");
        if self.strict {
            eprintln!("offload-sim: violation: {line}");
            std::process::abort();
        }
        lock(&self.violations).push(line);
    }

    /// Registers the exit hook that the settings ask for. A face calls it when it initialises.
    pub fn prepare_for_exit(&self) {
        static REGISTERED: Once = Once::new();
        extern "C" fn deinitialize() {
            if let Some(model) = own_model() {
                model.gate.deinitialize();
            }
        }
        REGISTERED.call_once(|| {
            if self.lock().settings.deinitialize_at_exit {
                // SAFETY: the library stays loaded until the process ends.
                unsafe { libc::atexit(deinitialize) };
            }
        });
    }
}

/// In a forked child, the locks may be held by threads that no longer exist.
fn own_model() -> Option<&'static Model> {
    MODEL.get().filter(|model| model.process == std::process::id())
}

/// Finalisers run after all `atexit` hooks, which may still give things back.
#[used]
#[unsafe(link_section = ".fini_array")]
static CHECK_LEAKS: extern "C" fn() = {
    extern "C" fn check() {
        let Some(state) = own_model().map(Model::lock) else { return };
        if state.settings.check_leaks && !state.handles().is_empty() {
            eprintln!("offload-sim: handles left at exit: {:?}", state.handles());
            // SAFETY: null flushes every stream, which `_exit` would not do.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(1);
            }
        }
    }
    check
};

impl State {
    /// Counts one more object of this sort.
    pub fn tally(&mut self, sort: &'static str) -> Tally {
        Tally { _share: self.tallies.entry(sort).or_default().clone() }
    }

    /// A number that names nothing yet.
    pub fn new_handle(&mut self) -> Handle {
        self.last_handle += 16;
        self.last_handle
    }

    pub(crate) fn log(&self, line: impl FnOnce() -> String) {
        if let Some(mut file) = self.log.as_ref() {
            file.write_all((line() + "\n").as_bytes()).expect("cannot write OFFLOAD_SIM_LOG");
        }
    }

    /// The sort and device of each object that a reset destroys.
    pub(crate) fn resettable(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let streams = self.streams.values().filter(|stream| stream.is_counted());
        let memory = self.regions.values().filter_map(|region| match region.kind {
            MemoryKind::Global | MemoryKind::Mapping => None,
            MemoryKind::Registration => Some(("registration", region.device)),
            _ => Some(("memory", region.device)),
        });
        memory
            .chain(streams.map(|stream| ("stream", stream.device)))
            .chain(self.events.values().map(|event| ("event", event.device)))
            .chain(self.modules.values().map(|module| ("module", module.device)))
    }

    /// How many objects of each sort the client has not given back. No count is zero.
    pub fn handles(&self) -> BTreeMap<&'static str, u64> {
        let mappings = self.regions.values().filter(|region| region.kind == MemoryKind::Mapping);
        let mut counts = self.forgotten.clone();
        counts.extend([
            ("context", self.devices.iter().map(|device| device.retains).sum()),
            ("range", self.ranges.len() as u64),
            ("physical", self.physical.len() as u64),
            ("mapping", mappings.count() as u64),
        ]);
        self.resettable().for_each(|(sort, _)| *counts.entry(sort).or_default() += 1);
        for (sort, shares) in &self.tallies {
            *counts.entry(sort).or_default() += Arc::strong_count(shares) as u64 - 1;
        }
        counts.retain(|_, count| *count > 0);
        counts
    }
}
