//! The way into and out of every exported function.

use crate::code::{self, demand};
use crate::driver;
use offload_sim::{Handle, Result, Verdict, model};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How a call relates to initialisation and to failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It may come before initialisation.
    Early,
    /// It belongs to no context, and so outlives the devices.
    Query,
    /// It has no effect when it fails.
    Plain,
    /// It gives something back, even when it answers an injected code or a lost device.
    Release,
}

/// Marks the lists and kernels that a call is inside of, which are not thread-safe.
struct Claim<'a>(&'a [Handle]);

fn claimed() -> MutexGuard<'static, Vec<Handle>> {
    static CLAIMED: Mutex<Vec<Handle>> = Mutex::new(Vec::new());
    CLAIMED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Claim<'a> {
    fn new(handles: &'a [Handle]) -> Result<Self> {
        let mut claimed = claimed();
        let is_alone = !handles.iter().any(|handle| claimed.contains(handle));
        demand(is_alone, code::OBJECT_IN_USE, "another thread is in this list or kernel")?;
        claimed.extend(handles);
        Ok(Self(handles))
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        claimed().retain(|handle| !self.0.contains(handle));
    }
}

fn run(role: Role, body: impl FnOnce() -> Result) -> Result {
    if role != Role::Early {
        driver::check_initialized()?;
    }
    // The devices are lost together, so the first speaks for all.
    let health = || model().lock().check_health(0);
    match role {
        Role::Early | Role::Query => body(),
        Role::Plain => health().and_then(|()| body()),
        Role::Release => body().and_then(|()| health()),
    }
}

/// Runs an exported function's body, and gives its result code.
pub(crate) fn enter(
    name: &'static str,
    role: Role,
    exclusive: &[Handle],
    body: impl FnOnce() -> Result,
) -> u32 {
    let answer = |outcome: Result| {
        let Err(fault) = outcome else { return 0 };
        if fault.is_violation {
            model().report(name, &fault.message);
        }
        code::of(fault.reason)
    };
    let guarded = catch_unwind(AssertUnwindSafe(|| {
        // Claimed before the gate, so that a test can keep a thread inside by blocking it.
        let claim = Claim::new(exclusive);
        match (model().admit(name), &claim) {
            (Verdict::Deinitialized, _) => code::UNINITIALIZED,
            (_, Err(clash)) => answer(Err(clash.clone())),
            (Verdict::Proceed, _) => answer(run(role, body)),
            (Verdict::Fail(code), _) => {
                if role == Role::Release {
                    answer(run(role, body));
                }
                code
            }
        }
    }));
    guarded.unwrap_or_else(|_| {
        _ = catch_unwind(|| model().report(name, "the simulator panicked"));
        code::UNKNOWN
    })
}

/// When a wait gives up. The greatest timeout means never.
pub(crate) fn deadline(nanoseconds: u64) -> Option<Instant> {
    Instant::now()
        .checked_add(Duration::from_nanos(nanoseconds))
        .filter(|_| nanoseconds != u64::MAX)
}
