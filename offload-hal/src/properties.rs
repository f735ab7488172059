//! What a device is and what it accepts.

use crate::ImageFormat;

/// Kinds of device, from the least to the most preferred as a default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DeviceClass {
    /// A GPU interface run in software.
    Emulated,
    /// The CPU itself.
    Cpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// A GPU with its own memory.
    DiscreteGpu,
}

/// The parts of IEEE 754 that a kernel can ask for, where a device does not keep to them unasked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FloatModes {
    /// The compiler respects NaN, infinities and the sign of zero.
    pub keeps_special_values: bool,
    /// Subnormal numbers are not flushed to zero.
    pub keeps_subnormals: bool,
    /// Results round to the nearest, and to the even one at a tie.
    pub rounds_to_even: bool,
}

/// A device's description and limits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Properties {
    /// The product name.
    pub name: String,
    /// Who makes it, or else empty.
    pub vendor: String,
    /// The PCI number of that vendor, or else zero.
    pub vendor_id: u32,
    /// The driver's version, as the driver gives it.
    pub driver_version: String,
    /// What tells it from all other devices, if the driver says.
    pub uuid: Option<[u8; 16]>,
    /// Why it cannot be opened, if it is listed only to say so.
    pub unusable: Option<String>,
    /// The kind of device.
    pub class: DeviceClass,
    /// The instruction set, as compilers name it: `x86_64`, `sm_90`, `gfx942`.
    pub architecture: String,
    /// The images that it loads.
    pub image_formats: Vec<ImageFormat>,
    /// Cores or multiprocessors.
    pub compute_units: u32,
    /// Threads that run in lockstep.
    pub subgroup_threads: u32,
    /// Threads that the whole device keeps in flight, or else zero.
    pub resident_threads: u32,
    /// The highest rate of its cores, or else zero.
    pub clock_mhz: u32,
    /// The same for its memory.
    pub memory_clock_mhz: u32,
    /// The rate of the steady counter that kernels can read, or else zero.
    pub timer_hz: u64,
    /// Total device memory.
    pub memory_bytes: u64,
    /// The largest single allocation.
    pub max_allocation_bytes: u64,
    /// Every allocation is aligned to this power of two at least.
    pub min_alignment: u64,
    /// The most blocks along each axis.
    pub max_grid: [u32; 3],
    /// The most threads of a block along each axis.
    pub max_block: [u32; 3],
    /// The most threads of a block in all.
    pub max_block_threads: u32,
    /// The most threads of a whole grid along one axis.
    pub max_axis_threads: u64,
    /// The most dynamic memory of a block.
    pub max_block_memory: u32,
    /// The most bytes of arguments to one launch.
    pub max_argument_bytes: usize,
    /// The most bytes of one buffer that a kernel can index.
    pub max_indexed_bytes: u64,
    /// An allocation of shared memory migrates as a whole when the CPU or a kernel touches it. So the
    /// runtime puts only one block in each.
    pub shared_memory_moves_whole: bool,
    /// Copies take any host pointer, in queue order and without blocking. Otherwise the runtime
    /// stages through host-kind memory.
    pub pageable_copies: bool,
    /// Copies need no handle, so they take any address of the host or the device. With a host
    /// pointer, the driver may block or read early.
    pub copies_by_address: bool,
    /// Device memory is mapped, and the CPU uses it as fast as its own.
    pub unified_memory: bool,
    /// A running kernel and the CPU see each other's writes to host-kind memory.
    pub live_host_memory: bool,
    /// A GPU's kernels can use any pointer of the host's, since the GPU recovers from page faults.
    pub faults_on_host_memory: bool,
    /// Events can be [timed](crate::EventKind::Timed).
    pub timing: bool,
    /// What a kernel can ask of `f32`. Only Vulkan's kernels have to ask, so elsewhere nothing is set.
    pub f32_modes: FloatModes,
    /// The same for `f64`.
    pub f64_modes: FloatModes,
}

impl Properties {
    /// A device with no optional ability, and limits that every supported API guarantees.
    pub fn new(name: impl Into<String>, class: DeviceClass, memory_bytes: u64) -> Self {
        Self {
            name: name.into(),
            vendor: String::new(),
            vendor_id: 0,
            driver_version: String::new(),
            uuid: None,
            unusable: None,
            class,
            architecture: String::new(),
            image_formats: Vec::new(),
            compute_units: 1,
            subgroup_threads: 1,
            resident_threads: 0,
            clock_mhz: 0,
            memory_clock_mhz: 0,
            timer_hz: 0,
            memory_bytes,
            max_allocation_bytes: memory_bytes,
            min_alignment: 256,
            max_grid: [65_535; 3],
            max_block: [128, 128, 64],
            max_block_threads: 128,
            max_axis_threads: u64::MAX,
            max_block_memory: 0,
            max_argument_bytes: 128,
            max_indexed_bytes: u64::MAX,
            shared_memory_moves_whole: false,
            pageable_copies: false,
            copies_by_address: false,
            unified_memory: false,
            live_host_memory: false,
            faults_on_host_memory: false,
            timing: false,
            f32_modes: FloatModes::default(),
            f64_modes: FloatModes::default(),
        }
    }
}
