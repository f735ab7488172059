//! How a request is rounded: to a size class up to 32 KiB, and to 256 bytes above.

use crate::pool::interface::{AllocError, MAX_ALLOCATION_BYTES};

/// The largest size class, and the least size of a span. The page map relies on the latter.
pub(crate) const SMALL_BYTES: u64 = 32 << 10;
/// Spans start and end at multiples of this.
pub(crate) const GRANULE: u64 = 256;
pub(crate) const MAX_SMALL_ALIGN: u64 = 4096;
/// The largest block that a thread's cache has a bin for.
pub(crate) const MEDIUM_BYTES: u64 = 1 << 20;
const QUANTUM: u64 = 16;

pub(crate) const CLASSES: usize = 40;

/// Steps of 16 bytes up to 128, then four to a doubling. A size that is a multiple of a power of
/// two lands in a class that is one too, which is what aligns small blocks.
const CLASS_BYTES: [u32; CLASSES] = {
    let mut bytes = [0; CLASSES];
    let mut class = 0;
    while class < CLASSES {
        bytes[class] = match class {
            0..8 => 16 * (class as u32 + 1),
            _ => (5 + class as u32 % 4) << (class / 4 + 3),
        };
        class += 1;
    }
    bytes
};

static CLASS_OF: [u8; (SMALL_BYTES / QUANTUM) as usize] = {
    let mut table = [0; (SMALL_BYTES / QUANTUM) as usize];
    let (mut index, mut class) = (0, 0);
    while index < table.len() {
        if index as u32 * QUANTUM as u32 >= CLASS_BYTES[class] {
            class += 1;
        }
        table[index] = class as u8;
        index += 1;
    }
    table
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Class(u8);

/// The index in a table that has an entry for each class, and then one for large blocks.
#[inline]
pub(crate) fn index_or_last(class: Option<Class>) -> usize {
    class.map_or(CLASSES, Class::index)
}

impl Class {
    /// The class that holds offsets up to `last_byte`. It is arbitrary from 32 KiB on.
    #[inline(always)]
    pub(crate) fn holding(last_byte: u64) -> Self {
        Self(CLASS_OF[(last_byte % SMALL_BYTES / QUANTUM) as usize])
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub(crate) fn bytes(self) -> u64 {
        CLASS_BYTES[self.index()].into()
    }

    /// Blocks in one slab of this class.
    pub(crate) fn slab_blocks(self) -> usize {
        if cfg!(loom) {
            return SMALL_BYTES.div_ceil(self.bytes()).max(2) as usize;
        }
        SMALL_BYTES.div_ceil(self.bytes()).max(8) as usize
    }

    pub(crate) fn slab(self) -> Span {
        let natural_align = 1 << self.bytes().trailing_zeros();
        Span::new(self.bytes() * self.slab_blocks() as u64, MAX_SMALL_ALIGN.min(natural_align))
    }
}

/// A request to the arena.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(crate) bytes: u64,
    pub(crate) align: u64,
}

impl Span {
    #[inline]
    pub(crate) fn new(size: u64, align: u64) -> Self {
        Self { bytes: size.next_multiple_of(GRANULE).max(SMALL_BYTES), align: align.max(GRANULE) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Small(Class),
    Large(Span),
}

impl Shape {
    #[inline(always)]
    pub(crate) fn of(size: u64, align: u64) -> Result<Self, AllocError> {
        if !align.is_power_of_two() || align > MAX_ALLOCATION_BYTES {
            return Err(AllocError::InvalidAlignment(align));
        }
        let last_byte = size.saturating_sub(1) | (align - 1);
        if last_byte < SMALL_BYTES && align <= MAX_SMALL_ALIGN {
            return Ok(Self::Small(Class::holding(last_byte)));
        }
        if size > MAX_ALLOCATION_BYTES {
            return Err(AllocError::TooLarge(size));
        }
        Ok(Self::Large(Span::new(size, align)))
    }

    #[inline]
    pub(crate) fn class(self) -> Option<Class> {
        match self {
            Self::Small(class) => Some(class),
            Self::Large(_) => None,
        }
    }

    /// What the arena must supply when nothing of this shape is free.
    #[inline]
    pub(crate) fn span(self) -> Span {
        match self {
            Self::Small(class) => class.slab(),
            Self::Large(span) => span,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_small_request_gets_a_class_that_holds_and_aligns_it() {
        for align in (0..=12).map(|power| 1 << power) {
            for size in 0..=SMALL_BYTES {
                let Ok(Shape::Small(class)) = Shape::of(size, align) else { panic!("{size}") };
                let rounded = size.max(1).next_multiple_of(align.max(QUANTUM));
                assert!((rounded..=rounded + rounded / 4).contains(&class.bytes()), "{size}");
                assert!(class.bytes().is_multiple_of(align) && class.slab().align >= align);
            }
        }
    }
}
