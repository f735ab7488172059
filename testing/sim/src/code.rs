//! What gives a loaded module's kernels their behaviour.

use crate::image::Kernel;
use crate::objects::memory::AllocationView;
use crate::{Geometry, Result};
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
    pub(crate) views: &'a [AllocationView],
}
