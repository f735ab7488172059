//! Each test shows one way in which the simulated driver is stricter than a lucky real one.

#[macro_use]
mod rig;
mod driver;
mod kernels;
mod ordering;
mod regions;
mod regular;
