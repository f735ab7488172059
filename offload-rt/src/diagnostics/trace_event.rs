//! Events for the `tracing` crate.

/// An event for the `tracing` crate, if that feature is on.
macro_rules! event {
    ($($fields:tt)*) => {
        #[cfg(feature = "tracing")]
        tracing::trace!(target: "offload", $($fields)*);
    };
}
pub(crate) use event;
