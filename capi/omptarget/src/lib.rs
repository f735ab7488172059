//! `libomptarget.so.22.1`: OpenMP offloading for programs compiled by clang 22.
//!
//! `exports` has the C functions. A construct goes from there through `clauses`, which reads what
//! the compiler passed, to `mapping`, which changes a device's `table` and plans the `transfer`s.
//! `region` adds a kernel's arguments and its launch.

mod abi;
mod clauses;
mod device;
mod devices;
mod exit;
mod exports;
mod fatal;
mod gpu;
mod image;
mod libomp;
mod loader;
mod mapping;
mod region;
mod registry;
mod report;
mod settings;
mod strided;
mod table;
mod transfer;
