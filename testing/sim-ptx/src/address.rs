//! State spaces, and where each lies among the generic addresses.
//!
//! Global and constant addresses are generic already. The other spaces have a window of 4 GiB each,
//! above all addresses that a process can have.

pub(crate) const SHARED: u64 = 0x00F1_0000_0000_0000;
pub(crate) const LOCAL: u64 = 0x00F2_0000_0000_0000;
pub(crate) const ARGUMENTS: u64 = 0x00F3_0000_0000_0000;
pub(crate) const FUNCTIONS: u64 = 0x00F4_0000_0000_0000;

/// Each variable in block memory has a slot of this size, so that an overrun reaches no neighbour.
pub(crate) const SLOT_BYTES: u64 = 1 << 20;
/// Each argument of a kernel has one of this size.
pub(crate) const ARGUMENT_BYTES: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    Constant,
    Shared,
    Local,
    /// A kernel's parameters are in `ARGUMENTS`, and those of calls are on the stack.
    Parameter,
}

#[inline]
pub(crate) fn window(generic: u64) -> u64 {
    generic & !0xFFFF_FFFF
}

#[inline]
pub(crate) fn offset(generic: u64) -> u64 {
    generic & 0xFFFF_FFFF
}

impl Space {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "global" => Self::Global,
            "const" => Self::Constant,
            "shared" | "shared::cta" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Parameter,
            _ => return None,
        })
    }

    #[inline]
    pub(crate) fn to_generic(self, address: u64) -> u64 {
        match self {
            Self::Shared => SHARED | offset(address),
            Self::Local => LOCAL | offset(address),
            _ => address,
        }
    }

    #[inline]
    pub(crate) fn holds(self, generic: u64) -> bool {
        match (self, window(generic)) {
            (Self::Generic, _)
            | (Self::Shared, SHARED)
            | (Self::Local, LOCAL)
            | (Self::Parameter, ARGUMENTS | LOCAL) => true,
            (Self::Global | Self::Constant, window) => {
                !matches!(window, SHARED | LOCAL | ARGUMENTS)
            }
            _ => false,
        }
    }
}
