//! A numbered device.

use super::load_lock::LoadLock;
use super::state::State;
use crate::image::Family;
use crate::report::Result;
use crate::{registry, settings};
use offload_rt::hal::Process;
use offload_rt::raw::{self, BiasedGuard, BiasedMutex, Context};
use offload_rt::{DeviceClass, Properties};
use rustc_hash::FxHashSet;
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

/// Past this many threads or unfinished `nowait` regions, they share queues.
const QUEUES: usize = 16;

pub(crate) struct Device {
    pub(crate) number: usize,
    pub(crate) family: Family,
    /// Such as `cuda:1`.
    pub(crate) selector: String,
    pub(crate) properties: &'static Properties,
    pub(crate) context: &'static Context,
    pub(crate) load_lock: LoadLock,
    /// The starts of the mappings whose host storage is pinned for it.
    pub(super) pinned: Mutex<FxHashSet<usize>>,
    /// It uses the host's storage in place of copies, whether or not the program asks for that.
    is_zero_copy: bool,
    process: Process,
    open: OnceLock<raw::Device>,
    queues: [OnceLock<raw::Queue>; QUEUES],
    state: BiasedMutex<State>,
}

/// Which of a device's queues some work takes.
#[derive(Clone, Copy)]
pub(crate) struct QueueIndex(usize);

thread_local! {
    static OWN_QUEUE: Cell<Option<QueueIndex>> = const { Cell::new(None) };
}

impl QueueIndex {
    /// Takes the queues in turn.
    pub(crate) fn next() -> Self {
        // Only a count, hence Relaxed.
        static TURN: AtomicUsize = AtomicUsize::new(0);
        Self(TURN.fetch_add(1, Relaxed) % QUEUES)
    }

    /// The same queue at every call on one thread.
    pub(crate) fn of_thread() -> Self {
        let index = OWN_QUEUE.get().unwrap_or_else(Self::next);
        OWN_QUEUE.set(Some(index));
        index
    }
}

impl Device {
    pub(crate) fn new(
        number: usize,
        family: Family,
        context: &'static Context,
        selector: String,
        properties: &'static Properties,
    ) -> Self {
        let (load_lock, pinned, open, queues, state) = Default::default();
        // Among the APUs, only an MI300A reads the host's memory as fast as its own.
        let is_mi300a =
            properties.class == DeviceClass::IntegratedGpu && properties.architecture == "gfx942";
        let is_zero_copy = family == Family::Amd
            && properties.faults_on_host_memory
            && (is_mi300a || settings::get().maps_like_an_apu);
        let process = Process::current();
        Self {
            number,
            family,
            selector,
            properties,
            context,
            load_lock,
            pinned,
            is_zero_copy,
            process,
            open,
            queues,
            state,
        }
    }

    #[inline]
    pub(crate) fn is_cpu(&self) -> bool {
        self.family == Family::Cpu
    }

    /// Whether a map makes the host's own storage present, and no copy.
    #[inline]
    pub(crate) fn maps_in_place(&self) -> bool {
        self.is_zero_copy | registry::has_unified_memory()
    }

    pub(crate) fn if_open(&self) -> Option<&raw::Device> {
        self.open.get()
    }

    #[inline]
    pub(crate) fn open(&self) -> offload_rt::Result<&raw::Device> {
        self.open.get().map_or_else(|| self.open_first(), Ok)
    }

    #[cold]
    fn open_first(&self) -> offload_rt::Result<&raw::Device> {
        let device = self.context.device(&self.selector)?;
        Ok(self.open.get_or_init(|| device))
    }

    /// `None` on a CPU, whose work is done on the calling thread.
    #[inline(always)]
    pub(super) fn queue(&self, index: impl FnOnce() -> QueueIndex) -> Result<Option<&raw::Queue>> {
        if self.is_cpu() { Ok(None) } else { self.gpu_queue(index()).map(Some) }
    }

    fn gpu_queue(&self, index: QueueIndex) -> Result<&raw::Queue> {
        let slot = &self.queues[index.0];
        if let Some(queue) = slot.get() {
            return Ok(queue);
        }
        let queue = self.open()?.queue()?;
        Ok(slot.get_or_init(|| queue))
    }

    /// Takes the device's lock. Use `loader::ready_state` where every unit must be loaded first.
    #[inline]
    pub(crate) fn state(&self) -> BiasedGuard<'_, State> {
        self.state.lock()
    }

    pub(crate) fn is_of_this_process(&self) -> bool {
        self.process.is_current()
    }

    /// `None` in a child that was forked while another thread had the lock.
    pub(crate) fn state_at_exit(&self) -> Option<BiasedGuard<'_, State>> {
        if self.is_of_this_process() { Some(self.state()) } else { self.state.try_lock() }
    }
}
