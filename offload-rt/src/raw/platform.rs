//! One back end in one context: discovery, its open devices, and the one teardown.

use super::device_state::DeviceState;
use super::options::PoolSettings;
use super::pins::Pins;
use super::shutdown_guard::ShutdownGuards;
use offload_hal::{Backend, Error, ErrorKind, Properties, Result, Unavailable, in_worker, lock};
use offload_queue::Timelines;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak};

/// Every handle holds this, and the last to go runs the teardown.
pub(super) struct Platform {
    backend: Arc<dyn Backend>,
    settings: PoolSettings,
    /// Set at first use, so that a child forked before then starts afresh.
    state: OnceLock<Arc<BackendState>>,
}

/// What exists of a back end once its driver has been asked for its devices.
pub(super) struct BackendState {
    backend: Arc<dyn Backend>,
    pub(super) guards: Arc<ShutdownGuards>,
    pub(super) timelines: Arc<Timelines>,
    pub(super) pins: Pins,
    slots: Result<Vec<DeviceSlot>, Unavailable>,
    /// Live handles of the safe API that can reach memory. SeqCst, with the guard: of a new lease
    /// and a shutdown, at least one sees the other.
    pub(super) leases: AtomicUsize,
    phase: Mutex<ShutdownPhase>,
}

struct DeviceSlot {
    properties: Properties,
    device: OnceLock<Arc<DeviceState>>,
    opening: Mutex<()>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ShutdownPhase {
    Running,
    /// Only memory and devices are left, because a safe handle can still reach that memory.
    MemoryHeld,
    Finished,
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
        Arc::new(Self { backend, settings, state: OnceLock::new() })
    }

    pub(super) fn name(&self) -> &str {
        self.backend.name()
    }

    #[inline]
    pub(super) fn state_if_started(&self) -> Option<&Arc<BackendState>> {
        self.state.get()
    }

    /// The first call loads the driver.
    pub(super) fn start(&self) -> &Arc<BackendState> {
        self.start_with(|| claim(&self.backend).and_then(|()| self.backend.discover()))
    }

    fn start_with(
        &self,
        discover: impl FnOnce() -> Result<Vec<Properties>, Unavailable>,
    ) -> &Arc<BackendState> {
        self.state.get_or_init(|| {
            let slot = |properties| DeviceSlot {
                properties,
                device: OnceLock::new(),
                opening: Mutex::new(()),
            };
            let slots = discover().and_then(|found| match found.is_empty() {
                true => Err(Unavailable::NoDevices("the driver lists none".into())),
                false => Ok(found.into_iter().map(slot).collect()),
            });
            Arc::new(BackendState {
                backend: Arc::clone(&self.backend),
                guards: Arc::new(ShutdownGuards::new()),
                timelines: Timelines::new(),
                pins: Pins::default(),
                slots,
                leases: AtomicUsize::new(0),
                phase: Mutex::new(ShutdownPhase::Running),
            })
        })
    }

    pub(super) fn open(&self, index: usize) -> Result<Arc<DeviceState>> {
        let (state, name) = (self.start(), self.name());
        let _active = state.guards.acquire.enter("open")?;
        let slots = state.slots.as_ref().map_err(|why| {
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
        // SAFETY: the active call keeps the teardown away, and that destroys the slots' devices first.
        let (hal, name) = (unsafe { self.backend.open(index) }?, format!("{name}:{index}"));
        let device = DeviceState::new(
            hal,
            name,
            slot.properties.clone(),
            &self.settings,
            &state.guards,
            &state.timelines,
        );
        Ok(Arc::clone(slot.device.get_or_init(|| Arc::new(device))))
    }

    pub(super) fn shut_down(&self) -> Result<()> {
        let unused = || Err(Unavailable::NoDevices("the context has been shut down".into()));
        let state = self.start_with(unused);
        state.guards.acquire.process().check("shutdown")?;
        state.timelines.guard_shutdown(|| state.tear_down())
    }
}

impl Drop for Platform {
    fn drop(&mut self) {
        let Some(state) = self.state.take().filter(|state| !state.is_inherited()) else {
            return;
        };
        // Nobody is left to hear of errors; `Context::shutdown` reports them.
        let tear_down = move || drop(state.tear_down());
        if in_worker() {
            drop(offload_hal::thread::spawn("offload-teardown", tear_down));
        } else {
            tear_down();
        }
    }
}

impl BackendState {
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
        !self.guards.acquire.process().is_current()
    }

    fn tear_down(&self) -> Result<()> {
        let mut phase = lock(&self.phase);
        let mut results = Vec::new();
        if *phase == ShutdownPhase::Running {
            self.guards.acquire.close();
            results.push(self.timelines.close_all());
            if !self.timelines.are_idle() {
                // Work may still be running, so everything that it can reach is left alone for good.
                *phase = ShutdownPhase::Finished;
                self.guards.release.close();
                for device in self.open_devices() {
                    std::mem::forget(Arc::clone(device));
                }
                return Error::collect(results);
            }
            // SAFETY: every queue is destroyed, and its work is over.
            results.extend(self.open_devices().map(|device| unsafe { device.release_idle() }));
            *phase = ShutdownPhase::MemoryHeld;
        }
        if *phase == ShutdownPhase::MemoryHeld && self.leases.load(SeqCst) == 0 {
            *phase = ShutdownPhase::Finished;
            results.extend(self.open_devices().map(|device| device.release_memory()));
            self.guards.release.close();
            for device in self.open_devices() {
                // SAFETY: the guards are closed, all work is over, and there is no lease.
                results.push(unsafe { device.memory.release_remaining() });
            }
            // SAFETY: their children are gone, and the guards keep further calls away.
            results.extend(self.open_devices().map(|device| unsafe { device.hal().destroy() }));
            if self.slots.is_ok() {
                // SAFETY: every device has been destroyed.
                results.push(unsafe { self.backend.destroy() });
            }
        }
        Error::collect(results)
    }
}
