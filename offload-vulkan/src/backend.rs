//! The loader and the instance.

use crate::Restrictions;
use crate::adapter::Adapter;
use crate::device::VulkanDevice;
use crate::gpu::Gpu;
use ash::vk;
use offload_hal::{Backend, Device, Error, ErrorKind, Properties, Result, Unavailable};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// The Vulkan back end.
#[derive(Default)]
pub struct VulkanBackend {
    restrictions: Restrictions,
    found: OnceLock<Result<(Instance, Vec<Adapter>), Unavailable>>,
}

#[derive(Clone)]
pub(crate) struct Instance {
    pub(crate) entry: &'static ash::Entry,
    pub(crate) raw: ash::Instance,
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

    fn find(&self) -> Result<(Instance, Vec<Adapter>), Unavailable> {
        let instance = create_instance()?;
        // SAFETY: the instance is valid, and is destroyed only if nothing has been made from it.
        unsafe {
            let why = match instance.raw.enumerate_physical_devices() {
                Ok(found) if found.is_empty() => NO_DRIVER.into(),
                Ok(found) => {
                    let inspect =
                        |physical| Adapter::inspect(&instance.raw, physical, &self.restrictions);
                    let adapters = found.into_iter().map(inspect).collect();
                    return Ok((instance, adapters));
                }
                Err(code) => format!("vkEnumeratePhysicalDevices returned {code:?}; {NO_DRIVER}"),
            };
            instance.raw.destroy_instance(None);
            Err(Unavailable::NoDevices(why))
        }
    }
}

const NO_DRIVER: &str =
    "no Vulkan driver has a device here; install your GPU's, or mesa-vulkan-drivers";

fn create_instance() -> Result<Instance, Unavailable> {
    // Never unloaded: drivers leave threads and exit handlers behind.
    static LOADER: OnceLock<Result<ash::Entry, String>> = OnceLock::new();
    // SAFETY: the system's loader is trusted.
    let loader =
        LOADER.get_or_init(|| unsafe { ash::Entry::load() }.map_err(|why| why.to_string()));
    let entry = loader.as_ref().map_err(|why| {
        Unavailable::LibraryMissing(format!("{why}; install the Vulkan loader, such as libvulkan1"))
    })?;
    // SAFETY: it has no conditions.
    let version = unsafe { entry.try_enumerate_instance_version() }.ok().flatten();
    if version.is_none_or(|version| version < vk::API_VERSION_1_2) {
        return Err(Unavailable::TooOld("the Vulkan loader is older than 1.2".into()));
    }
    let application =
        vk::ApplicationInfo::default().engine_name(c"offload").api_version(vk::API_VERSION_1_2);
    // SAFETY: the description is complete, and outlives the call.
    match unsafe {
        entry.create_instance(
            &vk::InstanceCreateInfo::default().application_info(&application),
            None,
        )
    } {
        Ok(raw) => Ok(Instance { entry, raw }),
        Err(code) => {
            Err(Unavailable::NoDevices(format!("vkCreateInstance returned {code:?}; {NO_DRIVER}")))
        }
    }
}

// SAFETY: see the implementations in `device`, `queue`, `event` and `module`.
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

    unsafe fn destroy(&self) -> Result<()> {
        if let Some(Ok((instance, _))) = self.found.get() {
            // SAFETY: every device has been destroyed.
            unsafe { instance.raw.destroy_instance(None) };
        }
        Ok(())
    }
}

impl fmt::Debug for VulkanBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VulkanBackend").finish_non_exhaustive()
    }
}
