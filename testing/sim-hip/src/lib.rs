//! A `libamdhip64.so` for tests: two MI300X-like devices on the model of `offload-sim`, behaving
//! as HIP 5, 6 or 7. Link it under the runtime's names in a folder on `LD_LIBRARY_PATH`, or load a
//! private copy with `offload_sim::Simulator`.
//!
//! `exports` lists the functions. Most are `offload_sim::cuda_like`'s; the other files hold what is
//! HIP's own: device properties, the last error, the structures of copies and graphs, and the
//! `compiler`, which needs clang.
//!
//! ```
//! # use offload_sim_hip as _;
//! unsafe extern "C" {
//!     safe fn hipMalloc(address: &mut u64, bytes: usize) -> u32;
//!     safe fn hipGetLastError() -> u32;
//! }
//! assert_eq!(hipMalloc(&mut 0, 1 << 40), 2, "out of memory");
//! assert_eq!(hipMalloc(&mut 0, 0), 0);
//! assert_eq!(hipGetLastError(), 2, "from version 7, a success does not clear it");
//! ```

mod compiler;
mod device;
mod error;
mod exports;
mod graph;
mod transfer;

use device::dialect;
