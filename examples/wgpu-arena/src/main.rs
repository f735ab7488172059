//! Suballocates wgpu buffers with offload's arena, and defers each free until its frame is done.
//!
//! Every frame squares some numbers in a temporary block, and copies one result out to be checked.

use offload_mem::arena::{Allocation, Arena, ArenaError};
use offload_queue::DeferredList;
use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use wgpu::BufferUsages as Usage;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FRAMES: u32 = 200;
const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> numbers: array<u32>;
@compute @workgroup_size(64) fn square(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < arrayLength(&numbers) { numbers[id.x] *= numbers[id.x]; }
}";

/// All that embedding takes.
struct Suballocator {
    device: wgpu::Device,
    arena: Arena<wgpu::Buffer>,
    pending: DeferredList<Allocation>,
    frames_done: Arc<AtomicU64>,
}

impl Suballocator {
    fn allocate(&mut self, size: u64) -> Result<Allocation> {
        let align = self.device.limits().min_storage_buffer_offset_alignment.into();
        self.reclaim()?;
        loop {
            match self.arena.allocate(size, align) {
                Err(ArenaError::NeedsChunk { least, suggested }) => {
                    let size = suggested.min(self.device.limits().max_buffer_size).max(least);
                    let usage = Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST;
                    self.arena.add_chunk(create_buffer(&self.device, size, usage), size)?;
                }
                result => return Ok(result?),
            }
        }
    }

    fn reclaim(&mut self) -> Result<()> {
        self.device.poll(wgpu::PollType::Poll)?;
        // Acquire pairs with the Release in the queue's callback.
        for block in self.pending.reclaim(self.frames_done.load(Ordering::Acquire)) {
            self.arena.free(block).map_err(|_| "the block is from another arena")?;
        }
        Ok(())
    }
}

fn create_buffer(device: &wgpu::Device, size: u64, usage: Usage) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

fn main() -> Result<()> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    let source = wgpu::ShaderSource::Wgsl(SHADER.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let results = create_buffer(&device, 4 * u64::from(FRAMES), Usage::COPY_DST | Usage::MAP_READ);
    let (arena, pending, frames_done) = Default::default();
    let mut memory = Suballocator { device: device.clone(), arena, pending, frames_done };

    for frame in 1..=FRAMES {
        let count = 1 + frame * 7919 % 100_000;
        let block = memory.allocate(4 * u64::from(count))?;
        let buffer = memory.arena.chunk(&block).ok_or("the block is from another arena")?;
        queue.write_buffer(buffer, block.offset(), &frame.to_ne_bytes().repeat(count as usize));

        let binding = wgpu::BufferBinding {
            buffer,
            offset: block.offset(),
            size: block.size().try_into().ok(),
        };
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry {
                binding: 0,
                resource: wgpu::BindingResource::Buffer(binding),
            }],
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.dispatch_workgroups(count.div_ceil(64), 1, 1);
        drop(pass);
        let last = block.offset() + block.size() - 4;
        encoder.copy_buffer_to_buffer(buffer, last, &results, 4 * u64::from(frame - 1), 4);
        queue.submit([encoder.finish()]);

        let done = Arc::clone(&memory.frames_done);
        queue.on_submitted_work_done(move || done.store(frame.into(), Ordering::Release));
        memory.pending.push(frame.into(), block);
    }

    results.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("the results can be mapped"));
    device.poll(wgpu::PollType::wait_indefinitely())?;
    let squares = (1..=FRAMES).flat_map(|frame| (frame * frame).to_ne_bytes());
    assert!(results.get_mapped_range(..)?.iter().copied().eq(squares), "a result is wrong");

    memory.reclaim()?;
    let bytes = memory.arena.capacity();
    let buffers = std::iter::from_fn(|| memory.arena.take_idle_chunk()).count();
    assert_eq!(memory.arena.capacity(), 0, "a block never came back");
    println!(
        "{FRAMES} frames on {}: {buffers} buffer(s), {} MiB",
        adapter.get_info().name,
        bytes >> 20
    );
    Ok(())
}
