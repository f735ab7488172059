//! Running a kernel on the CPU. `parameter` makes each parameter's value from a launch's arguments,
//! and `blocks` loops over blocks and items with the best instructions that the machine has.

mod blocks;
mod parameter;

pub use blocks::run;
pub use parameter::{ByValue, Parameters, is_parameter};
