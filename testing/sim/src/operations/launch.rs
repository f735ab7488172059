//! Kernel launches, and the memory that their arguments name.

use crate::objects::memory::AllocationView;
use crate::objects::work::Work;
use crate::{Access, Handle, KernelCall, Launch, MemoryKind, Place, Reason, Result, State};
use crate::{require, unknown_handle};

impl State {
    /// Checks that code running on `device` could touch the memory at an address, if there is any.
    pub(crate) fn check_reach(&self, device: usize, address: u64) -> Result {
        let Some((region, _)) = self.region_at(device, address) else { return Ok(()) };
        require(region.allows(device, Access::Read), "access to the mapping was not granted")?;
        let is_reachable = match region.place() {
            Place::Device(owner) if owner != device && region.kind != MemoryKind::Mapping => {
                self.devices[device].peers.contains(&owner)
            }
            _ => true,
        };
        require(is_reachable, "the memory is another device's, and peer access is off")
    }

    /// The memory around an address, if there is any. Code on `device` must be able to reach it.
    pub(crate) fn view(&self, device: usize, address: u64) -> Result<Option<AllocationView>> {
        self.check_reach(device, address)?;
        let found = self.region_at(device, address);
        Ok(found.map(|(region, offset)| AllocationView::new(device, address - offset, region)))
    }

    /// Checks a launch, and gives the memory that its arguments point into.
    pub(crate) fn check_launch(
        &self,
        device: usize,
        call: &KernelCall,
    ) -> Result<Vec<AllocationView>> {
        let function = self.functions.get(&call.function);
        let function = function.ok_or_else(|| unknown_handle("function", call.function))?;
        if function.device != device {
            return Err(Reason::InvalidHandle.violation("the function is another device's"));
        }
        function.check(call.geometry, &call.limits)?;
        let kernel = &function.program.kernel;
        if kernel.needs_hostcall && self.settings.no_host_atomics {
            return Err(Reason::NotSupported.expected("a hostcall buffer needs PCIe atomics"));
        }
        let (given, wanted) = (call.arguments.len(), kernel.argument_bytes());
        if given != wanted {
            let breach = format!("{} takes {wanted} bytes of arguments, not {given}", kernel.name);
            return Err(Reason::InvalidValue.violation(breach));
        }
        // An argument counts as a pointer if it looks like one, since images do not reliably say.
        let mut views = Vec::new();
        for parameter in &kernel.parameters {
            if let Ok(word) = call.arguments[parameter.clone()].try_into() {
                views.extend(self.view(device, u64::from_ne_bytes(word))?);
            }
        }
        Ok(views)
    }

    /// Queues a kernel.
    pub fn launch(&mut self, stream: Handle, call: KernelCall) -> Result {
        let device = self.stream_device(stream)?;
        let views = self.check_launch(device, &call)?;
        let KernelCall { function, geometry, arguments, .. } = call;
        let function = &self.functions[&function];
        let (program, module) = (function.program.clone(), function.module);
        let name = &program.kernel.name;
        self.log(|| {
            let [grid, block] =
                [geometry.grid, geometry.block].map(|[x, y, z]| format!("{x},{y},{z}"));
            let hex: String = arguments.iter().map(|byte| format!("{byte:02x}")).collect();
            let (dynamic, bytes) = (geometry.dynamic_memory, arguments.len());
            let mut shape = format!("grid={grid} block={block} dynamic={dynamic}");
            if program.kernel.has_dynamic_stack {
                shape += &format!(" stack={}", self.limit(device, 0).unwrap_or(0));
            }
            format!("launch device={device} name={name} {shape} bytes={bytes} arguments={hex}")
        });
        let mut leases = Vec::from_iter(views.iter().map(|view| view.lease.clone()));
        leases.push(self.modules[&module].in_use.clone());
        let run = move || {
            let (kernel, arguments, views) = (&program.kernel, &arguments[..], &views[..]);
            // SAFETY: a `KernelCall` holds only arguments with which its kernel may be run.
            unsafe { program.code.run(&Launch { device, kernel, geometry, arguments, views }) }
        };
        self.enqueue(stream, Work::Kernel { run: Box::new(run), leases }).map(drop)
    }
}
