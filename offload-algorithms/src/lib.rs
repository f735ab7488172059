//! Map, reduce, scan, radix sort and transpose, on any device and over buffers of any length.
//!
//! [`Map`], [`BinaryMap`], [`Reduce`], [`Scan`], [`Sort`] and [`Transpose`] are each loaded once for a
//! device, and then run on any of its queues. A run does not wait, and takes its temporaries from
//! the device's pool. It names its target before its source, as a queue's copies do.
//!
//! ```
//! use offload_algorithms::{Scan, Sort};
//! use offload_rt::Device;
//!
//! let device = Device::best()?;
//! let (sort, scan) = (Sort::<u32>::new(&device)?, Scan::sum(&device)?);
//!
//! let queue = device.queue()?;
//! let (mut sizes, mut offsets) = (queue.upload(&[30, 10, 20])?, queue.zeros(3)?);
//! sort.run(&queue, &mut sizes)?;
//! scan.exclusive(&queue, &mut offsets, &sizes)?;
//! assert_eq!(queue.download(&offsets)?.wait()?, [0, 10, 30]);
//! # Ok::<(), offload_rt::Error>(())
//! ```
//!
//! All are written in [`offload_rt::lang`], and so are the operators that you give them.

#![forbid(unsafe_code)]

mod lengths;
mod map;
pub mod operators;
mod reduce;
mod scan;
mod sort;
mod transpose;

pub use map::{BinaryMap, Map};
pub use reduce::Reduce;
pub use scan::Scan;
pub use sort::{Key, Sort};
pub use transpose::Transpose;
