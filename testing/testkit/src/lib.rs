//! Equipment that xtask and the tests of several crates share.
//!
//! A *system test* builds or runs whole programs, and may need tools besides Rust.
//! [`harness::Tests`] runs such tests. It gives each an [`xshell::Shell`] in an empty folder, and
//! reports it as ignored if one of its [`tools`] is missing.
//!
//! | To | Use |
//! |---|---|
//! | check what a program prints | [`output`] |
//! | get the release libraries, or one of our programs | [`dist`], [`programs`] |
//! | run programs on the simulated drivers | [`simulator`] |
//! | have `ptxas` and clang judge generated code | [`compilers`] |
//! | count a thread's allocations | [`heap`] |
//! | run programs under Vulkan's validation layer | [`validation`] |
//! | fail, block and count a driver's calls in this process | `bench`, behind the feature of that name |
//!
//! ```
//! use offload_testkit::output::{capture, in_order};
//! use xshell::{Shell, cmd};
//!
//! let sh = Shell::new()?;
//! let printed = capture(cmd!(sh, "echo one two"))?.stdout;
//! in_order(&printed, &["one", "two"])?;
//! assert!(in_order(&printed, &["two", "one"]).is_err());
//! # Ok::<(), anyhow::Error>(())
//! ```

#[cfg(feature = "bench")]
pub mod bench;
pub mod compilers;
pub mod conformance;
pub mod declarations;
pub mod dist;
pub mod harness;
pub mod heap;
pub mod kernels;
pub mod liboffload;
pub mod openmp;
pub mod output;
pub mod programs;
pub mod run_folder;
pub mod simulator;
pub mod symbols;
pub mod tools;
pub mod validation;
pub mod workspace;
