//! Loading a kernel on a device.

use super::code::{Code, Target, lower};
use crate::kernel::Generated;
use crate::raw::{self, Convention};
use crate::{
    BlockRange, Device, DeviceClass, Error, ErrorKind, HostKernel, Image, ImageFormat, Kernel,
    Parameters, Result,
};
use offload_ir::stored::Stored;
use offload_kernel::{Definition, Fault, Interface, Lowered};

/// Without asking for more at each launch, a CUDA block has this much memory.
const MAX_PTX_BLOCK_MEMORY: u32 = 48 << 10;
/// A block's arrays lie on the stack of whichever thread runs it.
const MAX_CPU_BLOCK_MEMORY: u32 = 256 << 10;

/// Loads the kernel whose parameters are `Own`, and whose launches take `P`.
///
/// # Safety
/// - `describe` and `on_the_cpu` are the same function, and it keeps no parameter past its call.
/// - `P` has a parameter for each of `Own` that takes an argument, of the same type and access.
pub unsafe fn load<Own: offload_kernel::Parameters, P: Parameters>(
    device: &Device,
    describe: fn() -> Definition,
    on_the_cpu: impl Fn(Own) + Send + Sync + 'static,
) -> Result<Kernel<P>> {
    let (interface, name) = (Own::interface(), describe().name());
    let body = move |range: &BlockRange, arguments: &[u8]| {
        // SAFETY: only checked launches reach this, since the kernel is made below.
        let outcome = unsafe { offload_kernel::run(&on_the_cpu, range.blocks(), arguments) };
        outcome.map_err(|fault| Error::new(ErrorKind::Fault, "kernel", message(name, &fault)))
    };
    let on_the_cpu = HostKernel::self_contained(name, &[interface.bytes()], body);
    let (raw, generated) = load_untyped(device.raw(), describe, interface, on_the_cpu)?;
    // SAFETY: the caller guarantees that `P` has the kernel's parameters.
    Ok(unsafe { Kernel::generated(raw, generated) })
}

fn message(kernel: &str, Fault { what, site }: &Fault) -> String {
    format!("{kernel} stopped at {site}: {what}")
}

fn load_untyped(
    device: &raw::Device,
    describe: fn() -> Definition,
    interface: Interface,
    on_the_cpu: HostKernel,
) -> Result<(raw::Kernel, Generated)> {
    let (properties, name) = (device.properties(), on_the_cpu.name());
    let target = Target::of(properties);
    let unsupported = |why: String| {
        Err(Error::new(
            ErrorKind::Unsupported,
            "load",
            format!("kernel {name:?} on {device}: {why}"),
        ))
    };
    if target.is_none() && !properties.image_formats.contains(&ImageFormat::HostFunctions) {
        return unsupported("the device takes no code that can be generated".into());
    }
    // The CPU needs this only for recordings. It still lowers, so that what runs there runs anywhere.
    let lowered = lower(describe, &interface, target, properties)?;
    if let Some(why) = exceeded_limit(&lowered, &interface, target, properties) {
        return unsupported(why);
    }
    let chunks = match (properties.class, properties.compute_units) {
        (DeviceClass::Cpu, cores) => 4 * u64::from(cores),
        (DeviceClass::Emulated, _) => 64,
        // Vulkan does not tell how many multiprocessors there are.
        (_, 1) => 2048,
        (_, units) => 16 * u64::from(units),
    };
    let mut generated = Generated { describe, interface, chunks, pieces: None, reports_as: None };
    let messages = || lowered.faults.iter().map(|fault| message(name, fault));
    let Some(target) = target else {
        // SAFETY: Rust functions have no constructors.
        let module =
            unsafe { device.load(Image::HostFunctions(std::slice::from_ref(&on_the_cpu))) }?;
        if device.is_watched() {
            let offsets = lowered.pieces.iter().map(|piece| piece.start as u32).collect();
            let stored = Stored { faults: messages().collect(), offsets, kernel: lowered.code };
            module.record_as(&stored.to_bytes());
        }
        return Ok((module.kernel(name, Convention::Grid)?, generated));
    };

    let code = Code::emit(&lowered, target, properties)?;
    // SAFETY: generated code has no constructors.
    let module = unsafe { device.load(Image::Binary(code.as_bytes())) }
        .map_err(|error| error.with_note(format_args!("the kernel is {name}")))?;
    let kernel = module.kernel(&lowered.code.name, Convention::Grid)?;
    let (threads, most) = (lowered.code.threads, kernel.info().max_block_threads);
    if threads > most {
        return unsupported(format!(
            "its registers allow {most} threads to a block, not {threads}"
        ));
    }
    generated.reports_as =
        (!lowered.faults.is_empty()).then(|| raw::register_faults(messages().collect()));
    generated.pieces = Some(lowered.pieces);
    Ok((kernel, generated))
}

/// The first of the device's limits that the kernel is past.
fn exceeded_limit(
    lowered: &Lowered,
    interface: &Interface,
    target: Option<Target>,
    device: &crate::Properties,
) -> Option<String> {
    let end = |end: usize, piece: &std::ops::Range<usize>| {
        end.next_multiple_of(piece.len()) + piece.len()
    };
    let (arguments, memory) = match target {
        None => (interface.bytes(), MAX_CPU_BLOCK_MEMORY),
        Some(Target::Ptx) => (lowered.pieces.iter().fold(0, end), MAX_PTX_BLOCK_MEMORY),
        Some(_) => (lowered.pieces.iter().fold(0, end), device.max_block_memory),
    };
    let threads = device.max_block_threads.min(device.max_block[0]);
    let limits = [
        ("threads to a block", lowered.code.threads.into(), threads.into()),
        ("bytes of block memory", lowered.code.block_memory(), memory.into()),
        ("bytes of arguments", arguments as u64, device.max_argument_bytes as u64),
    ];
    let (what, needed, most) = limits.into_iter().find(|(_, needed, most)| needed > most)?;
    Some(format!("it needs {needed} {what}, and the device allows {most}"))
}
