//! Queued operations, and what running each one does.

use crate::kernel::{Code, Kernel};
use crate::memory::pointer;
use crate::runner::Runner;
use crate::team::Team;
use offload_hal::{Callback, Dependant, DevicePtr, Geometry, KernelHandle, Result, run_user_code};
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

/// Copies and fills are spread over the cores in pieces of this size.
const PIECE_BYTES: u64 = 512 << 10;

/// The unit of aligned storage.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Line([u8; 64]);

impl Line {
    pub(crate) const ZERO: Self = Self([0; 64]);

    #[inline]
    pub(crate) fn count_for(bytes: usize) -> usize {
        bytes.div_ceil(size_of::<Self>())
    }
}

pub(crate) enum Job {
    Copy {
        to: DevicePtr,
        from: DevicePtr,
        size: u64,
    },
    /// The payload is the pattern.
    Fill {
        to: DevicePtr,
        size: u64,
    },
    /// The payload is the arguments.
    Launch {
        kernel: KernelHandle,
        geometry: Geometry,
    },
    Callback(Callback),
    Wait {
        other: Arc<Runner>,
        count: u64,
    },
    Stamp(Arc<Mutex<Instant>>),
}

/// Which threads may run a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Affinity {
    AnyThread,
    /// Compiled code can tell threads apart only by running out of stack.
    AmpleStack,
    /// A closure can also see a thread's executor, thread pool and locals.
    Worker,
    /// The user has asked for the thread that submits it.
    Submitter,
}

/// Jobs with their payloads. Its storage is reused, so a steady loop allocates nothing.
#[derive(Default)]
pub(crate) struct Batch {
    jobs: VecDeque<(Job, Range<usize>, Affinity)>,
    payloads: Vec<Line>,
}

impl Job {
    #[inline]
    pub(crate) fn affinity(&self) -> Affinity {
        match self {
            Self::Copy { .. } | Self::Fill { .. } | Self::Stamp(_) => Affinity::AnyThread,
            // SAFETY: the kernel stays valid until its launch has finished.
            Self::Launch { kernel, .. } => match unsafe { kernel_of(*kernel) }.code {
                Code::Rust(_) => Affinity::Worker,
                Code::Grid(_) | Code::Plain(_) => Affinity::AmpleStack,
            },
            Self::Callback(_) => Affinity::Worker,
            // It may run the other queue's jobs, and their waits in turn.
            Self::Wait { .. } => Affinity::AmpleStack,
        }
    }

    /// Whether it should start at once, at the price of waking a thread.
    #[inline]
    pub(crate) fn is_long(&self) -> bool {
        match self {
            Self::Copy { size, .. } | Self::Fill { size, .. } => *size >= PIECE_BYTES,
            // SAFETY: the kernel stays valid until its launch has finished.
            Self::Launch { kernel, geometry } => unsafe { kernel_of(*kernel) }.is_long(geometry),
            _ => false,
        }
    }

    /// # Safety
    /// The conditions under which the job was submitted hold.
    #[inline]
    pub(crate) unsafe fn run(
        self,
        payload: &[u8],
        team: &Arc<Team>,
        queue: Dependant,
    ) -> Result<()> {
        match self {
            Self::Copy { to, from, size } => {
                in_pieces(team, size, PIECE_BYTES, |offset, length| {
                    let (to, from) = (pointer(to.offset(offset)), pointer(from.offset(offset)));
                    // SAFETY: a piece of two valid ranges that do not overlap.
                    unsafe { to.copy_from_nonoverlapping(from, length) };
                })
            }
            Self::Fill { to, size } => {
                let piece = PIECE_BYTES.next_multiple_of(payload.len() as u64);
                // SAFETY: a piece of a valid range, a whole number of patterns long.
                let fill =
                    |offset, length| unsafe { fill(pointer(to.offset(offset)), length, payload) };
                in_pieces(team, size, piece, fill)
            }
            // SAFETY: the submitter vouched for the kernel and its arguments.
            Self::Launch { kernel, geometry } => unsafe {
                kernel_of(kernel).run(team, &geometry, payload, queue)
            },
            Self::Callback(callback) => run_user_code("callback", callback),
            Self::Wait { other, count } => {
                // A wait only orders. The other queue's events report its fault.
                other.outlast(count);
                Ok(())
            }
            Self::Stamp(time) => {
                *time.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
                Ok(())
            }
        }
    }
}

/// # Safety
/// The handle's module is loaded for as long as the reference is used.
#[inline]
pub(crate) unsafe fn kernel_of<'a>(handle: KernelHandle) -> &'a Kernel {
    // SAFETY: a handle is the address of a kernel that its module owns.
    unsafe { &*std::ptr::with_exposed_provenance(handle.0 as usize) }
}

#[inline]
fn in_pieces(
    team: &Arc<Team>,
    size: u64,
    piece: u64,
    work: impl Fn(u64, usize) + Sync,
) -> Result<()> {
    if size < 2 * piece {
        work(0, size as usize);
        return Ok(());
    }
    team.spread(0..size.div_ceil(piece), &|pieces| {
        let start = pieces.start * piece;
        work(start, (size.min(pieces.end * piece) - start) as usize);
        Ok(())
    })
    .map(drop)
}

/// # Safety
/// `length` bytes at `to` are writable, and a non-zero multiple of the pattern's length.
unsafe fn fill(to: *mut u8, length: usize, pattern: &[u8]) {
    /// The source of the copies stops doubling here, so that it stays in the first-level cache.
    const SOURCE_BYTES: usize = 8 << 10;
    // SAFETY: every write ends within `length`, and every read is of bytes already written.
    unsafe {
        // As on a GPU, one word is one store, so a thread may watch it meanwhile.
        if length == 4 && to.cast::<u32>().is_aligned() {
            let word = u32::from_ne_bytes(std::array::from_fn(|at| pattern[at % pattern.len()]));
            return AtomicU32::from_ptr(to.cast()).store(word, Relaxed);
        }
        if pattern.iter().all(|byte| *byte == pattern[0]) {
            return to.write_bytes(pattern[0], length);
        }
        to.copy_from_nonoverlapping(pattern.as_ptr(), pattern.len());
        let (mut done, mut source) = (pattern.len(), pattern.len());
        while done < length {
            let step = source.min(length - done);
            to.add(done).copy_from_nonoverlapping(to, step);
            done += step;
            source = if source < SOURCE_BYTES { done } else { source };
        }
    }
}

impl Batch {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.jobs.len()
    }

    /// Who may run the oldest job.
    #[inline]
    pub(crate) fn next(&self) -> Option<Affinity> {
        self.jobs.front().map(|(.., affinity)| *affinity)
    }

    #[inline]
    pub(crate) fn push(&mut self, job: Job, payload: &[u8], affinity: Affinity) {
        if self.jobs.is_empty() {
            self.payloads.clear();
        }
        let start = size_of_val(&self.payloads[..]);
        self.payloads.extend(payload.chunks(size_of::<Line>()).map(|bytes| {
            let mut line = Line::ZERO;
            line.0[..bytes.len()].copy_from_slice(bytes);
            line
        }));
        self.jobs.push_back((job, start..start + payload.len(), affinity));
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<(Job, &[u8])> {
        let (job, payload, _) = self.jobs.pop_front()?;
        let lines = &self.payloads[..];
        // SAFETY: lines are plain bytes with no padding.
        let bytes =
            unsafe { std::slice::from_raw_parts(lines.as_ptr().cast(), size_of_val(lines)) };
        Some((job, &bytes[payload]))
    }
}
