//! Building a kernel, and optimising it on the way.
//!
//! The files, lowest first: `state` holds the lists that are open
//! and shares equal expressions, `facts` knows ranges and conditions, `simplify` makes values,
//! `memory` loads and stores, and `control` nests lists. `finish` then runs the passes `variables`,
//! `dead_code`, `barriers` and `compact`.

mod barriers;
mod compact;
mod control;
mod dead_code;
mod facts;
mod finish;
mod memory;
mod simplify;
mod state;
mod variables;

pub use control::Arm;
pub use state::Builder;
