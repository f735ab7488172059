//! One back end in one context: discovery, its open devices, and the one teardown.

use super::device_state::DeviceState;
use super::gate::Gates;
use super::options::PoolSettings;
use super::pins::Pins;
use offload_hal::{Backend, Error, ErrorKind, Properties, Result, Unavailable, in_worker, lock};
use offload_queue::Timelines;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// Every handle holds this, and the last to go runs the teardown.
pub(super) struct Platform {
    backend: Arc<dyn Backend>,
    settings: PoolSettings,
    /// Set at first use, so that a child forked before then starts afresh.
    started: OnceLock<Arc<Started>>,
}

pub(super) struct Started {
    backend: Arc<dyn Backend>,
    pub(super) gates: Arc<Gates>,
    pub(super) timelines: Arc<Timelines>,
    pub(super) pins: Pins,
    slots: Result<Vec<Slot>, Unavailable>,
    /// Live handles of the safe API that can reach memory. SeqCst, with the gate: of a new lease
    /// and a shutdown, at least one sees the other.
    pub(super) leases: AtomicUsize,
    stage: Mutex<Stage>,
}

struct Slot {
    properties: Properties,
    device: OnceLock<Arc<DeviceState>>,
    opening: Mutex<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Running,
    /// Only memory and devices are left, because a safe handle can still reach that memory.
    Quiet,
    Over,
}

/// A back end is discovered and destroyed once, so only the first context to use it gets it.
fn claim(backend: &Arc<dyn Backend>) -> Result<(), Unavailable> {
    static CLAIMED: Mutex<Vec<Weak<dyn Backend>>> = Mutex::new(Vec::new());
    let (mut claimed, backend) = (lock(&CLAIMED), Arc::downgrade(backend));
    claimed.retain(|other| other.strong_count() > 0);
    if claimed.iter().any(|other| other.ptr_eq(&backend)) {
        return Err(Unavailable::NoDevices(
            "another context has this back end; make a new one".into(),
        ));
    }
    claimed.push(backend);
    Ok(())
}

impl Platform {
    pub(super) fn new(backend: Arc<dyn Backend>, settings: PoolSettings) -> Arc<Self> {
        Arc::new(Self { backend, settings, started: OnceLock::new() })
    }

    pub(super) fn name(&self) -> &str {
        self.backend.name()
    }

    #[inline]
    pub(super) fn if_started(&self) -> Option<&Arc<Started>> {
        self.started.get()
    }

    /// The first call loads the driver.
    pub(super) fn start(&self) -> &Arc<Started> {
        self.start_with(|| claim(&self.backend).and_then(|()| self.backend.discover()))
    }

    fn start_with(
        &self,
        discover: impl FnOnce() -> Result<Vec<Properties>, Unavailable>,
    ) -> &Arc<Started> {
        self.started.get_or_init(|| {
            let slot =
                |properties| Slot { properties, device: OnceLock::new(), opening: Mutex::new(()) };
            let slots = discover().and_then(|found| match found.is_empty() {
                true => Err(Unavailable::NoDevices("the driver lists none".into())),
                false => Ok(found.into_iter().map(slot).collect()),
            });
            Arc::new(Started {
                backend: Arc::clone(&self.backend),
                gates: Arc::new(Gates::new()),
                timelines: Timelines::new(),
                pins: Pins::default(),
                slots,
                leases: AtomicUsize::new(0),
                stage: Mutex::new(Stage::Running),
            })
        })
    }

    pub(super) fn open(&self, index: usize) -> Result<Arc<DeviceState>> {
        let (started, name) = (self.start(), self.name());
        let _pass = started.gates.acquire.enter("open")?;
        let slots = started.slots.as_ref().map_err(|why| {
            Error::caused_by(ErrorKind::Unavailable, "open", why.clone())
                .with_note(format_args!("the back end is {name}"))
        })?;
        let slot = slots.get(index).ok_or_else(|| {
            let message =
                format!("there is no {name}:{index}; the last is {name}:{}", slots.len() - 1);
            Error::new(ErrorKind::Unavailable, "open", message)
        })?;
        if let Some(why) = &slot.properties.unusable {
            let message =
                format!("{name}:{index}, {}, cannot be used: {why}", slot.properties.name);
            return Err(Error::new(ErrorKind::Unavailable, "open", message));
        }
        let _opening = lock(&slot.opening);
        if let Some(device) = slot.device.get() {
            return Ok(Arc::clone(device));
        }
        // SAFETY: the pass keeps the teardown away, and that destroys the slots' devices first.
        let (hal, name) = (unsafe { self.backend.open(index) }?, format!("{name}:{index}"));
        let device = DeviceState::new(
            hal,
            name,
            slot.properties.clone(),
            &self.settings,
            &started.gates,
            &started.timelines,
        );
        Ok(Arc::clone(slot.device.get_or_init(|| Arc::new(device))))
    }

    pub(super) fn shut_down(&self) -> Result<()> {
        let unused = || Err(Unavailable::NoDevices("the context has been shut down".into()));
        let started = self.start_with(unused);
        started.gates.acquire.process().check("shutdown")?;
        started.timelines.guard_shutdown(|| started.tear_down())
    }
}

impl Drop for Platform {
    fn drop(&mut self) {
        let Some(started) = self.started.take().filter(|started| !started.is_inherited()) else {
            return;
        };
        // Nobody is left to hear of errors; `Context::shutdown` reports them.
        let tear_down = move || drop(started.tear_down());
        if in_worker() {
            drop(offload_hal::thread::spawn("offload-teardown", tear_down));
        } else {
            tear_down();
        }
    }
}

impl Started {
    pub(super) fn properties(&self) -> Result<Vec<Properties>, Unavailable> {
        let slots = self.slots.as_ref().map_err(Clone::clone)?;
        Ok(slots.iter().map(|slot| slot.properties.clone()).collect())
    }

    #[inline]
    pub(super) fn open_devices(&self) -> impl Iterator<Item = &Arc<DeviceState>> {
        self.slots.iter().flatten().filter_map(|slot| slot.device.get())
    }

    #[inline]
    pub(super) fn is_inherited(&self) -> bool {
        !self.gates.acquire.process().is_current()
    }

    fn tear_down(&self) -> Result<()> {
        let mut stage = lock(&self.stage);
        let mut results = Vec::new();
        if *stage == Stage::Running {
            self.gates.acquire.close();
            results.push(self.timelines.close_all());
            if !self.timelines.are_idle() {
                // Work may still be running, so everything that it can reach is left alone for good.
                *stage = Stage::Over;
                self.gates.release.close();
                self.open_devices().for_each(|device| std::mem::forget(Arc::clone(device)));
                return Error::collect(results);
            }
            // SAFETY: every queue is destroyed, and its work is over.
            results.extend(self.open_devices().map(|device| unsafe { device.release_idle() }));
            *stage = Stage::Quiet;
        }
        if *stage == Stage::Quiet && self.leases.load(SeqCst) == 0 {
            *stage = Stage::Over;
            results.extend(self.open_devices().map(|device| device.release_memory()));
            self.gates.release.close();
            for device in self.open_devices() {
                // SAFETY: the gates are closed, all work is over, and there is no lease.
                results.push(unsafe { device.memory.give_back_the_rest() });
            }
            // SAFETY: their children are gone, and the gates keep further calls away.
            results.extend(self.open_devices().map(|device| unsafe { device.hal().destroy() }));
            if self.slots.is_ok() {
                // SAFETY: every device has been destroyed.
                results.push(unsafe { self.backend.destroy() });
            }
        }
        Error::collect(results)
    }
}
