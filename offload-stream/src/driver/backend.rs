//! Loading the driver and listing its devices.

use super::calls::Code;
use super::declarations::Declarations;
use super::device;
use super::numbers::{self, DRIVER_MISMATCH, NO_COMPATIBILITY, OLD_KERNEL_MODULE, STUB_LIBRARY};
use super::vendor::{Description, Vendor};
use crate::call;
use offload_hal::{
    Backend, Device, DeviceClass, Error, ErrorKind, Properties, Result, Unavailable,
};
use std::ffi::{CStr, c_int};
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

/// The back end of one vendor.
pub struct DriverBackend<V> {
    library: Option<PathBuf>,
    /// Each device, or why it cannot be described.
    found: OnceLock<(Arc<V>, Vec<Result<Description>>)>,
}

impl<V: Vendor> Default for DriverBackend<V> {
    fn default() -> Self {
        Self { library: None, found: OnceLock::new() }
    }
}

impl<V: Vendor> DriverBackend<V> {
    /// The back end on the system's driver, which is loaded at first use.
    pub fn new() -> Self {
        Self::default()
    }

    /// The back end on the driver at `path`.
    ///
    /// # Safety
    /// If a library is there, it is this vendor's driver, or lacks its symbols.
    pub unsafe fn with_library(path: impl Into<PathBuf>) -> Self {
        Self { library: Some(path.into()), ..Self::default() }
    }

    /// For the test that compares them with the vendor's header.
    #[doc(hidden)]
    pub fn declarations(&self) -> Result<Declarations, Unavailable> {
        // SAFETY: it is the system's driver, or `with_library` vouched for it.
        let vendor = unsafe { V::load(self.library.as_deref()) }?;
        let mut all = vendor.declarations();
        all.functions.extend(vendor.calls().signatures());
        all.functions
            .extend(vendor.virtual_calls().into_iter().flat_map(|calls| calls.signatures()));
        all.functions.extend(vendor.graph_calls().into_iter().flat_map(|calls| calls.signatures()));
        let is_own = |text: &str| text.to_lowercase().contains("hip") == (V::NAME == "amdgpu");
        let shared = numbers::constants().into_iter().chain(super::memory::layouts());
        all.constants.extend(shared.filter(|(text, _)| is_own(text)));
        Ok(all)
    }
}

fn count<V: Vendor>(vendor: &V) -> Result<c_int> {
    let mut count = 0;
    // SAFETY: `count` is writable.
    unsafe {
        call!(vendor, vendor.calls().init, 0)?;
        call!(vendor, vendor.calls().device_count, &raw mut count)?;
    }
    Ok(count)
}

fn describe<V: Vendor>(vendor: &V, device: c_int) -> Result<Description> {
    let (mut name, mut memory) = ([0u8; 256], 0);
    // SAFETY: both are writable, and the name's last byte stays NUL.
    unsafe {
        call!(vendor, vendor.calls().device_name, name.as_mut_ptr().cast(), 255, device)?;
        call!(vendor, vendor.calls().device_memory, &raw mut memory, device)?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy();
    let mut properties = Properties::new(name, DeviceClass::DiscreteGpu, memory as u64);
    (properties.timing, properties.live_host_memory) = (true, true);
    properties.copies_by_address = true;
    vendor.describe(device, properties)
}

/// One broken device does not hide the others, or change their numbers.
fn unusable(why: &Error) -> Properties {
    let mut properties = Properties::new("unknown", DeviceClass::DiscreteGpu, 0);
    properties.unusable = Some(why.to_string());
    properties
}

// SAFETY: the properties are the driver's answers, and each device keeps the contract of `Device`.
unsafe impl<V: Vendor> Backend for DriverBackend<V> {
    fn name(&self) -> &str {
        V::NAME
    }

    fn discover(&self) -> Result<Vec<Properties>, Unavailable> {
        // SAFETY: it is the system's driver, or `with_library` vouched for it.
        let vendor = unsafe { V::load(self.library.as_deref()) }?;
        let count =
            count(&vendor).map_err(|error| match error.native_code().map(|code| code as Code) {
                Some(STUB_LIBRARY) => Unavailable::LibraryMissing(format!(
                    "{error}: only a stub is there; {}",
                    V::ADVICE
                )),
                Some(OLD_KERNEL_MODULE | DRIVER_MISMATCH | NO_COMPATIBILITY) => {
                    let why =
                        "the library does not match the kernel module; update both, and restart";
                    Unavailable::TooOld(format!("{error}: {why}"))
                }
                _ => Unavailable::NoDevices(format!("{error}; {}", V::ADVICE)),
            })?;
        let devices = (0..count).map(|device| describe(&vendor, device)).collect();
        let (_, devices) = self.found.get_or_init(|| (Arc::new(vendor), devices));
        let properties = |device: &Result<Description>| match device {
            Ok(description) => description.properties.clone(),
            Err(why) => unusable(why),
        };
        Ok(devices.iter().map(properties).collect())
    }

    unsafe fn open(&self, index: usize) -> Result<Arc<dyn Device>> {
        let found = self.found.get().and_then(|(vendor, all)| Some((vendor, all.get(index)?)));
        let (vendor, description) = found.ok_or_else(|| {
            let message = format!("discovery has not found {}:{index}", V::NAME);
            Error::new(ErrorKind::Unavailable, "open", message)
        })?;
        Ok(Arc::new(device::open(vendor, index as c_int, description.clone()?)?))
    }
}

impl<V: Vendor> fmt::Debug for DriverBackend<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backend").field("name", &V::NAME).field("library", &self.library).finish()
    }
}
