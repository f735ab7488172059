//! Copies that are too large for the caches. Their stores bypass the caches, so the target is not
//! read first. The C library does that too, but from a size that it takes from the whole processor's
//! cache, which is hundreds of megabytes on a server.

/// More than one core can keep in its caches.
const LEAST_BYTES: usize = 32 << 20;

/// Like [`std::ptr::copy`].
///
/// # Safety
/// Both ranges are valid.
#[inline]
pub(super) unsafe fn copy(to: *mut u8, from: *const u8, size: usize) {
    // SAFETY: the caller guarantees that the ranges are valid, and only those that lie apart are streamed.
    unsafe {
        if size >= LEAST_BYTES && to.addr().abs_diff(from.addr()) >= size {
            stream(to, from, size);
        } else {
            to.copy_from(from, size);
        }
    }
}

/// # Safety
/// Both ranges are valid, and they do not overlap.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
unsafe fn stream(to: *mut u8, from: *const u8, size: usize) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
    const LINE_BYTES: usize = 64;
    let first = (to.addr().wrapping_neg() % LINE_BYTES).min(size);
    let end = size - (size - first) % LINE_BYTES;
    // SAFETY: each access lies in the caller's ranges, and each streaming store is aligned. The fence
    // orders those stores before whatever follows.
    unsafe {
        to.copy_from_nonoverlapping(from, first);
        for line in (first..end).step_by(LINE_BYTES) {
            for at in [line, line + 16, line + 32, line + 48] {
                _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
        }
        _mm_sfence();
        to.add(end).copy_from_nonoverlapping(from.add(end), size - end);
    }
}

/// # Safety
/// Both ranges are valid, and they do not overlap.
#[cfg(not(target_arch = "x86_64"))]
unsafe fn stream(to: *mut u8, from: *const u8, size: usize) {
    // SAFETY: the caller guarantees that the ranges are valid and apart.
    unsafe { to.copy_from_nonoverlapping(from, size) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_of_any_alignment_and_size_writes_its_own_bytes() {
        let from = Vec::from_iter(1..=250u8);
        for (start, size) in (0..64).flat_map(|start| (0..250).map(move |size| (start, size))) {
            let mut to = [0; 320];
            // SAFETY: both arrays hold the range.
            unsafe { stream(to[start..].as_mut_ptr(), from.as_ptr(), size) };
            assert_eq!(to[start..start + size], from[..size]);
            assert!(to[..start].iter().chain(&to[start + size..]).all(|byte| *byte == 0));
        }
    }

    #[test]
    fn large_ranges_may_overlap() {
        let mut bytes = vec![0u8; LEAST_BYTES + 100];
        bytes[7] = 1;
        let start = bytes.as_mut_ptr();
        // SAFETY: the vector holds both ranges.
        unsafe { copy(start.add(100), start, LEAST_BYTES) };
        assert_eq!([bytes[107], bytes[207]], [1, 0]);
    }
}
