//! The part of oneAPI Level Zero that `offload-l0` uses, loaded at run time.
//!
//! Each function is a field of [`Loader`], which is an error if the library lacks it.
//!
//! ```
//! // SAFETY: the library is Level Zero's loader.
//! if let Ok(loader) = unsafe { level_zero_sys::Loader::new("libze_loader.so.1") } {
//!     assert!(loader.zeInit.is_ok());
//! }
//! ```

#[allow(missing_docs, missing_debug_implementations, nonstandard_style, unsafe_op_in_unsafe_fn)]
#[allow(clippy::all, clippy::undocumented_unsafe_blocks)]
#[rustfmt::skip]
mod generated;

pub use generated::*;
