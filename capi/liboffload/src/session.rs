//! The time from the first `olInit` to the last `olShutDown`, and the devices found in it.

use crate::abi::errc;
use crate::aliases::Aliases;
use crate::device::{Device, PLATFORMS, Platform};
use crate::failure::{Failure, Result, given, require};
use crate::handles::{Handle, Kind};
use crate::loans::Loans;
use crate::{program, queue};
use offload_rt::Options;
use offload_rt::hal::{in_worker, lock};
use offload_rt::raw::Context;
use std::ffi::c_void;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) struct Session {
    /// It tells this session's devices and platforms from an earlier one's.
    generation: usize,
    pub(crate) context: Context,
    devices: OnceLock<Vec<Device>>,
    pub(crate) aliases: Aliases,
    pub(crate) loans: Loans,
}

struct Users {
    count: usize,
    /// Kept after its shutdown, so that a call racing with that gets an error. None may outlast the
    /// next `olInit`, as the manual says.
    newest: Option<Arc<Session>>,
}

static USERS: Mutex<Users> = Mutex::new(Users { count: 0, newest: None });
/// `newest` while it has users. Release pairs with Acquire.
static CURRENT: AtomicPtr<Session> = AtomicPtr::new(std::ptr::null_mut());

#[cold]
fn uninitialized() -> Failure {
    Failure::new(errc::UNINITIALIZED, "call olInit first")
}

pub(crate) fn begin() -> Result<()> {
    let mut users = lock(&USERS);
    if users.count == 0 {
        let session = Arc::new(Session {
            generation: users.newest.as_ref().map_or(0, |last| last.generation + 1),
            context: Context::with_options(Options::new().unique_addresses()),
            devices: OnceLock::new(),
            aliases: Aliases::default(),
            loans: Loans::default(),
        });
        CURRENT.store(Arc::as_ptr(users.newest.insert(session)).cast_mut(), Release);
    }
    users.count += 1;
    Ok(())
}

pub(crate) fn end() -> Result<()> {
    require(!in_worker(), errc::INVALID_ARGUMENT, "a host function cannot shut the library down")?;
    let mut users = lock(&USERS);
    users.count = users.count.checked_sub(1).ok_or_else(uninitialized)?;
    let Some(session) = users.newest.as_ref().filter(|_| users.count == 0) else { return Ok(()) };
    CURRENT.store(std::ptr::null_mut(), Release);
    // Work may use the memory of any back end, so all of it ends before the first one goes.
    let drained = session.open_devices().map(|(_, open)| open.synchronize());
    let drained = offload_rt::Error::collect(drained);
    queue::destroy_all();
    program::destroy_all();
    Ok(offload_rt::Error::collect([drained, session.context.shutdown()])?)
}

/// # Safety
/// The result is dropped before a later session begins.
#[inline]
pub(crate) unsafe fn current<'a>() -> Result<&'a Session> {
    // SAFETY: the caller's contract.
    unsafe { CURRENT.load(Acquire).as_ref() }.ok_or_else(uninitialized)
}

pub(crate) type Visitor = unsafe extern "C" fn(Handle, *mut c_void) -> bool;

impl Session {
    fn discover(&self) -> Vec<Device> {
        let (reports, mut devices) = (self.context.discover(), Vec::new());
        for (number, platform) in PLATFORMS.iter().enumerate() {
            let own = reports.iter().filter(|report| report.name == platform.backend);
            let found = own.flat_map(|report| report.devices.iter().flatten().enumerate());
            for (index, properties) in found.filter(|(_, found)| found.unusable.is_none()) {
                let handle = Handle::new(Kind::Device, self.generation, devices.len());
                let owner = Handle::new(Kind::Platform, self.generation, number);
                devices.push(Device::new(handle, owner, index, properties.clone()));
            }
        }
        devices
    }

    /// # Safety
    /// `visit` takes `data`.
    pub(crate) unsafe fn iterate(&self, visit: Option<Visitor>, data: *mut c_void) -> Result<()> {
        let visit = given(visit, "Callback")?;
        let handles = self.devices.get_or_init(|| self.discover()).iter().map(|it| it.handle);
        // A copy, since the visitor may end this session. SAFETY: the caller's contract.
        let _ = Vec::from_iter(handles).into_iter().all(|handle| unsafe { visit(handle, data) });
        Ok(())
    }

    #[inline]
    fn devices(&self) -> &[Device] {
        self.devices.get().map_or(&[], Vec::as_slice)
    }

    #[inline]
    pub(crate) fn open_devices(&self) -> impl Iterator<Item = (&Device, &offload_rt::raw::Device)> {
        self.devices().iter().filter_map(|device| Some((device, device.if_open()?)))
    }

    #[inline]
    pub(crate) fn device(&self, handle: Handle) -> Result<&Device> {
        let found = self.devices().get(handle.index()).filter(|device| device.handle == handle);
        found.ok_or_else(|| handle.refuse(Kind::Device))
    }

    pub(crate) fn platform(&self, handle: Handle) -> Result<&'static Platform> {
        let found = self.devices().iter().find(|device| device.platform_handle == handle);
        found.map(Device::platform).ok_or_else(|| handle.refuse(Kind::Platform))
    }
}
