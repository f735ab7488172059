//! The handle on an open device, which keeps its back end up.

pub(super) mod allocation;
mod importing;
mod pinning;

use super::device_state::DeviceState;
use super::platform::{BackendState, Platform};
use offload_hal::{self as hal, DeviceClass, Limit, Properties, Result};
use std::fmt;
use std::sync::Arc;

/// An open device. It stays open until its whole back end goes down.
#[derive(Clone)]
pub struct Device {
    pub(super) state: Arc<DeviceState>,
    platform: Arc<Platform>,
}

impl Device {
    pub(super) fn open(platform: &Arc<Platform>, index: usize) -> Result<Self> {
        Ok(Self { state: platform.open(index)?, platform: Arc::clone(platform) })
    }

    pub(super) fn from_parts(platform: &Arc<Platform>, state: &Arc<DeviceState>) -> Self {
        Self { state: Arc::clone(state), platform: Arc::clone(platform) }
    }

    /// Another device of the same back end.
    pub(super) fn sibling(&self, state: &Arc<DeviceState>) -> Self {
        Self::from_parts(&self.platform, state)
    }

    /// Its description and limits.
    #[inline]
    pub fn properties(&self) -> &Properties {
        &self.state.properties
    }

    /// The back end's own object, to be downcast for native handles.
    ///
    /// # Safety
    /// It is not used once a shutdown has begun, and what is made through it is released before then.
    pub unsafe fn hal(&self) -> &dyn hal::Device {
        self.state.hal()
    }

    /// The bytes that one of the driver's limits allows. Only CUDA and HIP have any.
    pub fn limit(&self, limit: Limit) -> Result<u64> {
        let _active = self.backend().guards.acquire.enter("limit")?;
        self.state.hal().limit(limit)
    }

    /// Changes a limit for later launches. The driver may first wait for all the device's work.
    pub fn set_limit(&self, limit: Limit, bytes: u64) -> Result<()> {
        let _active = self.backend().guards.acquire.enter("set_limit")?;
        self.state.hal().set_limit(limit, bytes)
    }

    /// Whether [diagnostics](crate::Diagnostics) watch it.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.state.watch.is_some()
    }

    /// In a forked child, makes the memory and modules of a CPU's back end usable again. It fails if
    /// the back end had a queue, whose thread is gone.
    ///
    /// # Safety
    /// The child has a single thread. If another was in the runtime at the fork, the child uses it no further.
    pub unsafe fn inherit(&self) -> Result<()> {
        let backend = self.backend();
        if self.properties().class == DeviceClass::Cpu && backend.timelines.is_empty() {
            // SAFETY: the caller guarantees that the process has a single thread.
            unsafe { backend.guards.inherit() };
        }
        self.check_not_inherited("inherit")
    }

    /// Waits for the work submitted so far to this device's queues, dropped ones too.
    pub fn synchronize(&self) -> Result<()> {
        self.check_not_inherited("synchronize")?;
        self.backend().timelines.synchronize(&self.state.shared)
    }

    #[inline]
    pub(super) fn backend(&self) -> &BackendState {
        self.platform.state_if_started().expect("opening a device starts its back end")
    }

    /// Locks may have been held at the fork, so a child must get no further than this.
    #[inline]
    pub(crate) fn check_not_inherited(&self, call: &'static str) -> Result<()> {
        self.backend().guards.acquire.process().check(call)
    }

    pub(super) fn shares_backend_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.platform, &other.platform)
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }
}

impl Eq for Device {}

/// The name that selects it, such as `host:0`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.state.shared.name())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
