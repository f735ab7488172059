//! The host memory behind device memory, committed only when touched.

use crate::{Reason, Result};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Fresh memory starts with this, so that nobody can rely on zeros.
static POISON: [u8; 64 << 10] = [0xA5; 64 << 10];
const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

fn exhausted(cause: std::io::Error) -> crate::Fault {
    Reason::OutOfMemory.expected(format!("the host refused: {cause}"))
}

fn poison_for(bytes: u64) -> &'static [u8] {
    &POISON[..POISON.len().min(bytes as usize)]
}

/// # Safety
/// With `MAP_FIXED`, the addresses are the model's own.
unsafe fn map(at: u64, bytes: u64, flags: i32, file: i32, offset: u64) -> Result<u64> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the caller guarantees that a fixed mapping replaces only the model's own pages.
    match unsafe { libc::mmap(at as _, bytes as usize, access, flags, file, offset as i64) } {
        libc::MAP_FAILED => Err(exhausted(std::io::Error::last_os_error())),
        start => Ok(start as u64),
    }
}

/// Whether the process has memory at all of these addresses.
pub(crate) fn is_mapped(address: u64, bytes: u64) -> bool {
    // SAFETY: `sysconf` has no preconditions, and an asynchronous `msync` touches no memory.
    unsafe {
        let lead = address % libc::sysconf(libc::_SC_PAGESIZE) as u64;
        let length = bytes.saturating_add(lead).min(1 << 60) as usize;
        libc::msync((address - lead) as _, length, libc::MS_ASYNC) == 0
    }
}

/// Anonymous memory whose `start` has the alignment asked for and no more.
#[derive(Debug)]
pub(crate) struct Pages {
    base: u64,
    length: u64,
    pub(crate) start: u64,
}

impl Pages {
    pub(crate) fn new(bytes: u64, alignment: u64) -> Result<Self> {
        let length = bytes.saturating_add(alignment.saturating_mul(2));
        // SAFETY: the kernel chooses the place.
        let base = unsafe { map(0, length, ANONYMOUS, -1, 0) }?;
        Ok(Self { base, length, start: base.next_multiple_of(alignment) | alignment })
    }

    /// `None` if some of these addresses are taken.
    pub(crate) fn at(start: u64, bytes: u64) -> Option<Self> {
        // SAFETY: the address is only a hint.
        let base = unsafe { map(start, bytes, ANONYMOUS, -1, 0) }.ok()?;
        Some(Self { base, length: bytes, start: base }).filter(|_| base == start)
    }

    pub(crate) fn poisoned(bytes: u64, alignment: u64) -> Result<Self> {
        let pages = Self::new(bytes, alignment)?;
        pages.write(poison_for(bytes));
        Ok(pages)
    }

    fn inside(&self, offset: u64, bytes: u64) -> u64 {
        assert!(self.start + offset + bytes <= self.base + self.length);
        self.start + offset
    }

    pub(crate) fn write(&self, bytes: &[u8]) {
        let target = self.inside(0, bytes.len() as u64) as *mut u8;
        // SAFETY: the target is inside these pages, to which no reference points.
        unsafe { target.copy_from(bytes.as_ptr(), bytes.len()) };
    }

    /// Shows an extent, less some leading bytes, at `offset`. With `None` it shows scratch memory,
    /// where a kernel that strays does not end the process.
    pub(crate) fn show(&self, offset: u64, bytes: u64, extent: Option<(&Extent, u64)>) -> Result {
        let (flags, file, from) = match extent {
            Some((extent, skip)) => {
                (libc::MAP_SHARED, extent.file.as_raw_fd(), extent.offset + skip)
            }
            None => (ANONYMOUS, -1, 0),
        };
        // SAFETY: the target is inside these pages.
        unsafe { map(self.inside(offset, bytes), bytes, flags | libc::MAP_FIXED, file, from) }?;
        Ok(())
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's, and queued work keeps the value alive.
        unsafe { libc::munmap(self.base as _, self.length as usize) };
    }
}

/// Memory with no address. It is one sparse file, as a file each would exhaust the descriptors.
#[derive(Debug, Default)]
pub(crate) struct Store {
    file: Option<Arc<File>>,
    length: u64,
}

#[derive(Debug)]
pub(crate) struct Extent {
    file: Arc<File>,
    offset: u64,
    pub(crate) bytes: u64,
}

impl Store {
    pub(crate) fn take(&mut self, bytes: u64) -> Result<Extent> {
        let file = self.file.clone().map_or_else(Self::create, Ok)?;
        self.file = Some(file.clone());
        let offset = self.length;
        file.set_len(offset + bytes).map_err(exhausted)?;
        self.length += bytes;
        file.write_all_at(poison_for(bytes), offset).map_err(exhausted)?;
        Ok(Extent { file, offset, bytes })
    }

    fn create() -> Result<Arc<File>> {
        // SAFETY: the name is a C string.
        match unsafe { libc::memfd_create(c"offload-sim".as_ptr(), libc::MFD_CLOEXEC) } {
            ..0 => Err(exhausted(std::io::Error::last_os_error())),
            // SAFETY: the descriptor is new, and nothing else owns it.
            descriptor => Ok(Arc::new(unsafe { File::from_raw_fd(descriptor) })),
        }
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: the file is open, and this part of it is never handed out again.
        unsafe { libc::fallocate(self.file.as_raw_fd(), mode, self.offset as _, self.bytes as _) };
    }
}
