//! The way into and out of every exported function.

use crate::code;
use crate::driver;
use offload_sim::{Admission, Claim, Handle, Reason, Result, model};
use std::panic::{AssertUnwindSafe, catch_unwind};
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
        let claim = Claim::new(exclusive);
        match (model().admit(name), &claim) {
            (Admission::Deinitialized, _) => code::UNINITIALIZED,
            (_, None) => {
                let in_use = Reason::Other(code::OBJECT_IN_USE);
                answer(Err(in_use.violation("another thread is in this list or kernel")))
            }
            (Admission::Proceed, _) => answer(run(role, body)),
            (Admission::Fail(code), _) => {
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
