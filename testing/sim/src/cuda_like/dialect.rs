//! What sets CUDA's face and HIP's apart.

use crate::image::Image;
use crate::{Address, Limits, Result};

/// Whose documentation applies where the two disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// CUDA's.
    Nvidia,
    /// HIP's, of this major version.
    Amd(u32),
}

/// What sets a face apart.
#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// Whose rules apply.
    pub vendor: Vendor,
    /// The name of each device.
    pub device_name: &'static str,
    /// The driver's version, in the vendor's encoding.
    pub version: i32,
    /// How many multiprocessors each device has.
    pub multiprocessors: i32,
    /// What a launch may ask for.
    pub limits: Limits,
    /// Reads an image for the device.
    pub read_image: fn(Address) -> Result<Image>,
    /// Sees the result of each call.
    pub observe: fn(Vendor, u32),
}
