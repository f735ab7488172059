//! Lists of commands in their back end's own form, and replays of them.

use super::children::{Child, DestroyOnDrop};
use super::module::KeepLoaded;
use super::{Device, Queue};
use crate::diagnostics::event;
use offload_hal::{self as hal, Command, CommandList, GraphHandle, Result, Seq};
use offload_queue::{Fence, Fences, Pace};
use std::sync::{Arc, PoisonError};

/// A back end's graph. It is destroyed once this is dropped and its last replay is over.
pub(crate) struct CompiledGraph {
    device: Device,
    graph: Child<dyn hal::Graph>,
    handle: GraphHandle,
    commands: usize,
    last_replay: Option<Fence>,
    /// `None` only while this is dropped.
    owned: Option<Owned>,
}

/// The fields are dropped in this order, so the graph goes before its kernels.
struct Owned {
    _graph: DestroyOnDrop<dyn hal::Graph>,
    _modules: Arc<[KeepLoaded]>,
}

impl CompiledGraph {
    /// `None` if the back end has no form of its own for these commands.
    ///
    /// # Safety
    /// The commands are as the HAL's `compile` requires, and `modules` holds their kernels.
    pub(crate) unsafe fn new(
        device: &Device,
        commands: &CommandList,
        modules: &Arc<[KeepLoaded]>,
    ) -> Result<Option<Self>> {
        // SAFETY: the caller vouches for the commands.
        let compile = || unsafe { device.state.hal().compile(commands) };
        let _active = device.backend().guards.acquire.enter("replay")?;
        let Some(graph) = ask_driver(device, compile)? else { return Ok(None) };
        let handle = graph.handle();
        // SAFETY: `drop` keeps the guard until the last replay is over, and no other can be unfinished.
        let (graph, guard) = unsafe { device.state.graphs.insert(graph) };
        Ok(Some(Self {
            device: device.clone(),
            graph,
            handle,
            commands: commands.len(),
            last_replay: None,
            owned: Some(Owned { _graph: guard, _modules: Arc::clone(modules) }),
        }))
    }

    /// Looks, without blocking, whether its replays are over.
    pub(crate) fn is_idle(&self) -> bool {
        self.last_replay.as_ref().is_none_or(Fence::check_passed)
    }

    /// Replaces some commands, and says whether it could. If not, the graph must be dropped.
    ///
    /// # Safety
    /// It [is idle](Self::is_idle), and each change is as the HAL's `update` requires.
    pub(crate) unsafe fn update<'a>(
        &mut self,
        changes: impl Iterator<Item = (usize, Command<'a>)>,
    ) -> Result<bool> {
        let _active = self.device.backend().guards.acquire.enter("replay")?;
        let mut graph = self.graph.write().unwrap_or_else(PoisonError::into_inner);
        let Some(graph) = graph.as_mut() else { return Ok(false) };
        for (index, command) in changes {
            // SAFETY: the caller guarantees that the graph is idle, and that the change is allowed.
            if !ask_driver(&self.device, || unsafe { graph.update(index, command) })? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Makes a call that may be the first to hear of the device's loss.
fn ask_driver<T>(device: &Device, call: impl FnOnce() -> Result<T>) -> Result<T> {
    device.state.shared.check()?;
    // SAFETY: the error comes from the device's own back end.
    call().map_err(|error| unsafe { device.state.shared.observe(error) })
}

impl Drop for CompiledGraph {
    fn drop(&mut self) {
        if self.device.backend().is_inherited() {
            return std::mem::forget(self.owned.take());
        }
        Fences::from_iter(self.last_replay.take()).keep_alive(self.owned.take(), 0);
    }
}

impl Queue {
    /// # Safety
    /// The graph is this device's, and its commands are valid. The queue is ordered after the
    /// graph's earlier replays, and nothing races with this one.
    #[inline]
    pub(crate) unsafe fn replay(
        &self,
        graph: &mut CompiledGraph,
        label: Option<&Arc<str>>,
    ) -> Result<Seq> {
        event!(queue = self.id().number(), commands = graph.commands, "replay");
        let command = Command::Replay { graph: graph.handle, commands: graph.commands };
        // SAFETY: the caller vouches for the graph's commands, and for the order of its replays.
        let seq = unsafe { self.timeline.submit(&command, label, Pace::RunAhead) }?;
        graph.last_replay = Some(Fence::new(&self.timeline, seq));
        Ok(seq)
    }

    /// Submits a graph's commands one by one, as one operation.
    ///
    /// # Safety
    /// The commands are valid, none is a callback, and nothing races with them.
    pub(crate) unsafe fn replay_list(
        &self,
        commands: &CommandList,
        label: Option<&Arc<str>>,
    ) -> Result<Seq> {
        event!(queue = self.id().number(), commands = commands.len(), "replay");
        // SAFETY: the caller guarantees that the commands are valid, and that none is a callback.
        unsafe { self.timeline.submit_list(commands, label) }
    }
}
