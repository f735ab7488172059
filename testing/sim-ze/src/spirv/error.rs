//! How a damaged module is refused.

use offload_sim::{Fault, Reason, Result};

pub(super) fn damaged(what: impl std::fmt::Display) -> Fault {
    Reason::InvalidImage.expected(format!("invalid SPIR-V: {what}"))
}

pub(super) fn ensure(holds: bool, what: &str) -> Result {
    if holds { Ok(()) } else { Err(damaged(what)) }
}
