//! A Level Zero driver for tests: two Arc-like devices on the model of `offload-sim`, behaving as
//! version 1.12 or an earlier one. Name it in `ZE_ENABLE_ALT_DRIVERS` to put it under Intel's
//! loader, or open a private copy in place of the loader with `offload_sim::Simulator`.
//!
//! SPIR-V runs on PoCL where `OFFLOAD_SIM_POCL` names it. Otherwise a registered CPU build stands in.
//!
//! `exports` lists the functions, and `tables` hands them to a loader. Each is written in the file
//! for its subject, on the `objects` that this crate keeps beside the model's.
//!
//! Every context holds all devices, so they are lost together and never share an address.
//!
//! ```
//! # use offload_sim_ze as _;
//! unsafe extern "C" {
//!     safe fn zeInit(flags: u32) -> u32;
//!     safe fn zeDriverGet(count: &mut u32, drivers: Option<&mut u64>) -> u32;
//! }
//! let mut count = 0;
//! assert_eq!(zeDriverGet(&mut count, None), 0x7800_0001, "uninitialised");
//! assert_eq!([zeInit(0), zeDriverGet(&mut count, None), count], [0, 0, 1]);
//! ```

mod append;
mod call;
mod code;
mod command;
mod context;
mod device;
mod driver;
mod event;
mod exports;
mod kernel;
mod launch;
mod list;
mod memory;
mod module;
mod objects;
mod order;
mod pocl;
mod spirv;
mod structure;
mod tables;
mod transfer;
mod virtual_memory;
