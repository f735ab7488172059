//! One CPU device.

use crate::event::HostEvent;
use crate::execute::HostGraph;
use crate::kernel::{Code, kernel_of};
use crate::memory::{Ram, describe};
use crate::module::HostModule;
use crate::plain_call;
use crate::queue::HostQueue;
use crate::team::Team;
use offload_hal::{
    CommandList, Device, Error, ErrorKind, Event, EventKind, Graph, HostPtr, HostRegistration,
    Image, KernelHandle, Memory, MemoryKind, Module, Queue, Result, VirtualMemory,
};
use std::{any::Any, sync::Arc};

pub(crate) struct HostDevice {
    pub(crate) team: Arc<Team>,
    pub(crate) ram: Arc<Ram>,
}

// SAFETY: allocations are fresh private mappings, whose device address is their host address.
unsafe impl Device for HostDevice {
    fn allocate(&self, kind: MemoryKind, size: u64, align: u64) -> Result<Memory> {
        self.ram.allocate(kind, size, align)
    }

    unsafe fn free(&self, memory: Memory) -> Result<()> {
        // SAFETY: the caller guarantees that `memory` came from `allocate`, and is idle.
        unsafe { self.ram.free(memory) }
    }

    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(HostQueue::new(&self.team)))
    }

    fn create_event(&self, kind: EventKind) -> Result<Box<dyn Event>> {
        Ok(Box::new(HostEvent::new(kind)))
    }

    unsafe fn load(&self, image: Image<'_>) -> Result<Box<dyn Module>> {
        // SAFETY: the caller trusts the image.
        Ok(Box::new(unsafe { HostModule::load(image, self.team.threads()) }?))
    }

    fn accepts(&self, image: &[u8]) -> bool {
        crate::elf::exports(image).is_ok()
    }

    unsafe fn destroy(&self) -> Result<()> {
        Ok(())
    }

    fn virtual_memory(&self, _kind: MemoryKind) -> Option<&dyn VirtualMemory> {
        Some(&*self.ram)
    }

    fn host_registration(&self) -> Option<&dyn HostRegistration> {
        Some(self)
    }

    fn can_copy_from(&self, peer: &dyn Device) -> bool {
        (peer as &dyn Any).is::<Self>()
    }

    unsafe fn compile(&self, commands: &CommandList) -> Result<Option<Box<dyn Graph>>> {
        // SAFETY: the caller guarantees that the commands are valid.
        Ok(Some(Box::new(unsafe { HostGraph::new(commands) }?)))
    }

    unsafe fn call(&self, kernel: KernelHandle, words: &[u64]) -> Result<()> {
        // SAFETY: the caller guarantees that the kernel is loaded, and takes these words.
        unsafe {
            let Code::Plain(function) = kernel_of(kernel).code else {
                return Err(Error::new(
                    ErrorKind::Unsupported,
                    "call",
                    "the kernel runs over a grid",
                ));
            };
            plain_call::check_count(words.len())?;
            plain_call::call(
                function,
                std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)),
            );
        }
        Ok(())
    }
}

// SAFETY: the CPU reaches the caller's memory as it is.
unsafe impl HostRegistration for HostDevice {
    unsafe fn register(&self, start: HostPtr, size: u64) -> Result<Memory> {
        Ok(describe(start.as_ptr(), size, MemoryKind::Host))
    }

    unsafe fn unregister(&self, _memory: Memory) -> Result<()> {
        Ok(())
    }
}
