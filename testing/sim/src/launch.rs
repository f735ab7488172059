//! Kernel launches: their limits, and the memory that their arguments name.

use crate::code::Window;
use crate::model::unknown;
use crate::worker::Work;
use crate::{Access, Function, Handle, Launch, MemoryKind, Place, Reason, Result, State, require};

/// What a vendor's device accepts.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    /// Threads of a whole block.
    pub block_threads: u32,
    /// Threads of the whole grid in each dimension.
    pub dimension_threads: u64,
    /// Static and dynamic block memory together.
    pub block_memory: u64,
    /// The same, for a function that has opted into more.
    pub block_memory_opt_in: u64,
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    /// Block memory beyond the kernel's own.
    pub dynamic_memory: u64,
}

/// A kernel with the shape and the arguments of one launch.
#[derive(Clone, Debug)]
pub struct KernelCall {
    function: Handle,
    geometry: Geometry,
    limits: Limits,
    arguments: Vec<u8>,
}

impl KernelCall {
    /// Takes the arguments laid out as the image says.
    ///
    /// # Safety
    /// The kernel may be run with these arguments.
    pub unsafe fn new(
        function: Handle,
        geometry: Geometry,
        limits: Limits,
        arguments: Vec<u8>,
    ) -> Self {
        Self { function, geometry, limits, arguments }
    }
}

fn volume(shape: [u32; 3]) -> u64 {
    shape.map(u64::from).iter().product()
}

impl Function {
    /// The most threads in one of its blocks.
    pub fn most_threads(&self, limits: &Limits) -> u32 {
        self.program.kernel.most_threads.unwrap_or(u32::MAX).min(limits.block_threads)
    }

    /// The most dynamic block memory that a launch may ask for now.
    pub fn most_dynamic_memory(&self, limits: &Limits) -> u64 {
        let default = limits.block_memory.saturating_sub(self.program.kernel.block_memory);
        self.dynamic_memory_limit.unwrap_or(default)
    }

    fn check(&self, Geometry { grid, block, dynamic_memory }: Geometry, limits: &Limits) -> Result {
        for axis in 0..3 {
            require((1..=limits.grid[axis]).contains(&grid[axis]), "the grid is out of range")?;
            require((1..=limits.block[axis]).contains(&block[axis]), "the block is out of range")?;
            let threads = u64::from(grid[axis]) * u64::from(block[axis]);
            require(threads <= limits.dimension_threads, "grid times block is too large")?;
        }
        require(volume(block) <= self.most_threads(limits).into(), "too many threads in a block")?;
        require(dynamic_memory <= self.most_dynamic_memory(limits), "too much dynamic memory")
    }
}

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
    pub(crate) fn window(&self, device: usize, address: u64) -> Result<Option<Window>> {
        self.check_reach(device, address)?;
        let found = self.region_at(device, address);
        Ok(found.map(|(region, offset)| Window::new(device, address - offset, region)))
    }

    /// Checks a launch, and gives the memory that its arguments point into.
    pub(crate) fn check_launch(&self, device: usize, call: &KernelCall) -> Result<Vec<Window>> {
        let function = self.functions.get(&call.function);
        let function = function.ok_or_else(|| unknown("function", call.function))?;
        if function.device != device {
            return Err(Reason::InvalidHandle.violation("the function is another device's"));
        }
        function.check(call.geometry, &call.limits)?;
        let kernel = &function.program.kernel;
        let (given, wanted) = (call.arguments.len(), kernel.argument_bytes());
        if given != wanted {
            let breach = format!("{} takes {wanted} bytes of arguments, not {given}", kernel.name);
            return Err(Reason::InvalidValue.violation(breach));
        }
        // An argument counts as a pointer if it looks like one, since images do not reliably say.
        let mut windows = Vec::new();
        for parameter in &kernel.parameters {
            if let Ok(word) = call.arguments[parameter.clone()].try_into() {
                windows.extend(self.window(device, u64::from_ne_bytes(word))?);
            }
        }
        Ok(windows)
    }

    /// Queues a kernel.
    pub fn launch(&mut self, stream: Handle, call: KernelCall) -> Result {
        let device = self.stream_device(stream)?;
        let windows = self.check_launch(device, &call)?;
        let KernelCall { function, geometry, arguments, .. } = call;
        let function = &self.functions[&function];
        let (program, module) = (function.program.clone(), function.module);
        let name = &program.kernel.name;
        self.log(|| {
            let [grid, block] =
                [geometry.grid, geometry.block].map(|[x, y, z]| format!("{x},{y},{z}"));
            let hex: String = arguments.iter().map(|byte| format!("{byte:02x}")).collect();
            let (dynamic, bytes) = (geometry.dynamic_memory, arguments.len());
            let shape = format!("grid={grid} block={block} dynamic={dynamic}");
            format!("launch device={device} name={name} {shape} bytes={bytes} arguments={hex}")
        });
        let mut leases = Vec::from_iter(windows.iter().map(|window| window.lease.clone()));
        leases.push(self.modules[&module].in_use.clone());
        let run = move || {
            let (kernel, arguments, windows) = (&program.kernel, &arguments[..], &windows[..]);
            // SAFETY: whoever made the `KernelCall` vouched for the arguments.
            unsafe { program.code.run(&Launch { device, kernel, geometry, arguments, windows }) }
        };
        self.enqueue(stream, Work::Kernel { run: Box::new(run), leases }).map(drop)
    }
}
