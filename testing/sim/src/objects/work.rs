//! What one operation of a stream does.

use crate::lease::Lease;
use crate::{EventAction, Handle, Result};
use std::fmt;
use std::sync::Arc;

/// A call from a stream into the client. Only one runs at a time, over all streams.
pub enum HostFunction {
    /// Never runs after the device is lost.
    Skippable(Box<dyn FnOnce() + Send>),
    /// Always runs, and is told the sticky code if there is one.
    Reporting(Box<dyn FnOnce(Option<u32>) + Send>),
}

impl fmt::Debug for HostFunction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("HostFunction")
    }
}

pub(crate) enum Work {
    Nothing,
    Device { run: Box<dyn FnOnce() + Send>, leases: Vec<Lease> },
    Kernel { run: Box<dyn FnOnce() -> Result + Send>, leases: Vec<Lease> },
    Host(HostFunction),
    Free(Lease),
    ManualEvent { event: Handle, action: EventAction, _lease: Lease },
}

impl fmt::Debug for Work {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        std::mem::discriminant(self).fmt(formatter)
    }
}

impl Work {
    pub(crate) fn cancel(&mut self) {
        if !matches!(self, Self::Host(HostFunction::Reporting(_))) {
            *self = Self::Nothing;
        }
    }

    pub(crate) fn uses(&self, lease: &Lease) -> bool {
        let (Self::Device { leases, .. } | Self::Kernel { leases, .. }) = self else {
            return false;
        };
        leases.iter().any(|it| Arc::ptr_eq(it, lease))
    }
}
