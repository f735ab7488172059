//! Sees every call before it runs: counts it, and blocks or fails it if a test has asked for that.

use crate::sync::{lock, sleep};
use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};

/// What a test has decided for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It runs.
    Proceed,
    /// It answers this code.
    Fail(u32),
    /// The driver has shut down.
    Deinitialized,
}

#[derive(Debug, Default)]
pub(crate) struct Interceptor {
    plan: Mutex<FaultPlan>,
    changed: Condvar,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Failure {
    pub(crate) count: u64,
    pub(crate) code: u32,
}

#[derive(Debug, Default)]
pub(crate) struct FaultPlan {
    pub(crate) calls: BTreeMap<&'static str, u64>,
    /// One entry for each guard.
    pub(crate) blocked: Vec<String>,
    /// Counts the calls that still succeed.
    pub(crate) fail_after: Option<Failure>,
    /// Counts the calls that still fail.
    pub(crate) fail_next: BTreeMap<String, Failure>,
    pub(crate) injected: u64,
    deinitialized: bool,
}

impl Interceptor {
    pub(crate) fn edit<T>(&self, change: impl FnOnce(&mut FaultPlan) -> T) -> T {
        let outcome = change(&mut lock(&self.plan));
        self.changed.notify_all();
        outcome
    }

    /// Counts a call that is never made to fail, and waits while it is blocked.
    pub(crate) fn count(&self, call: &'static str) {
        let mut plan = lock(&self.plan);
        *plan.calls.entry(call).or_default() += 1;
        while plan.blocked.iter().any(|blocked| blocked == call) {
            plan = sleep(&self.changed, plan);
        }
    }

    /// Counts a call, waits while it is blocked, and says whether it may run.
    pub(crate) fn admit(&self, call: &'static str) -> Admission {
        self.count(call);
        let mut plan = lock(&self.plan);
        if plan.deinitialized {
            return Admission::Deinitialized;
        }
        let failure = plan.failure_for(call);
        plan.injected += u64::from(failure.is_some());
        failure.map_or(Admission::Proceed, Admission::Fail)
    }

    pub(crate) fn deinitialize(&self) {
        self.edit(|plan| plan.deinitialized = true);
    }
}

impl FaultPlan {
    fn failure_for(&mut self, call: &str) -> Option<u32> {
        if let Some(due) = self.fail_after.take_if(|failure| failure.count == 0) {
            return Some(due.code);
        }
        if let Some(later) = &mut self.fail_after {
            later.count -= 1;
        }
        let named = self.fail_next.get_mut(call)?;
        named.count = named.count.checked_sub(1)?;
        Some(named.code)
    }
}
