//! A command list that runs in order: an immediate one for a queue, or a regular one for a graph.
//!
//! Where the driver cannot do that, each command signals an event that the next waits for. An event
//! returns to its pool once the next one has been seen signalled, and never before.

use crate::calls::{Handle, typed, ze};
use crate::event::Event;
use crate::gpu::Gpu;
use level_zero_sys::*;
use offload_hal::{EventKind, Result};
use offload_stream::released;
use std::collections::VecDeque;
use std::ptr::null_mut;
use std::time::Duration;

pub(crate) struct List {
    handle: Handle<_ze_command_list_handle_t>,
    /// The events of the commands that are not known to be over, oldest first.
    chain: VecDeque<Event>,
    /// Whether the chain's last event stands for everything in the list.
    is_chain_whole: bool,
}

/// What every command is appended with.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) list: ze_command_list_handle_t,
    pub(crate) signal: ze_event_handle_t,
    pub(crate) wait_count: u32,
    pub(crate) waits: *mut ze_event_handle_t,
}

/// Calls a `zeCommandListAppend…` function in a [`Slot`].
macro_rules! append {
    ($gpu:expr, $slot:expr, $name:ident $(, $argument:expr)* $(,)?) => {{
        let $crate::list::Slot { list, signal, wait_count, waits } = $slot;
        $crate::calls::ze!($gpu.loader(), $name, list $(, $argument)*, signal, wait_count, waits)
    }};
}
pub(crate) use append;

impl List {
    pub(crate) fn immediate(gpu: &Gpu) -> Result<Self> {
        let (loader, features, device) =
            (gpu.loader(), &gpu.adapter.features, gpu.adapter.device.0);
        let desc = typed!(
            ze_command_queue_desc_t,
            ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
            ordinal: features.compute_group,
            flags: if features.in_order_lists { ZE_COMMAND_QUEUE_FLAG_IN_ORDER } else { 0 },
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
        );
        // SAFETY: the description is whole, and the list is new when it is reset or destroyed.
        unsafe {
            let handle = Handle::create(|new| {
                ze!(
                    loader,
                    zeCommandListCreateImmediate,
                    gpu.context.0,
                    device,
                    &raw const desc,
                    new
                )
            })?;
            // The validation layer takes a list for closed until it has been reset.
            ze!(loader, zeCommandListReset, handle.0)
                .map_err(|error| error.with_cleanup(ze!(loader, zeCommandListDestroy, handle.0)))?;
            Ok(Self::new(handle))
        }
    }

    /// A list that records its commands for later. It needs a driver with in-order lists.
    pub(crate) fn regular(gpu: &Gpu) -> Result<Self> {
        let desc = typed!(
            ze_command_list_desc_t,
            ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
            commandQueueGroupOrdinal: gpu.adapter.features.compute_group,
            flags: ZE_COMMAND_LIST_FLAG_IN_ORDER,
        );
        let (context, device) = (gpu.context.0, gpu.adapter.device.0);
        // SAFETY: the description is whole, and `new` is writable.
        Handle::create(|new| unsafe {
            ze!(gpu.loader(), zeCommandListCreate, context, device, &raw const desc, new)
        })
        .map(Self::new)
    }

    fn new(handle: Handle<_ze_command_list_handle_t>) -> Self {
        Self { handle, chain: VecDeque::new(), is_chain_whole: true }
    }

    /// Ends the recording of a regular list.
    pub(crate) fn close(&mut self, gpu: &Gpu) -> Result<()> {
        // SAFETY: the list exists until it is destroyed.
        unsafe { ze!(gpu.loader(), zeCommandListClose, self.handle.0) }
    }

    /// Runs a regular list as one command of this in-order, immediate list, and then signals `finished`.
    ///
    /// # Safety
    /// - `regular` is closed and not pending, and its commands are valid.
    /// - No unfinished command refers to the event.
    pub(crate) unsafe fn execute(
        &mut self,
        gpu: &Gpu,
        regular: &mut Self,
        finished: &Event,
    ) -> Result<()> {
        let (slot, lists) = (self.bare_slot(), &raw mut regular.handle.0);
        // SAFETY: the caller guarantees that the regular list and the event are idle.
        unsafe {
            finished.arm(gpu.loader(), |signal| {
                let slot = Slot { signal, ..slot };
                append!(gpu, slot, zeCommandListImmediateAppendCommandListsExp, 1, lists)
            })
        }
    }

    fn bare_slot(&self) -> Slot {
        Slot { list: self.handle.0, signal: null_mut(), wait_count: 0, waits: null_mut() }
    }

