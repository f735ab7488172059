//! Handles, which say what they name and which use of its slot they belong to.

use crate::abi::errc;
use crate::failure::Failure;

pub(crate) const INDEX_BITS: u32 = 24;
const GENERATION_BITS: u32 = 20;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Platform = 1,
    Device,
    Queue,
    Event,
    Program,
    Symbol,
}

/// From the high bits down: kind, generation, index. It fits the 47 bits of a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Handle(pub(crate) usize);

impl Handle {
    #[inline]
    pub(crate) fn new(kind: Kind, generation: usize, index: usize) -> Self {
        let generation = generation % (1 << GENERATION_BITS);
        Self((((kind as usize) << GENERATION_BITS | generation) << INDEX_BITS) | index)
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 % (1 << INDEX_BITS)
    }

    #[inline]
    pub(crate) fn if_given(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }

    #[cold]
    pub(crate) fn refuse(self, kind: Kind) -> Failure {
        let code = match kind {
            _ if self.0 == 0 => {
                return Failure::new(errc::INVALID_NULL_HANDLE, format_args!("{kind:?} is null"));
            }
            Kind::Platform => errc::INVALID_PLATFORM,
            Kind::Device => errc::INVALID_DEVICE,
            Kind::Queue => errc::INVALID_QUEUE,
            Kind::Event => errc::INVALID_EVENT,
            Kind::Program | Kind::Symbol => errc::INVALID_ARGUMENT,
        };
        Failure::new(code, format_args!("{kind:?} {self:?} has been destroyed, or never was one"))
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}
