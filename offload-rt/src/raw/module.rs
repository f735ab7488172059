//! Loaded images. One is unloaded when its last handle is gone and no work can be using it.

use super::gate::Gates;
use super::imports::{Imports, Source};
use super::{Device, Kernel};
use offload_hal::{self as hal, Convention, Error, ErrorKind, Memory, Result, lock};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

/// A loaded image, with its own copy of the image's globals.
#[derive(Clone)]
pub struct Module(Arc<Handle>);

struct Handle {
    number: u64,
    loaded: Loaded,
    device: Device,
    /// Kept only while launches are recorded.
    source: Mutex<Option<Origin>>,
}

/// A module's image, and the globals that have been looked up.
pub(super) type Origin = (Vec<u8>, BTreeMap<String, Memory>);

type Loaded = Arc<RwLock<Option<Box<dyn hal::Module>>>>;

/// Before any parser sees the image.
pub(super) fn check_size(image: hal::Image<'_>) -> Result<()> {
    const MAX_BYTES: usize = 2 << 30;
    match image {
        hal::Image::Binary(bytes) if bytes.len() > MAX_BYTES => {
            let message = format!("{} bytes are past the limit of 2 GiB for an image", bytes.len());
            Err(Error::new(ErrorKind::InvalidImage, "load", message))
        }
        _ => Ok(()),
    }
}

/// The modules of one device.
pub(super) struct Modules {
    gates: Arc<Gates>,
    imports: Arc<Imports>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    loaded: BTreeMap<u64, Loaded>,
    next_number: u64,
    /// The first unload that failed with no caller to tell.
    unreported: Option<Error>,
}

/// Waits among the pending frees.
struct Unload {
    modules: Arc<Modules>,
    number: u64,
}

impl Modules {
    pub(super) fn new(gates: &Arc<Gates>, imports: &Arc<Imports>) -> Arc<Self> {
        let (gates, imports) = (Arc::clone(gates), Arc::clone(imports));
        Arc::new(Self { gates, imports, table: Mutex::default() })
    }

    /// # Safety
    /// No work uses any of the modules.
    pub(super) unsafe fn unload_all(&self) -> Result<()> {
        let mut table = lock(&self.table);
        let (earlier, numbers) =
            (table.unreported.take(), Vec::from_iter(table.loaded.keys().copied()));
        drop(table);
        // SAFETY: the caller's contract.
        let unloaded = numbers.into_iter().rev().map(|number| unsafe { self.unload(number) });
        Error::collect(earlier.map(Err).into_iter().chain(unloaded))
    }

    /// # Safety
    /// No work uses the module.
    unsafe fn unload(&self, number: u64) -> Result<()> {
        let Ok(_pass) = self.gates.release.enter("unload") else { return Ok(()) };
        let Some(loaded) = lock(&self.table).loaded.remove(&number) else { return Ok(()) };
        let module = loaded.write().unwrap_or_else(PoisonError::into_inner).take();
        self.imports.remove(.., |source| source == Source::Module(number));
        // SAFETY: the caller's contract, and the module is out of every handle's reach.
        module.map_or(Ok(()), |mut module| unsafe { module.destroy() })
    }
}

impl Drop for Unload {
    fn drop(&mut self) {
        // SAFETY: this was kept alive until all work submitted before the last handle went was over.
        if let Err(error) = unsafe { self.modules.unload(self.number) } {
            lock(&self.modules.table).unreported.get_or_insert(error);
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let started = self.device.started();
        if !started.is_inherited() {
            let modules = Arc::clone(&self.device.state.modules);
            started.timelines.tails().keep_alive(Unload { modules, number: self.number }, 0);
        }
    }
}

impl Module {
    pub(super) fn new(device: &Device, module: Box<dyn hal::Module>) -> Self {
        let loaded = Arc::new(RwLock::new(Some(module)));
        let mut table = lock(&device.state.modules.table);
        let number = table.next_number;
        table.next_number += 1;
        table.loaded.insert(number, Arc::clone(&loaded));
        Self(Arc::new(Handle { number, loaded, device: device.clone(), source: Mutex::default() }))
    }

    /// Sets the image that recordings of its kernels hold, for a caller who patched it for this
    /// process before loading it.
    pub fn record_as(&self, image: &[u8]) {
        if self.device().state.watch.as_ref().is_some_and(|watch| watch.all.recorder.is_some()) {
            lock(&self.0.source).get_or_insert_default().0 = image.into();
        }
    }

    pub(super) fn source(&self) -> Option<Origin> {
        lock(&self.0.source).clone()
    }

    /// The device that it is loaded on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Finds a kernel by name.
    pub fn kernel(&self, name: &str, convention: Convention) -> Result<Kernel> {
        let info = self.with("kernel", |module| module.kernel(name, convention))?;
        Ok(Kernel::new(self, name, convention, info))
    }

    /// Finds a global variable by name. Copies and fills can name it while the module is loaded.
    pub fn global(&self, name: &str) -> Result<Memory> {
        let memory = self.with("global", |module| module.global(name))?;
        if memory.size > 0 {
            self.device().state.memory.imports.insert(memory, Source::Module(self.0.number))?;
            if let Some((_, globals)) = &mut *lock(&self.0.source) {
                // Two names may mean one variable.
                globals.retain(|_, known| *known != memory);
                globals.insert(name.into(), memory);
            }
        }
        Ok(memory)
    }

    fn with<T>(
        &self,
        call: &'static str,
        ask: impl FnOnce(&dyn hal::Module) -> Result<T>,
    ) -> Result<T> {
        let _pass = self.device().started().gates.acquire.enter(call)?;
        let module = self.0.loaded.read().unwrap_or_else(PoisonError::into_inner);
        let unloaded = || Error::new(ErrorKind::ShutDown, call, "the module has been unloaded");
        ask(module.as_deref().ok_or_else(unloaded)?)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "module {} on {}", self.0.number, self.device())
    }
}
