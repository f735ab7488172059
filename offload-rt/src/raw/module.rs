//! Loaded images. One is unloaded when its last handle is gone and no work can be using it.

use super::Device;
use super::children::{Child, DestroyOnDrop};
use super::imports::Source;
use offload_hal::{self as hal, Error, ErrorKind, Memory, Result, lock};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// A loaded image, with its own copy of the image's globals.
#[derive(Clone)]
pub struct Module(Arc<Handle>);

struct Handle {
    number: u64,
    loaded: Child<dyn hal::Module>,
    unload: Option<KeepLoaded>,
    device: Device,
    /// Kept only while launches are recorded.
    source: Mutex<Option<Origin>>,
}

/// A module's image, and the globals that have been looked up.
pub(super) type Origin = (Vec<u8>, BTreeMap<String, Memory>);

/// A module is unloaded when the last of these goes. Its handle has one, which it lets go of once
/// all work that was submitted until then is over.
#[derive(Clone)]
pub(crate) struct KeepLoaded {
    _guard: Arc<DestroyOnDrop<dyn hal::Module>>,
}

/// Refuses an image that is too large, before any parser sees it.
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

impl Device {
    /// Whether an image looks whole and made for this device. It loads nothing.
    pub fn accepts(&self, image: &[u8]) -> bool {
        check_size(hal::Image::Binary(image)).is_ok()
            && self
                .backend()
                .guards
                .acquire
                .enter("accepts")
                .is_ok_and(|_active| self.state.hal().accepts(image))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let backend = self.device.backend();
        match backend.is_inherited() {
            true => std::mem::forget(self.unload.take()),
            false => backend.timelines.tails().keep_alive(self.unload.take(), 0),
        }
    }
}

impl Module {
    pub(super) fn new(device: &Device, module: Box<dyn hal::Module>) -> Self {
        // SAFETY: work needs a handle, and the last handle keeps the guard until that work is over.
        let (loaded, guard) = unsafe { device.state.modules.insert(module) };
        let (number, unload) = (guard.number, Some(KeepLoaded { _guard: Arc::new(guard) }));
        Self(Arc::new(Handle {
            number,
            loaded,
            unload,
            device: device.clone(),
            source: Mutex::default(),
        }))
    }

    pub(super) fn keep_loaded(&self) -> KeepLoaded {
        self.0.unload.clone().expect("it is taken only when the handle is dropped")
    }

    /// Sets the image that recordings of its kernels hold, for a caller who patched it for this
    /// process before loading it.
    pub fn record_as(&self, image: &[u8]) {
        if self
            .device()
            .state
            .watch
            .as_ref()
            .is_some_and(|watch| watch.collector.recorder.is_some())
        {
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

    pub(super) fn with<T>(
        &self,
        call: &'static str,
        ask: impl FnOnce(&dyn hal::Module) -> Result<T>,
    ) -> Result<T> {
        let _active = self.device().backend().guards.acquire.enter(call)?;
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
