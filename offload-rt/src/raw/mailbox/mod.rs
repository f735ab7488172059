//! Calls from a running kernel to the host, through slots in pinned memory.
//!
//! The thread that serves them never calls a driver, which may be blocked behind the very kernel
//! that is waiting. `malloc` takes from slabs that are mapped already, and the end of a launch shows
//! in a flag that its queue sets.

mod server;
mod service;
mod slot;

use super::device_state::DeviceState;
use super::{Device, Lease, Queue};
use offload_hal::thread::{self, JoinHandle};
use offload_hal::{Error, ErrorKind, MemoryKind, Place, Process, Result, in_worker, lock};
use offload_mem::{Address, Holder};
use offload_queue::Fences;
pub(super) use server::MailboxServer;
use server::Services;
pub use service::{KernelHeap, Launches, Service};
use std::fmt;
use std::sync::Arc;

/// Serves `offload_malloc`, `offload_free`, `offload_print` and `offload_call` for the launches that
/// [name it](super::Environment::mailbox). Its thread sleeps while none of them is unfinished.
#[derive(Clone)]
pub struct Mailbox {
    state: Arc<MailboxState>,
    device: Device,
}

/// The settings of a [`Mailbox`].
#[must_use]
pub struct MailboxBuilder {
    device: Device,
    heap_bytes: u64,
    services: Services,
}

/// What lasts until the last handle is gone and the last launch is over.
struct MailboxState {
    server: Arc<MailboxServer>,
    slots: Block,
    _locks: Block,
    heap_bytes: u64,
    thread: Option<JoinHandle<()>>,
}

/// Memory that no work touches by the time that this is dropped.
struct Block {
    place: Place,
    device: Arc<DeviceState>,
    process: Process,
}

/// Keeps the thread awake for one launch.
pub(super) struct MailboxSession {
    state: Arc<MailboxState>,
    is_over: Block,
}

impl Block {
    fn new(device: &Device, kind: MemoryKind, size: usize) -> Result<Self> {
        let (place, _) = device.allocate_tracked(Holder::Runtime, None, kind, size as u64, 64)?;
        Ok(Self { place, device: Arc::clone(&device.state), process: Process::current() })
    }

    /// Pinned memory that holds zeros, and then `tail`.
    fn pinned(device: &Device, size: usize, tail: &[u8]) -> Result<Self> {
        // A shutdown must not take the block while it is being written.
        let _lease = Lease::new(device)?;
        let block = Self::new(device, MemoryKind::Host, size)?;
        let (start, zeros) = (block.host().as_ptr(), size - tail.len());
        // SAFETY: the block is idle, and `size` long.
        unsafe {
            start.write_bytes(0, zeros);
            start.add(zeros).copy_from_nonoverlapping(tail.as_ptr(), tail.len());
        }
        Ok(block)
    }

    fn host(&self) -> offload_hal::HostPtr {
        self.place.host.expect("host memory is mapped")
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.process.is_current() {
            // It fails only if a shutdown has taken the block already.
            let _ = self
                .device
                .memory
                .pool(self.place.kind)
                .pool()
                .free_as(Holder::Runtime, Address(self.place.address.0));
        }
    }
}

impl Device {
    /// Starts making a mailbox, through which this device's running kernels call the host.
    pub fn mailbox(&self) -> MailboxBuilder {
        MailboxBuilder { device: self.clone(), heap_bytes: 0, services: Services::default() }
    }
}

impl MailboxBuilder {
    /// Sets device memory aside for `offload_malloc`, rounded up to 2 MiB. There is none by default.
    /// The mailboxes of one device share what they have set aside.
    pub fn heap(self, bytes: u64) -> Self {
        Self { heap_bytes: bytes, ..self }
    }

    /// Answers `offload_call` with this number. The handler runs on the mailbox's thread while the
    /// kernel waits, so it must not wait for a queue, and should not call a driver.
    pub fn handler(
        mut self,
        number: u32,
        handler: impl FnMut([u64; 4]) -> u64 + Send + 'static,
    ) -> Self {
        self.services.handlers.insert(number, Box::new(handler));
        self
    }

    /// Takes the text of each `offload_print`, in place of standard output.
    pub fn printer(mut self, printer: impl FnMut(&str) + Send + 'static) -> Self {
        self.services.printer = Some(Box::new(printer));
        self
    }

    /// Has the thread answer another protocol too, while a launch is [served](Mailbox::serve).
    pub fn service(mut self, service: impl Service) -> Self {
        self.services.others.push(Box::new(service));
        self
    }

