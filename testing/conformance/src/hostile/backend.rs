//! The wrapped back end.

use super::Controls;
use super::device_state::HostileDevice;
use super::profile::Profile;
use offload_hal::{Backend, Device, Properties, Result, Unavailable};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A back end that misbehaves as its [`Controls`] say. If the wrapped one has a single device, this
/// lists it twice.
pub struct Hostile {
    inner: Arc<dyn Backend>,
    profile: Profile,
    controls: Arc<Controls>,
    real_devices: OnceLock<usize>,
}

impl Hostile {
    /// Wraps `inner`.
    pub fn wrap(inner: Arc<dyn Backend>, profile: Profile) -> (Arc<dyn Backend>, Arc<Controls>) {
        let controls = Arc::<Controls>::default();
        let real_devices = OnceLock::new();
        (Arc::new(Self { inner, profile, controls: Arc::clone(&controls), real_devices }), controls)
    }
}

// SAFETY: the wrappers only delay, refuse or rename what the inner back end does.
unsafe impl Backend for Hostile {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn discover(&self) -> Result<Vec<Properties>, Unavailable> {
        let mut found = Ok(Vec::new());
        let counted = self.controls.create("discover", "backend", 0, || {
            found = self.inner.discover();
            Ok(())
        });
        counted.map_err(|failure| Unavailable::NoDevices(failure.to_string()))?;
        let mut devices = found?;
        if *self.real_devices.get_or_init(|| devices.len()) == 1 {
            devices.extend_from_within(..);
        }
        for device in devices.iter_mut().filter(|_| self.profile == Profile::Discrete) {
            (device.pageable_copies, device.unified_memory) = (false, false);
            device.copies_by_address = false;
        }
        Ok(devices)
    }

    unsafe fn open(&self, index: usize) -> Result<Arc<dyn Device>> {
        let real = index % self.real_devices.get().expect("discovery comes first");
        // SAFETY: the caller guarantees that the back end outlives the device.
        let inner =
            self.controls.create("open", "device", 0, || unsafe { self.inner.open(real) })?;
        Ok(Arc::new(HostileDevice::new(inner, self.profile, &self.controls)))
    }

    unsafe fn destroy(&self) -> Result<()> {
        self.controls.require(self.controls.handles() == 1, "the back end went before its devices");
        // SAFETY: the caller guarantees that every device has been destroyed.
        self.controls.destroy("destroy_backend", "backend", 0, || unsafe { self.inner.destroy() })
    }
}

impl fmt::Debug for Hostile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Hostile({}, {:?})", self.name(), self.profile)
    }
}
