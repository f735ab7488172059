//! The interpreter on PTX that is written by hand. `examples/portable` runs what clang makes.

mod checks;
mod instructions;
mod loading;
mod ordering;
mod rig;
mod threads;
