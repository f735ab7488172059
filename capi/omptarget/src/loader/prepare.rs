//! Loading one of a unit's images on a device. The device's state is not touched, and its lock is not held.

use super::{globals, gpu_runtime};
use crate::devices::{
    self, Code, Device, DeviceQueue, MAX_DEVICES, PreparedUnit, QueueIndex, RegionKernel,
};
use crate::gpu::{InitFiniKernel, Phase};
use crate::host::process::VariableSizes;
use crate::registry::Unit;
use crate::report::Result;
use crate::{cpu, gpu, image, settings};
use offload_rt::Image;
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
    for code in unit.images(|target| target.may_fit(device.family, &device.properties.architecture))
    {
        attempt = prepare_image(device, unit, code, when);
        if attempt.is_ok() {
            break;
        }
    }
    attempt
}

fn prepare_image(
    device: &Device,
    unit: &Unit,
    mut code: Vec<u8>,
    when: RunConstructors,
) -> Result<PreparedUnit> {
    let mut prepared = PreparedUnit::default();
    let original = device.open()?.is_watched().then(|| code.clone());
    if device.is_cpu() {
        rebind_device_queries(&mut code, device.number)?;
    }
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
    let elf = image::parse(&code)?;
    let imports = device.is_cpu().then(|| cpu::Imports::read(&elf));
    let environments =
        if device.is_cpu() { Default::default() } else { gpu::kernel_environments(&elf) };
    let (mut indirect, mut sizes) = (Vec::new(), VariableSizes::default());
    for symbol in unit.symbols() {
        // A kernel's entry has no size.
        if symbol.size > 0 {
            prepared.globals.push(globals::locate(unit, &module, queue, &symbol, &mut indirect)?);
            prepared.globals.extend(globals::shared_variable(unit, &symbol, &mut sizes));
            continue;
        }
        let code = match &imports {
            // A region that the image lacks is an error only if the program gets to it.
            Some(imports) => match cpu::Kernel::new(&module, &symbol.name, imports) {
                Ok(kernel) => Code::Cpu(kernel),
                Err(_) => continue,
            },
            None => {
                let environment = environments.get(&*symbol.name).copied();
                Code::Gpu(gpu::Kernel::new(&module, symbol.name, environment))
            }
        };
        prepared.kernels.push((symbol.address, Arc::new(RegionKernel { unit: unit.id, code })));
    }
    if !device.is_cpu() {
        let blocks = &mut prepared.loaded.blocks;
        gpu_runtime::write_device_environment(queue, &module, indirect, settings::get(), blocks)?;
        if let Some(constructors) = InitFiniKernel::find(device.family, &elf, Phase::Init) {
            gpu_runtime::run(queue, &module, &constructors)?;
        }
        prepared.loaded.destructors = InitFiniKernel::find(device.family, &elf, Phase::Fini);
    }
    prepared.loaded.module = Some(module);
    Ok(prepared)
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
