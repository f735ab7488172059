//! An open device.

mod allocation;
mod importing;
mod loading;

pub use allocation::Allocation;

use super::Queue;
use super::children::Children;
use super::imports::Source;
use super::mailbox::Desk;
use super::memory::DeviceMemory;
use super::options::PoolSettings;
use super::platform::{Platform, Started};
use crate::diagnostics::DeviceWatch;
use offload_hal::{
    self as hal, DeviceClass, Error, ErrorKind, HostRegistration, Properties, Result, lock,
};
use offload_queue::QueueDevice;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

/// An open device. It stays open until its whole back end goes down.
#[derive(Clone)]
pub struct Device {
    pub(super) state: Arc<DeviceState>,
    platform: Arc<Platform>,
}

pub(super) struct DeviceState {
    pub(super) shared: Arc<QueueDevice>,
    pub(super) memory: DeviceMemory,
    pub(super) modules: Arc<Children<dyn hal::Module>>,
    pub(super) graphs: Arc<Children<dyn hal::Graph>>,
    pub(super) desks: Mutex<Vec<Weak<Desk>>>,
    pub(super) watch: Option<Arc<DeviceWatch>>,
    properties: Properties,
}

impl DeviceState {
    pub(super) fn new(
        device: Arc<dyn hal::Device>,
        name: String,
        properties: Properties,
        settings: &PoolSettings,
        Started { gates, timelines, .. }: &Started,
    ) -> Self {
        let diagnostics = settings.diagnostics.as_ref().filter(|it| it.0.is_active());
        let watch = diagnostics.map(|it| DeviceWatch::new(&it.0, &name, &properties));
        let shared = QueueDevice::watched(device, name, watch.clone().map(|watch| watch as _));
        let memory = DeviceMemory::new(&shared, &properties, settings, gates, timelines);
        let imports = Arc::clone(&memory.imports);
        let modules = Children::<dyn hal::Module>::new(gates, move |number, module| {
            imports.remove(.., |source| source == Source::Module(number));
            // SAFETY: a child is destroyed once, when no work uses it and no handle can reach it.
            unsafe { module.destroy() }
        });
        // SAFETY: a child is destroyed once, when no work uses it and no handle can reach it.
        let graphs = Children::<dyn hal::Graph>::new(gates, |_, graph| unsafe { graph.destroy() });
        Self { shared, memory, modules, graphs, desks: Mutex::default(), watch, properties }
    }

    pub(super) fn hal(&self) -> &dyn hal::Device {
        self.shared.hal()
    }

    /// Releases all but live blocks and the device itself.
    ///
    /// # Safety
    /// Every queue of the back end has been destroyed, and its work is over.
    pub(super) unsafe fn release_idle(&self) -> Result<()> {
        lock(&self.desks).iter().filter_map(Weak::upgrade).for_each(|desk| desk.close());
        // SAFETY: the caller guarantees that all work is over. Graphs go before their kernels.
        let (graphs, modules, events) = unsafe {
            (self.graphs.destroy_all(), self.modules.destroy_all(), self.shared.destroy_events())
        };
        let registered = self.memory.imports.remove(.., |source| source == Source::Registration);
        // SAFETY: they were registered here, and no work is running.
        let unregister = |(memory, _)| unsafe { self.registration()?.unregister(memory) };
        let unregistered = Error::collect(registered.into_iter().map(unregister));
        Error::collect([graphs, modules, events, unregistered, self.memory.trim().map(drop)])
    }

    pub(super) fn release_memory(&self) -> Result<()> {
        self.memory.free_all();
        self.memory.trim().map(drop)
    }

    fn registration(&self) -> Result<&dyn HostRegistration> {
        self.hal().host_registration().ok_or_else(|| {
            let message = format!("{} cannot register host memory", self.shared.name());
            Error::new(ErrorKind::Unsupported, "register_host", message)
        })
    }
}

impl Device {
    pub(super) fn open(platform: &Arc<Platform>, index: usize) -> Result<Self> {
        Ok(Self { state: platform.open(index)?, platform: Arc::clone(platform) })
    }

    pub(super) fn from_parts(platform: &Arc<Platform>, state: &Arc<DeviceState>) -> Self {
        Self { state: Arc::clone(state), platform: Arc::clone(platform) }
    }

    /// Another device of the same back end.
    pub(super) fn sibling(&self, state: &Arc<DeviceState>) -> Self {
        Self::from_parts(&self.platform, state)
    }

    /// Its description and limits.
    #[inline]
    pub fn properties(&self) -> &Properties {
        &self.state.properties
    }

    /// The back end's own object, to be downcast for native handles.
    ///
    /// # Safety
    /// It is not used once a shutdown has begun, and what is made through it is released before then.
    pub unsafe fn hal(&self) -> &dyn hal::Device {
        self.state.hal()
    }

    /// Creates an in-order queue.
    pub fn queue(&self) -> Result<Queue> {
        // SAFETY: the queue is the device's own, and new.
        unsafe { self.adopt_queue(|device| device.create_queue()) }
    }

    /// Takes over a queue that the back end makes of another library's stream.
    ///
    /// # Safety
    /// `adopt` returns a queue of the device that it is given, and does not call the runtime.
    pub unsafe fn adopt_queue(
        &self,
        adopt: impl FnOnce(&dyn hal::Device) -> Result<Box<dyn hal::Queue>>,
    ) -> Result<Queue> {
        let started = self.started();
        let _pass = started.gates.acquire.enter("create a queue")?;
        // SAFETY: the caller guarantees that `adopt` returns a queue of this device.
        Ok(Queue::new(self, unsafe { started.timelines.open_with(&self.state.shared, adopt) }?))
    }

    /// Whether [diagnostics](crate::Diagnostics) watch it.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.state.watch.is_some()
    }

    /// In a forked child, makes the memory and modules of a CPU's back end usable again. It fails if
    /// the back end had a queue, whose thread is gone.
    ///
    /// # Safety
    /// The child has a single thread. If another was in the runtime at the fork, the child uses it no further.
    pub unsafe fn inherit(&self) -> Result<()> {
        let started = self.started();
        if self.properties().class == DeviceClass::Cpu && started.timelines.is_empty() {
            // SAFETY: the caller guarantees that the process has a single thread.
            unsafe { started.gates.inherit() };
        }
        self.check_not_inherited("inherit")
    }

    /// Waits for the work submitted so far to this device's queues, dropped ones too.
    pub fn synchronize(&self) -> Result<()> {
        self.check_not_inherited("synchronize")?;
        self.started().timelines.synchronize(&self.state.shared)
    }

    #[inline]
    pub(super) fn started(&self) -> &Started {
        self.platform.if_started().expect("opening a device starts its back end")
    }

    /// Locks may have been held at the fork, so a child must get no further than this.
    #[inline]
    pub(crate) fn check_not_inherited(&self, call: &'static str) -> Result<()> {
        self.started().gates.acquire.process().check(call)
    }

    pub(super) fn shares_backend_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.platform, &other.platform)
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }
}

impl Eq for Device {}

/// The name that selects it, such as `host:0`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.state.shared.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
