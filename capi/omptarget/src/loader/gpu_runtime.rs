//! What LLVM's device runtime needs of the host when a GPU's image is loaded or unloaded.

use crate::devices::{self, DeviceQueue, storage};
use crate::gpu::InitFiniKernel;
use crate::image::Family;
use crate::report::Result;
use crate::settings::Settings;
use offload_rt::raw::{Arguments, Convention, DevicePtr, Holder, Module};
use offload_rt::{ErrorKind, Geometry};

/// A new block that holds `words`.
fn upload(queue: DeviceQueue<'_>, words: &[u64]) -> Result<DevicePtr> {
    let block = storage::allocate_own(queue.device, size_of_val(words) as u64)?;
    // SAFETY: the block was just allocated with the size of `words`.
    unsafe { queue.write(block.0, words) }.map(|()| block)
}

/// `indirect` has the host's and the device's address of each function that may be called indirectly.
pub(super) fn write_device_environment(
    queue: DeviceQueue<'_>,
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
    // The device runtime does a binary search in it.
    indirect.sort_unstable();
    let table = *blocks.push_mut(upload(queue, indirect.as_flattened())?);
    let (device, properties) = (queue.device, queue.device.properties);
    let numbers = [
        settings.device_debug_bits,
        devices::count() as u32,
        device.number as u32,
        settings.block_memory,
    ];
    let warps = properties.resident_threads / properties.subgroup_threads.max(1);
    let ticks = TICKS_A_SECOND[usize::from(device.family == Family::Amd)];
    let words = [ticks, table.0, indirect.len() as u64, warps.into()];
    let bytes =
        [numbers.map(u32::to_le_bytes).as_flattened(), words.map(u64::to_le_bytes).as_flattened()]
            .concat();
    queue.write_global(global, &bytes)
}

/// Runs an image's constructors or destructors, and waits for them.
pub(super) fn run(queue: DeviceQueue<'_>, module: &Module, kernel: &InitFiniKernel) -> Result<()> {
    let functions = kernel.functions.iter().map(|name| queue.read_word(module.global(name)?));
    let functions = functions.collect::<Result<Vec<_>>>()?;
    let array = upload(queue, &functions)?;
    let end = array.offset(8 * functions.len() as u64);
    for (name, address) in kernel.bounds.iter().zip([array, end]) {
        queue.write_global(module.global(name)?, &address.0.to_le_bytes())?;
    }
    let kernel = module.kernel(&kernel.name, Convention::Grid)?;
    let gpu = queue.raw.expect("a GPU has queues");
    // SAFETY: the kernel takes no arguments, and the array that it reads has been written.
    unsafe { gpu.launch(&kernel, &Geometry::linear(1, 1), Arguments::default()) }?;
    storage::free(queue.device, Holder::Runtime, array)?;
    queue.finish()
}
