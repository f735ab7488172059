//! Listing and opening devices.

use crate::adapter::Adapter;
use crate::device::VulkanDevice;
use crate::gpu::Gpu;
use crate::instance::{Instance, NO_DRIVER, lifecycle_lock};
use crate::restrictions::Restrictions;
use offload_hal::{Backend, Device, Error, ErrorKind, Properties, Result, Unavailable};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// The Vulkan back end.
#[derive(Default)]
pub struct VulkanBackend {
    restrictions: Restrictions,
    found: OnceLock<Result<(&'static Instance, Vec<Adapter>), Unavailable>>,
}

impl VulkanBackend {
    /// The back end. It calls no driver yet.
    pub fn new() -> Self {
        Self::default()
    }

    #[doc(hidden)]
    pub fn restricted(mut restrictions: Restrictions) -> Self {
        restrictions.hardware_queues = restrictions.hardware_queues.max(1);
        restrictions.push_constant_bytes = restrictions.push_constant_bytes.max(4) & !3;
        Self { restrictions, found: OnceLock::new() }
    }

    fn find(&self) -> Result<(&'static Instance, Vec<Adapter>), Unavailable> {
        let (instance, _alone) = (Instance::shared()?, lifecycle_lock());
        // SAFETY: the instance is never destroyed.
        let why = match unsafe { instance.raw.enumerate_physical_devices() } {
            Ok(found) if found.is_empty() => NO_DRIVER.into(),
            Ok(found) => {
                // SAFETY: the device is the instance's.
                let inspect =
                    |it| unsafe { Adapter::inspect(&instance.raw, it, &self.restrictions) };
                return Ok((instance, found.into_iter().map(inspect).collect()));
            }
            Err(code) => format!("vkEnumeratePhysicalDevices returned {code:?}; {NO_DRIVER}"),
        };
        Err(Unavailable::NoDevices(why))
    }
}

// SAFETY: each device's properties come from its driver, and `open` gives a device only if it has
// the features that its queues, events and modules rely on.
unsafe impl Backend for VulkanBackend {
    fn name(&self) -> &str {
        "vulkan"
    }

    fn discover(&self) -> Result<Vec<Properties>, Unavailable> {
        let (_, adapters) =
            self.found.get_or_init(|| self.find()).as_ref().map_err(Clone::clone)?;
        Ok(adapters.iter().map(|adapter| adapter.properties.clone()).collect())
    }

    unsafe fn open(&self, index: usize) -> Result<Arc<dyn Device>> {
        let found = self.found.get().and_then(|found| found.as_ref().ok());
        let usable = found.and_then(|(instance, adapters)| {
            Some((instance, adapters.get(index).filter(|it| it.properties.unusable.is_none())?))
        });
        let (instance, adapter) = usable.ok_or_else(|| {
            Error::new(
                ErrorKind::Unavailable,
                "open",
                format!("no usable Vulkan device {index} was found"),
            )
        })?;
        Ok(Arc::new(VulkanDevice::new(Gpu::open(instance, adapter)?)))
    }
}

impl fmt::Debug for VulkanBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VulkanBackend").finish_non_exhaustive()
    }
}
