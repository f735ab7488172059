//! Loading the loader and listing its devices.

use crate::adapter::Adapter;
use crate::calls::{list, typed, ze};
use crate::device::LevelZeroDevice;
use level_zero_sys::*;
use offload_hal::{Backend, Device, Error, ErrorKind, Properties, Result, Unavailable};
use offload_stream::Library;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

const ADVICE: &str = "install Level Zero's loader and Intel's compute runtime";

/// The Level Zero back end.
#[derive(Debug, Default)]
pub struct LevelZeroBackend {
    library: Option<PathBuf>,
    adapters: OnceLock<Vec<Arc<Adapter>>>,
}

impl LevelZeroBackend {
    /// The back end on the system's loader, which is loaded at first use.
    pub fn new() -> Self {
        Self::default()
    }

    /// The back end on the loader at `path`.
    ///
    /// # Safety
    /// If a library is there, it is a Level Zero loader, or lacks its symbols.
    pub unsafe fn with_library(path: impl Into<PathBuf>) -> Self {
        Self { library: Some(path.into()), adapters: OnceLock::new() }
    }

    fn load(&self) -> Result<Loader, Unavailable> {
        let path = self.library.clone().unwrap_or_else(|| "libze_loader.so.1".into());
        // SAFETY: it is the system's loader, or `with_library` vouched for it. The first handle is
        // never closed, so dropping the second unloads nothing.
        unsafe {
            Library::open(&[&path], ADVICE)?.symbol("zeInit")?;
            Loader::new(&path).map_err(|cause| Unavailable::LibraryMissing(cause.to_string()))
        }
    }
}

fn drivers(loader: &Loader) -> Result<Vec<ze_driver_handle_t>> {
    let mut gpus = typed!(
        ze_init_driver_type_desc_t,
        ZE_STRUCTURE_TYPE_INIT_DRIVER_TYPE_DESC,
        flags: ZE_INIT_DRIVER_TYPE_FLAG_GPU,
    );
    // SAFETY: `list` passes room for the count.
    unsafe {
        match list(null_mut(), |count, all| ze!(loader, zeInitDrivers, count, all, &raw mut gpus)) {
            Ok(drivers) if !drivers.is_empty() => Ok(drivers),
            // An older driver knows only the older way, even under a loader that has both.
            _ => ze!(loader, zeInit, ZE_INIT_FLAG_GPU_ONLY)
                .and_then(|()| list(null_mut(), |count, all| ze!(loader, zeDriverGet, count, all))),
        }
    }
}

fn adapters(loader: &Arc<Loader>) -> Result<Vec<Arc<Adapter>>> {
    let mut adapters = Vec::new();
    for driver in drivers(loader)? {
        // SAFETY: `list` passes room for the count, and the handles are the loader's.
        unsafe {
            let devices =
                list(null_mut(), |count, all| ze!(loader, zeDeviceGet, driver, count, all))?;
            adapters.extend(devices.into_iter().map(|device| Adapter::new(loader, driver, device)));
        }
    }
    Ok(adapters)
}

// SAFETY: the properties are the driver's answers, and each device keeps the contract of `Device`.
unsafe impl Backend for LevelZeroBackend {
    fn name(&self) -> &str {
        "l0"
    }

    fn discover(&self) -> Result<Vec<Properties>, Unavailable> {
        let found = adapters(&Arc::new(self.load()?));
        let found = found.map_err(|error| Unavailable::NoDevices(format!("{error}; {ADVICE}")))?;
        let adapters = self.adapters.get_or_init(|| found);
        Ok(adapters.iter().map(|adapter| adapter.properties.clone()).collect())
    }

    unsafe fn open(&self, index: usize) -> Result<Arc<dyn Device>> {
        let absent =
            || Error::new(ErrorKind::Unavailable, "open", format!("there is no l0:{index}"));
        let adapter = self.adapters.get().and_then(|all| all.get(index)).ok_or_else(absent)?;
        Ok(Arc::new(LevelZeroDevice::open(adapter)?))
    }
}
