//! A thread's place in its launch.

use offload_macros::Value;

/// Where a kernel's item lies. As a parameter it takes no argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Value)]
pub struct Item {
    /// Its number, `x + width * (y + height * z)`, which is also that of its elements.
    pub index: usize,
    /// Its column.
    pub x: usize,
    /// Its row.
    pub y: usize,
    /// Its plane.
    pub z: usize,
    /// The launch's extent along x.
    pub width: usize,
    /// The launch's extent along y, or else one.
    pub height: usize,
    /// The launch's extent along z, or else one.
    pub depth: usize,
}
