//! What cannot go on until the code on this thread returns. A wait for any of that would deadlock.

use crate::QueueId;
use std::cell::{Cell, OnceCell};
use std::sync::{Arc, Weak};

/// Something that waits for a user's code to return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dependant {
    /// This queue, since the code is one of its kernels or callbacks.
    Queue(QueueId),
    /// A queue that is not known, such as that of a kernel which calls the host.
    AnyQueue,
    /// No queue, but perhaps a shutdown, since the code is a waker or a destructor.
    Shutdown,
}

/// One call of [`holding_up`].
#[derive(Clone, Debug)]
pub struct HoldUp {
    /// What waits for the call.
    pub dependant: Dependant,
    call: Weak<()>,
}

/// Calls nest, as when a kernel's thread pool runs another task on the kernel's thread.
struct Frame {
    dependant: Dependant,
    outer: *const Frame,
    /// Made on demand, so that a call in which nothing waits allocates nothing.
    call: OnceCell<Arc<()>>,
}

#[cfg(not(loom))]
thread_local! {
    static INNERMOST: Cell<*const Frame> = const { Cell::new(std::ptr::null()) };
}
#[cfg(loom)]
loom::thread_local! {
    static INNERMOST: Cell<*const Frame> = Cell::new(std::ptr::null());
}

impl Drop for Frame {
    #[inline]
    fn drop(&mut self) {
        INNERMOST.with(|innermost| innermost.set(self.outer));
    }
}

impl HoldUp {
    /// Whether the call has returned.
    pub fn is_over(&self) -> bool {
        self.call.strong_count() == 0
    }
}

/// Runs `work`, for which `dependant` waits.
#[inline]
pub fn holding_up<R>(dependant: Dependant, work: impl FnOnce() -> R) -> R {
    let frame = Frame { dependant, outer: INNERMOST.with(Cell::get), call: OnceCell::new() };
    INNERMOST.with(|innermost| innermost.set(&raw const frame));
    work()
}

/// Whether the calling thread is inside [`holding_up`].
#[inline]
pub fn is_holding_up() -> bool {
    !INNERMOST.with(Cell::get).is_null()
}

/// The calls of [`holding_up`] that the calling thread is inside.
pub fn hold_ups() -> Vec<HoldUp> {
    let (mut all, mut next) = (Vec::new(), INNERMOST.with(Cell::get));
    // SAFETY: a frame is listed only while the call that owns it is on this thread's stack.
    while let Some(frame) = unsafe { next.as_ref() } {
        let call = Arc::downgrade(frame.call.get_or_init(Arc::default));
        all.push(HoldUp { dependant: frame.dependant, call });
        next = frame.outer;
    }
    all
}
