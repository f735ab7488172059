//! Threads that run a kernel apart from its caller's team and tasks. libomp takes each for an
//! initial thread, since it did not start them.
//!
//! They do not end when idle. Whenever an initial thread ends, libomp stops the threads that serve
//! `nowait` regions, and crashes at the next one. So they end only when one of their callers does,
//! or in a hard pause.

use crate::host::threads::{self, Thread};
use crate::host::{interpose, libomp};
use crate::report::Result;
use offload_rt::hal::{Process, lock, sync::wait_while, thread::STACK_BYTES};
use std::cell::OnceCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Condvar, Mutex};

/// The most stack that a thread reserves. The main thread's may have no limit.
const MAX_STACK_BYTES: usize = 2 << 30;
/// How often a waiting thread yields before it sleeps. Most kernels are short.
const YIELDS: usize = 200;

/// Its argument is the index of the slot whose thread runs it.
type Work<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

enum Request {
    Run(Work<'static>, usize, FloatEnvironment),
    End,
}

/// Room for C's `fenv_t`: the rounding mode, and the treatment of traps and subnormal numbers.
#[repr(C)]
struct FloatEnvironment([u64; 8]);

unsafe extern "C" {
    safe fn fegetenv(environment: &mut FloatEnvironment) -> i32;
    fn fesetenv(environment: &FloatEnvironment) -> i32;
}

/// Passes one value at a time to one other thread.
struct Channel<T> {
    /// Spares a yielding receiver the lock. Release pairs with Acquire.
    is_full: AtomicBool,
    value: Mutex<Option<T>>,
    filled: Condvar,
}

struct InitialThread {
    thread: Thread,
    stack_bytes: usize,
    requests: Arc<Channel<Request>>,
    results: Arc<Channel<Result<()>>>,
}

struct Threads {
    /// The process that they belong to. A forked child has none of them.
    process: Option<Process>,
    /// The lowest are reused first, since their threads have teams already.
    slots: Vec<Slot>,
}

enum Slot {
    Vacant,
    Busy,
    Idle(InitialThread),
}

static THREADS: Mutex<Threads> = Mutex::new(Threads { process: None, slots: Vec::new() });

/// Runs `work` on an initial thread, and waits for it.
pub(super) fn run(work: Work<'_>) -> Result<()> {
    struct EndWithCaller;
    impl Drop for EndWithCaller {
        fn drop(&mut self) {
            end_idle_threads();
        }
    }
    thread_local! {
        static END_WITH_CALLER: EndWithCaller = const { EndWithCaller };
    }
    // It fails only while the caller is ending.
    let _ = END_WITH_CALLER.try_with(|_| ());

    let stack_bytes = stack_bytes();
    let (number, idle) = lock(&THREADS).take(stack_bytes);
    let thread = match idle {
        Some(thread) => thread,
        None => InitialThread::start(stack_bytes)?,
    };
    let mut floats = FloatEnvironment([0; 8]);
    fegetenv(&mut floats);
    // SAFETY: the other thread is done with `work` before it posts the result, which is awaited here.
    let work = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
    thread.requests.post(Request::Run(work, number, floats));
    let result = thread.results.receive();
    lock(&THREADS).slots[number] = Slot::Idle(thread);
    result
}

pub(crate) fn end_idle_threads() {
    let mut idle = Vec::new();
    for slot in lock(&THREADS).of_this_process() {
        match std::mem::replace(slot, Slot::Vacant) {
            Slot::Idle(thread) => idle.push(thread),
            other => *slot = other,
        }
    }
    for InitialThread { thread, requests, .. } in idle {
        requests.post(Request::End);
        thread.join();
    }
}

/// A hard pause shuts libomp down only if it has no other initial thread. Otherwise the caller gets a
/// new number, while its code goes on using the old one. libomp tells us of no pause of the host alone.
fn watch_host_pauses() {
    extern "C" fn pause_host(kind: i32) -> i32 {
        if kind == libomp::HARD_PAUSE {
            end_idle_threads();
        }
        (libomp::get().pause_host)(kind)
    }
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.swap(true, Relaxed) {
        // SAFETY: the replacement has the original's type, and this library is never unloaded.
        unsafe { interpose::redirect(c"__kmpc_pause_resource", pause_host as *const () as usize) };
    }
}

impl Threads {
    fn of_this_process(&mut self) -> &mut Vec<Slot> {
        if !self.process.is_some_and(Process::is_current) {
            self.process = Some(Process::current());
            std::mem::forget(std::mem::take(&mut self.slots));
        }
        &mut self.slots
    }

