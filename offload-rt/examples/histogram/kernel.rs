//! The kernel: adds the bytes of some words to 256 bins.

use offload_rt::{
    BlockRange, Device, HostKernel, Image, ImageFormat, Kernel, Len, Program, Reads, Result,
    Signature, Variant, Writes,
};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub type Histogram = Kernel<(Reads<u32>, Writes<u32>)>;

pub fn load(device: &Device) -> Result<Histogram> {
    let signature = Signature::new((Reads::new(Len::ITEMS), Writes::new(Len::fixed(256))));
    let on_cpu = [HostKernel::new("histogram", &[8, 8, 8], count_on_cpu)];
    let binary = |format, bytes| Variant::new(format, &[], Image::Binary(bytes));
    let variants = [
        Variant::new(ImageFormat::HostFunctions, &[], Image::HostFunctions(&on_cpu)),
        binary(ImageFormat::AmdCodeObject, include_bytes!("histogram.hsaco")),
        binary(ImageFormat::Cuda, include_bytes!("histogram.ptx")),
        binary(ImageFormat::LevelZero, include_bytes!("histogram.l0.spv")),
        binary(ImageFormat::VulkanSpirv, include_bytes!("histogram.spv")),
    ];
    // SAFETY: each kernel reads a word for each item, and adds to 256 bins atomically.
    unsafe { device.load_program(&Program::new(&variants))?.kernel("histogram", signature) }
}

fn count_on_cpu(range: &BlockRange, arguments: &[u8]) {
    let [words, bins, count] =
        bytemuck::from_bytes::<[u64; 3]>(arguments).map(|word| word as usize);
    // SAFETY: the launch was checked against the signature.
    let (words, bins) = unsafe {
        (
            std::slice::from_raw_parts(words as *const [u8; 4], count),
            &*(bins as *const [AtomicU32; 256]),
        )
    };
    // A table for each byte of a word, so that a run of equal bytes does not wait on one counter.
    let mut tables = [[0; 256]; 4];
    for word in &words[range.items(count)] {
        tables.iter_mut().zip(word).for_each(|(table, byte)| table[usize::from(*byte)] += 1);
    }
    for (byte, bin) in bins.iter().enumerate() {
        // Relaxed: the queue orders the kernel before whatever reads the bins.
        bin.fetch_add(tables.iter().map(|table| table[byte]).sum(), Relaxed);
    }
}
