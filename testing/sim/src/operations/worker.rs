//! The thread that runs one stream's work.

use crate::lease::check_unused;
use crate::objects::device::Health;
use crate::objects::work::Work;
use crate::sync::{lock, sleep};
use crate::{Fault, Handle, HostFunction, Reason, Result, State, model};
use std::cell::Cell;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// After this long without work a thread ends, so that unused streams cost none.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);

thread_local!(static IN_HOST_FUNCTION: Cell<bool> = const { Cell::new(false) });

/// Whether a stream has called into the client on this thread.
pub fn in_host_function() -> bool {
    IN_HOST_FUNCTION.get()
}

fn run(work: Work, sticky: Option<u32>) -> Result {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    match work {
        Work::Nothing | Work::ManualEvent { .. } => {}
        Work::Device { run, leases: _held } => run(),
        Work::Kernel { run, leases: _held } => return run(),
        Work::Free(lease) => {
            if let Err(pending) = check_unused(&lease) {
                model().report("stream-ordered free", &pending.message);
            }
        }
        Work::Host(function) => {
            let _alone = lock(&ONE_AT_A_TIME);
            IN_HOST_FUNCTION.set(true);
            match function {
                HostFunction::Skippable(call) => call(),
                HostFunction::Reporting(call) => call(sticky),
            }
            IN_HOST_FUNCTION.set(false);
        }
    }
    Ok(())
}

enum Step {
    Run(Work, Option<u32>),
    Sleep(Arc<Condvar>),
    Delay(Duration),
    Idle,
    Done,
}

fn next_step(state: &mut State, handle: Handle) -> Step {
    let stream = &state.streams[&handle];
    let Some(next) = stream.queue.front() else { return Step::Idle };
    let sticky = match state.devices[stream.device].health {
        Health::Lost(code) => Some(code),
        Health::Healthy if state.holds == 0 => None,
        _ => return Step::Sleep(stream.wake.clone()),
    };
    let early = next.due.saturating_duration_since(Instant::now());
    if stream.wanted <= stream.completed && !early.is_zero() {
        return Step::Delay(early);
    }
    if let Some(point) = next.after.clone().into_iter().find(|&point| !state.poll(point)) {
        return Step::Sleep(state.streams[&point.stream].progress.clone());
    }
    if let Work::ManualEvent { event, action, .. } = state.streams[&handle].queue[0].work {
        // It ends under the same lock, so whoever sees its effect also sees it finished.
        if let Some(changed) = state.apply_event_action(event, action) {
            return Step::Sleep(changed);
        }
        let stream = state.stream_mut(handle);
        stream.queue.pop_front();
        stream.completed += 1;
        stream.progress.notify_all();
        return Step::Done;
    }
    let stream = state.stream_mut(handle);
    stream.running = true;
    Step::Run(stream.queue.pop_front().expect("it was at the front").work, sticky)
}

/// Ends a kernel as a fault on a GPU does, with the loss of its device.
fn fail(handle: Handle, fault: &Fault) {
    const LAUNCH_FAILED: u32 = 719;
    if fault.is_violation {
        model().report("kernel", &fault.message);
    }
    let mut state = model().lock();
    let stream = state.stream_mut(handle);
    // Losing a device waits for the streams that are running.
    stream.running = false;
    stream.progress.notify_all();
    let device = stream.device;
    drop(state);
    let code = if let Reason::Lost(code) = fault.reason { code } else { LAUNCH_FAILED };
    model().lose_device(device, code);
    // Another thread may have begun the loss. The kernel must not be seen to end before it is whole.
    let mut state = model().lock();
    while state.devices[device].health == Health::Failing {
        state = sleep(&state.streams[&handle].wake.clone(), state);
    }
}

fn serve(handle: Handle) {
    let mut state = model().lock();
    let wake = state.streams[&handle].wake.clone();
    let sleep_for =
        |state, time| wake.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner);
    let mut has_timed_out = false;
    loop {
        match next_step(&mut state, handle) {
            Step::Run(work, sticky) => {
                drop(state);
                // The leases end here, before anyone can learn that the work is done.
                if let Err(fault) = run(work, sticky) {
                    fail(handle, &fault);
                }
                state = model().lock();
                let stream = state.stream_mut(handle);
                (stream.running, has_timed_out) = (false, false);
                stream.completed += 1;
                stream.progress.notify_all();
            }
            Step::Done => has_timed_out = false,
            Step::Sleep(on) => state = sleep(&on, state),
            Step::Delay(time) => state = sleep_for(state, time).0,
            Step::Idle if state.streams[&handle].closed => {
                state.streams.remove(&handle);
                return;
            }
            Step::Idle if has_timed_out => {
                state.stream_mut(handle).has_worker = false;
                return;
            }
            Step::Idle => {
                let woken = sleep_for(state, IDLE_TIMEOUT);
                (state, has_timed_out) = (woken.0, woken.1.timed_out());
            }
        }
    }
}

pub(crate) fn start(stream: Handle) -> Result {
    let thread = std::thread::Builder::new().name("sim-stream".into()).spawn(move || serve(stream));
    thread.map(drop).map_err(|cause| Reason::OutOfMemory.expected(format!("no thread: {cause}")))
}
