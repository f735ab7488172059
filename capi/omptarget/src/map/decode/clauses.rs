//! A construct's clauses, in the terms of the specification.

use super::strided::Section;
use crate::abi::MapType;
use crate::report::Failure;
use crate::source::Name;
use smallvec::SmallVec;
use std::fmt;
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Clauses {
    /// A struct comes before its members, and a pointer before what it points to.
    pub(crate) items: SmallVec<[Item; 12]>,
    /// Only on entry.
    pub(crate) attachments: SmallVec<[Attachment; 4]>,
    /// Array sections with gaps. Only in an update.
    pub(crate) sections: Vec<Section>,
}

/// A list item: host storage, and what is to be done with it.
#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) host: Range<usize>,
    /// Its map type and modifiers.
    pub(crate) kind: MapType,
    pub(crate) name: Name,
    /// What the program indexes it from, which may lie outside it. Only entering reads this field
    /// and the next two.
    pub(crate) base_address: usize,
    /// The address of its base pointer, or zero if it has none.
    pub(crate) pointer: usize,
    /// What a new mapping for it should cover, so that later members lie in one piece with it.
    pub(crate) room: Range<usize>,
    /// The compiler added it, to span the members of a struct that follow.
    pub(crate) is_span: bool,
}

/// A pointer whose device copy should lead to the device copy of its target.
pub(crate) struct Attachment {
    /// Longer than a word for a Fortran descriptor, which starts with the pointer.
    pub(crate) pointer: Range<usize>,
    /// The host's value of the pointer.
    pub(crate) base_address: usize,
    pub(crate) target: Range<usize>,
    pub(crate) when: When,
}

/// When a pointer that is present is attached.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum When {
    /// The target is present, and the construct has created it or the pointer.
    EitherIsNew,
    /// For the `always` modifier.
    TargetIsPresent,
    /// For a mapper's pointer or a descriptor. Without a target it gets the host's value, so that a null pointer stays null.
    Unconditionally,
}

impl Item {
    #[inline]
    pub(crate) fn new(host: Range<usize>, kind: MapType, name: Name) -> Self {
        Self {
            base_address: host.start,
            pointer: 0,
            room: host.clone(),
            is_span: false,
            host,
            kind,
            name,
        }
    }

    #[cold]
    pub(crate) fn refuse(&self, why: impl fmt::Display) -> Failure {
        Failure::new(format_args!("{self} {why}"))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} bytes at {:#x})", self.name, self.host.len(), self.host.start)
    }
}
