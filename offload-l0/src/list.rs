//! An immediate command list that runs in order.
//!
//! Where the driver cannot do that, each command signals an event that the next waits for. An event
//! returns to its pool once the next one has been seen signalled, and never before.

use crate::calls::{Handle, typed, ze};
use crate::device::Gpu;
use crate::event::Event;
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
    pub(crate) fn create(gpu: &Gpu) -> Result<Self> {
        let (loader, traits, device) = (gpu.loader(), &gpu.adapter.traits, gpu.adapter.device.0);
        let wish = typed!(
            ze_command_queue_desc_t,
            ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
            ordinal: traits.compute_group,
            flags: if traits.in_order_lists { ZE_COMMAND_QUEUE_FLAG_IN_ORDER } else { 0 },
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
                    &raw const wish,
                    new
                )
            })?;
            // The validation layer takes a list for closed until it has been reset.
            ze!(loader, zeCommandListReset, handle.0)
                .map_err(|error| error.with_cleanup(ze!(loader, zeCommandListDestroy, handle.0)))?;
            Ok(Self { handle, chain: VecDeque::new(), is_chain_whole: true })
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
        let is_chained = !gpu.adapter.traits.in_order_lists;
        if is_chained && !self.is_chain_whole {
            self.fence(gpu)?;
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
        // SAFETY: the caller's contract.
        unsafe {
            event.arm(gpu, |signal| {
                append!(gpu, Slot { signal, ..slot }, zeCommandListAppendBarrier)
            })
        }
    }

    /// Lends the list for commands that follow the earlier ones, and precede the later ones.
    pub(crate) fn lend(&mut self, gpu: &Gpu) -> Result<ze_command_list_handle_t> {
        if !gpu.adapter.traits.in_order_lists {
            self.fence(gpu)?;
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
        if gpu.adapter.traits.in_order_lists {
            // SAFETY: the list exists until it is destroyed.
            return unsafe {
                ze!(gpu.loader(), zeCommandListHostSynchronize, self.handle.0, u64::MAX)
            };
        }
        if !self.is_chain_whole {
            self.fence(gpu)?;
        }
        if let Some(last) = self.chain.back() {
            while !last.wait(gpu, None)?.is_complete() {}
        }
        self.chain.drain(..).for_each(|event| gpu.events.recycle(&event));
        Ok(())
    }

    /// # Safety
    /// The list is idle, and nothing uses it afterwards.
    pub(crate) unsafe fn destroy(&mut self, gpu: &Gpu) -> Result<()> {
        // SAFETY: the caller's contract.
        released(unsafe { ze!(gpu.loader(), zeCommandListDestroy, self.handle.0) })
    }

    /// Chains a barrier, which waits for every earlier command.
    fn fence(&mut self, gpu: &Gpu) -> Result<()> {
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
        let idle = || gpu.events.take_idle(EventKind::Plain);
        let event = idle().or_else(|| self.reclaim(gpu).then(idle).flatten());
        let event = event.map_or_else(|| gpu.events.create(gpu, EventKind::Plain), Ok)?;
        // SAFETY: the event is idle.
        let appended = unsafe { event.arm(gpu, append) };
        match appended {
            Ok(()) => self.chain.push_back(event),
            Err(_) => gpu.events.recycle(&event),
        }
        appended
    }

    /// Whether any event came back. One whose successor cannot be queried stays where it is.
    fn reclaim(&mut self, gpu: &Gpu) -> bool {
        let is_over = |event: &&Event| {
            event.wait(gpu, Some(Duration::ZERO)).is_ok_and(|progress| progress.is_complete())
        };
        let count = self.chain.iter().skip(1).take_while(is_over).count();
        self.chain.drain(..count).for_each(|event| gpu.events.recycle(&event));
        count > 0
    }
}
