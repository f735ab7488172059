//! The thread that answers a mailbox.

use super::service::{KernelHeap, Launches, Service};
use super::slot::{self, Request, Slot};
use crate::raw::memory::DeviceMemory;
use offload_hal::{
    Dependant, DevicePtr, Error, ErrorKind, HostPtr, Result, as_worker, holding_up, lock,
    run_user_code,
};
use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Acquire};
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
    pub(super) others: Vec<Box<dyn Service>>,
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
    /// A launch has begun since the thread last looked. It may be over already.
    has_news: bool,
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
            state.has_news = true;
        }
        self.changed.notify_one();
    }

    pub(super) fn end(&self, flag: HostPtr) {
        lock(&self.state).launches.retain(|listed| *listed != flag);
    }

    /// No kernel may be running. Afterwards no pinned memory is touched.
    pub(crate) fn close(&self) {
        *lock(&self.state) = State { is_closed: true, ..State::default() };
        self.changed.notify_one();
    }

    pub(super) fn serve(&self, memory: &DeviceMemory, mut services: Services) {
        let heap = KernelHeap(memory);
        // A handler may hold the last handle of the back end, whose teardown joins this thread.
        as_worker(move || {
            while self.wait_for_a_launch() {
                self.answer_until_over(&heap, &mut services);
            }
        });
    }

    /// False once the mailbox is closed.
    fn wait_for_a_launch(&self) -> bool {
        let is_idle = |state: &mut State| !state.has_news && !state.is_closed;
        let state = self.changed.wait_while(lock(&self.state), is_idle);
        !state.unwrap_or_else(PoisonError::into_inner).is_closed
    }

    fn answer_until_over(&self, heap: &KernelHeap<'_>, services: &mut Services) {
        let (mut index, mut quiet_since) = (0, Instant::now());
        while let Some((launches, request)) = self.look(&mut index, &mut quiet_since) {
            let mut has_worked = request.is_some();
            if let Some((slot, request)) = request {
                // A driver may block any work behind the kernel that waits for this reply.
                let reply = holding_up(Dependant::AnyQueue, || services.reply_to(request, heap));
                self.answer(slot, reply);
            }
            for service in &mut services.others {
                let poll = || has_worked |= service.poll(heap, launches);
                self.or_note(holding_up(Dependant::AnyQueue, || run_user_code("service", poll)));
            }
            match quiet_since.elapsed() {
                _ if has_worked => quiet_since = Instant::now(),
                _ if launches == Launches::Over => return,
                quiet if quiet < SPIN_TIME => std::thread::yield_now(),
                quiet => std::thread::sleep((quiet / 16).min(LONGEST_SLEEP)),
            }
        }
    }

    /// Finds the next request, going round from `index` so that no slot starves. `None` once the
    /// mailbox is closed.
    fn look(
        &self,
        index: &mut usize,
        quiet_since: &mut Instant,
    ) -> Option<(Launches, Option<(Slot, Request)>)> {
        let mut state = Some(lock(&self.state)).filter(|state| !state.is_closed)?;
        if std::mem::take(&mut state.has_news) {
            *quiet_since = Instant::now();
        }
        // SAFETY: a listed flag is allocated.
        let word = |flag: &HostPtr| unsafe { AtomicU32::from_ptr(flag.as_ptr().cast()) };
        // The queue sets a flag after its kernel, so Acquire shows all that the kernel wrote.
        state.launches.retain(|flag| word(flag).load(Acquire) == 0);
        if state.launches.is_empty() {
            return Some((Launches::Over, None));
        }
        let request = (0..slot::COUNT).find_map(|_| {
            *index = (*index + 1) % slot::COUNT;
            let slot = Slot::new(self.slots, *index);
            // SAFETY: a launch is listed.
            Some((slot, unsafe { slot.request() }?))
        });
        Some((Launches::Running, request))
    }

    fn answer(&self, slot: Slot, reply: Result<u64>) {
        let reply = self.or_note(reply).unwrap_or(0);
        // If no launch is listed any more, the device has been lost meanwhile.
        if let state = lock(&self.state)
            && !state.launches.is_empty()
        {
            // SAFETY: a launch is listed, and the slot had a request.
            unsafe { slot.answer(reply) };
        }
    }

    /// Keeps the first failure for [`check`](super::Mailbox::check).
    fn or_note<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = lock(&self.failure).get_or_insert(error)).ok()
    }
}

impl Services {
    fn reply_to(&mut self, request: Request, heap: &KernelHeap<'_>) -> Result<u64> {
        let mut reply = 0;
        match request {
            Request::Malloc(size) => {
                reply = heap.allocate(size, MALLOC_ALIGNMENT).map_or(0, |block| block.0);
            }
            Request::Free(address) => heap.free(DevicePtr(address))?,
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
