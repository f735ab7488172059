//! What gives a loaded module's kernels their behaviour.

use crate::image::Kernel;
use crate::memory::{Lease, Region};
use crate::{Access, Geometry, Place, Result};
use std::fmt::Debug;

/// The executable side of one loaded module, with that module's variables.
pub trait Code: Debug + Send + Sync {
    /// The host address of a variable, if the code keeps it. Otherwise the model does.
    fn global(&self, name: &str, bytes: u64) -> Result<Option<u64>>;

    /// Runs a launch to its end, on its stream's thread and with the model unlocked. A failure
    /// loses the device, and is reported if it is a violation.
    ///
    /// # Safety
    /// The kernel may be run with these arguments.
    unsafe fn run(&self, launch: &Launch<'_>) -> Result;
}

/// A launch whose turn has come.
#[derive(Debug)]
pub struct Launch<'a> {
    /// Where it runs.
    pub device: usize,
    /// What the image says of the kernel.
    pub kernel: &'a Kernel,
    /// Its shape, which is within the device's limits.
    pub geometry: Geometry,
    /// The arguments, laid out as the image says.
    pub arguments: &'a [u8],
    /// The memory that the arguments pointed into when the launch was queued.
    pub(crate) windows: &'a [Window],
}

/// One allocation as a device sees it. It counts as in use while this lives.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub(crate) start: u64,
    pub(crate) bytes: u64,
    pub(crate) host: u64,
    pub(crate) place: Place,
    pub(crate) access: Access,
    pub(crate) lease: Lease,
}

impl Window {
    pub(crate) fn new(device: usize, start: u64, region: &Region) -> Self {
        let (bytes, host, lease) = (region.bytes, region.host, region.lease.clone());
        let access =
            if region.allows(device, Access::Write) { Access::Write } else { Access::Read };
        Self { start, bytes, host, place: region.place(), access, lease }
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.bytes
    }
}
