//! The loader, and the one instance that all back ends of a process share.
//!
//! Drivers and the loader crash if instances or devices are made and destroyed on several threads
//! at once, and destroying the last instance unloads a driver whose threads may still run. So the
//! instance is never destroyed, and one lock covers the making and destroying of devices.

use ash::vk;
use offload_hal::{Process, Unavailable, lock};
use std::sync::{Mutex, MutexGuard, OnceLock};

pub(crate) const NO_DRIVER: &str =
    "no Vulkan driver has a device here; install your GPU's, or mesa-vulkan-drivers";

pub(crate) struct Instance {
    pub(crate) entry: ash::Entry,
    pub(crate) raw: ash::Instance,
}

/// Hold it while listing, making or destroying devices.
pub(crate) fn lifecycle_lock() -> MutexGuard<'static, ()> {
    static LIFECYCLE: Mutex<()> = Mutex::new(());
    lock(&LIFECYCLE)
}

impl Instance {
    pub(crate) fn shared() -> Result<&'static Self, Unavailable> {
        static STARTED_IN: OnceLock<Process> = OnceLock::new();
        static INSTANCE: OnceLock<Instance> = OnceLock::new();
        // A driver's threads do not survive a fork, and the lock may have been held at it.
        if !STARTED_IN.get_or_init(Process::current).is_current() {
            let why =
                "Vulkan was started before this process forked; fork before first use, or exec";
            return Err(Unavailable::NoDevices(why.into()));
        }
        let _alone = lifecycle_lock();
        match INSTANCE.get() {
            Some(instance) => Ok(instance),
            None => Self::create().map(|instance| INSTANCE.get_or_init(|| instance)),
        }
    }

    fn create() -> Result<Self, Unavailable> {
        // Never unloaded: drivers leave threads and exit handlers behind.
        static LOADER: OnceLock<Result<ash::Entry, String>> = OnceLock::new();
        // SAFETY: the system's loader is trusted.
        let loader =
            LOADER.get_or_init(|| unsafe { ash::Entry::load() }.map_err(|why| why.to_string()));
        let entry = loader.clone().map_err(|why| {
            Unavailable::LibraryMissing(format!(
                "{why}; install the Vulkan loader, such as libvulkan1"
            ))
        })?;
        // SAFETY: the loader is never unloaded, and this call takes no arguments.
        let version = unsafe { entry.try_enumerate_instance_version() }.ok().flatten();
        if version.is_none_or(|version| version < vk::API_VERSION_1_2) {
            return Err(Unavailable::TooOld("the Vulkan loader is older than 1.2".into()));
        }
        let application =
            vk::ApplicationInfo::default().engine_name(c"offload").api_version(vk::API_VERSION_1_2);
        let description = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the description is complete, and outlives the call.
        let raw = unsafe { entry.create_instance(&description, None) }.map_err(|code| {
            Unavailable::NoDevices(format!("vkCreateInstance returned {code:?}; {NO_DRIVER}"))
        })?;
        Ok(Self { entry, raw })
    }
}
