//! One driver API.

use crate::{Device, Properties, Result};
use std::{fmt, sync::Arc};

/// One driver API and the devices behind it.
///
/// # Safety
/// Every object that the back end returns keeps the contract of its trait. The runtime's safe API
/// rests on that.
pub unsafe trait Backend: Send + Sync + 'static {
    /// The short lower-case name that selects this back end, such as `host` or `cuda`.
    fn name(&self) -> &str;

    /// Loads the driver and lists its devices. Nothing reaches the driver before this call,
    /// and the runtime makes it once.
    fn discover(&self) -> Result<Vec<Properties>, Unavailable>;

    /// Opens the device at `index` of the list from [`discover`](Self::discover).
    ///
    /// # Safety
    /// The back end has not been destroyed, and will not be before the device.
    unsafe fn open(&self, index: usize) -> Result<Arc<dyn Device>>;

    /// Releases what [`discover`](Self::discover) took.
    ///
    /// # Safety
    /// Every opened device has been destroyed.
    unsafe fn destroy(&self) -> Result<()> {
        Ok(())
    }
}

/// Why a back end offers no device. Each text says what was tried and what to install.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unavailable {
    /// The build leaves this back end out.
    NotCompiled,
    /// The driver's library could not be loaded.
    LibraryMissing(String),
    /// The driver lacks a needed version or symbol.
    TooOld(String),
    /// The driver loaded, but has no device that can be used.
    NoDevices(String),
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotCompiled => f.write_str("not compiled into this program"),
            Self::LibraryMissing(why) => write!(f, "library missing: {why}"),
            Self::TooOld(why) => write!(f, "driver too old: {why}"),
            Self::NoDevices(why) => write!(f, "no devices: {why}"),
        }
    }
}

impl std::error::Error for Unavailable {}
