//! `libomptarget`: OpenMP offloading for programs compiled by LLVM 21, 22 or 23.
//!
//! The compiler turns each `target` construct into a call of this library. The library loads the
//! program's images on the devices, keeps track of which host data has a copy on each device, moves
//! that data, and runs the kernels. It uses `offload_rt::raw` for all work on a device.
//!
//! # Layers
//!
//! Each layer imports only from those below it.
//!
//! | Modules | Job | Main types |
//! |---|---|---|
//! | `exports` | The C functions. | |
//! | `region` | Runs a `target` region: maps its data, runs its kernel, and unmaps. | `Execution` |
//! | `map` | Does what map clauses ask, in three steps: decode, decide, transfer. | `Clauses`, `Decision`, `Plan` |
//! | `loader` | Loads the registered images on a device, and unloads them. | |
//! | `tool` | Reports to an OMPT tool, and traces devices for it. | `Scope` |
//! | `devices` | Numbers the devices, and owns their queues, memory and state. | `Device`, `DeviceQueue`, `State` |
//! | `cpu`, `gpu` | Start a kernel on each kind of device. | `Kernel` |
//! | `rpc` | Answers the calls that a GPU's kernels make to the host. | `Server` |
//! | `registry`, `table` | Record the program's images, and a device's mappings. | `Unit`, `Table`, `Mapping` |
//! | `host` | Deals with the host process: its libraries, its threads and libomp. | `Libomp`, `Library` |
//! | `rows` | Describes sections with gaps, and covers them with pitched copies. | `Rows` |
//! | `abi`, `source`, `image` | Read what the compiler has written, in each of its versions. | `CallingConvention`, `MapType`, `Name`, `Target` |
//! | `report`, `settings`, `fatal` | Messages, environment variables, and aborting. | `Failure` |
//!
//! # The path of a region
//!
//! 1. Before `main`, the program calls `__tgt_register_lib`. `registry::register` records it as a
//!    *unit*: an executable or a library, with its images.
//! 2. A `target` construct calls `__tgt_target_kernel`. `devices::for_construct` picks the device,
//!    and `region::run` does the rest.
//! 3. `map::decode::decode` turns the compiler's entries into list items.
//! 4. `loader::ready_state` loads any new unit on the device, and takes the device's lock.
//! 5. `map::decide::Decision::enter` updates the table, and notes the copies in a plan.
//!    `map::transfer::Plan::carry_out` makes them and releases the lock.
//! 6. `cpu::Kernel::call` or `gpu::Kernel::launch` runs the kernel.
//! 7. `map::decide::Decision::exit` lowers the reference counts, and a second plan copies the
//!    results back.

mod abi;
mod cpu;
mod devices;
mod exports;
mod fatal;
mod gpu;
mod host;
mod image;
mod loader;
mod map;
mod region;
mod registry;
mod report;
mod rows;
mod rpc;
mod settings;
mod source;
mod table;
mod tool;
