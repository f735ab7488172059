//! The decisions that are made under the central lock. None of them calls the backing.

mod idle;
mod placing;
mod plan;
mod rebuild;
mod reserve;

pub(crate) use idle::Idle;
pub(crate) use placing::{Effort, Taken};
pub(crate) use plan::{Pressure, Step};