    /// Makes the mailbox and starts its thread. Vulkan and Level Zero give
    /// [`Unsupported`](ErrorKind::Unsupported).
    pub fn open(self) -> Result<Mailbox> {
        let Self { device, heap_bytes, services } = self;
        if !device.properties().live_host_memory {
            let message = format!("a running kernel on {device} cannot call the host");
            return Err(Error::new(ErrorKind::Unsupported, "mailbox", message));
        }
        // Until the server is listed, a shutdown could not close it.
        let _active = device.backend().guards.acquire.enter("mailbox")?;
        let locks = Block::new(&device, MemoryKind::Device, slot::LOCK_BYTES)?;
        let slots = Block::pinned(&device, slot::ALL_BYTES, &locks.place.address.0.to_ne_bytes())?;
        device.state.memory.grow_reserve(heap_bytes)?;
        let server = Arc::new(MailboxServer::new(slots.host()));
        let mut servers = lock(&device.state.mailbox_servers);
        servers.retain(|server| server.strong_count() > 0);
        servers.push(Arc::downgrade(&server));
        drop(servers);
        let mut state = MailboxState {
            server: Arc::clone(&server),
            slots,
            _locks: locks,
            heap_bytes,
            thread: None,
        };
        let device_state = Arc::clone(&device.state);
        state.thread = Some(thread::spawn("offload-mailbox", move || {
            server.serve(&device_state.memory, services)
        })?);
        Ok(Mailbox { state: Arc::new(state), device: device.clone() })
    }
}

impl Mailbox {
    /// Fails with the first call that has gone wrong since it was last asked: a bad free, a number
    /// with no handler, or a panic. The kernel got zero, and went on.
    pub fn check(&self) -> Result<()> {
        self.device.check_not_inherited("mailbox")?;
        lock(&self.state.server.failure).take().map_or(Ok(()), Err)
    }

    /// Keeps the thread awake until the work that `submit` gives `queue` is over. It is for kernels
    /// that reach a [`Service`], and take no environment.
    pub fn serve<T>(&self, queue: &Queue, submit: impl FnOnce() -> Result<T>) -> Result<T> {
        queue.serving(std::slice::from_ref(self), submit)
    }

    /// The address of its slots, for a launch on `device`.
    pub(crate) fn slots_on(&self, device: &Device) -> Result<offload_hal::DevicePtr> {
        if *device != self.device {
            let message = format!("the mailbox is on {} and the launch on {device}", self.device);
            return Err(Error::new(ErrorKind::WrongDevice, "launch", message));
        }
        Ok(self.state.slots.place.address)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.state, &other.state)
    }

    /// Has the server answer calls until the session ends.
    pub(super) fn begin_session(&self, queue: &Queue) -> Result<MailboxSession> {
        self.slots_on(queue.device())?;
        let is_over = Block::pinned(&self.device, 4, &[])?;
        self.state.server.begin(is_over.host());
        Ok(MailboxSession { state: Arc::clone(&self.state), is_over })
    }
}

impl MailboxSession {
    pub(super) fn slots(&self) -> Place {
        self.state.slots.place
    }

    /// Ends with the work that `queue` has been given, whether or not anyone looks.
    pub(super) fn end_after(self, queue: &Queue) {
        // SAFETY: the flag is kept below. If this fails, the thread polls until the end is seen.
        let _ = unsafe { queue.fill_place(self.is_over.place, &[1], 4) };
        Fences::from_iter([queue.timeline.tail()]).keep_alive(self, 0);
    }
}

impl Drop for MailboxSession {
    fn drop(&mut self) {
        if self.is_over.process.is_current() {
            self.state.server.end(self.is_over.host());
        }
    }
}

impl Drop for MailboxState {
    fn drop(&mut self) {
        if !self.slots.process.is_current() {
            return std::mem::forget(self.thread.take());
        }
        self.server.close();
        if let Some(thread) = self.thread.take()
            && !in_worker()
        {
            let _ = thread.join();
        }
        self.slots.device.memory.shrink_reserve(self.heap_bytes);
    }
}

impl fmt::Debug for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mailbox({})", self.device)
    }
}

impl fmt::Debug for MailboxBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MailboxBuilder({}, {} bytes of heap)", self.device, self.heap_bytes)
    }
}

impl fmt::Debug for MailboxSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MailboxSession")
    }
}
