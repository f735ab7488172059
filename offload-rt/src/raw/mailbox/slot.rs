//! The slots, as `offload_mailbox.h` lays them out.

use offload_hal::HostPtr;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

pub(super) const COUNT: usize = 64;
/// The slots, and then the device address of their locks.
pub(super) const ALL_BYTES: usize = COUNT * size_of::<Layout>() + size_of::<u64>();
/// The locks are in device memory, and only kernels touch them.
pub(super) const LOCK_BYTES: usize = COUNT * size_of::<u64>();
const TEXT_BYTES: usize = 456;

#[repr(C)]
struct Layout {
    padding: u32,
    /// Set by the kernel and cleared by the host. Each side's Release pairs with the other's Acquire.
    waiting: AtomicU32,
    service: u32,
    detail: u32,
    words: [u64; 4],
    reply: u64,
    text: [u8; TEXT_BYTES],
}

pub(super) enum Request {
    Malloc(u64),
    Free(u64),
    Print(String),
    Handler(u32, [u64; 4]),
}

#[derive(Clone, Copy)]
pub(super) struct Slot(*mut Layout);

impl Slot {
    pub(super) fn new(all: HostPtr, index: usize) -> Self {
        Self(all.as_ptr().cast::<Layout>().wrapping_add(index % COUNT))
    }

    /// # Safety
    /// The slots are allocated.
    pub(super) unsafe fn request(self) -> Option<Request> {
        // SAFETY: the caller keeps the slots allocated. A waiting kernel leaves these fields alone.
        unsafe {
            if (*self.0).waiting.load(Acquire) == 0 {
                return None;
            }
            let (detail, words) = ((*self.0).detail, (*self.0).words);
            Some(match (*self.0).service {
                0 => Request::Malloc(words[0]),
                1 => Request::Free(words[0]),
                2 => Request::Print(format(&(*self.0).text, detail.to_le_bytes(), words)),
                _ => Request::Handler(detail, words),
            })
        }
    }

    /// # Safety
    /// The slots are allocated, and this one has a request.
    pub(super) unsafe fn answer(self, reply: u64) {
        // SAFETY: the caller guarantees that the slot is allocated, and that its kernel is waiting.
        unsafe {
            (*self.0).reply = reply;
            (*self.0).waiting.store(0, Release);
        }
    }
}

/// Puts a number in place of each of the first four `{}`.
fn format(text: &[u8], sorts: [u8; 4], words: [u64; 4]) -> String {
    let text = String::from_utf8_lossy(text.split(|byte| *byte == 0).next().unwrap_or_default());
    let mut parts = text.splitn(words.len() + 1, "{}");
    let mut line = String::from(parts.next().unwrap_or_default());
    for ((part, sort), word) in parts.zip(sorts).zip(words) {
        line += &match sort {
            b'f' => format!("{}{part}", f32::from_bits(word as u32)),
            b'd' => format!("{}{part}", f64::from_bits(word)),
            b'u' => format!("{word}{part}"),
            _ => format!("{}{part}", word as i64),
        };
    }
    line
}
