//! Graphs: copies, fills and launches that are recorded once, and replayed as one operation.
//!
//! `builder` and `launch` record *steps*, which name buffers by their *slot*. Once it is known where
//! each slot lies and what each scalar holds, a step becomes a command. `variants` keeps the back
//! end's graphs for the last few such `Values`, and `replay` picks one and submits it.

mod builder;
mod handles;
mod launch;
mod replay;
mod slot;
mod step;
mod temporaries;
mod variants;

pub use builder::GraphBuilder;
pub use handles::{GraphArgument, GraphArguments, GraphBuffer, GraphScalar, Loan};
pub use replay::Graph;
