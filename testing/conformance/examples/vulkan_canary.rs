//! Misuses Vulkan on purpose, so that a test run can tell that the validation layer is watching.
//!
//! `hazard` writes twice with no barrier. `early-free` launches on a buffer that has been freed,
//! which only GPU-assisted validation makes harmless.

use offload_rt::raw::{ArgumentPack, Convention};
use offload_rt::vulkan::ash::vk::{self, Handle};
use offload_rt::{Context, Geometry, Image, MemoryKind, Result, vulkan};

fn main() -> Result<()> {
    let device = Context::new().device("vulkan")?;
    let queue = device.queue()?;
    // SAFETY: it is not; that is the point.
    unsafe {
        let hal = device.raw().hal();
        let memory = hal.allocate(MemoryKind::Device, 4096, 256)?;
        if std::env::args().any(|argument| argument == "early-free") {
            let module =
                device.load(Image::Binary(include_bytes!("../kernels/vulkan/saxpy.spv")))?;
            let mut pack = ArgumentPack::new();
            pack.push(&[0; 4], 4)
                .push_word(memory.address)
                .push_word(memory.address)
                .push_word(1u64);
            let saxpy = module.raw().kernel("saxpy", Convention::Grid)?;
            queue.raw().launch(&saxpy, &Geometry::linear(1, 1), pack.arguments())?;
            hal.free(memory)?;
            return queue.synchronize();
        }
        let buffer = vk::Buffer::from_raw(memory.handle);
        queue.native(&[], |hal| {
            vulkan::record_commands(hal, |ash, commands| {
                (0..2).for_each(|word| ash.cmd_fill_buffer(commands, buffer, 0, 4, word))
            })
        })?;
        queue.synchronize()?;
        hal.free(memory)
    }
}
