//! What the vendors' own structs for launches, fills and graph nodes are made from.

use super::calls::Handle;
use offload_hal::{Extent, Geometry, Pitch, PitchedFill, Place};
use std::ffi::c_void;

/// Where a node goes: the parameters that every call to add one begins with.
#[derive(Clone, Copy, Debug)]
pub struct NewNode {
    /// Receives the node.
    pub out: *mut Handle,
    /// The graph.
    pub graph: Handle,
    /// The nodes that it follows.
    pub dependencies: *const Handle,
    /// How many they are.
    pub dependency_count: usize,
    /// The context of the device that runs it.
    pub context: Handle,
}

/// A launch. At most one of the two lists of arguments is not null.
#[derive(Clone, Copy, Debug)]
pub struct LaunchParameters<'a> {
    /// The kernel.
    pub function: Handle,
    /// Its shape.
    pub geometry: &'a Geometry,
    /// `kernelParams`: a pointer to each argument.
    pub pointers: *mut *mut c_void,
    /// `extra`: settings that name one buffer of all arguments.
    pub extras: *mut *mut c_void,
}

/// A fill of rows in one plane, with elements of 1, 2 or 4 bytes.
#[derive(Clone, Copy, Debug)]
pub struct FillParameters {
    /// The first element.
    pub to: u64,
    /// Bytes from one row to the next. It is zero for a single row, which may be of any length.
    pub pitch: usize,
    /// The element.
    pub value: u32,
    /// Its size.
    pub element_bytes: u32,
    /// Elements in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl FillParameters {
    #[inline]
    pub(super) fn new(rows: &PitchedFill, pattern: &[u8]) -> Self {
        let PitchedFill { to, pitch, extent } = *rows;
        Self {
            to: to.address.0,
            pitch: if extent.height == 1 { 0 } else { pitch.row as usize },
            value: match *pattern {
                [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]),
                [a, b] => u16::from_ne_bytes([a, b]).into(),
                _ => pattern[0].into(),
            },
            element_bytes: pattern.len() as u32,
            width: extent.width as usize / pattern.len(),
            height: extent.height as usize,
        }
    }

    #[inline]
    pub(super) fn linear(to: Place, pattern: &[u8], size: u64) -> Self {
        let extent = Extent::linear(size);
        Self::new(&PitchedFill { to, pitch: Pitch::packed(extent), extent }, pattern)
    }
}
