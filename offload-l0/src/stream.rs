//! Command lists as the streams of `offload-stream`.

use crate::calls::ze;
use crate::command::append_command;
use crate::event::Event;
use crate::gpu::Gpu;
use crate::graph::LevelZeroGraph;
use crate::list::{List, append};
use offload_hal::{
    Command, CommandList, DeviceClass, EventKind, Extent, GraphHandle, Memory, MemoryKind,
    Progress, Result,
};
use offload_stream::{Limits, Streams};
use std::time::Duration;

// SAFETY: a `List` runs its commands in order, and appending one copies its arguments.
unsafe impl Streams for Gpu {
    type Stream = List;
    type Event = Event;

    fn limits(&self) -> &Limits {
        &self.adapter.features.limits
    }

    #[inline(always)]
    unsafe fn submit(&self, list: &mut List, command: &Command<'_>) -> Result<()> {
        // SAFETY: the caller guarantees that the command is valid and within the limits, and that the
        // list is this device's.
        unsafe {
            match *command {
                Command::Replay { graph, .. } => LevelZeroGraph::of(graph).replay(list),
                _ => append_command(self, list, command),
            }
        }
    }

    unsafe fn prepare_replay(&self, graph: GraphHandle) -> Result<Option<&CommandList>> {
        // SAFETY: the replay is valid, so the graph outlives it and its commands are valid.
        unsafe { LevelZeroGraph::of(graph).prepare() }
    }

    fn can_wait_for(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// On an in-order list, Intel's driver makes a small linear copy between the host and a discrete card
    /// on the CPU, once the list is idle. The sizes are above those that it uses.
    fn copy_would_block(
        &self,
        list: &mut List,
        ends: [Option<MemoryKind>; 2],
        extent: Extent,
    ) -> bool {
        use MemoryKind::{Device, Host};
        let most_bytes = match ends {
            [Some(Device), Some(Host)] => 64 << 10,
            [Some(Device), None] => 4 << 20,
            [Some(Host) | None, Some(Device)] => 4 << 10,
            _ => 0,
        };
        let is_discrete = self.adapter.properties.class == DeviceClass::DiscreteGpu;
        extent.rows() == 1
            && extent.width <= most_bytes
            && is_discrete
            && self.adapter.features.in_order_lists
            && !list.is_idle(self)
    }

    fn allocate_pinned(&self, size: u64) -> Result<Memory> {
        self.allocate(MemoryKind::Host, size)
    }

    unsafe fn free_pinned(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller guarantees that the memory came from `allocate_pinned`, and is idle.
        unsafe { self.free(memory) }
    }

    fn create_event(&self, kind: EventKind) -> Result<Event> {
        self.events.take(kind)
    }

    unsafe fn destroy_event(&self, event: &Event) -> Result<()> {
        self.events.recycle(event);
        Ok(())
    }

    fn synchronize(&self, list: &mut List) -> Result<()> {
        list.synchronize(self)
    }

    unsafe fn destroy_stream(&self, list: &mut List) -> Result<()> {
        // SAFETY: the caller guarantees that the list is idle, and is not used again.
        unsafe { list.destroy(self) }
    }

    unsafe fn record(&self, list: &mut List, event: &Event) -> Result<()> {
        // SAFETY: the caller guarantees that no unfinished command refers to the event.
        unsafe { list.record(self, event) }
    }

    unsafe fn wait_for(&self, list: &mut List, event: &Event) -> Result<()> {
        // SAFETY: the caller guarantees that the event is recorded, and keeps it as it is.
        list.append(self, Some(event), |slot| unsafe {
            match slot.signal.is_null() {
                true => ze!(
                    self.loader(),
                    zeCommandListAppendWaitOnEvents,
                    slot.list,
                    slot.wait_count,
                    slot.waits
                ),
                false => append!(self, slot, zeCommandListAppendBarrier),
            }
        })
    }

    fn poll(&self, event: &Event) -> Result<Progress> {
        event.wait(self.loader(), Some(Duration::ZERO))
    }

    fn wait(&self, event: &Event, timeout: Option<Duration>) -> Result<Progress> {
        event.wait(self.loader(), timeout)
    }

    fn elapsed(&self, start: &Event, end: &Event) -> Result<Duration> {
        end.elapsed_since(&self.adapter, start)
    }
}
