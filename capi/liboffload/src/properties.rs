//! What platforms and devices say of themselves.

use crate::abi::{backend, device_info, device_type, floats, platform_info, version};
use crate::device::Device;
use crate::failure::{Result, unknown};
use crate::handles::Handle;
use crate::info::Value::{self, Dimensions, Number, Text, Wide};
use crate::session::Session;
use offload_rt::DeviceClass;

/// What Vulkan and Level Zero guarantee of single precision. They guarantee no double precision.
const LEAST_FLOATS: u32 = floats::ROUND_TO_NEAREST | floats::INF_NAN;
const FULL_FLOATS: u32 = LEAST_FLOATS
    | floats::CORRECTLY_ROUNDED_DIVIDE_SQRT
    | floats::ROUND_TO_ZERO
    | floats::ROUND_TO_INF
    | floats::DENORM
    | floats::FMA;

pub(crate) fn of_platform(session: &Session, handle: Handle, name: u32) -> Result<Value> {
    let platform = session.platform(handle)?;
    Ok(match name {
        platform_info::NAME => Text(platform.name.into()),
        platform_info::VENDOR_NAME => Text(platform.vendor.into()),
        platform_info::VERSION => {
            Text(format!("v{}.{}.{}", version::MAJOR, version::MINOR, version::PATCH))
        }
        platform_info::BACKEND => Number(platform.number),
        _ => return Err(unknown("ol_platform_info_t", name)),
    })
}

fn identity(device: &Device) -> String {
    let Some(uuid) = device.properties.uuid.map(u128::from_be_bytes) else {
        return if device.is_host() { "HOST".into() } else { device.selector.clone() };
    };
    let digits = format!("{uuid:032x}");
    let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]);
    format!("{}-{}", device.platform().name, groups.join("-"))
}

pub(crate) fn of_device(session: &Session, handle: Handle, name: u32) -> Result<Value> {
    use device_info::*;
    let device = session.device(handle)?;
    let (it, platform) = (&device.properties, device.platform());
    let has_full_floats = ![backend::UNKNOWN, backend::LEVEL_ZERO].contains(&platform.number);
    let along = |axis: usize| {
        let threads = u64::from(it.max_grid[axis]) * u64::from(it.max_block[axis]);
        threads.min(it.max_axis_threads).min(u32::MAX.into()) as u32
    };
    Ok(match name {
        TYPE => Number(match it.class {
            DeviceClass::Cpu => device_type::HOST,
            DeviceClass::Emulated => device_type::CPU,
            _ => device_type::GPU,
        }),
        PLATFORM => device.platform_handle.into(),
        NAME | PRODUCT_NAME => Text(it.name.clone()),
        UID => Text(identity(device)),
        VENDOR if it.vendor.is_empty() => Text(platform.vendor.into()),
        VENDOR => Text(it.vendor.clone()),
        DRIVER_VERSION => Text(it.driver_version.clone()),
        MAX_WORK_GROUP_SIZE => Number(it.max_block_threads),
        MAX_WORK_GROUP_SIZE_PER_DIMENSION => Dimensions(it.max_block),
        MAX_WORK_SIZE => Number([0, 1, 2].map(along).into_iter().fold(1, u32::saturating_mul)),
        MAX_WORK_SIZE_PER_DIMENSION => Dimensions([0, 1, 2].map(along)),
        VENDOR_ID => Number(it.vendor_id),
        NUM_COMPUTE_UNITS => Number(it.compute_units),
        MAX_CLOCK_FREQUENCY => Number(it.clock_mhz),
        MEMORY_CLOCK_RATE => Number(it.memory_clock_mhz),
        ADDRESS_BITS => Number(64),
        MAX_MEM_ALLOC_SIZE => Wide(it.max_allocation_bytes),
        GLOBAL_MEM_SIZE => Wide(it.memory_bytes),
        WORK_GROUP_LOCAL_MEM_SIZE => Wide(it.max_block_memory.into()),
        SINGLE_FP_CONFIG | DOUBLE_FP_CONFIG if has_full_floats => Number(FULL_FLOATS),
        SINGLE_FP_CONFIG => Number(LEAST_FLOATS),
        DOUBLE_FP_CONFIG | HALF_FP_CONFIG | NATIVE_VECTOR_WIDTH_HALF => Number(0),
        NATIVE_VECTOR_WIDTH_DOUBLE => Number(has_full_floats.into()),
        NATIVE_VECTOR_WIDTH_CHAR..NATIVE_VECTOR_WIDTH_DOUBLE => Number(1),
        _ => return Err(unknown("ol_device_info_t", name)),
    })
}
