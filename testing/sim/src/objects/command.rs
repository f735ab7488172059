//! Copies, fills and launches as values, which a graph or a command list records and replays.

use crate::{Geometry, Handle, Limits, Rect};
use std::any::Any;
use std::sync::Weak;

/// A kernel with the shape and the arguments of one launch.
#[derive(Clone, Debug)]
pub struct KernelCall {
    pub(crate) function: Handle,
    pub(crate) geometry: Geometry,
    pub(crate) limits: Limits,
    pub(crate) arguments: Vec<u8>,
}

impl KernelCall {
    /// Takes the arguments laid out as the image says.
    ///
    /// # Safety
    /// The kernel may be run with these arguments.
    pub unsafe fn new(
        function: Handle,
        geometry: Geometry,
        limits: Limits,
        arguments: Vec<u8>,
    ) -> Self {
        Self { function, geometry, limits, arguments }
    }
}

/// Work for a device, with a copy of all its parameters.
#[derive(Clone, Debug)]
pub enum Command {
    /// A copy between rows of one shape.
    Copy {
        /// The target.
        to: Rect,
        /// The source.
        from: Rect,
    },
    /// A fill.
    Fill {
        /// The target, whose rows hold whole patterns.
        to: Rect,
        /// The bytes to repeat.
        pattern: Vec<u8>,
    },
    /// A kernel's launch.
    Launch(KernelCall),
}

/// A command that has been checked for later runs. It keeps nothing alive, as with a real driver.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub(crate) device: usize,
    pub(crate) command: Command,
    /// Each address that the command names, and the memory that was there.
    pub(crate) memory: Vec<(u64, Weak<dyn Any + Send + Sync>)>,
}
