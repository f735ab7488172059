//! Calls to the backing, none of which is made under the pool's locks.

mod calls;
mod give_back;
mod obtain;
mod sleep;

pub(crate) use calls::BackingSession;
pub(crate) use obtain::StepOutcome;
