//! The terms in which PTX's memory model describes an access.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Block,
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Semantics {
    Weak,
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
}

impl Semantics {
    pub(super) fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease)
    }

    pub(super) fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease)
    }
}

/// Who else can see a word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    Block,
    Device,
    Host,
}

/// An atomic or volatile access, as far as it passes order on.
#[derive(Clone, Copy)]
pub(crate) struct AtomicAccess {
    pub(crate) address: u64,
    pub(crate) reach: Reach,
    pub(crate) semantics: Semantics,
    pub(crate) scope: Scope,
}
