//! Pointers to the structures that begin with `stype` and `pNext`, and to counted arrays. Safe
//! code cannot make them, so the contract of the exported function vouches for them.

use crate::code::{INVALID_NULL_POINTER, require_or};
use offload_sim::{In, Out, Reason, Result, require};

/// The fields of a structure after `stype` and `pNext`.
pub(crate) trait Body: Copy {
    const TYPE: u32;
}

/// Declares bodies, each with its `stype`.
macro_rules! structures {
    ($($name:ident = $tag:literal { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub(crate) struct $name { $($field: $type),* }

        impl $crate::structure::Body for $name {
            const TYPE: u32 = $tag;
        }
    )*};
}
pub(crate) use structures;

#[repr(C)]
struct Layout<T> {
    tag: u32,
    next: *mut Layout<()>,
    body: T,
}

/// Null, or a whole structure.
#[repr(transparent)]
pub(crate) struct Tagged<T>(*mut Layout<T>);

impl<T: Body> Tagged<T> {
    fn header(&self) -> Result<Layout<()>> {
        require_or(!self.0.is_null(), INVALID_NULL_POINTER, "a structure is null")?;
        // SAFETY: it is not null, and every structure begins with this header.
        Ok(unsafe { self.0.cast::<Layout<()>>().read_unaligned() })
    }

    pub(crate) fn tag(&self) -> Result<u32> {
        Ok(self.header()?.tag)
    }

    fn check_tag(&self, wanted: u32) -> Result {
        let tag = self.tag()?;
        let breach = || format!("stype is {tag:#x} where {wanted:#x} belongs");
        (tag == wanted).then_some(()).ok_or_else(|| Reason::InvalidValue.violation(breach()))
    }

    fn check_unchained(&self) -> Result {
        require(self.header()?.next.is_null(), "pNext is not null, and no extension belongs there")
    }

    /// Reads an input, with the one extension that may be chained to it.
    pub(crate) fn read_extended<E: Body>(&self) -> Result<(T, Option<E>)> {
        self.check_tag(T::TYPE)?;
        let next = self.header()?.next;
        let extension = (!next.is_null()).then(|| Tagged(next.cast::<Layout<E>>()).read());
        // SAFETY: the pointer is to a whole structure, and its tag says that it is a `T`.
        Ok((unsafe { (&raw const (*self.0).body).read_unaligned() }, extension.transpose()?))
    }

    pub(crate) fn read(&self) -> Result<T> {
        self.check_tag(T::TYPE)?;
        self.check_unchained()?;
        // SAFETY: the pointer is to a whole structure, and its tag says that it is a `T`.
        Ok(unsafe { (&raw const (*self.0).body).read_unaligned() })
    }

    /// Fills an output that has another `stype` than the usual one.
    pub(crate) fn write_as(&self, tag: u32, body: T) -> Result {
        self.check_unchained()?;
        self.write_head(tag, body)
    }

    /// Fills an output, and ignores whatever is chained to it.
    pub(crate) fn write_head(&self, tag: u32, body: T) -> Result {
        self.check_tag(tag)?;
        // SAFETY: the pointer is to a whole structure, and its tag says that it is a `T`.
        unsafe { (&raw mut (*self.0).body).write_unaligned(body) };
        Ok(())
    }

    pub(crate) fn write(&self, body: T) -> Result {
        self.write_as(T::TYPE, body)
    }

    /// Like [`enumerate`], for an array of structures.
    ///
    /// # Safety
    /// The array is null or has `count` elements.
    pub(crate) unsafe fn enumerate(&self, count: Option<&mut u32>, items: &[T]) -> Result {
        let mut places = offered(count, self.0.is_null(), items)?.iter().enumerate();
        places.try_for_each(|(index, &item)| Self(self.0.wrapping_add(index)).write(item))
    }
}

/// Settles a count that goes both ways, and gives the items that there is room for.
fn offered<'a, T>(count: Option<&mut u32>, is_null: bool, items: &'a [T]) -> Result<&'a [T]> {
    let count = present(count)?;
    let room = (*count as usize).min(items.len());
    *count = if room == 0 { items.len() } else { room } as u32;
    Ok(&items[..if is_null { 0 } else { room }])
}

/// Gives the number of items to a count of zero, and otherwise as many items as are asked for.
///
/// # Safety
/// `out` is null or has `count` elements.
pub(crate) unsafe fn enumerate<T: Copy>(
    count: Option<&mut u32>,
    out: Out<T>,
    items: &[T],
) -> Result {
    for (index, &item) in offered(count, out.is_null(), items)?.iter().enumerate() {
        // SAFETY: the caller guarantees that `out` has `count` elements, and no more are offered.
        unsafe { out.at(index) }.offer(item);
    }
    Ok(())
}

/// Gives the size of some bytes, or the bytes.
///
/// # Safety
/// `out` is null or has `size` bytes.
pub(crate) unsafe fn copy_out(size: Option<&mut usize>, out: Out<u8>, bytes: &[u8]) -> Result {
    let size = present(size)?;
    if !out.is_null() {
        require(*size >= bytes.len(), "the buffer is smaller than the size that a query gives")?;
        for (index, &byte) in bytes.iter().enumerate() {
            // SAFETY: the caller guarantees that `out` has `size` bytes, which was found enough.
            unsafe { out.at(index) }.offer(byte);
        }
    }
    *size = bytes.len();
    Ok(())
}

/// # Safety
/// The array has `count` elements.
pub(crate) unsafe fn array<T: Copy>(count: u32, items: In<T>) -> Result<Vec<T>> {
    // SAFETY: the caller guarantees that the array has `count` elements.
    (0..count as usize).map(|index| unsafe { items.at(index) }).collect()
}

fn present<T>(pointer: Option<T>) -> Result<T> {
    pointer.ok_or(Reason::Other(INVALID_NULL_POINTER).violation("a count is null"))
}

/// Text in a field of fixed size.
pub(crate) fn padded<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
}
