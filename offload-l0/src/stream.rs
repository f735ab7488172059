//! Command lists as the streams of `offload-stream`.

use crate::calls::ze;
use crate::device::{Gpu, LevelZeroDevice};
use crate::event::Event;
use crate::kernel::Kernel;
use crate::list::{List, append};
use crate::memory::pointer;
use offload_hal::{
    Arguments, DeviceClass, Endpoint, EventKind, Geometry, KernelHandle, Memory, MemoryKind, Place,
    Progress, Result,
};
use offload_stream::{Stages, Streams};
use std::any::Any;
use std::{sync::Arc, time::Duration};

// SAFETY: a `List` runs its commands in order, and appending one copies its arguments.
unsafe impl Streams for Gpu {
    type Stream = List;
    type Event = Event;

    fn of(device: &dyn Any) -> Option<&Arc<Self>> {
        device.downcast_ref().map(|LevelZeroDevice(gpu)| gpu)
    }

    fn can_wait_for(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// On an in-order list, Intel's driver makes a small copy between the host and a discrete card
    /// on the CPU, once the list is idle. The sizes are above those that it uses.
    fn copy_would_block(&self, list: &mut List, ends: [Option<MemoryKind>; 2], size: u64) -> bool {
        use MemoryKind::{Device, Host};
        let most_bytes = match ends {
            [Some(Device), Some(Host)] => 64 << 10,
            [Some(Device), None] => 4 << 20,
            [Some(Host) | None, Some(Device)] => 4 << 10,
            _ => 0,
        };
        let is_discrete = self.adapter.properties.class == DeviceClass::DiscreteGpu;
        size <= most_bytes
            && is_discrete
            && self.adapter.traits.in_order_lists
            && !list.is_idle(self)
    }

    fn longest_pattern(&self) -> usize {
        // For each fill of a longer one, Intel's driver of 2022 keeps about 9 KiB for good.
        let traits = &self.adapter.traits;
        traits.longest_pattern.min(if traits.in_order_lists { 128 } else { 1 })
    }

    fn allocate_stage(&self, size: u64) -> Result<Memory> {
        self.allocate(MemoryKind::Host, size)
    }

    fn stages(&self) -> &Stages<Self> {
        &self.stages
    }

    unsafe fn free_stage(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.free(memory) }
    }

    fn create_event(&self, kind: EventKind) -> Result<Event> {
        self.events.take_idle(kind).map_or_else(|| self.events.create(self, kind), Ok)
    }

    unsafe fn destroy_event(&self, event: &Event) -> Result<()> {
        self.events.recycle(event);
        Ok(())
    }

    fn synchronize(&self, list: &mut List) -> Result<()> {
        list.synchronize(self)
    }

    unsafe fn destroy_stream(&self, list: &mut List) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { list.destroy(self) }
    }

    unsafe fn record(&self, list: &mut List, event: &Event) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { list.record(self, event) }
    }

    unsafe fn wait_for(&self, list: &mut List, event: &Event) -> Result<()> {
        // SAFETY: the caller's contract.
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
        event.wait(self, Some(Duration::ZERO))
    }

    fn wait(&self, event: &Event, timeout: Option<Duration>) -> Result<Progress> {
        event.wait(self, timeout)
    }

    fn elapsed(&self, start: &Event, end: &Event) -> Result<Duration> {
        end.elapsed_since(self, start)
    }

    unsafe fn copy(&self, list: &mut List, to: Endpoint, from: Endpoint, size: u64) -> Result<()> {
        let [to, from] = [to, from].map(|end| match end {
            Endpoint::Place(place) => pointer(place.address),
            Endpoint::Pageable(host) => host.as_ptr().cast(),
        });
        // SAFETY: the caller's contract.
        list.append(self, None, |slot| unsafe {
            append!(self, slot, zeCommandListAppendMemoryCopy, to, from, size as usize)
        })
    }

    unsafe fn fill(&self, list: &mut List, to: Place, pattern: &[u8], size: u64) -> Result<()> {
        let (to, start, size) = (pointer(to.address), pattern.as_ptr().cast(), size as usize);
        // SAFETY: the caller's contract.
        list.append(self, None, |slot| unsafe {
            append!(self, slot, zeCommandListAppendMemoryFill, to, start, pattern.len(), size)
        })
    }

    unsafe fn launch(
        &self,
        list: &mut List,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { Kernel::of(kernel).launch(self, list, geometry, arguments) }
    }
}
