//! Lending slices to a queue.

use crate::diagnostics::say;
use crate::transfer::{host_ptr, same_len};
use crate::{ErrorKind, Pod, Queue, Result, Slice, SliceMut, raw};
use offload_hal::{PitchedCopy, Seq, is_holding_up};
use offload_queue::Access;
use std::cell::Cell;
use std::marker::PhantomData;
use std::time::Duration;

/// A failed wait is tried this often, this far apart, before the process is given up.
const ATTEMPTS: u32 = 100;
const PAUSE: Duration = Duration::from_millis(10);

/// Transfers that borrow host slices until the end of [`Queue::scope`], and so need no staging on
/// devices that take any host pointer. On other devices, and inside a callback or kernel, they are
/// staged, and reads block.
#[derive(Debug)]
pub struct Scope<'queue, 'lent> {
    queue: &'queue Queue,
    /// The last operation that may touch a lent slice.
    last: Cell<Seq>,
    /// A callback's wait may be refused, and then no work must be left that uses a slice.
    lends: bool,
    /// Invariant, so that a loan cannot be shortened.
    loans: PhantomData<fn(&'lent ()) -> &'lent ()>,
}

impl<'queue, 'lent> Scope<'queue, 'lent> {
    /// The body gets only a reference, so it can neither forget nor outlive the scope.
    fn run<R>(queue: &'queue Queue, body: impl FnOnce(&Self) -> Result<R>) -> Result<R> {
        let scope =
            Self { queue, last: Cell::new(Seq(0)), lends: !is_holding_up(), loans: PhantomData };
        match (body(&scope), scope.wait_for_loans()) {
            (Ok(value), ended) => ended.map(|()| value),
            (Err(error), ended) => Err(error.with_cleanup(ended)),
        }
    }

    /// Starts copying `from` into `to`.
    pub fn write<'a, T: Pod>(
        &self,
        to: impl Into<SliceMut<'a, T>>,
        from: &'lent [T],
    ) -> Result<()> {
        let SliceMut(to) = to.into();
        same_len("write", to.len(), from.len())?;
        // SAFETY: the ranges are equally long, and `from` is lent until the scope has waited.
        self.queue.transfer("write", to.bytes(), [to.as_use(Access::Write)], || unsafe {
            let upload =
                if self.lends { raw::Queue::upload_lent } else { raw::Queue::upload_staged };
            self.lend(upload(
                &self.queue.0,
                &PitchedCopy::linear(to.place().into(), host_ptr(from.into()).into(), to.bytes()),
            ))
        })
    }

    /// Starts copying `from` into `to`, which holds the elements once the scope has ended.
    pub fn read<'a, T: Pod>(
        &self,
        to: &'lent mut [T],
        from: impl Into<Slice<'a, T>>,
    ) -> Result<()> {
        let from = from.into();
        same_len("read", to.len(), from.len())?;
        // SAFETY: the ranges are equally long, and `to` is lent until the scope has waited.
        self.queue.transfer("read", from.bytes(), [from.as_use(Access::Read)], || unsafe {
            let download =
                if self.lends { raw::Queue::download_lent } else { raw::Queue::download_staged };
            self.lend(download(
                &self.queue.0,
                &PitchedCopy::linear(host_ptr(to.into()).into(), from.place().into(), from.bytes()),
            ))
        })
    }

    fn lend(&self, submitted: Result<Seq>) -> Result<Seq> {
        let seq = submitted?;
        self.last.set(seq);
        Ok(seq)
    }

    /// Returns only when no work can touch a lent slice.
    fn wait_for_loans(&self) -> Result<()> {
        let (timeline, last) = (&self.queue.0.timeline, self.last.get());
        for _ in 0..ATTEMPTS {
            match timeline.wait(last) {
                // A forked child has none of its parent's running work.
                Err(error)
                    if self.lends
                        && error.kind() != ErrorKind::Forked
                        && !timeline.has_passed(last) =>
                {
                    std::thread::sleep(PAUSE);
                }
                ended => {
                    self.last.set(Seq(0));
                    return ended;
                }
            }
        }
        // It must not panic, as `eprintln!` may.
        say(format_args!("{timeline} may still use borrowed memory and cannot be waited for"));
        std::process::abort()
    }
}

impl Drop for Scope<'_, '_> {
    fn drop(&mut self) {
        // Only when the body unwinds is there anything left to wait for.
        let _ = self.wait_for_loans();
    }
}

impl Queue {
    /// Runs `body`, which may lend slices to this queue, and waits for their transfers before it
    /// returns or unwinds. If it can see neither their end nor the device's, it aborts the process.
    pub fn scope<'lent, R>(&self, body: impl FnOnce(&Scope<'_, 'lent>) -> Result<R>) -> Result<R> {
        self.0.timeline.check_can_wait("scope")?;
        Scope::run(self, body)
    }
}
