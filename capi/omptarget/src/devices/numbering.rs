//! The numbering of devices. A device gets a number once some image may fit it, and keeps it.

use super::device::Device;
use crate::fatal::{self, terminate};
use crate::host::libomp::{self, Policy};
use crate::image::Family;
use crate::report::{Failure, Result};
use crate::source::Site;
use crate::{registry, settings};
use offload_rt::hal::{Backend, lock};
use offload_rt::raw::{self, Context};
use offload_rt::{Diagnostics, HostBackend, Options, Properties, Unavailable, amdgpu, cuda};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) const MAX_DEVICES: usize = 128;
const FAMILIES: [Family; 3] = [Family::Cuda, Family::Amd, Family::Cpu];

static NUMBERED: [OnceLock<&Device>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];
/// Release pairs with Acquire on both, so that the devices are seen with the count.
static COUNT: AtomicUsize = AtomicUsize::new(0);
static COUNTED_GENERATION: AtomicU64 = AtomicU64::new(0);
/// Set before the first count takes a lock, which publishes it. Hence Relaxed.
static HAVE_BEEN_COUNTED: AtomicBool = AtomicBool::new(false);
static OFFER_ALL: AtomicBool = AtomicBool::new(false);
static BACKENDS: [OnceLock<StartedBackend>; 3] = [const { OnceLock::new() }; 3];

/// A back end has a context of its own, so that only the drivers that images need are loaded.
struct StartedBackend {
    context: Context,
    name: String,
    devices: std::result::Result<Vec<Properties>, Unavailable>,
    /// Through it a forked child takes over all CPU devices, even if the parent only counted them.
    first_cpu: Option<raw::Device>,
}

/// What a device number names.
#[derive(Clone, Copy)]
pub(crate) enum DeviceOrHost {
    Host,
    Device(&'static Device),
}

fn start(family: Family) -> &'static StartedBackend {
    libomp::once(&BACKENDS[family as usize], || {
        let settings = settings::get();
        let backend: Arc<dyn Backend> = match family {
            // Kernels get their threads from libomp.
            Family::Cpu => {
                Arc::new(HostBackend::new().with_devices(settings.cpu_devices).with_threads(1))
            }
            Family::Cuda => Arc::new(cuda::CudaBackend::new()),
            Family::Amd => Arc::new(amdgpu::AmdgpuBackend::new()),
        };
        if let Some(path) = &settings.profile {
            Diagnostics::of_process_with(Diagnostics::builder().timeline(path));
        }
        // Programs associate and copy what `cudaMalloc` gave them.
        let options = Options::new().backend(backend).foreign_pointers();
        let context =
            Context::with_options(options.trim_on_free_above(settings.trim_on_free_above));
        let report = context.discover().remove(0);
        let first_cpu = (family == Family::Cpu).then(|| context.device("host:0").ok()).flatten();
        if first_cpu.is_some() {
            // SAFETY: the handler does not unwind. It comes after the runtime's, which counts forks.
            unsafe { libc::pthread_atfork(None, None, Some(inherit_cpus)) };
        }
        fatal::note_backend_start();
        StartedBackend { context, name: report.name, devices: report.devices, first_cpu }
    })
}

unsafe extern "C" fn inherit_cpus() {
    if let Some(StartedBackend { first_cpu: Some(device), .. }) =
        BACKENDS[Family::Cpu as usize].get()
    {
        // SAFETY: a new child has one thread.
        let _ = unsafe { device.inherit() };
    }
}

/// Starts a family's driver before its first use, unless offloading is off.
pub(crate) fn start_driver(family: Family) {
    if libomp::policy() != Policy::Disabled {
        HAVE_BEEN_COUNTED.store(true, Relaxed);
        start(family);
    }
}

pub(crate) fn have_been_counted() -> bool {
    HAVE_BEEN_COUNTED.load(Relaxed)
}

