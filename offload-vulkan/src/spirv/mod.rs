//! Checking SPIR-V before a driver sees it, and adapting it to a device's limits.
//!
//! The checks catch a damaged file, the wrong dialect and a wrong interface. They are not a full
//! validation, which is why loading an image is `unsafe`.

mod adapt;
mod capabilities;
mod constants;
mod interface;
mod stream;

pub(super) use adapt::{Changes, GRID_OFFSET_BYTES, write_grid_offsets};
pub(super) use interface::{BlockSize, EntryPoint, MAX_ARGUMENT_BYTES};
pub(super) use stream::{Spirv, invalid};
