//! Kernels in safe Rust, for every back end.
//!
//! `#[kernel]` turns a function into one that loads it on a device. On the CPU the kernel is that Rust,
//! run on all cores and vectorised. For a GPU it is translated when it is loaded, with no compiler
//! installed. The manual's page "Kernels in Rust" teaches the language by example.
//!
//! ```
//! use offload_rt::{Device, lang::*};
//!
//! #[kernel]
//! fn saxpy(a: f32, x: &f32, y: &mut f32) {
//!     *y += a * *x;
//! }
//!
//! let device = Device::best()?;
//! let queue = device.queue()?;
//! let (x, mut y) = (queue.upload(&[1.0, 2.0])?, queue.upload(&[10.0, 20.0])?);
//! queue.launch(&saxpy(&device)?, x.len(), (2.0, &x, &mut y))?;
//! assert_eq!(queue.download(&y)?.wait()?, [12.0, 24.0]);
//! # Ok::<(), offload_rt::Error>(())
//! ```
//!
//! | Parameter | Argument | The kernel gets |
//! |---|---|---|
//! | `T` | a `T` | the value |
//! | `&T`, `&mut T` | a buffer | its item's element; with a [`Block`], its block's |
//! | `&[T]` | a buffer | all of it, to read |
//! | `&[`[`Atomic<T>`]`]` | a mutable buffer | all of it, to change |
//! | `&mut `[`Sum<T>`], [`Min`], [`Max`] | a mutable buffer | a reduction, whose result is the first element |
//! | [`Row`], [`Chunk`], [`Tile`], [`Tile2`], [`Tile3`] | a buffer | its block's part |
//! | [`Item`], [`Block`] | none | where it is in the launch |
//!
//! [`Number`], [`Integer`] and [`Float`] list the methods of numbers.

mod code;
mod load;

pub use code::{Code, Target};
pub use offload_kernel::prelude::*;

/// What the attributes' output names. Nothing else should.
#[doc(hidden)]
pub mod generated {
    pub use super::load::load;
    pub use crate::{Device, Kernel, Reads, Result, Scalar, Writes};
    pub use offload_kernel::generated::*;
}
