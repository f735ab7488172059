//! The simulated device: an H100 under the driver of CUDA 12.9.

use offload_sim::cuda_like::{Call, Dialect, Vendor};
use offload_sim::{Limits, Out, Reason, Result, image, model};

const ARCHITECTURE: u32 = 90;
pub(crate) const LARGEST_PITCH: u64 = i32::MAX as u64;

pub(crate) fn dialect() -> Dialect {
    Dialect {
        vendor: Vendor::Nvidia,
        device_name: "Simulated H100",
        version: 12_090,
        multiprocessors: 132,
        limits: Limits {
            grid: [i32::MAX as u32, 65_535, 65_535],
            block: [1024, 1024, 64],
            block_threads: 1024,
            dimension_threads: u64::MAX,
            block_memory: 48 << 10,
            block_memory_opt_in: 227 << 10,
        },
        read_image: |address| image::read_nvidia(address, ARCHITECTURE),
        observe: |_, _| (),
    }
}

pub(crate) fn attribute(call: &Call, out: Out<i32>, attribute: usize, device: i32) -> Result {
    model().lock().device(device)?;
    let limits = call.dialect.limits;
    out.set(match attribute {
        1 => limits.block_threads as i32,
        2..=4 => limits.block[attribute - 2] as i32,
        5..=7 => limits.grid[attribute - 5] as i32,
        8 => limits.block_memory as i32,
        9 | 12 | 82 => 65_536, // constant memory, registers
        10 | 51 | 106 => 32,   // warp size, pitch alignment, resident blocks
        11 => LARGEST_PITCH as i32,
        13 => 1_980_000, // clock, in kHz
        14 | 30 => 512,  // texture and surface alignment
        16 => call.dialect.multiprocessors,
        33 => 0x10 + device, // PCI bus
        36 => 2_619_000,     // memory clock, in kHz
        37 => 5120,          // bus width
        38 => 50 << 20,      // L2 cache
        39 => 2048,          // resident threads
        40 => 3,             // copy engines
        75 => ARCHITECTURE as i32 / 10,
        76 => ARCHITECTURE as i32 % 10,
        81 => 228 << 10, // a multiprocessor's shared memory
        87 => 2,         // single to double precision speed
        97 => limits.block_memory_opt_in as i32,
        111 => 1024, // reserved shared memory
        // Overlap, mapped host memory, concurrent kernels, ECC, unified addressing, L1 caches.
        15 | 19 | 31 | 32 | 41 | 79 | 80 => 1,
        // Managed, registered, virtual and stream-ordered memory.
        83 | 89 | 91 | 99 | 102 | 113 | 115 => 1,
        // The model has no textures, clusters or interoperation.
        _ if (1..=143).contains(&attribute) => 0,
        _ => return Err(Reason::InvalidValue.expected("the attribute is unknown")),
    })
}
