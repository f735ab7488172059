//! Running a kernel on the CPU. `parameter` makes each parameter's value from a launch's arguments,
//! `items` and `blocks` loop over the launch, and `levels` picks the machine's best instructions.

mod blocks;
mod items;
mod levels;
mod parameter;

pub use levels::run;
pub use parameter::{ByValue, Parameters, is_parameter};
