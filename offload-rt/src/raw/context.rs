//! A set of back ends, and the pointers of all their devices.

use super::memory::unknown_pointer;
use super::platform::Platform;
use super::selector::Selector;
use super::{Allocation, Device, Options};
use crate::Diagnostics;
use crate::settings::local_rank;
use offload_hal::{DevicePtr, Error, ErrorKind, Properties, Result, Unavailable};
use std::{cmp::Reverse, fmt, sync::Arc};

const DEVICE_VARIABLE: &str = "OFFLOAD_DEVICE";

/// A set of back ends. Making one calls no driver.
#[derive(Clone)]
pub struct Context {
    platforms: Arc<[Arc<Platform>]>,
    diagnostics: Option<Diagnostics>,
}

/// What discovery found of one back end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BackendReport {
    /// The name that selects it.
    pub name: String,
    /// Its devices in index order, or why it has none.
    pub devices: Result<Vec<Properties>, Unavailable>,
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Context {
    /// A context with the built-in back ends.
    pub fn new() -> Self {
        Self::with_options(Options::new())
    }

    /// A context with the given settings.
    pub fn with_options(options: Options) -> Self {
        let mut settings = options.pools.clone();
        // Options may be cloned, and each context has claims of its own.
        settings.claims = settings.claims.map(|_| Arc::default());
        settings.diagnostics = settings.diagnostics.or_else(|| Diagnostics::of_process().cloned());
        let backends = options.into_backends().into_iter();
        Self {
            platforms: backends.map(|backend| Platform::new(backend, settings.clone())).collect(),
            diagnostics: settings.diagnostics,
        }
    }

    /// Loads every back end's driver and lists its devices, without opening any.
    pub fn discover(&self) -> Vec<BackendReport> {
        let report = |platform: &Arc<Platform>| BackendReport {
            name: platform.name().into(),
            devices: platform.start().properties(),
        };
        self.platforms.iter().map(report).collect()
    }

    /// Opens the device named `BACKEND:INDEX`, or the best one of `BACKEND`. It loads no other
    /// back end's driver.
    pub fn device(&self, name: &str) -> Result<Device> {
        let Selector { backend, index } = Selector::parse(name)?;
        let named = |platform: &&Arc<Platform>| platform.name().eq_ignore_ascii_case(&backend);
        let Some(platform) = self.platforms.iter().find(named) else {
            let names: Vec<_> = self.platforms.iter().map(|platform| platform.name()).collect();
            let note =
                format!("the back end is {backend:?}, and this context has {}", names.join(", "));
            let error = Error::caused_by(ErrorKind::Unavailable, "open", Unavailable::NotCompiled);
            return Err(error.with_note(note));
        };
        match index {
            Some(index) => Device::open(platform, index),
            None => open_best(std::slice::from_ref(platform)),
        }
    }

    /// Opens the device that `OFFLOAD_DEVICE` names. Without it, opens the first device of the most
    /// preferred [class](offload_hal::DeviceClass) that works.
    ///
    /// Under `mpirun` or `srun`, the ranks on one machine take turns among equally good devices.
    pub fn best_device(&self) -> Result<Device> {
        let chosen = std::env::var_os(DEVICE_VARIABLE).unwrap_or_default();
        match chosen.to_string_lossy().trim() {
            "" => open_best(&self.platforms),
            name => self
                .device(name)
                .map_err(|error| error.with_note(format_args!("{DEVICE_VARIABLE} chose it"))),
        }
    }

    /// The allocation around `pointer`, on whichever device has it. If several do, it fails with
    /// [`ErrorKind::Ambiguous`]; ask the device instead.
    pub fn lookup(&self, pointer: DevicePtr) -> Result<Allocation> {
        self.owner("lookup", pointer)?.lookup(pointer)
    }

    /// Frees an allocation of any device and kind. See [`Device::free`].
    ///
    /// # Safety
    /// As [`Device::free`].
    pub unsafe fn free(&self, pointer: DevicePtr) -> Result<()> {
        if pointer == DevicePtr::NULL {
            return Ok(());
        }
        let owner = self.owner("free", pointer).map_err(|error| match &self.diagnostics {
            Some(diagnostics) => diagnostics.0.explain_free(error, pointer),
            None => error,
        })?;
        // SAFETY: the caller guarantees that no buffer owns the memory.
        unsafe { owner.free(pointer) }
    }

    /// Refuses new work, waits for all work, and releases everything, going on past errors and
    /// reporting them all. If a buffer of the safe API is alive, its back end's memory and devices
    /// stay until the last handle goes.
    pub fn shutdown(&self) -> Result<()> {
        Error::collect(self.platforms.iter().map(|platform| platform.shut_down()))
    }

    fn owner(&self, call: &'static str, pointer: DevicePtr) -> Result<Device> {
        let mut owners = self.platforms.iter().flat_map(|platform| {
            let own = platform.state_if_started().filter(|backend| !backend.is_inherited());
            let open = own.into_iter().flat_map(|backend| backend.open_devices());
            let holders = open.filter(|state| state.memory.find(pointer).is_some());
            holders.map(|state| Device::from_parts(platform, state))
        });
        match (owners.next(), owners.next()) {
            (None, _) => Err(unknown_pointer(call, pointer)),
            (Some(owner), None) => Ok(owner),
            (Some(one), Some(another)) => {
                let message =
                    format!("{pointer:?} is live on both {one} and {another}; name the device");
                Err(Error::new(ErrorKind::Ambiguous, call, message))
            }
        }
    }
}

fn open_best(platforms: &[Arc<Platform>]) -> Result<Device> {
    let mut candidates = Vec::new();
    for platform in platforms {
        // Opening a back end with no device gives its reason.
        let class = |device: &Properties| device.unusable.is_none().then_some(device.class);
        let classes = match platform.start().properties() {
            Ok(devices) => devices.iter().map(class).collect(),
            Err(_) => vec![None],
        };
        candidates.extend(classes.into_iter().enumerate().map(|(at, class)| (class, platform, at)));
    }
    candidates.sort_by_key(|(class, ..)| Reverse(*class));
    if let Some(&(class, first, _)) = candidates.first() {
        // Only within one back end, since another may list the same cards.
        let equals =
            candidates.iter().take_while(|it| it.0 == class && Arc::ptr_eq(it.1, first)).count();
        candidates[..equals].rotate_left(local_rank() % equals);
    }
    let mut failures = Vec::new();
    for (_, platform, index) in candidates {
        match Device::open(platform, index) {
            Ok(device) => return Ok(device),
            Err(error) => failures.push(Err(error)),
        }
    }
    Err(Error::collect(failures).expect_err("a context has at least one back end"))
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.platforms.iter().map(|platform| platform.name())).finish()
    }
}
