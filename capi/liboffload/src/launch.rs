//! Launching a kernel.

use crate::abi::{LaunchSize, errc};
use crate::failure::{Result, given, require};
use crate::handles::Handle;
use crate::info::{Out, put};
use crate::program::{Bytes, SYMBOLS};
use crate::queue::QUEUES;
use crate::session::Session;
use offload_rt::Geometry;
use offload_rt::raw::{self, ArgumentPack};

/// The most padding that a struct of arguments has after its last, unless one is aligned further.
const TAIL_BYTES: usize = 15;
/// The greatest alignment that GPUs ask of an argument.
const MOST_ALIGNED: usize = 128;

fn geometry(size: &LaunchSize) -> Geometry {
    // Programs leave the axes that they do not use at zero.
    let used = |counts: [u32; 3]| {
        std::array::from_fn(|axis| counts[axis].max((axis >= size.dimensions.max(1)).into()))
    };
    let memory = u32::try_from(size.group_memory).unwrap_or(u32::MAX);
    Geometry::new(used(size.groups), used(size.group_size)).with_block_memory(memory)
}

/// Splits the program's struct into the kernel's parameters, where the image tells them.
fn split(
    session: &Session,
    kernel: &raw::Kernel,
    bytes: &[u8],
    pack: &mut ArgumentPack,
) -> Result<()> {
    let info = kernel.info();
    let Some(sizes) = &info.parameter_sizes else {
        if !bytes.is_empty() {
            pack.push(bytes, 1);
        }
        return Ok(());
    };
    let lowest_bit = |number: usize| 1 << (number | 1 << 16).trailing_zeros();
    let (mut end, mut widest) = (0usize, 1);
    for (index, &size) in sizes.iter().enumerate() {
        let told = info.parameter_offsets.as_ref().and_then(|offsets| offsets.get(index).copied());
        let offset = told.unwrap_or_else(|| end.next_multiple_of(lowest_bit(size | 8)));
        end = offset + size;
        widest = lowest_bit(offset | size | MOST_ALIGNED).max(widest);
        let Some(value) = bytes.get(offset..end) else { continue };
        let word = <[u8; 8]>::try_from(value).map(u64::from_ne_bytes);
        let is_own = |base| kernel.device().pooled_block(base).is_some();
        let word = word.map(|word| session.aliases.resolve_argument(word, is_own).to_ne_bytes());
        pack.push(word.as_ref().map_or(value, |word| word), lowest_bit(offset));
    }
    let (name, given) = (kernel.name(), bytes.len());
    let why = format_args!("{name} takes {end} bytes of arguments of sizes {sizes:?}, not {given}");
    let fits = (end..=end + TAIL_BYTES).contains(&given) || given == end.next_multiple_of(widest);
    require(fits, errc::INVALID_ARGUMENT, why)
}

/// # Safety
/// The arguments are readable, and they and the size meet the kernel's own conditions.
pub(crate) unsafe fn launch(
    session: &Session,
    [queue, device, kernel]: [Handle; 3],
    (arguments, length): Bytes,
    size: Option<&LaunchSize>,
) -> Result<()> {
    let why = "ArgumentsData is null, and ArgumentsSize is not 0";
    require(length == 0 || arguments.is_some(), errc::INVALID_ARGUMENT, why)?;
    let owner = session.device(device)?;
    let most = owner.properties.max_argument_bytes;
    let why = format_args!("{length} bytes of arguments are past the device's {most}");
    require(length <= most + MOST_ALIGNED, errc::INVALID_ARGUMENT, why)?;
    SYMBOLS.with(kernel, |symbol| {
        let (geometry, kernel) = (geometry(given(size, "LaunchSizeArgs")?), symbol.kernel()?);
        let start = arguments.unwrap_or(std::ptr::NonNull::dangling()).as_ptr();
        let mut pack = ArgumentPack::new();
        // SAFETY: the caller guarantees that the arguments are readable, and that they and the size suit the kernel.
        unsafe {
            split(session, kernel, std::slice::from_raw_parts(start, length), &mut pack)?;
            let Some(queue) = queue.if_given() else {
                return owner.synchronously(&session.context, |queue| {
                    queue.run(kernel, &geometry, pack.arguments())
                });
            };
            QUEUES.with(queue, |queue| {
                require(
                    queue.device == device,
                    errc::INVALID_DEVICE,
                    "the queue is another device's",
                )?;
                Ok(queue.raw.launch(kernel, &geometry, pack.arguments())?)
            })
        }
    })
}

/// # Safety
/// `out` is writable.
pub(crate) unsafe fn best_group_size(
    session: &Session,
    [device, kernel]: [Handle; 2],
    item_memory: usize,
    out: Out<usize>,
) -> Result<()> {
    let device = session.device(device)?;
    let size = |kernel: &raw::Kernel| {
        let is_own = device.if_open() == Some(kernel.device());
        require(is_own, errc::INVALID_DEVICE, "the kernel is another device's")?;
        let most = kernel.info().max_block_memory.min(device.properties.max_block_memory);
        let why = format_args!("{item_memory} bytes of shared memory are past the limit of {most}");
        require(item_memory <= most as usize, errc::INVALID_SIZE, why)?;
        let best = kernel.geometry_for(1, raw::Coverage::Strided, None)?.block_threads() as usize;
        let fitting = (most as usize).checked_div(item_memory).unwrap_or(best);
        require(best <= fitting || kernel.info().fixed_block.is_none(), errc::INVALID_SIZE, why)?;
        Ok(if best <= fitting { best } else { 1 << fitting.ilog2() })
    };
    // SAFETY: the caller guarantees that `out` is writable.
    SYMBOLS.with(kernel, |symbol| unsafe { put(out, "GroupSize", || size(symbol.kernel()?)) })
}