    /// Lets `append` add one command, behind the earlier ones and `after`.
    #[inline]
    pub(crate) fn append(
        &mut self,
        gpu: &Gpu,
        after: Option<&Event>,
        append: impl FnOnce(Slot) -> Result<()>,
    ) -> Result<()> {
        let is_chained = !gpu.adapter.features.in_order_lists;
        if is_chained && !self.is_chain_whole {
            self.chain_barrier(gpu)?;
        }
        let (mut waits, mut slot) = ([null_mut(); 2], self.bare_slot());
        for event in after.into_iter().chain(self.chain.back()) {
            waits[slot.wait_count as usize] = event.handle.0;
            slot.wait_count += 1;
        }
        slot.waits = if slot.wait_count == 0 { null_mut() } else { waits.as_mut_ptr() };
        match is_chained {
            true => self.link(gpu, |signal| append(Slot { signal, ..slot })),
            false => append(slot),
        }
    }

    /// Makes `event` stand for all earlier commands.
    ///
    /// # Safety
    /// No unfinished command refers to the event.
    pub(crate) unsafe fn record(&mut self, gpu: &Gpu, event: &Event) -> Result<()> {
        let slot = self.bare_slot();
        // The event may be reset as soon as it is complete, so it cannot be part of the chain.
        self.is_chain_whole = false;
        // SAFETY: the caller guarantees that no unfinished command refers to the event.
        unsafe {
            event.arm(gpu.loader(), |signal| {
                append!(gpu, Slot { signal, ..slot }, zeCommandListAppendBarrier)
            })
        }
    }

    /// Lends the list for commands that follow the earlier ones, and precede the later ones.
    pub(crate) fn lend(&mut self, gpu: &Gpu) -> Result<ze_command_list_handle_t> {
        if !gpu.adapter.features.in_order_lists {
            self.chain_barrier(gpu)?;
            self.is_chain_whole = false;
        }
        Ok(self.handle.0)
    }

    /// Whether an in-order list is known to have finished all its commands.
    pub(crate) fn is_idle(&mut self, gpu: &Gpu) -> bool {
        let Ok(wait) = gpu.loader().zeCommandListHostSynchronize else { return false };
        // SAFETY: the list exists until it is destroyed.
        unsafe { wait(self.handle.0, 0) == ZE_RESULT_SUCCESS }
    }

    pub(crate) fn synchronize(&mut self, gpu: &Gpu) -> Result<()> {
        if gpu.adapter.features.in_order_lists {
            // SAFETY: the list exists until it is destroyed.
            return unsafe {
                ze!(gpu.loader(), zeCommandListHostSynchronize, self.handle.0, u64::MAX)
            };
        }
        if !self.is_chain_whole {
            self.chain_barrier(gpu)?;
        }
        if let Some(last) = self.chain.back() {
            while !last.wait(gpu.loader(), None)?.is_complete() {}
        }
        self.chain.drain(..).for_each(|event| gpu.events.recycle(&event));
        Ok(())
    }

    /// # Safety
    /// The list is idle, and nothing uses it afterwards.
    pub(crate) unsafe fn destroy(&mut self, gpu: &Gpu) -> Result<()> {
        // SAFETY: the caller guarantees that the list is idle, and is not used again.
        released(unsafe { ze!(gpu.loader(), zeCommandListDestroy, self.handle.0) })
    }

    /// Chains a barrier, which waits for every earlier command.
    fn chain_barrier(&mut self, gpu: &Gpu) -> Result<()> {
        let slot = self.bare_slot();
        // SAFETY: the list exists, and the event is idle.
        self.link(gpu, |signal| unsafe {
            append!(gpu, Slot { signal, ..slot }, zeCommandListAppendBarrier)
        })?;
        self.is_chain_whole = true;
        Ok(())
    }

    fn link(
        &mut self,
        gpu: &Gpu,
        append: impl FnOnce(ze_event_handle_t) -> Result<()>,
    ) -> Result<()> {
        let event = match gpu.events.take_idle(EventKind::Plain) {
            Some(event) => event,
            None => {
                self.reclaim(gpu);
                gpu.events.take(EventKind::Plain)?
            }
        };
        // SAFETY: the event is idle.
        let appended = unsafe { event.arm(gpu.loader(), append) };
        match appended {
            Ok(()) => self.chain.push_back(event),
            Err(_) => gpu.events.recycle(&event),
        }
        appended
    }

    /// Returns the finished part of the chain. An event whose successor cannot be queried stays where it is.
    fn reclaim(&mut self, gpu: &Gpu) {
        let is_over = |event: &&Event| {
            event
                .wait(gpu.loader(), Some(Duration::ZERO))
                .is_ok_and(|progress| progress.is_complete())
        };
        let count = self.chain.iter().skip(1).take_while(is_over).count();
        self.chain.drain(..count).for_each(|event| gpu.events.recycle(&event));
    }
}