/// Whether counting would start a GPU's driver.
pub(crate) fn need_a_driver() -> bool {
    let mut targets = registry::units().into_iter().flat_map(|unit| unit.targets());
    targets.any(|it| it.family != Family::Cpu && BACKENDS[it.family as usize].get().is_none())
}

fn offer(family: Family, fits: impl Fn(&Properties) -> bool) {
    static NUMBERING: Mutex<()> = Mutex::new(());
    let StartedBackend { context, name, devices, .. } = start(family);
    let _numbering = lock(&NUMBERING);
    for (index, properties) in devices.iter().flatten().enumerate() {
        let (selector, number) = (format!("{name}:{index}"), COUNT.load(Acquire));
        let is_new = numbered().all(|device| device.selector != selector);
        if is_new && number < MAX_DEVICES && properties.unusable.is_none() && fits(properties) {
            let device = Device::new(number, family, context, selector, properties);
            NUMBERED[number].get_or_init(|| Box::leak(Box::new(device)));
            COUNT.store(number + 1, Release);
        }
    }
}

#[cold]
fn recount() {
    HAVE_BEEN_COUNTED.store(true, Relaxed);
    let generation = registry::generation();
    settings::get();
    if libomp::policy() != Policy::Disabled {
        for target in registry::units().iter().flat_map(|unit| unit.targets()) {
            offer(target.family, |device| target.may_fit(target.family, &device.architecture));
        }
        if OFFER_ALL.load(Relaxed) {
            for family in FAMILIES {
                offer(family, |_| true);
            }
        }
    }
    COUNTED_GENERATION.store(generation, Release);
}

/// Numbers every device, whether or not an image fits it.
pub(crate) fn offer_all() {
    OFFER_ALL.store(true, Relaxed);
    recount();
}

/// How many devices there are, which is also the host's number.
#[inline]
pub(crate) fn count() -> usize {
    if COUNTED_GENERATION.load(Acquire) != registry::generation() {
        recount();
    }
    COUNT.load(Acquire)
}

/// The devices that have a number so far. It calls no driver.
pub(crate) fn numbered() -> impl Iterator<Item = &'static Device> {
    NUMBERED.iter().map_while(|slot| slot.get().copied())
}

/// The device that a routine names. To a routine, −1 is the host.
#[inline(always)]
pub(crate) fn by_number(number: i64) -> Result<DeviceOrHost> {
    let count = count();
    match NUMBERED[..count].get(number as usize).and_then(OnceLock::get) {
        Some(device) => Ok(DeviceOrHost::Device(device)),
        None if number == count as i64 || number == -1 => Ok(DeviceOrHost::Host),
        None => Err(no_such_device(number, count)),
    }
}

#[cold]
fn no_such_device(number: i64, count: usize) -> Failure {
    Failure::new(format_args!("there is no device {number}; the host is {count}"))
}

/// The device that a construct names, or `None` if it runs on the host. To a construct, −1 is the
/// default device.
#[inline(always)]
pub(crate) fn for_construct(number: i64, site: Site) -> Option<&'static Device> {
    if count() == 0 {
        if libomp::policy() == Policy::Mandatory {
            terminate(format_args!("offloading is mandatory at {site}, and {}", why_none()));
        }
        return None;
    }
    let number = if number == -1 { (libomp::get().default_device)().into() } else { number };
    match by_number(number) {
        Ok(DeviceOrHost::Device(device)) => Some(device),
        Ok(DeviceOrHost::Host) => None,
        Err(why) => terminate(format_args!("at {site}: {why}")),
    }
}

fn why_none() -> String {
    let started = BACKENDS.iter().filter_map(OnceLock::get);
    let reasons = started.map(|StartedBackend { name, devices, .. }| match devices {
        Ok(found) => {
            format!("; {name} has {}", found.first().map_or("none", |first| &first.architecture))
        }
        Err(why) => format!("; {name}: {why}"),
    });
    format!("no device fits the program's images{}", String::from_iter(reasons))
}
