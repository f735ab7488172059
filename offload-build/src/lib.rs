//! Compiles one C source into kernels for the CPU, CUDA, AMD and Level Zero, from a build script.
//!
//! [`Build`] compiles a program for each [`Target`], and [`Compiler`] makes a single image.
//!
//! The source includes `offload_kernel.h`, and `offload_mailbox.h` to call the host. The crate then
//! embeds all images as one program, with `offload_rt::include_program!("kernels")`.
//!
//! ```no_run
//! fn main() -> Result<(), offload_build::Error> {
//!     offload_build::Build::new("kernels").source("src/kernels.c").glsl("src/saxpy.comp").compile()
//! }
//! ```
//!
//! Images that are compiled already need no compiler:
//!
//! ```
//! use offload_build::{Build, Target};
//!
//! let folder = tempfile::tempdir()?;
//! let ptx = folder.path().join("mine.ptx");
//! std::fs::write(&ptx, ".version 7.0")?;
//! Build::new("kernels").image(Target::Cuda("sm_80".into()), ptx).out_dir(folder.path()).compile()?;
//! assert!(folder.path().join("kernels.rs").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![allow(clippy::needless_doctest_main, reason = "a build script has one")]

mod bundle;
mod compiler;
mod error;
mod job;
mod libclc;
mod program;
mod ptx;
mod target;
mod tool;

pub use compiler::Compiler;
pub use error::Error;
pub use program::Build;
pub use target::Target;
