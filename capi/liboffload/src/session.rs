//! The time from the first `olInit` to the last `olShutDown`, and the devices found in it.

use crate::aliases::Aliases;
use crate::device::{Device, PLATFORMS, Platform};
use crate::failure::{Result, given};
use crate::foreign_copies::ForeignCopies;
use crate::handles::{Handle, Kind};
use offload_rt::Options;
use offload_rt::raw::Context;
use std::ffi::c_void;
use std::sync::OnceLock;

pub(crate) struct Session {
    /// It tells this session's devices and platforms from an earlier one's.
    pub(crate) generation: usize,
    pub(crate) context: Context,
    devices: OnceLock<Vec<Device>>,
    pub(crate) aliases: Aliases,
    pub(crate) foreign_copies: ForeignCopies,
}

pub(crate) type DeviceCallback = unsafe extern "C" fn(Handle, *mut c_void) -> bool;

impl Session {
    pub(crate) fn new(generation: usize) -> Self {
        Self {
            generation,
            context: Context::with_options(Options::new().unique_addresses()),
            devices: OnceLock::new(),
            aliases: Aliases::default(),
            foreign_copies: ForeignCopies::default(),
        }
    }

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
    /// `callback` takes `data`.
    pub(crate) unsafe fn iterate(
        &self,
        callback: Option<DeviceCallback>,
        data: *mut c_void,
    ) -> Result<()> {
        let callback = given(callback, "Callback")?;
        let handles = self.devices.get_or_init(|| self.discover()).iter().map(|it| it.handle);
        // The handles are copied, since the callback may end this session.
        for handle in Vec::from_iter(handles) {
            // SAFETY: the caller guarantees that the callback takes `data`.
            if !unsafe { callback(handle, data) } {
                break;
            }
        }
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