    /// The lowest slot that is vacant or has an idle thread with this much stack, and that thread.
    fn take(&mut self, stack_bytes: usize) -> (usize, Option<InitialThread>) {
        let slots = self.of_this_process();
        let is_usable = |slot: &Slot| match slot {
            Slot::Vacant => true,
            Slot::Busy => false,
            Slot::Idle(thread) => thread.stack_bytes >= stack_bytes,
        };
        let number = slots.iter().position(is_usable).unwrap_or(slots.len());
        slots.resize_with(slots.len().max(number + 1), || Slot::Vacant);
        match std::mem::replace(&mut slots[number], Slot::Busy) {
            Slot::Idle(thread) => (number, Some(thread)),
            _ => (number, None),
        }
    }
}

impl InitialThread {
    fn start(stack_bytes: usize) -> Result<Self> {
        watch_host_pauses();
        let (requests, results) = (Channel::new(), Channel::new());
        let (inbox, outbox) = (Arc::clone(&requests), Arc::clone(&results));
        let thread = threads::spawn(c"offload-region", stack_bytes, move || {
            unbind();
            while let Request::Run(work, number, floats) = inbox.receive() {
                // SAFETY: the value has come from `fegetenv`.
                unsafe { fesetenv(&floats) };
                outbox.post(work(number));
            }
        })?;
        Ok(Self { thread, stack_bytes, requests, results })
    }
}

/// Under `OMP_PROC_BIND`, the host's threads have the places already. A thread that is bound beside
/// one that spins would wait out a time slice at every barrier.
fn unbind() {
    let libomp = libomp::get();
    if (libomp.proc_bind)() == 0 {
        return;
    }
    let mut mask = std::ptr::null_mut();
    // SAFETY: the mask is made first and destroyed last. Making it has libomp bind the thread, and
    // setting it turns binding off for the thread's teams too.
    unsafe {
        (libomp.new_mask)(&raw mut mask);
        if (libomp.use_initial_affinity)() == 0 && (libomp.get_affinity)(&raw mut mask) == 0 {
            (libomp.set_affinity)(&raw mut mask);
        }
        (libomp.free_mask)(&raw mut mask);
    }
}

/// As much as the caller has. libomp's threads differ by a few bytes, so it is rounded up.
fn stack_bytes() -> usize {
    thread_local! {
        static WANTED: OnceCell<usize> = const { OnceCell::new() };
    }
    WANTED.with(|wanted| {
        *wanted.get_or_init(|| {
            offload_rt::own_stack()
                .len()
                .clamp(STACK_BYTES, MAX_STACK_BYTES)
                .next_multiple_of(STACK_BYTES)
        })
    })
}

impl<T> Channel<T> {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            is_full: AtomicBool::new(false),
            value: Mutex::new(None),
            filled: Condvar::new(),
        })
    }

    fn post(&self, value: T) {
        let mut slot = lock(&self.value);
        *slot = Some(value);
        self.is_full.store(true, Release);
        drop(slot);
        self.filled.notify_one();
    }

    fn receive(&self) -> T {
        for _ in 0..YIELDS {
            if self.is_full.load(Acquire) {
                break;
            }
            std::thread::yield_now();
        }
        let mut slot = wait_while(&self.filled, lock(&self.value), None, |slot| slot.is_none());
        self.is_full.store(false, Release);
        slot.take().expect("the wait ends only with a value")
    }
}
