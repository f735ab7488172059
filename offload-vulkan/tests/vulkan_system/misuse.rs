//! Misuses Vulkan on purpose, so that a test can tell that the validation layer is watching.

use offload_rt::raw::{ArgumentPack, Convention};
use offload_rt::vulkan::ash::vk::{self, Handle};
use offload_rt::{Context, Geometry, Image, MemoryKind, Result, vulkan};

pub const SAXPY: &[u8] = include_bytes!("../../../testing/conformance/kernels/vulkan/saxpy.spv");

pub fn write_twice_without_a_barrier() -> Result<()> {
    let device = Context::new().device("vulkan")?;
    let queue = device.queue()?;
    // SAFETY: the memory outlives both writes, and nothing reads their racing result.
    unsafe {
        let hal = device.raw().hal();
        let memory = hal.allocate(MemoryKind::Device, 4096, 256)?;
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

pub fn launch_on_freed_memory() -> Result<()> {
    let device = Context::new().device("vulkan")?;
    let queue = device.queue()?;
    // SAFETY: this runs only under GPU-assisted validation, which stops the stray access.
    unsafe {
        let hal = device.raw().hal();
        let memory = hal.allocate(MemoryKind::Device, 4096, 256)?;
        let module = device.load(Image::Binary(SAXPY))?;
        let mut pack = ArgumentPack::new();
        pack.push(&[0; 4], 4).push_word(memory.address).push_word(memory.address).push_word(1u64);
        let saxpy = module.raw().kernel("saxpy", Convention::Grid)?;
        queue.raw().launch(&saxpy, &Geometry::linear(1, 1), pack.arguments())?;
        hal.free(memory)?;
        queue.synchronize()
    }
}
