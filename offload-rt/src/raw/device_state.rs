//! What the runtime keeps for an open device. Its back end owns this, and the handles share it.

use super::children::Children;
use super::imports::Source;
use super::mailbox::MailboxServer;
use super::memory::DeviceMemory;
use super::options::PoolSettings;
use super::shutdown_guard::ShutdownGuards;
use crate::diagnostics::DeviceWatch;
use offload_hal::{self as hal, Error, ErrorKind, HostRegistration, Properties, Result, lock};
use offload_queue::{QueueDevice, Timelines};
use std::sync::{Arc, Mutex, Weak};

pub(super) struct DeviceState {
    pub(super) shared: Arc<QueueDevice>,
    pub(super) memory: DeviceMemory,
    pub(super) modules: Arc<Children<dyn hal::Module>>,
    pub(super) graphs: Arc<Children<dyn hal::Graph>>,
    pub(super) mailbox_servers: Mutex<Vec<Weak<MailboxServer>>>,
    pub(super) watch: Option<Arc<DeviceWatch>>,
    pub(super) properties: Properties,
}

impl DeviceState {
    pub(super) fn new(
        device: Arc<dyn hal::Device>,
        name: String,
        properties: Properties,
        settings: &PoolSettings,
        guards: &Arc<ShutdownGuards>,
        timelines: &Arc<Timelines>,
    ) -> Self {
        let diagnostics = settings.diagnostics.as_ref().filter(|it| it.0.is_active());
        let watch = diagnostics.map(|it| DeviceWatch::new(&it.0, &name, &properties));
        let shared = QueueDevice::watched(device, name, watch.clone().map(|watch| watch as _));
        let memory = DeviceMemory::new(&shared, &properties, settings, guards, timelines);
        let imports = Arc::clone(&memory.imports);
        let modules = Children::<dyn hal::Module>::new(guards, move |number, module| {
            imports.remove(.., |source| source == Source::Module(number));
            // SAFETY: a child is destroyed once, when no work uses it and no handle can reach it.
            unsafe { module.destroy() }
        });
        // SAFETY: a child is destroyed once, when no work uses it and no handle can reach it.
        let graphs = Children::<dyn hal::Graph>::new(guards, |_, graph| unsafe { graph.destroy() });
        Self {
            shared,
            memory,
            modules,
            graphs,
            mailbox_servers: Mutex::default(),
            watch,
            properties,
        }
    }

    pub(super) fn hal(&self) -> &dyn hal::Device {
        self.shared.hal()
    }

    /// Releases all but live blocks and the device itself.
    ///
    /// # Safety
    /// Every queue of the back end has been destroyed, and its work is over.
    pub(super) unsafe fn release_idle(&self) -> Result<()> {
        for server in lock(&self.mailbox_servers).iter().filter_map(Weak::upgrade) {
            server.close();
        }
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

    pub(super) fn registration(&self) -> Result<&dyn HostRegistration> {
        self.hal().host_registration().ok_or_else(|| {
            let message = format!("{} cannot register host memory", self.shared.name());
            Error::new(ErrorKind::Unsupported, "register_host", message)
        })
    }
}
