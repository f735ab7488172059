//! Runs PTX on the interpreter, over the model's memory.

use crate::objects::memory::AllocationView;
use crate::settings::Settings;
use crate::{Access, Address, Code, Fault, Launch, MemoryKind, Place, Reason, Result, model};
use offload_sim_ptx::{self as ptx, Allocation, FaultKind, Residence};
use std::io::Write;

#[derive(Debug)]
pub(crate) struct Interpreted(pub(crate) ptx::Module);

/// A device's memory, as one launch sees it.
struct Memory<'a> {
    launch: &'a Launch<'a>,
    /// What the kernel has reached by other ways than its arguments. It is in use until the end.
    reached: Vec<AllocationView>,
    pinned: Residence,
}

// SAFETY: a view's lease keeps its bytes, and is held until the launch ends or frees them. Its
// two addresses have the same alignment.
unsafe impl ptx::Device for Memory<'_> {
    fn find(&mut self, address: u64) -> std::result::Result<Allocation, String> {
        // A stream-ordered free may have taken an argument's memory out of the model by now.
        let view = match self.launch.views.iter().find(|view| view.contains(address)) {
            Some(view) => view,
            None => match model().lock().view(self.launch.device, address) {
                Ok(Some(view)) => self.reached.push_mut(view),
                Ok(None) => return Err("outside any allocation".into()),
                Err(fault) => return Err(format!("but {}", fault.message)),
            },
        };
        let residence = match view.place {
            _ if view.access == Access::Read => Residence::ReadOnly,
            Place::Device(_) => Residence::Device,
            Place::Managed => Residence::Host,
            Place::Pinned | Place::Pageable => self.pinned,
        };
        Ok(Allocation { start: view.start, bytes: view.bytes, host: view.host, residence })
    }

    fn allocate(&mut self, bytes: u64) -> u64 {
        model().lock().allocate(self.launch.device, MemoryKind::Device, bytes).unwrap_or(0)
    }

    fn free(&mut self, address: u64) -> std::result::Result<(), String> {
        self.reached.retain(|view| view.start != address);
        let freed =
            model().lock().free(self.launch.device, Address(address), &[MemoryKind::Device], None);
        freed.map_err(|fault| fault.message.into())
    }

    fn print(&mut self, text: &str) {
        // A kernel cannot be told that its output is closed.
        let mut output = std::io::stdout();
        _ = output.write_all(text.as_bytes()).and_then(|()| output.flush());
    }
}

/// With the code that CUDA has for the nearest fault of a GPU.
fn as_loss(fault: ptx::Fault) -> Fault {
    let reason = Reason::Lost(match fault.kind {
        FaultKind::IllegalAddress => 700,
        FaultKind::Assertion => 710,
        FaultKind::StackOverflow => 714,
        FaultKind::IllegalOperand => 715,
        FaultKind::Misaligned => 716,
        _ => 719,
    });
    match fault.kind {
        // A kernel may stop itself.
        FaultKind::Trap | FaultKind::Assertion => {
            eprintln!("offload-sim: {fault}");
            reason.expected(fault.message)
        }
        _ => reason.violation(fault.message),
    }
}

impl Code for Interpreted {
    fn global(&self, name: &str, _bytes: u64) -> Result<Option<u64>> {
        Ok(self.0.globals().iter().find(|global| global.name == name).map(ptx::Global::address))
    }

    unsafe fn run(&self, launch: &Launch<'_>) -> Result {
        let state = model().lock();
        let Settings { seed, no_host_atomics, lenient, .. } = state.settings;
        drop(state);
        let pinned = if no_host_atomics { Residence::HostWithoutAtomics } else { Residence::Host };
        let places = launch.kernel.parameters.iter();
        let for_interpreter = ptx::Launch {
            kernel: &launch.kernel.name,
            grid: launch.geometry.grid,
            block: launch.geometry.block,
            dynamic_memory: launch.geometry.dynamic_memory,
            arguments: &Vec::from_iter(places.map(|place| &launch.arguments[place.clone()])),
            seed,
            is_lenient: lenient,
        };
        let mut memory = Memory { launch, reached: Vec::new(), pinned };
        let instructions = self.0.run(&for_interpreter, &mut memory).map_err(as_loss)?;
        model().lock().instructions += instructions;
        Ok(())
    }
}
