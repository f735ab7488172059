//! What LLVM's device runtime needs of the host when a GPU's image is loaded or unloaded.

use crate::abi::{self, RpcClient};
use crate::devices::{self, DeviceQueue, LoadedUnit, storage};
use crate::gpu::{self, Contents, FunctionArray, InitFiniKernel};
use crate::image::Family;
use crate::registry::Unit;
use crate::report::{Failure, Result};
use crate::rpc::Server;
use crate::settings;
use offload_rt::raw::{DevicePtr, Holder, Limit, Memory, Module};
use offload_rt::{ErrorKind, Geometry};
use std::sync::Arc;

/// What LLVM gives a kernel whose stack has no bound. HIP alone would give it 1 KiB.
const DYNAMIC_STACK_BYTES: u64 = 16 << 10;
/// The usual heap of an image that allocates through the host. A small GPU gives a 32nd of its memory.
const RPC_HEAP_BYTES: u64 = 256 << 20;
/// LLVM 21's runtime never reuses its heap. A program gets LLVM's size, and each library an eighth.
const BUMP_HEAP_BYTES: u64 = 512 << 20;
/// The rate of every AMD GPU since gfx90a, for a HIP that is too old to say.
const USUAL_TIMER_HZ: u64 = 100_000_000;

/// Makes a new image ready for its kernels, and runs its constructors. `indirect` has the host's and
/// the device's address of each function that may be called indirectly.
pub(super) fn start(
    queue: DeviceQueue<'_>,
    unit: &Unit,
    module: &Module,
    contents: &Contents,
    indirect: Vec<[u64; 2]>,
    loaded: &mut LoadedUnit,
) -> Result<()> {
    set_limits(queue, contents)?;
    if let Some(global) = optional_global(module, "__omp_rtl_device_environment")? {
        write_device_environment(queue, global, indirect, &mut loaded.blocks)?;
    }
    // NVIDIA's images have this global too, but use the driver's heap.
    if queue.device.family == Family::Amd
        && let Some(global) = optional_global(module, "__omp_rtl_device_memory_pool")?
    {
        let usual = if unit.stays_loaded() { BUMP_HEAP_BYTES } else { BUMP_HEAP_BYTES / 8 };
        let bytes = heap_bytes(queue, usual);
        let heap = *loaded.blocks.push_mut(storage::allocate_own(queue.device, bytes.max(1))?);
        write_words(
            queue,
            global,
            &abi::heap_descriptor(global.address.0, heap.0..heap.0 + bytes),
        )?;
    }
    if let Some(layout) = contents.rpc_client {
        let server = Server::start(queue.device.open()?, heap_bytes(queue, RPC_HEAP_BYTES))?;
        write_words(queue, module.global(RpcClient::SYMBOL)?, &server.client(layout))?;
        loaded.server = Some(server);
    }
    contents
        .constructors
        .as_ref()
        .map_or(Ok(()), |kernel| run(queue, module, loaded.server.as_ref(), kernel))
}

fn optional_global(module: &Module, name: &str) -> Result<Option<Memory>> {
    match module.global(name) {
        Err(absent) if absent.kind() == ErrorKind::NotFound => Ok(None),
        found => Ok(Some(found?)),
    }
}

fn write_words(queue: DeviceQueue<'_>, global: Memory, words: &[u64]) -> Result<()> {
    queue.write_global(global, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())))
}

/// A new block that holds `words`.
fn upload(queue: DeviceQueue<'_>, words: &[u64]) -> Result<DevicePtr> {
    let block = storage::allocate_own(queue.device, size_of_val(words) as u64)?;
    // SAFETY: the block was just allocated with the size of `words`.
    unsafe { queue.write(block.0, words) }.map(|()| block)
}

fn heap_bytes(queue: DeviceQueue<'_>, usual: u64) -> u64 {
    settings::get().heap_bytes.unwrap_or(usual.min(queue.device.properties.memory_bytes / 32))
}

/// A limit is set only if it must change, since the driver may wait for the device or refuse.
fn set_limits(queue: DeviceQueue<'_>, contents: &Contents) -> Result<()> {
    let (device, settings) = (queue.device.open()?, settings::get());
    let set = |limit, bytes, variable| {
        let is_set = device.limit(limit).is_ok_and(|current| current == bytes);
        let outcome = if is_set { Ok(()) } else { device.set_limit(limit, bytes) };
        outcome.map_err(|why| Failure::new(format_args!("{variable} cannot be {bytes}: {why}")))
    };
    let is_too_small =
        || device.limit(Limit::ThreadStack).is_ok_and(|bytes| bytes < DYNAMIC_STACK_BYTES);
    let usual_stack = (contents.has_dynamic_stack && is_too_small()).then_some(DYNAMIC_STACK_BYTES);
    if let Some(bytes) = settings.stack_bytes.or(usual_stack) {
        set(Limit::ThreadStack, bytes, "LIBOMPTARGET_STACK_SIZE")?;
    }
    match settings.heap_bytes.filter(|_| queue.device.family == Family::Cuda) {
        Some(bytes) => set(Limit::KernelHeap, bytes, "LIBOMPTARGET_HEAP_SIZE"),
        None => Ok(()),
    }
}

fn write_device_environment(
    queue: DeviceQueue<'_>,
    global: Memory,
    mut indirect: Vec<[u64; 2]>,
    blocks: &mut Vec<DevicePtr>,
) -> Result<()> {
    // The device runtime does a binary search in it.
    indirect.sort_unstable();
    let table = *blocks.push_mut(upload(queue, indirect.as_flattened())?);
    let (properties, settings) = (queue.device.properties, settings::get());
    let pair = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
    let words = [
        pair(settings.device_debug_bits, devices::count() as u32),
        pair(queue.device.number as u32, settings.block_memory),
        if properties.timer_hz > 0 { properties.timer_hz } else { USUAL_TIMER_HZ },
        table.0,
        indirect.len() as u64,
        (properties.resident_threads / properties.subgroup_threads.max(1)).into(),
    ];
    write_words(queue, global, &words)
}

/// Runs an image's constructors or destructors, and waits for them.
pub(super) fn run(
    queue: DeviceQueue<'_>,
    module: &Module,
    server: Option<&Arc<Server>>,
    InitFiniKernel { name, array }: &InitFiniKernel,
) -> Result<()> {
    let array = array.as_ref().map(|array| write_array(queue, module, array)).transpose()?;
    let (kernel, gpu) = (
        gpu::Kernel::new(module, name.clone(), None, server),
        queue.raw.expect("a GPU has queues"),
    );
    // SAFETY: the kernel takes no arguments, and the array that it reads has been written.
    match unsafe { kernel.launch(gpu, &Geometry::linear(1, 1), &[]) }? {
        Some(served) => served.wait(&gpu.event()?)?,
        None => queue.finish()?,
    }
    array.map_or(Ok(()), |array| storage::free(queue.device, Holder::Runtime, array))
}

fn write_array(
    queue: DeviceQueue<'_>,
    module: &Module,
    array: &FunctionArray,
) -> Result<DevicePtr> {
    let functions = array.functions.iter().map(|name| queue.read_word(module.global(name)?));
    let functions = functions.collect::<Result<Vec<_>>>()?;
    let start = upload(queue, &functions)?;
    for (name, address) in
        array.bounds.iter().zip([start, start.offset(8 * functions.len() as u64)])
    {
        write_words(queue, module.global(name)?, &[address.0])?;
    }
    Ok(start)
}
