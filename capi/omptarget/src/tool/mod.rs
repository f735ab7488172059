//! OMPT, the interface for profilers and other tools (OpenMP 5.2, chapter 19).
//!
//! libomp finds the tool and keeps its callbacks. This library asks libomp for them, and calls them
//! for what happens on devices. No callback runs under a lock of ours. Every place that reports
//! first asks [`is_attached`], and does nothing else without a tool.
//!
//! | Module | Job |
//! |---|---|
//! | [`scope`] | reports a construct or a routine, with its data operations and its launch |
//! | [`lifetime`] | reports a device's first use, its images and its end |
//! | [`entry_points`] | the functions through which a tool traces a device |
//! | [`tracer`] | one device's trace buffers |
//! | [`timing`] | the times of operations |
//! | [`record`] | the kinds of event, and their trace records |
//! | [`connection`] | the link to libomp, and the callbacks' types |

mod connection;
mod entry_points;
mod lifetime;
mod record;
mod scope;
mod timing;
mod tracer;

pub(crate) use connection::{connect, disconnect, is_attached};
pub(crate) use lifetime::{finalize_devices, report_load};
pub(crate) use record::{Construct, DataOperation, Place};
pub(crate) use scope::{Caller, Scope};
