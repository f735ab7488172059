//! What LLVM's device runtime, which is linked into every GPU image, expects of the host.

mod ceremony;
mod geometry;

pub(crate) use ceremony::Ceremony;

use crate::abi::KernelArguments;
use crate::devices;
use crate::image::{self, Elf};
use crate::port::Port;
use crate::report::{Failure, Result, inform};
use crate::settings::{self, Settings};
use offload_rt::ErrorKind;
use offload_rt::raw::{self, ArgumentPack, Convention, DevicePtr, Module};
use std::collections::HashMap;
use std::sync::OnceLock;

const ENVIRONMENT_SUFFIX: &str = "_kernel_environment";
/// The launch environment has two counters and the buffer's address. The buffer follows in its block.
const LAUNCH_ENVIRONMENT_BYTES: u64 = 256;

/// What the compiler has noted of a kernel. Zero means that it sets no such bound.
#[derive(Clone, Copy)]
pub(crate) struct KernelEnvironment {
    mode: u8,
    least_threads: u32,
    most_threads: u32,
    reduction_bytes: u64,
}

impl KernelEnvironment {
    fn read(bytes: &[u8]) -> Option<Self> {
        let number =
            |at: usize| Some(i32::from_le_bytes(*bytes.get(at..)?.first_chunk()?).max(0) as u32);
        let reduction_bytes = u64::from(number(20)?) * u64::from(number(24)?);
        Some(Self {
            mode: bytes[2],
            least_threads: number(4)?,
            most_threads: number(8)?,
            reduction_bytes,
        })
    }
}

/// By kernel. A bare kernel has none.
pub(crate) fn kernel_environments<'a>(elf: &Elf<'a>) -> HashMap<&'a str, KernelEnvironment> {
    let symbols = image::symbols(elf, |name| name.ends_with(ENVIRONMENT_SUFFIX)).into_iter();
    let read = |(name, bytes): (&'a str, _)| {
        Some((name.strip_suffix(ENVIRONMENT_SUFFIX)?, KernelEnvironment::read(bytes)?))
    };
    symbols.filter_map(read).collect()
}

/// A new block that holds `words`.
fn upload(port: Port<'_>, words: &[u64]) -> Result<DevicePtr> {
    let block = port.device.allocate_own(size_of_val(words) as u64)?;
    // SAFETY: the block is that long.
    unsafe { port.write(block.0, words) }.map(|()| block)
}

/// `indirect` has the host's and the device's address of each function that may be called indirectly.
pub(crate) fn write_device_environment(
    port: Port<'_>,
    module: &Module,
    mut indirect: Vec<[u64; 2]>,
    settings: &Settings,
    blocks: &mut Vec<DevicePtr>,
) -> Result<()> {
    const TICKS_A_SECOND: [u64; 2] = [1_000_000_000, 100_000_000];
    let global = match module.global("__omp_rtl_device_environment") {
        Err(absent) if absent.kind() == ErrorKind::NotFound => return Ok(()),
        found => found?,
    };
    // The device searches it by halving.
    indirect.sort_unstable();
    let table = *blocks.push_mut(upload(port, indirect.as_flattened())?);
    let (device, properties) = (port.device, port.device.properties);
    let numbers = [
        settings.device_debug_bits,
        devices::count() as u32,
        device.number as u32,
        settings.block_memory,
    ];
    let warps = properties.resident_threads / properties.subgroup_threads.max(1);
    let ticks = TICKS_A_SECOND[usize::from(device.family == image::Family::Amd)];
    let words = [ticks, table.0, indirect.len() as u64, warps.into()];
    let bytes =
        [numbers.map(u32::to_le_bytes).as_flattened(), words.map(u64::to_le_bytes).as_flattened()]
            .concat();
    port.write_global(global, &bytes)
}

pub(crate) struct Kernel {
    module: Module,
    name: String,
    /// Looked up at first use, when a driver may also load it.
    function: OnceLock<raw::Kernel>,
    environment: Option<KernelEnvironment>,
}

impl Kernel {
    pub(crate) fn new(
        module: &Module,
        name: String,
        environment: Option<KernelEnvironment>,
    ) -> Self {
        Self { module: module.clone(), name, function: OnceLock::new(), environment }
    }

    fn function(&self) -> Result<&raw::Kernel> {
        if let Some(function) = self.function.get() {
            return Ok(function);
        }
        let function = self.module.kernel(&self.name, Convention::Grid)?;
        Ok(self.function.get_or_init(|| function))
    }

    /// # Safety
    /// The words are the kernel's arguments, and the port has a queue.
    pub(crate) unsafe fn launch(
        &self,
        port: Port<'_>,
        arguments: &KernelArguments,
        words: &mut [u64],
        blocks: &mut impl Extend<DevicePtr>,
    ) -> Result<()> {
        let (kernel, environment) = (self.function()?, self.environment);
        let queue = port.queue.expect("a GPU has queues");
        let reduction_bytes = environment.map_or(0, |environment| environment.reduction_bytes);
        if reduction_bytes > 0 && arguments.version >= KernelArguments::VERSION {
            let block = port.device.allocate_own(LAUNCH_ENVIRONMENT_BYTES + reduction_bytes)?;
            blocks.extend([block]);
            // SAFETY: the block is longer than two words.
            unsafe { port.write(block.0, &[0, block.0 + LAUNCH_ENVIRONMENT_BYTES]) }?;
            words[0] = block.0;
        }
        let limits =
            geometry::Limits::new(port.device, kernel.info().max_block_threads, settings::get());
        let geometry = limits.choose(environment, arguments);
        inform!(
            LAUNCHES,
            "device {} launches {} on {:?} blocks of {:?} threads",
            port.device.number,
            kernel.name(),
            geometry.grid,
            geometry.block
        );

        let sizes = kernel.info().parameter_sizes.clone().unwrap_or_else(|| vec![8; words.len()]);
        if sizes.len() > words.len() || sizes.iter().any(|size| *size > 8) {
            let why = format_args!(
                "{} takes arguments of sizes {sizes:?}, and has {} words",
                kernel.name(),
                words.len()
            );
            return Err(Failure::new(why));
        }
        let mut pack = ArgumentPack::new();
        words
            .iter()
            .zip(sizes)
            .for_each(|(word, size)| _ = pack.push(&word.to_le_bytes()[..size], size));
        // SAFETY: the caller guarantees that the words are the kernel's arguments.
        Ok(unsafe { queue.launch(kernel, &geometry, pack.arguments()) }?)
    }
}
