//! Commands and graphs on their way to the wrapped back end.

use super::Profile;
use super::device_state::{DeviceState, HostileDevice};
use super::footprint::Entry;
use offload_hal::{
    Command, CommandList, Endpoint, Graph, GraphHandle, Peer, PitchedCopy, PitchedFill, Place,
    Result,
};
use std::sync::Arc;

fn touching(ends: impl IntoIterator<Item = (Endpoint, u64)>) -> Vec<Entry> {
    let entry = |(end, size)| match end {
        Endpoint::Place(Place { address, .. }) => Some(Entry::Touches(address.0..address.0 + size)),
        Endpoint::Pageable(_) => None,
    };
    ends.into_iter().filter_map(entry).collect()
}

impl DeviceState {
    /// Gives `then` the name by which tests fail or block the command, the command as the inner
    /// device knows it, and its footprint.
    pub(super) fn with_real_command<T>(
        &self,
        command: &Command<'_>,
        then: impl FnOnce(&'static str, &Command<'_>, Vec<Entry>) -> T,
    ) -> T {
        let span = |pitch: offload_hal::Pitch, extent| {
            let span = pitch.span(extent);
            self.controls.require(span.is_some() && extent.rows() > 1, "rows that are not apart");
            span.unwrap_or(0)
        };
        match *command {
            Command::Copy { to, from, size } => {
                let [to, from] = [to, from].map(|end| self.real_endpoint(end));
                then(
                    "copy",
                    &Command::Copy { to, from, size },
                    touching([(to, size), (from, size)]),
                )
            }
            Command::PeerCopy { to, peer, from, size } => {
                let HostileDevice(peer) = peer.downcast_ref().expect("`can_copy_from` accepted it");
                let (to, from) = (self.real_place(to), peer.real_place(from));
                let real =
                    Command::PeerCopy { to, peer: &(Arc::clone(&peer.inner) as Peer), from, size };
                then("copy_from_peer", &real, touching([(to.into(), size), (from.into(), size)]))
            }
            Command::PitchedCopy(copy) => {
                let [to, from] = [copy.to, copy.from].map(|end| self.real_endpoint(end));
                let ends = [(to, copy.to_pitch), (from, copy.from_pitch)];
                let footprint = touching(ends.map(|(end, pitch)| (end, span(pitch, copy.extent))));
                then("copy", &Command::PitchedCopy(&PitchedCopy { to, from, ..*copy }), footprint)
            }
            Command::Fill { to, pattern, size } => {
                let to = self.real_place(to);
                then("fill", &Command::Fill { to, pattern, size }, touching([(to.into(), size)]))
            }
            Command::PitchedFill { rows, pattern } => {
                let rows = &PitchedFill { to: self.real_place(rows.to), ..*rows };
                let footprint = touching([(rows.to.into(), span(rows.pitch, rows.extent))]);
                then("fill", &Command::PitchedFill { rows, pattern }, footprint)
            }
            Command::Launch { kernel, arguments, .. } => {
                let module = self.kernels.lock().unwrap()[&kernel.0];
                let words = arguments.values().filter_map(|value| value.try_into().ok());
                let pointers = words
                    .map(u64::from_ne_bytes)
                    .map(|at| Entry::Touches(at..at.saturating_add(1)));
                then("launch", command, pointers.chain([Entry::Runs(module)]).collect())
            }
            Command::Replay { graph, .. } => {
                let mut footprint = self.graphs.lock().unwrap()[&graph].concat();
                footprint.push(Entry::Runs(graph.0 as usize));
                then("replay", command, footprint)
            }
            _ => then(command.name(), command, Vec::new()),
        }
    }

    /// # Safety
    /// The commands are valid.
    pub(super) unsafe fn compile(
        self: &Arc<Self>,
        commands: &CommandList,
    ) -> Result<Option<Box<dyn Graph>>> {
        if self.profile == Profile::Discrete {
            return Ok(None);
        }
        let (mut list, mut footprints) = (CommandList::new(), Vec::new());
        for command in commands.iter() {
            self.with_real_command(&command, |_, real, footprint| {
                list.push(*real);
                footprints.push(footprint);
            });
        }
        // SAFETY: the caller guarantees that the commands are valid, and the list names the same.
        let inner =
            self.controls.create("compile", "graph", 0, || unsafe { self.inner.compile(&list) })?;
        let Some(inner) = inner else {
            return self.controls.destroy("compile", "graph", 0, || Ok(())).map(|()| None);
        };
        self.graphs.lock().unwrap().insert(inner.handle(), footprints);
        Ok(Some(Box::new(HostileGraph { inner, device: Arc::clone(self) })))
    }
}

struct HostileGraph {
    inner: Box<dyn Graph>,
    device: Arc<DeviceState>,
}

impl HostileGraph {
    fn require_idle(&self) {
        let controls = &self.device.controls;
        let running = controls.state().footprints.run(self.handle().0 as usize);
        controls.require(!running, "a graph was changed or destroyed under a pending replay");
    }
}

// SAFETY: every call goes to the inner graph, with its own names restored.
unsafe impl Graph for HostileGraph {
    fn handle(&self) -> GraphHandle {
        self.inner.handle()
    }

    unsafe fn update(&mut self, index: usize, command: Command<'_>) -> Result<bool> {
        self.require_idle();
        let Self { inner, device } = self;
        device.controls.enter("update_graph")?;
        device.with_real_command(&command, |_, real, footprint| {
            device.graphs.lock().unwrap().get_mut(&inner.handle()).unwrap()[index] = footprint;
            // SAFETY: the caller guarantees that the graph is idle, and `real` names what `command` does.
            unsafe { inner.update(index, *real) }
        })
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        self.require_idle();
        let Self { inner, device } = self;
        let footprints = device.graphs.lock().unwrap().remove(&inner.handle()).unwrap_or_default();
        let is_loaded =
            |module: &usize| device.kernels.lock().unwrap().values().any(|it| it == module);
        let lost_a_kernel = footprints
            .iter()
            .flatten()
            .any(|it| matches!(it, Entry::Runs(module) if !is_loaded(module)));
        device.controls.require(!lost_a_kernel, "a module was unloaded before a graph of it");
        // SAFETY: the caller guarantees that the graph is idle, and is not used again.
        device.controls.destroy("destroy_graph", "graph", 0, || unsafe { inner.destroy() })
    }
}
