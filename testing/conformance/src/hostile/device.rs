//! The wrapped device, its memory and its modules.

use super::Profile;
use super::device_state::{DeviceState, HostileDevice};
use super::event::HostileEvent;
use super::queue::HostileQueue;
use offload_hal::{
    CommandList, Convention, Device, DevicePtr, Event, EventKind, Graph, HostPtr, HostRegistration,
    Image, KernelHandle, KernelInfo, Memory, MemoryKind, Module, Queue, Result, VirtualMemory,
};
use std::sync::Arc;

// SAFETY: every call goes to the inner device, with its own names restored.
unsafe impl Device for HostileDevice {
    fn allocate(&self, kind: MemoryKind, size: u64, align: u64) -> Result<Memory> {
        let DeviceState { inner, controls, chunks, .. } = &*self.0;
        let real =
            controls.create("allocate", "memory", size, || inner.allocate(kind, size, align))?;
        let (mut shown, mut chunks) = (real, chunks.lock().unwrap());
        if self.0.colliding {
            let mut addresses = (1..).map(|step| DevicePtr(step << 40));
            shown.address = addresses.find(|address| !chunks.contains_key(address)).unwrap();
        }
        shown.host =
            real.host.filter(|_| kind != MemoryKind::Device || self.0.profile != Profile::Discrete);
        chunks.insert(shown.address, real);
        Ok(shown)
    }

    unsafe fn free(&self, memory: Memory) -> Result<()> {
        let DeviceState { inner, controls, chunks, .. } = &*self.0;
        let real = chunks.lock().unwrap().remove(&memory.address);
        controls.require(real.is_some(), "a free of memory that the driver did not allocate");
        let Some(real) = real else { return Ok(()) };
        self.0.require_unused(real.address, real.size);
        // SAFETY: the caller guarantees that the memory is idle, and `real` is what it stands for.
        controls.destroy("free", "memory", real.size, || unsafe { inner.free(real) })
    }

    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        let inner =
            self.0.controls.create("create_queue", "queue", 0, || self.0.inner.create_queue())?;
        Ok(Box::new(HostileQueue::new(inner, &self.0)))
    }

    fn create_event(&self, kind: EventKind) -> Result<Box<dyn Event>> {
        let create = || self.0.inner.create_event(kind);
        let inner = self.0.controls.create("create_event", "event", 0, create)?;
        Ok(Box::new(HostileEvent { inner, device: Arc::clone(&self.0), point: None }))
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>> {
        // SAFETY: the caller trusts the image.
        let inner =
            self.0.controls.create("load", "module", 0, || unsafe { self.0.inner.load(image) })?;
        Ok(Box::new(HostileModule { inner, device: Arc::clone(&self.0) }))
    }

    unsafe fn destroy(&self) -> Result<()> {
        let DeviceState { inner, controls, .. } = &*self.0;
        let only_devices_left = controls.handles() == controls.handles_of("device") + 1;
        controls.require(only_devices_left, "a device went before its children");
        // SAFETY: the caller guarantees that the device has no children left.
        controls.destroy("destroy_device", "device", 0, || unsafe { inner.destroy() })
    }

    fn virtual_memory(&self, kind: MemoryKind) -> Option<&dyn VirtualMemory> {
        self.0
            .inner
            .virtual_memory(kind)
            .filter(|_| !self.0.hides_abilities())
            .map(|_| &*self.0 as _)
    }

    fn host_registration(&self) -> Option<&dyn HostRegistration> {
        self.0.inner.host_registration().map(|_| &*self.0 as _)
    }

    unsafe fn compile(&self, commands: &CommandList) -> Result<Option<Box<dyn Graph>>> {
        // SAFETY: the caller guarantees that the commands are valid.
        unsafe { self.0.compile(commands) }
    }

    fn can_copy_from(&self, peer: &dyn Device) -> bool {
        let reaches = |peer: &DeviceState| self.0.inner.can_copy_from(&*peer.inner);
        !self.0.hides_abilities() && Self::of(peer).is_some_and(reaches)
    }
}

// SAFETY: every call goes to the inner device.
unsafe impl VirtualMemory for DeviceState {
    fn reserve(&self, kind: MemoryKind, size: u64) -> Result<Memory> {
        let reserve = || self.inner.virtual_memory(kind).unwrap().reserve(kind, size);
        let range = self.controls.create("reserve", "range", 0, reserve)?;
        self.ranges.lock().unwrap().push(range);
        Ok(range)
    }

    unsafe fn map(&self, address: DevicePtr, size: u64) -> Result<u64> {
        let inner = self.virtual_memory_at(address);
        // SAFETY: the caller guarantees that the extent is reserved, and not mapped.
        self.controls.create("map", "memory", size, || unsafe { inner.map(address, size) })
    }

    unsafe fn unmap(&self, address: DevicePtr, size: u64, handle: u64) -> Result<()> {
        let inner = self.virtual_memory_at(address);
        self.require_unused(address, size);
        // SAFETY: the caller guarantees that one `map` made the extent, and that it is idle.
        self.controls
            .destroy("unmap", "memory", size, || unsafe { inner.unmap(address, size, handle) })
    }

    unsafe fn release(&self, range: Memory) -> Result<()> {
        let inner = self.virtual_memory_at(range.address);
        self.ranges.lock().unwrap().retain(|known| *known != range);
        // SAFETY: the caller guarantees that no part of the range is mapped.
        self.controls.destroy("release", "range", 0, || unsafe { inner.release(range) })
    }

    fn is_default(&self) -> bool {
        self.profile == Profile::Virtual
            || self.inner.virtual_memory(MemoryKind::Device).is_some_and(VirtualMemory::is_default)
    }
}

// SAFETY: every call goes to the inner device.
unsafe impl HostRegistration for DeviceState {
    unsafe fn register(&self, start: HostPtr, size: u64) -> Result<Memory> {
        let inner = self.inner.host_registration().unwrap();
        // SAFETY: the caller keeps the bytes allocated until they are unregistered.
        self.controls
            .create("register", "registration", 0, || unsafe { inner.register(start, size) })
    }

    unsafe fn unregister(&self, memory: Memory) -> Result<()> {
        let inner = self.inner.host_registration().unwrap();
        self.require_unused(memory.address, memory.size);
        // SAFETY: the caller guarantees that the memory is registered and idle.
        self.controls
            .destroy("unregister", "registration", 0, || unsafe { inner.unregister(memory) })
    }
}

struct HostileModule {
    inner: Box<dyn Module>,
    device: Arc<DeviceState>,
}

// SAFETY: every call goes to the inner module.
unsafe impl Module for HostileModule {
    fn kernel(&self, name: &str, convention: Convention) -> Result<KernelInfo> {
        self.device.controls.enter("kernel")?;
        let info = self.inner.kernel(name, convention)?;
        let KernelHandle(handle) = info.handle;
        self.device.kernels.lock().unwrap().insert(handle, std::ptr::from_ref(self).addr());
        Ok(info)
    }

    fn global(&self, name: &str) -> Result<Memory> {
        self.device.controls.enter("global")?;
        self.inner.global(name)
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        let controls = &self.device.controls;
        let own = std::ptr::from_ref(self).addr();
        self.device.kernels.lock().unwrap().retain(|_, module| *module != own);
        let running = controls.state().footprints.run(own);
        controls.require(!running, "a module was unloaded under pending work");
        // SAFETY: the caller guarantees that no work uses the module.
        controls.destroy("destroy_module", "module", 0, || unsafe { self.inner.destroy() })
    }
}
