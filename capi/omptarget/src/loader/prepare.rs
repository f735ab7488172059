//! Loading one of a unit's images on a device. The device's state is not touched, and its lock is not held.

use super::{globals, gpu_runtime};
use crate::devices::{
    self, Code, Device, DeviceQueue, MAX_DEVICES, PreparedUnit, QueueIndex, RegionKernel,
};
use crate::host::process::VariableSizes;
use crate::image::{self, Family};
use crate::registry::{Symbol, Unit};
use crate::report::Result;
use crate::{cpu, gpu};
use offload_rt::Image;
use offload_rt::raw::Module;
use std::sync::Arc;

/// When a CPU image's constructors run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RunConstructors {
    Now,
    AtFirstUse,
}

/// Loads the first of the unit's images that the device accepts.
pub(super) fn prepare(device: &Device, unit: &Unit, when: RunConstructors) -> Result<PreparedUnit> {
    let mut attempt = Ok(PreparedUnit::default());
    let architecture = &device.properties.architecture;
    for (_, address, code) in unit.images(|target, _| target.may_fit(device.family, architecture)) {
        let image = address..address + code.len();
        attempt = match device.family {
            Family::Cpu => prepare_for_cpu(device, unit, code, when),
            _ => prepare_for_gpu(device, unit, code),
        };
        if let Ok(prepared) = &mut attempt {
            prepared.image = image;
            break;
        }
    }
    attempt
}

fn prepare_for_cpu(
    device: &Device,
    unit: &Unit,
    mut code: Vec<u8>,
    when: RunConstructors,
) -> Result<PreparedUnit> {
    let mut prepared = PreparedUnit::default();
    let original = device.open()?.is_watched().then(|| code.clone());
    rebind_device_queries(&mut code, device.number)?;
    if when == RunConstructors::AtFirstUse {
        prepared.constructors = Some(cpu::constructors::defer(&mut code)?);
    }
    // SAFETY: the code is the program's own, which trusts it.
    let module = unsafe { device.open()?.load(Image::Binary(&code)) }?;
    // A recording must not hold this process's addresses, which were patched in above.
    if let Some(original) = &original {
        module.record_as(original);
    }
    let queue = DeviceQueue::new(device, QueueIndex::of_thread)?;
    let imports = cpu::Imports::read(&image::parse(&code)?);
    for symbol in find_globals(queue, unit, &module, &mut prepared, &mut Vec::new())? {
        // A region that the image lacks is an error only if the program gets to it.
        if let Ok(kernel) = cpu::Kernel::new(&module, &symbol.name, &imports) {
            let kernel = RegionKernel { unit: unit.id, code: Code::Cpu(kernel) };
            prepared.kernels.push((symbol.address, Arc::new(kernel)));
        }
    }
    prepared.loaded.module = Some(module);
    Ok(prepared)
}

fn prepare_for_gpu(device: &Device, unit: &Unit, mut code: Vec<u8>) -> Result<PreparedUnit> {
    let (mut prepared, contents) =
        (PreparedUnit::default(), gpu::Contents::read(device.family, &code)?);
    if device.family == Family::Amd {
        gpu::adapt_to_hip(&mut code)?;
    }
    // SAFETY: the code is the program's own, which trusts it.
    let module = unsafe { device.open()?.load(Image::Binary(&code)) }?;
    let (queue, mut indirect) = (DeviceQueue::new(device, QueueIndex::of_thread)?, Vec::new());
    let kernels = find_globals(queue, unit, &module, &mut prepared, &mut indirect)?;
    gpu_runtime::start(queue, unit, &module, &contents, indirect, &mut prepared.loaded)?;
    for Symbol { name, address, .. } in kernels {
        let environment = contents.environments.get(&name).copied();
        let kernel = gpu::Kernel::new(&module, name, environment, prepared.loaded.server.as_ref());
        prepared
            .kernels
            .push((address, Arc::new(RegionKernel { unit: unit.id, code: Code::Gpu(kernel) })));
    }
    (prepared.loaded.module, prepared.loaded.destructors) = (Some(module), contents.destructors);
    Ok(prepared)
}

/// Notes where each of the unit's globals is, and gives its other symbols, which are kernels.
fn find_globals(
    queue: DeviceQueue<'_>,
    unit: &Unit,
    module: &Module,
    prepared: &mut PreparedUnit,
    indirect: &mut Vec<[u64; 2]>,
) -> Result<Vec<Symbol>> {
    let (variables, kernels): (Vec<_>, _) =
        unit.symbols().into_iter().partition(|symbol| symbol.size > 0);
    let mut sizes = VariableSizes::default();
    for symbol in &variables {
        prepared.globals.push(globals::locate(unit, module, queue, symbol, indirect)?);
        prepared.globals.extend(globals::shared_variable(unit, symbol, &mut sizes));
    }
    Ok(kernels)
}

/// Makes a CPU image ask us, and not libomp, which device it runs on.
fn rebind_device_queries(code: &mut [u8], device: usize) -> Result<()> {
    let imports = [
        ("omp_get_device_num", function_returning(device)),
        ("omp_is_initial_device", function_returning(0)),
        // libomp's would take the dynamic loader's lock at each call.
        ("omp_get_num_devices", device_count as *const () as usize),
        ("omp_get_initial_device", device_count as *const () as usize),
    ];
    image::rebind(code, &imports)
}

/// The address of a C function that returns `number`, which is less than [`MAX_DEVICES`].
fn function_returning(number: usize) -> usize {
    extern "C" fn get<const HIGH: i32, const LOW: i32>() -> i32 {
        16 * HIGH + LOW
    }
    macro_rules! rows {
        ($($high:literal)*) => { [$(rows!(@ $high 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
        (@ $high:literal $($low:literal)*) => { [$(get::<$high, $low> as extern "C" fn() -> i32),*] };
    }
    let all: [_; MAX_DEVICES / 16] = rows!(0 1 2 3 4 5 6 7);
    all[number / 16][number % 16] as usize
}

extern "C" fn device_count() -> i32 {
    devices::count() as i32
}
