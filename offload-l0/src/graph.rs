//! Graphs as regular command lists, which an immediate list executes.
//!
//! A list must not be executed again while it is pending, and a replay must not wait. So a graph has
//! a ring of *instances*: lists with the same commands, each with an event that its execution
//! signals. The ring grows when all of them are pending, up to a limit past which the queue submits
//! the plain commands.

use crate::command::append_command;
use crate::event::Event;
use crate::gpu::Gpu;
use crate::list::List;
use offload_hal::{CommandList, Error, ErrorKind, EventKind, Graph, GraphHandle, Result, lock};
use offload_stream::{LoweredList, StagingPool};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A device that is this many replays behind has work enough to hide what the plain commands cost.
const MOST_INSTANCES: usize = 8;

/// Its handle is its address. A closed list cannot be changed, so it takes no updates.
pub(crate) struct LevelZeroGraph {
    gpu: Arc<Gpu>,
    lowered: LoweredList<Gpu>,
    /// In the order of their last executions, which is also the order in which those end.
    instances: Mutex<VecDeque<Instance>>,
}

struct Instance {
    list: List,
    finished: Event,
    /// It has been executed, and `finished` has not been seen signalled since.
    is_pending: bool,
}

impl Instance {
    /// # Safety
    /// The commands are valid for the device, and within its limits.
    unsafe fn record(gpu: &Gpu, commands: &CommandList) -> Result<Self> {
        let mut list = List::regular(gpu)?;
        let mut record = || {
            for command in commands.iter() {
                // SAFETY: the caller vouches for the command, and the list is new.
                unsafe { append_command(gpu, &mut list, &command) }?;
            }
            list.close(gpu)?;
            gpu.events.take(EventKind::Plain)
        };
        match record() {
            Ok(finished) => Ok(Self { list, finished, is_pending: false }),
            // SAFETY: the list has never been executed, and is dropped.
            Err(error) => Err(error.with_cleanup(unsafe { list.destroy(gpu) })),
        }
    }
}

impl LevelZeroGraph {
    /// # Safety
    /// The commands are valid copies, fills and launches for `gpu`, whose pool `staging` is.
    pub(crate) unsafe fn compile(
        gpu: &Arc<Gpu>,
        staging: &Arc<StagingPool<Gpu>>,
        commands: &CommandList,
    ) -> Result<Box<Self>> {
        let mut lowered = LoweredList::new(staging, &gpu.adapter.features.limits, commands)?;
        // SAFETY: the pieces of valid commands are valid, and within the limits.
        match unsafe { Instance::record(gpu, lowered.commands()) } {
            Ok(first) => {
                let instances = Mutex::new(VecDeque::from([first]));
                Ok(Box::new(Self { gpu: Arc::clone(gpu), lowered, instances }))
            }
            Err(error) => {
                // SAFETY: none of the commands was submitted, and they are dropped.
                unsafe { lowered.destroy() };
                Err(error)
            }
        }
    }

    /// # Safety
    /// The handle is that of a graph of this back end, which is not destroyed while the result is used.
    pub(crate) unsafe fn of<'a>(GraphHandle(address): GraphHandle) -> &'a Self {
        // SAFETY: the graph is boxed, so it stays at this address.
        unsafe { &*std::ptr::with_exposed_provenance(address as usize) }
    }

    /// Puts an idle instance first in the ring. If there can be none, it gives the plain commands.
    ///
    /// # Safety
    /// The graph's commands are valid.
    pub(crate) unsafe fn prepare(&self) -> Result<Option<&CommandList>> {
        let mut instances = lock(&self.instances);
        if let Some(oldest) = instances.front_mut() {
            if oldest.is_pending {
                let progress = oldest.finished.wait(self.gpu.loader(), Some(Duration::ZERO))?;
                oldest.is_pending = !progress.is_complete();
            }
            if !oldest.is_pending {
                return Ok(None);
            }
        }
        if instances.len() == MOST_INSTANCES {
            return Ok(Some(self.lowered.commands()));
        }
        // SAFETY: the caller guarantees that the commands are valid, and they have been lowered.
        instances.push_front(unsafe { Instance::record(&self.gpu, self.lowered.commands()) }?);
        Ok(None)
    }

    /// Executes the instance that [`prepare`](Self::prepare) has put first.
    ///
    /// # Safety
    /// The graph's commands are valid, and `on` is an immediate list of its device.
    pub(crate) unsafe fn replay(&self, on: &mut List) -> Result<()> {
        let (gpu, mut instances) = (&*self.gpu, lock(&self.instances));
        let Some(Instance { list, finished, is_pending: is_pending @ false }) =
            instances.front_mut()
        else {
            let message = "the graph is being replayed by a queue that this one does not follow";
            return Err(Error::new(ErrorKind::InvalidArgument, "replay", message));
        };
        // SAFETY: the instance is closed and idle, and only its executions refer to its event.
        unsafe { on.execute(gpu, list, finished) }?;
        *is_pending = true;
        instances.rotate_left(1);
        Ok(())
    }
}

// SAFETY: the lists are in order, and the graph is boxed from the start, so its address is stable.
unsafe impl Graph for LevelZeroGraph {
    fn handle(&self) -> GraphHandle {
        GraphHandle(std::ptr::from_ref(self).expose_provenance() as u64)
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        let (gpu, instances) = (&*self.gpu, std::mem::take(&mut *lock(&self.instances)));
        // SAFETY: the caller guarantees that no replay is unfinished, and that none follows.
        unsafe {
            self.lowered.destroy();
            Error::collect(instances.into_iter().map(|mut instance| {
                gpu.events.recycle(&instance.finished);
                instance.list.destroy(gpu)
            }))
        }
    }
}
