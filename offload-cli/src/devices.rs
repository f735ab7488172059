//! `offloadctl devices`.

use crate::failure::Failure;
use crate::output::print;
use offload_diagnostics::ByteSize;
use offload_rt::{BackendReport, Context, DeviceClass, Properties, Unavailable};
use serde_json::{Value, json};

/// Lists every back end with its devices, or why it has none
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offloadctl devices
  offloadctl devices --json | jq -r '.backends[].devices[].id'")]
pub struct Options {
    /// Prints JSON, with every property
    #[arg(long)]
    json: bool,
}

fn class(device: &Properties) -> &'static str {
    match device.class {
        DeviceClass::Emulated => "emulated",
        DeviceClass::Cpu => "cpu",
        DeviceClass::IntegratedGpu => "integrated_gpu",
        DeviceClass::DiscreteGpu => "discrete_gpu",
        _ => "other",
    }
}

fn cause(why: &Unavailable) -> &'static str {
    match why {
        Unavailable::NotCompiled => "not_compiled",
        Unavailable::LibraryMissing(_) => "library_missing",
        Unavailable::TooOld(_) => "too_old",
        Unavailable::NoDevices(_) => "no_devices",
        _ => "other",
    }
}

fn device_json(id: String, it: &Properties) -> Value {
    json!({
        "id": id,
        "name": it.name,
        "vendor": it.vendor,
        "class": class(it),
        "architecture": it.architecture,
        "driver_version": it.driver_version,
        "uuid": it.uuid.map(|uuid| format!("{:032x}", u128::from_be_bytes(uuid))),
        "unusable": it.unusable,
        "compute_units": it.compute_units,
        "subgroup_threads": it.subgroup_threads,
        "clock_mhz": it.clock_mhz,
        "memory_bytes": it.memory_bytes,
        "max_allocation_bytes": it.max_allocation_bytes,
        "min_alignment": it.min_alignment,
        "max_grid": it.max_grid,
        "max_block": it.max_block,
        "max_block_threads": it.max_block_threads,
        "max_block_memory": it.max_block_memory,
        "max_argument_bytes": it.max_argument_bytes,
        "unified_memory": it.unified_memory,
        "timing": it.timing,
    })
}

fn backend_json(BackendReport { name, devices, .. }: &BackendReport) -> Value {
    let found = devices.iter().flatten().enumerate();
    json!({
        "name": name,
        "unavailable": devices.as_ref().err().map(|why| json!({ "cause": cause(why), "message": why.to_string() })),
        "devices": Vec::from_iter(found.map(|(index, it)| device_json(format!("{name}:{index}"), it))),
    })
}

fn device_text(id: String, it: &Properties) -> String {
    let known = |label, text: &str| (!text.is_empty()).then(|| format!("{label}{text}"));
    let identity = [
        known("", &class(it).replace("_gpu", " GPU")),
        known("", &it.architecture),
        known("driver ", &it.driver_version),
    ];
    let limits = format!(
        "{} of memory, {} compute unit(s), blocks of up to {} threads and {}",
        ByteSize(it.memory_bytes),
        it.compute_units,
        it.max_block_threads,
        ByteSize(it.max_block_memory.into())
    );
    format!(
        "{id:10}{} ({})\n{:10}{}",
        it.name,
        Vec::from_iter(identity.into_iter().flatten()).join(", "),
        "",
        it.unusable.as_ref().map_or(limits, |why| format!("unusable: {why}"))
    )
}

pub fn run(options: &Options) -> Result<(), Failure> {
    let backends = Context::new().discover();
    if options.json {
        let backends = Vec::from_iter(backends.iter().map(backend_json));
        return print(format_args!("{:#}", json!({ "version": 1, "backends": backends })));
    }
    backends.iter().try_for_each(|BackendReport { name, devices, .. }| match devices {
        Ok(found) => (0..)
            .zip(found)
            .try_for_each(|(index, it)| print(device_text(format!("{name}:{index}"), it))),
        Err(why) => print(format_args!("{name:10}{why}")),
    })
}
