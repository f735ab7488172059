//! An operation as a value.

use crate::{
    Arguments, Endpoint, Error, ErrorKind, Geometry, KernelHandle, MemoryKind, PitchedCopy,
    PitchedFill, Place,
};
use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// Host work in a queue. A back end calls it at most once, and it does not unwind.
pub type Callback = Arc<dyn Fn() + Send + Sync>;

/// Another [`Device`](crate::Device) of the same back end, for that back end to downcast.
pub type Peer = Arc<dyn Any + Send + Sync>;

/// The back end's name for a compiled [`Graph`](crate::Graph), valid while that graph is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GraphHandle(pub u64);

/// One operation of a queue. The runtime validates it once, and then passes the same value to the
/// queue's history, to diagnostics and to the back end.
///
/// It borrows from its submitter, so submitting allocates nothing. To keep one for later, push it
/// onto a [`CommandList`](crate::CommandList).
///
/// A command is *valid* for a device if it meets the conditions of its kind below, no size in it is
/// zero, and the memory, kernel or graph that it names is that device's and lives until the
/// command has finished.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Command<'a> {
    /// Copies between two ranges that do not overlap.
    Copy {
        /// The first byte of the target.
        to: Endpoint,
        /// The first byte of the source.
        from: Endpoint,
        /// How many bytes.
        size: u64,
    },
    /// Copies from a device that [`Device::can_copy_from`](crate::Device::can_copy_from) accepts.
    PeerCopy {
        /// The first byte of the target.
        to: Place,
        /// The device that `from` belongs to.
        peer: &'a Peer,
        /// The first byte of the source.
        from: Place,
        /// How many bytes.
        size: u64,
    },
    /// Copies rows. The copy is [simplified](PitchedCopy::simplified), and has several rows.
    PitchedCopy(&'a PitchedCopy),
    /// Repeats a pattern of any length.
    Fill {
        /// The first byte of the target.
        to: Place,
        /// The bytes to repeat.
        pattern: &'a [u8],
        /// How many bytes to write: a multiple of the pattern's length.
        size: u64,
    },
    /// Repeats a pattern along rows.
    PitchedFill {
        /// The rows. They are [simplified](PitchedFill::simplified), and there are several.
        rows: &'a PitchedFill,
        /// The bytes to repeat. Their number divides the width of a row.
        pattern: &'a [u8],
    },
    /// Runs a kernel.
    Launch {
        /// The kernel.
        kernel: KernelHandle,
        /// A shape within the limits of the device and the kernel.
        geometry: &'a Geometry,
        /// Values that meet the kernel's own conditions.
        arguments: Arguments<'a>,
    },
    /// Runs the commands of a graph in order. The graph's earlier replays may be unfinished, but
    /// this queue is ordered after them.
    Replay {
        /// The graph. Each of its commands is valid.
        graph: GraphHandle,
        /// How many commands it has.
        commands: usize,
    },
    /// Runs host code after earlier work and before later work. After a fault the callback is
    /// dropped instead, by [`Queue::destroy`](crate::Queue::destroy) at the latest. Dropping it may
    /// run a user's code, so that happens under no lock.
    Callback(&'a Callback),
}

impl<'a> Command<'a> {
    /// The simplest command that makes this copy.
    #[inline]
    pub fn copy_rows(simplified: &'a PitchedCopy) -> Self {
        let PitchedCopy { to, from, extent, .. } = *simplified;
        match extent.rows() {
            1 => Self::Copy { to, from, size: extent.width },
            _ => Self::PitchedCopy(simplified),
        }
    }

    /// The simplest command that makes this fill.
    #[inline]
    pub fn fill_rows(simplified: &'a PitchedFill, pattern: &'a [u8]) -> Self {
        match simplified.extent.rows() {
            1 => Self::Fill { to: simplified.to, pattern, size: simplified.extent.width },
            _ => Self::PitchedFill { rows: simplified, pattern },
        }
    }

    /// What messages call this kind of command.
    #[inline]
    pub fn name(&self) -> &'static str {
        match self {
            Self::Copy { .. } | Self::PeerCopy { .. } => "copy",
            Self::PitchedCopy(_) => "pitched copy",
            Self::Fill { .. } => "fill",
            Self::PitchedFill { .. } => "pitched fill",
            Self::Launch { .. } => "launch",
            Self::Replay { .. } => "replay",
            Self::Callback(_) => "callback",
        }
    }

    /// The error of a back end that cannot run this kind of command.
    #[cold]
    pub fn unsupported(&self) -> Error {
        Error::new(ErrorKind::Unsupported, self.name(), "the back end has no such command")
    }

    /// What diagnostics show of it.
    pub fn summary(&self) -> Summary {
        let plain = |category, sizes| Summary { category, name: self.name().into(), sizes };
        match *self {
            Self::Copy { to, from, size } => Summary::copy(to.kind(), from.kind(), size, 1),
            Self::PeerCopy { to, from, size, .. } => {
                Summary::copy(Some(to.kind), Some(from.kind), size, 1)
            }
            Self::PitchedCopy(PitchedCopy { to, from, extent, .. }) => {
                Summary::copy(to.kind(), from.kind(), extent.bytes(), extent.rows())
            }
            Self::Fill { size, .. } => plain("fill", vec![("bytes", size)]),
            Self::PitchedFill { rows: PitchedFill { extent, .. }, .. } => {
                plain("fill", vec![("bytes", extent.bytes()), ("rows", extent.rows())])
            }
            Self::Launch { geometry, .. } => {
                let threads = geometry.block_threads();
                plain("kernel", vec![("blocks", geometry.blocks()), ("threads", threads)])
            }
            Self::Replay { commands, .. } => Summary::replay(commands),
            Self::Callback(_) => plain("callback", Vec::new()),
        }
    }
}

impl fmt::Debug for Command<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Summary { name, sizes, .. } = self.summary();
        write!(f, "{name} {sizes:?}")
    }
}

/// An operation as diagnostics show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// The group that a timeline puts it in, such as `copy` or `kernel`.
    pub category: &'static str,
    /// What it does, such as `copy host to device`.
    pub name: String,
    /// How large it is, as pairs such as `("bytes", 4096)`.
    pub sizes: Vec<(&'static str, u64)>,
}

impl Summary {
    /// A copy of `bytes` in all between these kinds of memory. Pageable memory has no kind.
    pub fn copy(to: Option<MemoryKind>, from: Option<MemoryKind>, bytes: u64, rows: u64) -> Self {
        let [to, from] = [to, from].map(|it| it.map_or("pageable".into(), |it| it.to_string()));
        let (mut name, mut sizes) = (format!("copy {from} to {to}"), vec![("bytes", bytes)]);
        if rows > 1 {
            name.insert_str(0, "pitched ");
            sizes.push(("rows", rows));
        }
        Self { category: "copy", name, sizes }
    }

    /// A replay of a graph with this many commands.
    pub fn replay(commands: usize) -> Self {
        Self {
            category: "graph",
            name: "replay".into(),
            sizes: vec![("commands", commands as u64)],
        }
    }
}
