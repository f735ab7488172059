//! Kernel launches: their limits, their arguments, and running them on the CPU.

use crate::memory::Lease;
use crate::worker::Work;
use crate::{Access, Function, Handle, MemoryKind, Place, Reason, Result, State, require};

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

/// `offload_block_range` of `offload_host.h`.
#[repr(C)]
struct BlockRange {
    first: u64,
    end: u64,
    grid: [u32; 3],
    block: [u32; 3],
    block_memory: *mut Line,
    block_memory_bytes: u64,
}

#[repr(C, align(64))]
#[derive(Clone, Copy)]
struct Line([u8; 64]);

fn lines(bytes: usize) -> Vec<Line> {
    vec![Line([0xA5; 64]); bytes / 64 + 1]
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

/// # Safety
/// `entry` is a grid kernel, and may be run with these arguments.
unsafe fn execute(entry: u64, geometry: Geometry, static_memory: u64, arguments: &[u8]) {
    let mut aligned = lines(arguments.len());
    for (line, bytes) in aligned.iter_mut().zip(arguments.chunks(64)) {
        line.0[..bytes.len()].copy_from_slice(bytes);
    }
    let mut block_memory = lines((static_memory + geometry.dynamic_memory) as usize);
    let range = BlockRange {
        first: 0,
        end: volume(geometry.grid),
        grid: geometry.grid,
        block: geometry.block,
        block_memory: block_memory.as_mut_ptr(),
        block_memory_bytes: geometry.dynamic_memory,
    };
    // SAFETY: the caller's contract.
    unsafe {
        let kernel: unsafe extern "C" fn(&BlockRange, *const Line) = std::mem::transmute(entry);
        kernel(&range, aligned.as_ptr());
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

    /// Treats an argument as a pointer if it looks like one, since images do not reliably say.
    fn translate(&self, device: usize, word: &mut [u8; 8]) -> Result<Option<Lease>> {
        let address = u64::from_ne_bytes(*word);
        self.check_reach(device, address)?;
        let inside = self.region_at(device, address);
        let just_past =
            || self.region_at(device, address.checked_sub(1)?).map(|(r, at)| (r, at + 1));
        if let Some((region, offset)) = inside.or_else(just_past) {
            *word = (region.host + offset).to_ne_bytes();
        }
        Ok(inside.map(|(region, _)| region.lease.clone()))
    }

    /// Queues a kernel, with its arguments laid out as the image says.
    ///
    /// # Safety
    /// The kernel's CPU build may be run with these arguments.
    pub unsafe fn launch(
        &mut self,
        stream: Handle,
        function: Handle,
        geometry: Geometry,
        limits: &Limits,
        mut arguments: Vec<u8>,
    ) -> Result {
        let device = self.stream_device(stream)?;
        let function = self.function(function)?;
        if function.device != device {
            return Err(Reason::InvalidHandle.violation("the function is another device's"));
        }
        function.check(geometry, limits)?;
        let (program, module) = (function.program.clone(), function.module);
        let name = &program.kernel.name;
        if arguments.len() != program.kernel.argument_bytes() {
            let (given, wanted) = (arguments.len(), program.kernel.argument_bytes());
            let breach = format!("{name} takes {wanted} bytes of arguments, not {given}");
            return Err(Reason::InvalidValue.violation(breach));
        }
        if program.entry.is_none() && !self.settings.skip_kernels {
            let breach = format!("no CPU build has all kernels of {name}'s image; register one");
            return Err(Reason::NotSupported.violation(breach));
        }
        self.log(|| {
            let [grid, block] =
                [geometry.grid, geometry.block].map(|[x, y, z]| format!("{x},{y},{z}"));
            let hex: String = arguments.iter().map(|byte| format!("{byte:02x}")).collect();
            let (dynamic, bytes) = (geometry.dynamic_memory, arguments.len());
            let shape = format!("grid={grid} block={block} dynamic={dynamic}");
            format!("launch device={device} name={name} {shape} bytes={bytes} arguments={hex}")
        });
        let mut leases = vec![self.modules[&module].code.clone()];
        for parameter in &program.kernel.parameters {
            if let Ok(word) = (&mut arguments[parameter.clone()]).try_into() {
                leases.extend(self.translate(device, word)?);
            }
        }
        let run = move || {
            if let Some(entry) = program.entry {
                // SAFETY: the caller's contract. The leases keep the code loaded.
                unsafe { execute(entry, geometry, program.kernel.block_memory, &arguments) };
            }
        };
        self.enqueue(stream, Work::Device { run: Box::new(run), leases }).map(drop)
    }
}
