//! Kernel arguments, laid out like the fields of a C struct.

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
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The position of each argument, in order.
    #[inline]
    pub fn fields(&self) -> &'a [Field] {
        self.fields
    }

    /// The bytes of each argument, in order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &'a [u8]> + use<'a> {
        let bytes = self.bytes;
        self.fields.iter().map(move |field| &bytes[field.offset..][..field.size])
    }
}

const INLINE_BYTES: usize = 256;
const INLINE_FIELDS: usize = 16;

/// Builds [`Arguments`]. Up to 16 arguments and 256 bytes need no heap.
#[derive(Clone)]
pub struct ArgumentPack {
    /// It starts as zeros, so padding needs no writing.
    bytes: [u8; INLINE_BYTES],
    fields: [Field; INLINE_FIELDS],
    /// The end of the last argument, and their number, wherever they are kept.
    end: usize,
    count: usize,
    /// All the arguments, once either array has overflowed.
    spilled: Option<Box<(Vec<u8>, Vec<Field>)>>,
}

impl ArgumentPack {
    /// A pack with no arguments.
    #[inline]
    pub fn new() -> Self {
        let fields = [Field { offset: 0, size: 0 }; INLINE_FIELDS];
        Self { bytes: [0; INLINE_BYTES], fields, end: 0, count: 0, spilled: None }
    }

    /// Appends `value` at the next multiple of `align`.
    #[inline(always)]
    pub fn push(&mut self, value: &[u8], align: usize) -> &mut Self {
        // A division would take as long as all the rest.
        let offset = match align.is_power_of_two() {
            true => (self.end + (align - 1)) & !(align - 1),
            false => self.end.next_multiple_of(align.max(1)),
        };
        let (field, end) = (Field { offset, size: value.len() }, offset + value.len());
        match self.bytes.get_mut(offset..end).zip(self.fields.get_mut(self.count)) {
            Some((room, place)) => {
                // The usual sizes are copied without a call.
                match value.len() {
                    4 => room[..4].copy_from_slice(value),
                    8 => room[..8].copy_from_slice(value),
                    _ => room.copy_from_slice(value),
                }
                *place = field;
            }
            None => self.spill(value, field),
        }
        (self.end, self.count) = (end, self.count + 1);
        self
    }

    #[cold]
    fn spill(&mut self, value: &[u8], field: Field) {
        let so_far = || (self.bytes[..self.end].to_vec(), self.fields[..self.count].to_vec());
        let (bytes, fields) = &mut **self.spilled.get_or_insert_with(|| Box::new(so_far()));
        bytes.resize(field.offset, 0);
        bytes.extend_from_slice(value);
        fields.push(field);
    }

    /// Appends a 64-bit integer or a device address.
    #[inline(always)]
    pub fn push_word(&mut self, word: impl Into<u64>) -> &mut Self {
        self.push(&word.into().to_ne_bytes(), 8)
    }

    /// What has been pushed so far.
    #[inline]
    pub fn arguments(&self) -> Arguments<'_> {
        match self.spilled.as_deref() {
            None => Arguments::new(&self.bytes[..self.end], &self.fields[..self.count]),
            Some((bytes, fields)) => Arguments::new(bytes, fields),
        }
    }
}

impl Default for ArgumentPack {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for ArgumentPack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ArgumentPack").field(&self.arguments()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_layout_on_either_side_of_the_inline_limits() {
        for (size, align) in [(0, 1), (1, 8), (4, 4), (8, 8), (5, 3), (100, 64), (300, 0)] {
            let (mut pack, mut bytes, mut fields) = (ArgumentPack::new(), Vec::new(), Vec::new());
            for count in 1..=40 {
                let value = vec![count; size];
                let field = Field::after(&fields, size, align.max(1)).unwrap();
                bytes.resize(field.offset, 0);
                bytes.extend(&value);
                fields.push(field);
                let arguments = pack.push(&value, align).arguments();
                assert_eq!((arguments.bytes(), arguments.fields()), (&bytes[..], &fields[..]));
            }
        }
    }
}
