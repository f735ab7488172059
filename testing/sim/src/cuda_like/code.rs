//! Result codes, on whose numbers the two vendors nearly agree.

use super::Vendor;
use crate::Reason;
use std::ffi::CStr;

pub(super) const DEINITIALIZED: u32 = 4;
pub(super) const UNKNOWN: u32 = 999;

pub(super) fn of(reason: Reason, vendor: Vendor) -> u32 {
    match reason {
        Reason::InvalidValue => 1,
        Reason::OutOfMemory => 2,
        Reason::NotInitialized => 3,
        Reason::NoDevice => 100,
        Reason::InvalidDevice => 101,
        Reason::InvalidImage => 200,
        Reason::InvalidContext => 201,
        Reason::WrongTarget => 209,
        Reason::UnsupportedLimit => 215,
        Reason::InvalidSource => 218,
        Reason::SourceTooNew => 222,
        Reason::InvalidHandle => 400,
        Reason::NotFound => 500,
        Reason::NotReady => 600,
        Reason::PeerAlreadyEnabled => 704,
        Reason::PeerNotEnabled => 705,
        Reason::DestroyedContext => 709,
        Reason::AlreadyRegistered => 712,
        Reason::NotRegistered => 713,
        Reason::NotPermitted if vendor == Vendor::Nvidia => 800,
        Reason::NotPermitted | Reason::NotSupported => 801,
        Reason::Internal => UNKNOWN,
        Reason::Lost(code) | Reason::Other(code) => code,
    }
}

/// Looks a code up in a face's table of `NUMBER NAME` entries.
pub fn error_name(table: &[&'static CStr], code: u32) -> Option<&'static CStr> {
    let prefix = format!("{code} ");
    let entry = table.iter().find(|entry| entry.to_bytes().starts_with(prefix.as_bytes()))?;
    Some(&entry[prefix.len()..])
}
