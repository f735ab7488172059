//! Kernel arguments, laid out like the fields of a C struct.

use smallvec::SmallVec;

/// Where one argument lies in [`Arguments::bytes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Bytes from the start of the first argument.
    pub offset: usize,
    /// The argument's size in bytes.
    pub size: usize,
}

impl Field {
    /// The field of this size and alignment that follows `earlier`, unless that overflows.
    pub fn after(earlier: &[Self], size: usize, align: usize) -> Option<Self> {
        let end = earlier.last().map_or(Some(0), |last| last.offset.checked_add(last.size))?;
        Some(Self { offset: end.checked_next_multiple_of(align)?, size })
    }
}

/// The arguments of one launch. The bytes themselves may lie at any alignment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arguments<'a> {
    bytes: &'a [u8],
    fields: &'a [Field],
}

impl<'a> Arguments<'a> {
    /// Bytes with no record of where each argument lies, for a back end that passes them on whole.
    #[inline]
    pub fn opaque(bytes: &'a [u8]) -> Self {
        Self { bytes, fields: &[] }
    }

    #[inline]
    pub(crate) fn new(bytes: &'a [u8], fields: &'a [Field]) -> Self {
        Self { bytes, fields }
    }

    /// All arguments with zeroed padding between them, and none after the last.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The position of each argument, in order.
    pub fn fields(&self) -> &'a [Field] {
        self.fields
    }

    /// The bytes of each argument, in order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &'a [u8]> + use<'a> {
        let bytes = self.bytes;
        self.fields.iter().map(move |field| &bytes[field.offset..][..field.size])
    }
}

/// Builds [`Arguments`]. Up to 16 arguments and 256 bytes need no heap.
#[derive(Clone, Debug, Default)]
pub struct ArgumentPack {
    bytes: SmallVec<[u8; 256]>,
    fields: SmallVec<[Field; 16]>,
}

impl ArgumentPack {
    /// A pack with no arguments.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends `value` at the next multiple of `align`.
    #[inline(always)]
    pub fn push(&mut self, value: &[u8], align: usize) -> &mut Self {
        let offset = self.bytes.len().next_multiple_of(align.max(1));
        while self.bytes.len() < offset {
            self.bytes.push(0);
        }
        self.bytes.extend_from_slice(value);
        self.fields.push(Field { offset, size: value.len() });
        self
    }

    /// Appends a 64-bit integer or a device address.
    #[inline]
    pub fn push_word(&mut self, word: impl Into<u64>) -> &mut Self {
        self.push(&word.into().to_ne_bytes(), 8)
    }

    /// What has been pushed so far.
    #[inline]
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments { bytes: &self.bytes, fields: &self.fields }
    }
}
