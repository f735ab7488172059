//! The thread that answers a mailbox.

use super::slot::{self, Request, Slot};
use crate::raw::memory::DeviceMemory;
use offload_hal::{
    Dependant, Error, ErrorKind, HostPtr, MemoryKind, Result, as_worker, holding_up, lock,
    run_user_code,
};
use offload_mem::Address;
use offload_queue::{BlockStep, PoolWatcher};
use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

const MALLOC_ALIGNMENT: u64 = 16;
/// After a request the thread spins for the next one this long, and then sleeps between looks.
const SPIN_TIME: Duration = Duration::from_micros(500);
const LONGEST_SLEEP: Duration = Duration::from_millis(1);

type Handler = Box<dyn FnMut([u64; 4]) -> u64 + Send>;
type Printer = Box<dyn FnMut(&str) + Send>;

#[derive(Default)]
pub(super) struct Services {
    pub(super) handlers: HashMap<u32, Handler>,
    pub(super) printer: Option<Printer>,
}

/// Pinned memory is touched only under the lock and while a launch is listed, which keeps it allocated.
pub(crate) struct MailboxServer {
    slots: HostPtr,
    state: Mutex<State>,
    changed: Condvar,
    pub(super) failure: Mutex<Option<Error>>,
}

#[derive(Default)]
struct State {
    /// The flag of each launch that is not known to be over.
    launches: Vec<HostPtr>,
    is_closed: bool,
}

impl MailboxServer {
    pub(super) fn new(slots: HostPtr) -> Self {
        Self { slots, state: Mutex::default(), changed: Condvar::new(), failure: Mutex::default() }
    }

    pub(super) fn begin(&self, flag: HostPtr) {
        let mut state = lock(&self.state);
        if !state.is_closed {
            state.launches.push(flag);
        }
        self.changed.notify_one();
    }

    pub(super) fn end(&self, flag: HostPtr) {
        lock(&self.state).launches.retain(|listed| *listed != flag);
    }

    /// No kernel may be running. Afterwards no pinned memory is touched.
    pub(crate) fn close(&self) {
        *lock(&self.state) = State { launches: Vec::new(), is_closed: true };
        self.changed.notify_one();
    }

    pub(super) fn serve(&self, memory: &DeviceMemory, mut services: Services) {
        let mut index = 0;
        // A handler may hold the last handle of the back end, whose teardown joins this thread.
        as_worker(move || {
            while let Some((slot, request)) = self.next_request(&mut index) {
                // A driver may block any work behind the kernel that waits for this reply.
                let reply = holding_up(Dependant::AnyQueue, || services.reply_to(request, memory));
                let reply = reply.unwrap_or_else(|error| {
                    lock(&self.failure).get_or_insert(error);
                    0
                });
                // If no launch is listed any more, the device has been lost meanwhile.
                if let state = lock(&self.state)
                    && !state.launches.is_empty()
                {
                    // SAFETY: a launch is listed, and the slot had a request.
                    unsafe { slot.answer(reply) };
                }
            }
        });
    }

    /// Goes round from `index`, so that no slot starves. `None` once the mailbox is closed.
    fn next_request(&self, index: &mut usize) -> Option<(Slot, Request)> {
        let mut quiet_since = Instant::now();
        loop {
            let mut state = lock(&self.state);
            // SAFETY: a listed flag is allocated.
            let word = |flag: &HostPtr| unsafe { AtomicU32::from_ptr(flag.as_ptr().cast()) };
            // Relaxed, since it only lets the thread sleep.
            state.launches.retain(|flag| word(flag).load(Relaxed) == 0);
            while state.launches.is_empty() {
                if state.is_closed {
                    return None;
                }
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                quiet_since = Instant::now();
            }
            for _ in 0..slot::COUNT {
                *index = (*index + 1) % slot::COUNT;
                let slot = Slot::new(self.slots, *index);
                // SAFETY: a launch is listed.
                if let Some(request) = unsafe { slot.request() } {
                    return Some((slot, request));
                }
            }
            drop(state);
            match quiet_since.elapsed() {
                quiet if quiet < SPIN_TIME => std::thread::yield_now(),
                quiet => std::thread::sleep((quiet / 16).min(LONGEST_SLEEP)),
            }
        }
    }
}

impl Services {
    fn reply_to(&mut self, request: Request, memory: &DeviceMemory) -> Result<u64> {
        let (pool, mut reply) = (memory.pool(MemoryKind::Device).pool(), 0);
        let note = |address, step| {
            if let Some(watch) = memory.watch(MemoryKind::Device) {
                watch.note(address, step);
            }
        };
        match request {
            Request::Malloc(0) => {}
            Request::Malloc(size) => {
                if let Ok(address) = pool.allocate_reserved(size, MALLOC_ALIGNMENT) {
                    note(address, BlockStep::Issued(size));
                    reply = address.0;
                }
            }
            Request::Free(address) => {
                let refused = |it| Error::caused_by(ErrorKind::InvalidPointer, "offload_free", it);
                // Noted afterwards, since a live block from elsewhere is refused.
                pool.free_reserved(Address(address)).map_err(refused)?;
                note(Address(address), BlockStep::Freeing);
            }
            Request::Print(text) => match &mut self.printer {
                Some(printer) => run_user_code("offload_print", || printer(&text))?,
                None => print(&text)
                    .map_err(|cause| Error::caused_by(ErrorKind::Driver, "offload_print", cause))?,
            },
            Request::Handler(number, words) => {
                let handler = self.handlers.get_mut(&number).ok_or_else(|| {
                    Error::new(
                        ErrorKind::NotFound,
                        "offload_call",
                        format!("no handler has number {number}"),
                    )
                })?;
                run_user_code("offload_call", || reply = handler(words))?;
            }
        }
        Ok(reply)
    }
}

/// It bypasses the standard library's lock, which the thread that waits for the kernel may hold.
fn print(text: &str) -> std::io::Result<()> {
    use std::os::fd::AsFd;
    std::fs::File::from(std::io::stdout().as_fd().try_clone_to_owned()?).write_all(text.as_bytes())
}
