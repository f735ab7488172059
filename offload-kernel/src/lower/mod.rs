//! Turning a kernel's syntax tree into [`offload_ir`], by running it on values that stand for a thread's.
//!
//! Every helper and closure is inlined, so references, slices and closures exist only here: the
//! result has nothing but numbers. rustc has checked the types and borrows already.
//!
//! `operand` and `state` hold the values and the state. The other files each add methods to that:
//! `memory` for places, `arithmetic`, `integer` and `float` for numbers, `pattern`, `expression`,
//! `call`, `control` and `loops` for syntax, `atomics`, `steps` and `scan` for what threads do together, and
//! `totals` and `kernel` for what surrounds a kernel's own code.

mod arithmetic;
mod atomics;
mod call;
mod control;
mod expression;
mod float;
mod integer;
mod kernel;
mod loops;
mod memory;
mod operand;
mod pattern;
mod scan;
mod state;
mod steps;
mod totals;
mod weight;

pub use kernel::{Lowered, lower};
pub use state::{LowerError, Options};
