//! An open device.

use super::imports::Source;
use super::mailbox::Desk;
use super::memory::{DeviceMemory, Found, Fresh, unknown_pointer};
use super::module::{Modules, check_size};
use super::options::PoolSettings;
use super::platform::{Platform, Started};
use super::{Module, Program, Queue};
use crate::diagnostics::{DeviceWatch, event};
use offload_hal::{
    self as hal, DeviceClass, DevicePtr, Error, ErrorKind, HostPtr, HostRegistration, Image,
    Memory, MemoryKind, Place, Properties, Result, lock,
};
use offload_mem::{Address, Stats};
use offload_queue::{Fences, QueueDevice, Timeline};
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
    pub(super) modules: Arc<Modules>,
    pub(super) desks: Mutex<Vec<Weak<Desk>>>,
    pub(super) watch: Option<Arc<DeviceWatch>>,
    properties: Properties,
}

/// What a pointer points into.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Allocation {
    /// The device that it belongs to.
    pub device: Device,
    /// Its first byte.
    pub base: DevicePtr,
    /// The size that was asked for.
    pub size: u64,
    /// Its kind.
    pub kind: MemoryKind,
    /// Its first byte as the CPU sees it, if the CPU can.
    pub host: Option<HostPtr>,
    /// The back end's handle for the memory around it, such as a `VkBuffer`.
    pub handle: u64,
    /// Where it starts in that memory.
    pub offset: u64,
    /// It was imported or is a module's global, so it cannot be freed.
    pub imported: bool,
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
        let modules = Modules::new(gates, &memory.imports);
        Self { shared, memory, modules, desks: Mutex::default(), watch, properties }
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
        // SAFETY: the caller's contract.
        let (modules, events) =
            unsafe { (self.modules.unload_all(), self.shared.destroy_events()) };
        let registered = self.memory.imports.remove(.., |source| source == Source::Registration);
        // SAFETY: they were registered here, and no work is running.
        let unregister = |(memory, _)| unsafe { self.registration()?.unregister(memory) };
        let unregistered = Error::collect(registered.into_iter().map(unregister));
        Error::collect([modules, events, unregistered, self.memory.trim().map(drop)])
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
        // SAFETY: the caller's contract.
        Ok(Queue::new(self, unsafe { started.timelines.open_with(&self.state.shared, adopt) }?))
    }

    /// Loads an image of up to 2 GiB.
    ///
    /// # Safety
    /// Loading may run the image's constructors, so its code must be trusted.
    pub unsafe fn load(&self, image: Image<'_>) -> Result<Module> {
        // SAFETY: the caller's contract.
        self.load_with(&[image], |device| unsafe { device.load(image) })
    }

    /// Whether an image looks whole and made for this device. It loads nothing.
    pub fn accepts(&self, image: &[u8]) -> bool {
        check_size(Image::Binary(image)).is_ok()
            && self
                .started()
                .gates
                .acquire
                .enter("accepts")
                .is_ok_and(|_pass| self.state.hal().accepts(image))
    }

    /// Loads the images of `program` that fit this device.
    ///
    /// # Safety
    /// As [`load`](Self::load).
    pub unsafe fn load_program(&self, program: &Program<'_>) -> Result<Module> {
        let images = program.images_for(self)?;
        // SAFETY: the caller's contract.
        self.load_with(&images, |device| unsafe { super::program::load_together(device, &images) })
    }

    fn load_with(
        &self,
        images: &[Image<'_>],
        load: impl FnOnce(&dyn hal::Device) -> Result<Box<dyn hal::Module>>,
    ) -> Result<Module> {
        let _pass = self.started().gates.acquire.enter("load")?;
        self.state.shared.check()?;
        images.iter().try_for_each(|image| check_size(*image))?;
        let loaded = load(self.state.hal());
        // SAFETY: the error is the device's own.
        let loaded = loaded.map_err(|error| unsafe { self.state.shared.observe(error) })?;
        let module = Module::new(self, loaded);
        if let [Image::Binary(image)] = images {
            module.record_as(image);
        }
        Ok(module)
    }

    /// Allocates uninitialised memory that no work touches. Zero bytes give null.
    #[inline(always)]
    pub fn allocate(&self, kind: MemoryKind, size: u64, align: u64) -> Result<DevicePtr> {
        if self.started().gates.acquire.is_open()
            && self.state.shared.check().is_ok()
            && let Some(address) = self.state.memory.allocate_at_once(kind, size, align)
        {
            return Ok(address);
        }
        self.allocate_in_any_case(kind, size, align)
    }

    #[inline(never)]
    fn allocate_in_any_case(&self, kind: MemoryKind, size: u64, align: u64) -> Result<DevicePtr> {
        self.allocate_for(None, kind, size, align).map(|fresh| fresh.address)
    }

    /// Frees an allocation of any kind, once the work submitted so far to any queue of the back end
    /// is over. It does not wait. Null is accepted.
    ///
    /// A foreign or interior pointer is an error that changes nothing. So is a second free, until
    /// the address is handed out again.
    ///
    /// # Safety
    /// No buffer of the safe API owns the memory.
    #[inline]
    pub unsafe fn free(&self, pointer: DevicePtr) -> Result<()> {
        if pointer == DevicePtr::NULL {
            return Ok(());
        }
        let started = self.started();
        started.gates.acquire.check("free")?;
        let freed = self.state.memory.free(pointer, &started.timelines);
        freed.map_err(|error| match &self.state.watch {
            Some(watch) => watch.all.explain_free(error, pointer),
            None => error,
        })
    }

    /// Like [`free`](Self::free) if that is quick, for a caller who tries each device. `None` means
    /// that nothing was done, whether or not the block is this device's.
    ///
    /// # Safety
    /// As [`free`](Self::free).
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn try_free(&self, pointer: DevicePtr) -> Option<Result<()>> {
        let started = Some(self.started()).filter(|started| started.gates.acquire.is_open())?;
        self.state.memory.free_at_once(pointer, &started.timelines)
    }

    /// Whether [`pooled_block`](Self::pooled_block) would find one. It is quicker.
    #[doc(hidden)]
    #[inline(always)]
    pub fn holds(&self, pointer: DevicePtr) -> bool {
        self.state.memory.holds(pointer)
    }

    /// Whether [diagnostics](crate::Diagnostics) watch it.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.state.watch.is_some()
    }

    /// Names the block around `pointer` in diagnostics, if they are on and there is such a block.
    pub fn set_label(&self, pointer: DevicePtr, label: &str) {
        if let Some(block) = self.is_watched().then(|| self.pooled_block(pointer)).flatten() {
            self.state.memory.watch(block.kind).inspect(|it| it.set_label(block.address, label));
        }
    }

    /// In a forked child, makes the memory and modules of a CPU's back end usable again. It fails if
    /// the back end had a queue, whose thread is gone.
    ///
    /// # Safety
    /// The child has a single thread. If another was in the runtime at the fork, the child uses it no further.
    pub unsafe fn inherit(&self) -> Result<()> {
        let started = self.started();
        if self.properties().class == DeviceClass::Cpu && started.timelines.is_empty() {
            // SAFETY: the caller's contract.
            unsafe { started.gates.inherit() };
        }
        self.check_not_inherited("inherit")
    }

    /// The allocation around `pointer` on this device.
    pub fn lookup(&self, pointer: DevicePtr) -> Result<Allocation> {
        self.check_not_inherited("lookup")?;
        let found = self.state.memory.find(pointer);
        let found = found.ok_or_else(|| unknown_pointer("lookup", pointer))?;
        let Place { address: base, host, kind, handle, offset, .. } = found.start;
        let (device, size, imported) = (self.clone(), found.size, !found.pooled);
        Ok(Allocation { device, base, size, kind, host, handle, offset, imported })
    }

    /// The block of a pool around `pointer`. Unlike [`lookup`](Self::lookup) it takes no lock, and
    /// leaves imports out.
    #[inline]
    pub fn pooled_block(&self, pointer: DevicePtr) -> Option<Memory> {
        let Found { start, size, .. } = self.state.memory.find_in_pools(pointer)?;
        let Place { address, host, handle, kind, .. } = start;
        Some(Memory::new(address, size, kind).with_host(host).with_handle(handle))
    }

    /// The import, registration or global around `pointer`.
    pub fn imported(&self, pointer: DevicePtr) -> Option<Memory> {
        self.check_not_inherited("lookup")
            .ok()
            .and_then(|()| self.state.memory.imports.find(pointer))
    }

    /// Lets copies and fills name memory that was allocated elsewhere. It is never freed here.
    ///
    /// # Safety
    /// `memory` is valid on this device until it is [given up](Self::end_import).
    pub unsafe fn import(&self, memory: Memory) -> Result<DevicePtr> {
        self.started().gates.acquire.check("import")?;
        self.state.memory.imports.insert(memory, Source::Caller).map(|()| memory.address)
    }

    /// Pins the caller's own host memory and imports it.
    ///
    /// # Safety
    /// The bytes stay allocated until they are [given up](Self::end_import), or the back end is down.
    pub unsafe fn register_host(&self, start: HostPtr, size: u64) -> Result<DevicePtr> {
        let _pass = self.started().gates.acquire.enter("register_host")?;
        let registration = self.state.registration()?;
        if size == 0 {
            return Ok(DevicePtr::NULL);
        }
        // SAFETY: the caller's contract.
        let memory = unsafe { registration.register(start, size) }?;
        match self.state.memory.imports.insert(memory, Source::Registration) {
            Ok(()) => Ok(memory.address),
            // SAFETY: it was just registered, and no work knows of it.
            Err(error) => Err(error.with_cleanup(unsafe { registration.unregister(memory) })),
        }
    }

    /// Waits for the work submitted so far to the back end, then ends an import or a registration.
    /// If that work cannot be seen to end, it fails and changes nothing.
    pub fn end_import(&self, pointer: DevicePtr) -> Result<()> {
        let started = self.started();
        started.gates.acquire.check("end_import")?;
        if pointer == DevicePtr::NULL {
            return Ok(());
        }
        started.timelines.tails().outlast()?;
        let _pass = started.gates.acquire.enter("end_import")?;
        let by_caller = |source| !matches!(source, Source::Module(_));
        match self.state.memory.imports.remove(pointer..=pointer, by_caller)[..] {
            // SAFETY: it was registered here, and the work that could name it is over.
            [(memory, Source::Registration)] => unsafe {
                self.state.registration()?.unregister(memory)
            },
            [_] => Ok(()),
            _ => Err(unknown_pointer("end_import", pointer)),
        }
    }

    /// Waits for the work submitted so far to this device's queues, dropped ones too.
    pub fn synchronize(&self) -> Result<()> {
        self.check_not_inherited("synchronize")?;
        self.started().timelines.synchronize(&self.state.shared)
    }

    /// Reclaims what finished work held, gives all idle memory back, and says how many bytes.
    pub fn trim(&self) -> Result<u64> {
        self.check_not_inherited("trim")?;
        self.started().timelines.reclaim();
        self.state.memory.trim()
    }

    /// The counts of one kind's pool. They are zero in a forked child.
    pub fn stats(&self, kind: MemoryKind) -> Stats {
        if self.started().is_inherited() {
            return Stats::default();
        }
        self.state.memory.pool(kind).pool().stats()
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

    #[inline]
    pub(super) fn allocate_for(
        &self,
        queue: Option<&Arc<Timeline>>,
        kind: MemoryKind,
        size: u64,
        align: u64,
    ) -> Result<Fresh> {
        self.started().gates.acquire.check("allocate")?;
        self.state.shared.check()?;
        let neighbours = || self.started().open_devices().flat_map(|device| device.memory.pools());
        self.state.memory.allocate(kind, size, align, queue, neighbours)
    }

    /// Allocates for a caller who tracks the block's uses. The flag says that earlier work of
    /// `queue` may still touch it.
    #[inline]
    pub(crate) fn allocate_tracked(
        &self,
        queue: Option<&Arc<Timeline>>,
        kind: MemoryKind,
        size: u64,
        align: u64,
    ) -> Result<(Place, bool)> {
        let Fresh { address, in_queue_order } = self.allocate_for(queue, kind, size, align)?;
        let place = match self.state.memory.find_pooled(kind, address) {
            Some(found) if size > 0 => found.start,
            _ if size == 0 => Memory::new(address, 0, kind).start(),
            _ => return Err(unknown_pointer("allocate", address)),
        };
        Ok((place, in_queue_order))
    }

    /// Frees a block of one byte or more from `allocate_tracked`. It never calls the driver.
    #[inline]
    pub(crate) fn free_tracked(&self, place: &Place, fences: Fences) {
        if !self.started().is_inherited() {
            event!(address = place.address.0, "free");
            // It fails only if a raw free or a shutdown has taken the block already.
            let _ = self.state.memory.pool(place.kind).free_after(Address(place.address.0), fences);
        }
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
