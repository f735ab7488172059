//! A list of commands in a driver's own form.

use crate::{Command, GraphHandle, Result};
use std::any::Any;

/// Commands that [`Device::compile`](crate::Device::compile) has prepared, so that a
/// [`Command::Replay`] submits them all at once, on any queue of the device.
///
/// The memory that the commands name may be freed between replays. The runtime then updates those
/// commands before the next replay, or destroys the graph. Their kernels outlive it.
///
/// # Safety
/// - A replay runs the commands in order, and each sees the results of the earlier ones.
/// - The handle stays valid until the graph is [destroyed](Self::destroy) or dropped.
pub unsafe trait Graph: Any + Send + Sync {
    /// What a replay names.
    fn handle(&self) -> GraphHandle;

    /// Replaces the command at `index`, and says whether it could. If not, or if this fails, the
    /// runtime destroys the graph and compiles a new one.
    ///
    /// # Safety
    /// - No replay of the graph is unfinished.
    /// - `command` is valid, and differs from the one that it replaces only in its places, its
    ///   pattern's bytes and its arguments' bytes.
    unsafe fn update(&mut self, _index: usize, _command: Command<'_>) -> Result<bool> {
        Ok(false)
    }

    /// Releases the graph.
    ///
    /// # Safety
    /// No replay of it is unfinished, and nothing calls it afterwards.
    unsafe fn destroy(&mut self) -> Result<()>;
}
