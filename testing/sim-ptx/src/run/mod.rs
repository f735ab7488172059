//! Runs a launch: its blocks take turns, and within a block its warps do.
//!
//! `schedule` is at the top, and gives each warp a `turn` in which `execute` runs its instructions.
//! The state that they work on is in `grid`, `block` and `warp`.

mod allocations;
mod barrier;
mod barrier_arrival;
mod block;
mod exchange;
mod execute;
mod grid;
mod launch;
mod memory;
mod print;
mod schedule;
mod services;
mod stack;
mod storage;
mod turn;
mod warp;

pub use launch::Launch;
