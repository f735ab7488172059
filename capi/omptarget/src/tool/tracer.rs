//! One device's trace: what is traced, and the buffer that the tool has lent for its records.
//!
//! A full buffer goes back to the tool on the thread that filled it. A cursor is a record's address.

use super::record::{Details, Record, Traced};
use crate::devices::{Device, MAX_DEVICES};
use offload_rt::hal::lock;
use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::ptr::with_exposed_provenance_mut;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

pub(super) type Request = unsafe extern "C" fn(c_int, *mut usize, *mut usize);
pub(super) type Complete = unsafe extern "C" fn(c_int, usize, usize, u64, c_int);

pub(super) const RECORD_BYTES: usize = size_of::<Record>();

static TRACERS: [OnceLock<&Tracer>; MAX_DEVICES] = [const { OnceLock::new() }; MAX_DEVICES];

thread_local! {
    /// A tool may flush from its own callback, which must not then wait for that callback to end.
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Its address is the `ompt_device_t *` that the tool knows the device by.
pub(super) struct Tracer {
    pub(super) device: &'static Device,
    state: Mutex<State>,
    buffer_returned: Condvar,
}

#[derive(Default)]
struct State {
    /// A bit for each callback's number.
    enabled: u64,
    /// `Some` between a start and a stop.
    callbacks: Option<(Request, Complete)>,
    is_paused: bool,
    buffer: Option<Buffer>,
    /// The buffers that threads are requesting or delivering outside the lock.
    in_transit: usize,
}

struct Buffer {
    start: usize,
    room: usize,
    used: usize,
    complete: Complete,
}

impl Buffer {
    fn is_full(&self) -> bool {
        self.room - self.used < RECORD_BYTES
    }

    fn push(&mut self, record: Record) {
        assert!(!self.is_full());
        // SAFETY: the tool has lent `room` bytes until they are delivered, and the record fits.
        unsafe {
            with_exposed_provenance_mut::<Record>(self.start + self.used).write_unaligned(record)
        };
        self.used += RECORD_BYTES;
    }
}

impl State {
    /// The number that a record of this sort has, if one is wanted now.
    fn number_for(&self, traced: Traced) -> Option<c_uint> {
        self.callbacks.filter(|_| !self.is_paused)?;
        traced.numbers().into_iter().rfind(|number| self.enabled >> number & 1 == 1)
    }
}

fn in_callback<T>(call: impl FnOnce() -> T) -> T {
    let was_in_callback = IS_IN_CALLBACK.replace(true);
    let result = call();
    IS_IN_CALLBACK.set(was_in_callback);
    result
}

impl Tracer {
    pub(super) fn of(device: &'static Device) -> &'static Self {
        TRACERS[device.number].get_or_init(|| {
            Box::leak(Box::new(Self {
                device,
                state: Mutex::default(),
                buffer_returned: Condvar::new(),
            }))
        })
    }

    /// `None` for an address that no device has.
    pub(super) fn at(address: usize) -> Option<&'static Self> {
        TRACERS
            .iter()
            .filter_map(|it| it.get().copied())
            .find(|it| std::ptr::from_ref(*it).addr() == address)
    }

    /// Zero names every sort. False for a number that is not traced on devices.
    pub(super) fn enable(&self, number: c_uint, is_enabled: bool) -> bool {
        let named = Traced::ALL.iter().filter(|it| number == 0 || it.numbers().contains(&number));
        let mut state = lock(&self.state);
        for [plain, emi] in named.clone().map(|traced| traced.numbers()) {
            state.enabled = match is_enabled {
                true => state.enabled | 1 << if number == emi { emi } else { plain },
                false => state.enabled & !(1 << plain | 1 << emi),
            };
        }
        named.count() > 0
    }

    pub(super) fn start(&self, request: Request, complete: Complete) {
        let mut state = lock(&self.state);
        (state.callbacks, state.is_paused) = (Some((request, complete)), false);
    }

    pub(super) fn pause(&self, is_paused: bool) {
        lock(&self.state).is_paused = is_paused;
    }

    pub(super) fn stop(&self) {
        lock(&self.state).callbacks = None;
        self.flush();
    }

    /// On return the tool has been given every record so far.
    pub(super) fn flush(&self) {
        let mut state = lock(&self.state);
        if !IS_IN_CALLBACK.get() {
            let waited = self.buffer_returned.wait_while(state, |state| state.in_transit > 0);
            state = waited.unwrap_or_else(PoisonError::into_inner);
        }
        if let Some(buffer) = state.buffer.take() {
            self.deliver(state, buffer);
        }
    }

    pub(super) fn wants(&self, traced: Traced) -> bool {
        lock(&self.state).number_for(traced).is_some()
    }

    pub(super) fn add(&self, traced: Traced, time: u64, target_id: u64, details: Details) {
        // SAFETY: the call takes no arguments and cannot fail.
        let thread = unsafe { libc::gettid() } as u64;
        let mut state = lock(&self.state);
        let Some((callback, callbacks)) = state.number_for(traced).zip(state.callbacks) else {
            return;
        };
        let mut buffer = state.buffer.take();
        if buffer.is_none() {
            (state, buffer) = self.outside_lock(state, || self.request(callbacks));
        }
        // A tool that lends no room has ended its trace, as the specification says.
        if buffer.as_ref().is_none_or(Buffer::is_full) {
            state.callbacks = None;
        }
        let Some(mut buffer) = buffer else { return };
        if !buffer.is_full() {
            buffer.push(Record { callback, time, thread, target_id, details });
        }
        // Another thread may have got a buffer meanwhile, or stopped the trace.
        if buffer.is_full() || state.buffer.is_some() || state.callbacks.is_none() {
            return self.deliver(state, buffer);
        }
        state.buffer = Some(buffer);
    }

    fn request(&self, (request, complete): (Request, Complete)) -> Option<Buffer> {
        let (mut start, mut room) = (0, 0);
        // SAFETY: the tool has given this callback, which writes an address and a size.
        unsafe { request(self.device.number as c_int, &raw mut start, &raw mut room) };
        (start != 0).then_some(Buffer { start, room, used: 0, complete })
    }

    fn deliver(&self, state: MutexGuard<'_, State>, Buffer { start, used, complete, .. }: Buffer) {
        // SAFETY: the tool has given this callback, and gets its buffer back for good.
        let call =
            || unsafe { complete(self.device.number as c_int, start, used, start as u64, 1) };
        drop(self.outside_lock(state, call));
    }

    fn outside_lock<T>(
        &self,
        mut state: MutexGuard<'_, State>,
        call: impl FnOnce() -> T,
    ) -> (MutexGuard<'_, State>, T) {
        state.in_transit += 1;
        drop(state);
        let result = in_callback(call);
        let mut state = lock(&self.state);
        state.in_transit -= 1;
        self.buffer_returned.notify_all();
        (state, result)
    }
}
