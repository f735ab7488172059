//! wgpu at its best: immediates, one pass for a batch, and staging buffers reused by hand.

use super::workload::{BATCH, LARGE_BYTES, PAGE, Rival, SMALL};
use anyhow::{Context, Result};
use wgpu::BufferUsages as Usage;
use wgpu::util::DeviceExt;

const SHADER: &str = "
var<immediate> a: f32;
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(64) fn saxpy(@builtin(global_invocation_id) id: vec3<u32>) {
    y[id.x] += a * x[id.x];
}";

pub struct WithWgpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    bindings: wgpu::BindGroup,
    x: wgpu::Buffer,
    y: wgpu::Buffer,
    y_readback: wgpu::Buffer,
    large: wgpu::Buffer,
    large_upload: wgpu::Buffer,
    large_readback: wgpu::Buffer,
}

fn bind(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    buffers: [&wgpu::Buffer; 2],
) -> wgpu::BindGroup {
    let entries = [0, 1].map(|at| wgpu::BindGroupEntry {
        binding: at as u32,
        resource: buffers[at].as_entire_binding(),
    });
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

impl WithWgpu {
    pub fn new(device_name: &str) -> Result<Self> {
        let settings = wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        };
        let adapters = pollster::block_on(
            wgpu::Instance::new(settings).enumerate_adapters(wgpu::Backends::VULKAN),
        );
        let adapter = adapters
            .iter()
            .find(|it| it.get_info().name == device_name)
            .context("wgpu lacks the device")?;
        let request = wgpu::DeviceDescriptor {
            required_features: wgpu::Features::IMMEDIATES,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&request))?;
        let shader = wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(SHADER.into()),
        };
        // SAFETY: the kernel has no loop, and stays within its buffers.
        let module = unsafe {
            device.create_shader_module_trusted(shader, wgpu::ShaderRuntimeChecks::unchecked())
        };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let buffer = |size: usize, usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: size as u64,
                usage,
                mapped_at_creation: false,
            })
        };
        let (storage, readback) =
            (Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST, Usage::MAP_READ | Usage::COPY_DST);
        let (x, y, layout) = (
            buffer(4 * PAGE, storage),
            buffer(4 * PAGE, storage),
            pipeline.get_bind_group_layout(0),
        );
        Ok(Self {
            bindings: bind(&device, &layout, [&x, &y]),
            y_readback: buffer(4 * PAGE, readback),
            large: buffer(LARGE_BYTES, storage),
            large_upload: buffer(LARGE_BYTES, Usage::MAP_WRITE | Usage::COPY_SRC),
            large_readback: buffer(LARGE_BYTES, readback),
            device,
            queue,
            pipeline,
            layout,
            x,
            y,
        })
    }

    fn pass(&self, record: impl FnOnce(&mut wgpu::ComputePass<'_>)) -> wgpu::CommandEncoder {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        record(&mut pass);
        drop(pass);
        encoder
    }

    fn wait(&self) {
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    fn finish(&self, encoder: wgpu::CommandEncoder) {
        self.queue.submit([encoder.finish()]);
        self.wait();
    }

    fn finish_and_read(
        &self,
        mut encoder: wgpu::CommandEncoder,
        [from, through]: [&wgpu::Buffer; 2],
        to: &mut [u8],
    ) {
        encoder.copy_buffer_to_buffer(from, 0, through, 0, None);
        encoder.map_buffer_on_submit(through, wgpu::MapMode::Read, .., Result::unwrap);
        self.finish(encoder);
        to.copy_from_slice(&through.get_mapped_range(..).unwrap());
        through.unmap();
    }
}

fn saxpy(pass: &mut wgpu::ComputePass<'_>, a: f32) {
    pass.set_immediates(0, &a.to_ne_bytes());
    pass.dispatch_workgroups((SMALL / 64) as u32, 1, 1);
}

impl Rival for WithWgpu {
    fn dispatch(&mut self) {
        self.finish(self.pass(|pass| saxpy(pass, 1.0)));
    }

    fn round_trip(&mut self, x: &[f32; PAGE], y: &mut [f32; PAGE]) {
        self.queue.write_buffer(&self.x, 0, bytemuck::cast_slice(x));
        let encoder = self.pass(|pass| saxpy(pass, 1.0));
        self.finish_and_read(encoder, [&self.y, &self.y_readback], bytemuck::cast_slice_mut(y));
    }

    fn launches(&mut self) {
        self.finish(self.pass(|pass| (0..BATCH).for_each(|step| saxpy(pass, step as f32))));
    }

    fn temporaries(&mut self, x: &[f32; PAGE]) {
        let temporary = wgpu::util::BufferInitDescriptor {
            label: None,
            contents: bytemuck::cast_slice(x),
            usage: Usage::STORAGE,
        };
        self.finish(self.pass(|pass| {
            for _ in 0..BATCH {
                let x = self.device.create_buffer_init(&temporary);
                pass.set_bind_group(0, &bind(&self.device, &self.layout, [&x, &self.y]), &[]);
                saxpy(pass, 1.0);
            }
        }));
    }

    fn up_and_down(&mut self, from: &[u8], to: &mut [u8]) {
        self.large_upload.map_async(wgpu::MapMode::Write, .., Result::unwrap);
        self.wait();
        self.large_upload.get_mapped_range_mut(..).unwrap().copy_from_slice(from);
        self.large_upload.unmap();
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.large_upload, 0, &self.large, 0, None);
        self.finish_and_read(encoder, [&self.large, &self.large_readback], to);
    }
}
