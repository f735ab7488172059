//! What the environment or a test may choose.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

/// The model's settings. A switch is on when its variable is `1`.
#[derive(Clone, Debug)]
pub struct Settings {
    /// `OFFLOAD_SIM_DEVICES`; two by default.
    pub devices: usize,
    /// 8 GiB by default.
    pub bytes_per_device: u64,
    /// `OFFLOAD_SIM_HIP_VERSION`: 5, 6 or, by default, 7.
    pub hip_version: u32,
    /// `OFFLOAD_SIM_ZE_VERSION`: Level Zero's minor version; 12 by default.
    pub level_zero_version: u32,
    /// The build number of Intel's driver; by default that of 22.43.
    pub intel_build: u32,
    /// `OFFLOAD_SIM_POCL`: the folder that PoCL is installed under, for Level Zero to run SPIR-V on.
    pub pocl: Option<PathBuf>,
    /// The CUDA devices are instances of one GPU, as under MIG.
    pub partitioned: bool,
    /// Losing one device loses all. A face whose contexts hold every device sets it.
    pub shared_fate: bool,
    /// `OFFLOAD_SIM_SEED`: decides the order in which the threads of PTX kernels run; 0 by default.
    pub seed: u64,
    /// `OFFLOAD_SIM_LENIENT`: PTX kernels may race, and no barrier waits for a thread that has exited.
    pub lenient: bool,
    /// `OFFLOAD_SIM_ZERO_PINNED`: new pinned memory holds zeros, as fresh pages do, and not poison.
    pub zero_pinned: bool,
    /// `OFFLOAD_SIM_NO_HOST_ATOMICS`: the bus has no atomics, so one on pinned memory is a violation,
    /// and HIP refuses a kernel that lists a hostcall buffer.
    pub no_host_atomics: bool,
    /// `OFFLOAD_SIM_NO_WIDE_TYPES`: Level Zero's devices report neither doubles nor 64-bit atomics.
    pub no_wide_types: bool,
    /// `OFFLOAD_SIM_KERNELS`: CPU builds that stand in for machine code, separated by colons.
    pub kernels: Vec<PathBuf>,
    /// `OFFLOAD_SIM_PTX`: files of PTX, separated by colons. One runs in place of a cubin that has
    /// just its kernels.
    pub ptx: Vec<PathBuf>,
    /// `OFFLOAD_SIM_XNACK`: HIP's devices recover from page faults.
    pub xnack: bool,
    /// `OFFLOAD_SIM_APU`: HIP's devices share the host's memory, as an MI300A does.
    pub apu: bool,
    /// `OFFLOAD_SIM_TIMER_MHZ`: the rate of HIP's wall clock; 100 by default.
    pub timer_mhz: u32,
    /// `OFFLOAD_SIM_SKIP_KERNELS`: machine code with no CPU build does nothing, and is no violation.
    pub skip_kernels: bool,
    /// `OFFLOAD_SIM_EQUAL_ADDRESSES`: all devices hand out the same addresses.
    pub equal_addresses: bool,
    /// `OFFLOAD_SIM_BLOCK_PAGEABLE`: asynchronous copies with pageable memory return when done.
    pub block_pageable: bool,
    /// `OFFLOAD_SIM_STRICT`: a violation prints a line and aborts.
    pub strict: bool,
    /// `OFFLOAD_SIM_CHECK_LEAKS`: handles left at exit are printed, and the status becomes 1.
    pub check_leaks: bool,
    /// `OFFLOAD_SIM_DEINITIALIZE_AT_EXIT`: the driver shuts down before earlier exit hooks run.
    pub deinitialize_at_exit: bool,
    /// `OFFLOAD_SIM_LOG`: a file that gains a line per allocation, free, copy, fill, launch
    /// and change of a limit.
    pub log: Option<PathBuf>,
    /// `OFFLOAD_SIM_SOURCES`: a folder that gains a file for each PTX or SPIR-V module and each HIP source.
    pub sources: Option<PathBuf>,
}

impl Settings {
    pub(crate) fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let text = |name: &str| variable(&format!("OFFLOAD_SIM_{name}")).filter(|v| !v.is_empty());
        let switch = |name| text(name).is_some_and(|value| value == "1");
        let number = |name, default: u8| {
            let parse = |value: String| value.parse().expect("an OFFLOAD_SIM_ number is malformed");
            text(name).map_or(default, parse)
        };
        Self {
            devices: number("DEVICES", 2).into(),
            bytes_per_device: 8 << 30,
            hip_version: number("HIP_VERSION", 7).into(),
            level_zero_version: number("ZE_VERSION", 12).into(),
            intel_build: 24_595,
            pocl: text("POCL").map(PathBuf::from),
            partitioned: false,
            shared_fate: false,
            seed: text("SEED").map_or(0, |it| it.parse().expect("OFFLOAD_SIM_SEED is malformed")),
            lenient: switch("LENIENT"),
            zero_pinned: switch("ZERO_PINNED"),
            no_host_atomics: switch("NO_HOST_ATOMICS"),
            no_wide_types: switch("NO_WIDE_TYPES"),
            kernels: text("KERNELS").iter().flat_map(std::env::split_paths).collect(),
            ptx: text("PTX").iter().flat_map(std::env::split_paths).collect(),
            xnack: switch("XNACK"),
            apu: switch("APU"),
            timer_mhz: number("TIMER_MHZ", 100).into(),
            skip_kernels: switch("SKIP_KERNELS"),
            equal_addresses: switch("EQUAL_ADDRESSES"),
            block_pageable: switch("BLOCK_PAGEABLE"),
            strict: switch("STRICT"),
            check_leaks: switch("CHECK_LEAKS"),
            deinitialize_at_exit: switch("DEINITIALIZE_AT_EXIT"),
            log: text("LOG").map(PathBuf::from),
            sources: text("SOURCES").map(PathBuf::from),
        }
    }

    /// Keeps a copy of a source if that is wanted. Equal sources get the same name.
    pub fn keep_source(&self, source: impl AsRef<[u8]>, extension: &str) {
        if let Some(folder) = &self.sources {
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(source.as_ref());
            let file = folder.join(format!("{hash:016x}.{extension}"));
            std::fs::write(file, source).expect("OFFLOAD_SIM_SOURCES is no writable folder");
        }
    }
}
