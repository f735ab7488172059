//! Lending a device memory that was allocated elsewhere.

use super::Device;
use crate::raw::imports::Source;
use crate::raw::memory::unknown_pointer;
use offload_hal::{DevicePtr, HostPtr, Memory, Result};

impl Device {
    /// The import, registration or global around `pointer`.
    pub fn imported(&self, pointer: DevicePtr) -> Option<Memory> {
        self.check_not_inherited("lookup").ok()?;
        self.state.memory.imports.find(pointer)
    }

    /// Lets copies and fills name memory that was allocated elsewhere. It is never freed here.
    ///
    /// # Safety
    /// `memory` is valid on this device until it is [given up](Self::end_import).
    pub unsafe fn import(&self, memory: Memory) -> Result<DevicePtr> {
        self.backend().guards.acquire.check("import")?;
        self.state.memory.imports.insert(memory, Source::Caller).map(|()| memory.address)
    }

    /// Pins the caller's own host memory and imports it.
    ///
    /// # Safety
    /// The bytes stay allocated until they are [given up](Self::end_import), or the back end is down.
    pub unsafe fn register_host(&self, start: HostPtr, size: u64) -> Result<DevicePtr> {
        let _active = self.backend().guards.acquire.enter("register_host")?;
        let registration = self.state.registration()?;
        if size == 0 {
            return Ok(DevicePtr::NULL);
        }
        // SAFETY: the caller keeps the bytes allocated while they are registered.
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
        let backend = self.backend();
        backend.guards.acquire.check("end_import")?;
        if pointer == DevicePtr::NULL {
            return Ok(());
        }
        backend.timelines.tails().wait_until_passed()?;
        let _active = backend.guards.acquire.enter("end_import")?;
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
}
