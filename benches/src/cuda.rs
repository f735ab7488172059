//! The CUDA back end beside the bare driver and cudarc.

use crate::report::Report;
use crate::timing::{medians, per_operation, repeat};
use anyhow::{Result, anyhow};
use cudarc::driver::{CudaContext, CudaStream, LaunchConfig, PushKernelArg, result, sys};
use offload_rt::{
    Device, Geometry, Image, Launch, Len, MemoryKind, Queue, Reads, Scalar, Signature, Writes,
};
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

const PTX: &str = include_str!("../../testing/conformance/kernels/gpu.ptx");
/// Few enough to fit the driver's queue, so that no rival waits for the GPU.
const LAUNCHES: usize = 500;
const COPY_BYTES: usize = 64 << 20;
const SLAB_BYTES: u64 = 2 << 20;

pub fn run(report: &mut Report) -> Result<()> {
    let device = match Device::open("cuda:0") {
        Ok(device) => device,
        Err(reason) => {
            report.skip("cuda", reason);
            return Ok(());
        }
    };
    report.name_device(&device);
    let context = CudaContext::new(0)?;
    // SAFETY: only one stream is used. Without its events, cudarc is at its fastest.
    unsafe { context.disable_event_tracking() };
    let (queue, stream) = (device.queue()?, context.new_stream()?);
    launches(report, &queue, &stream)?;
    copies(report, &queue, &stream)?;
    // Not every driver has pools or virtual memory, and cudarc panics at a missing function.
    catch_unwind(AssertUnwindSafe(|| allocation(report, &queue, &stream)))
        .unwrap_or_else(|_| Err(anyhow!("it panicked; the message is above")))
        .unwrap_or_else(|why| report.skip("cuda allocation", why));
    slabs(report, &device).unwrap_or_else(|why| report.skip("cuda slabs", why));
    Ok(())
}

fn allocation(report: &mut Report, queue: &Queue, stream: &CudaStream) -> Result<()> {
    let (mut pool, mut everything) = (std::ptr::null_mut(), u64::MAX);
    let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    // SAFETY: the driver's pool is told to keep its memory, and no block is touched.
    unsafe {
        sys::cuDeviceGetDefaultMemPool(&raw mut pool, 0).result()?;
        sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut everything).cast()).result()?;
        for (label, size) in [("4 KiB", 4 << 10), ("16 MiB", 16 << 20)] {
            let [ours, theirs] = medians([
                &mut || repeat(5000, || drop(queue.uninitialized::<u8>(size).unwrap())),
                &mut || {
                    let time = repeat(5000, || {
                        let block = result::malloc_async(stream.cu_stream(), size).unwrap();
                        result::free_async(block, stream.cu_stream()).unwrap();
                    });
                    stream.synchronize().map(|()| time).unwrap()
                },
            ]);
            let row =
                report.add(format!("cuda: allocate and free {label} in queue order"), "ns", ours);
            row.beside("cuMemAllocAsync", theirs).ratio_at_least(10.0);
        }
    }
    Ok(())
}

fn launches(report: &mut Report, queue: &Queue, stream: &Arc<CudaStream>) -> Result<()> {
    let signature = (Scalar::<f32>::new(), Reads::new(Len::ITEMS), Writes::new(Len::ITEMS));
    let (x, mut y) = (queue.zeros::<f32>(256)?, queue.zeros::<f32>(256)?);
    let (their_x, mut their_y) = (stream.alloc_zeros::<f32>(256)?, stream.alloc_zeros::<f32>(256)?);
    let safe =
        stream.context().load_module(cudarc::nvrtc::Ptx::from_src(PTX))?.load_function("saxpy")?;
    let (one_block, ours) = ((1, 1, 1), Launch::new(256, Geometry::linear(1, 256)));
    let config = LaunchConfig { grid_dim: one_block, block_dim: (256, 1, 1), shared_mem_bytes: 0 };
    let (mut a, mut count, mut from, mut to) = (0f32, 256u64, x.address().0, y.address().0);
    let mut parameters = [
        (&raw mut a).cast(),
        (&raw mut from).cast(),
        (&raw mut to).cast(),
        (&raw mut count).cast(),
    ];
    // SAFETY: every rival passes saxpy its four arguments, over buffers that outlive its wait.
    let [ours, bare, cudarc] = unsafe {
        let module = queue.device().load(Image::Binary(PTX.as_bytes()))?;
        let saxpy = module.kernel("saxpy", Signature::new(signature))?;
        let module = result::module::load_data(CString::new(PTX)?.as_ptr().cast())?;
        let (bare, raw) =
            (result::module::get_function(module, c"saxpy".into())?, stream.cu_stream());
        medians([
            &mut || {
                let time =
                    repeat(LAUNCHES, || queue.launch(&saxpy, ours, (0.0, &x, &mut y)).unwrap());
                queue.synchronize().map(|()| time).unwrap()
            },
            &mut || {
                let time = repeat(LAUNCHES, || {
                    result::launch_kernel(bare, one_block, (256, 1, 1), 0, raw, &mut parameters)
                        .unwrap();
                });
                stream.synchronize().map(|()| time).unwrap()
            },
            &mut || {
                let time = repeat(LAUNCHES, || {
                    let mut launch = stream.launch_builder(&safe);
                    launch.arg(&0f32).arg(&their_x).arg(&mut their_y).arg(&256u64);
                    launch.launch(config).unwrap();
                });
                stream.synchronize().map(|()| time).unwrap()
            },
        ])
    };
    report.add("cuda: launch", "ns", ours).beside("cuLaunchKernel", bare).ratio_at_least(1.0 / 1.1);
    report.add("cuda: launch", "ns", ours).beside("cudarc", cudarc).ratio_at_least(1.0);
    Ok(())
}

fn copies(report: &mut Report, queue: &Queue, stream: &CudaStream) -> Result<()> {
    let (mut pinned, mut buffer) =
        (queue.device().pinned::<u8>(COPY_BYTES)?, queue.zeros(COPY_BYTES)?);
    let (host, device) = (pinned.write()?.as_mut_ptr().cast(), buffer.address().0);
    for is_upload in [true, false] {
        let [ours, theirs] = medians([
            &mut || {
                per_operation(1000, || {
                    let copied = match is_upload {
                        true => queue.copy(&mut buffer, &pinned),
                        false => queue.copy(&mut pinned, &buffer),
                    };
                    copied.and_then(|()| queue.synchronize()).unwrap();
                })
            },
            // SAFETY: both buffers hold the bytes that are copied, and are idle between trials.
            &mut || unsafe {
                per_operation(1000, || {
                    let copied = match is_upload {
                        true => {
                            sys::cuMemcpyHtoDAsync_v2(device, host, COPY_BYTES, stream.cu_stream())
                        }
                        false => {
                            sys::cuMemcpyDtoHAsync_v2(host, device, COPY_BYTES, stream.cu_stream())
                        }
                    };
                    copied
                        .result()
                        .and_then(|()| result::stream::synchronize(stream.cu_stream()))
                        .unwrap();
                })
            },
        ]);
        let work =
            format!("cuda: {} 64 MiB, pinned", if is_upload { "upload" } else { "download" });
        report.add(work, "µs", ours).beside("driver", theirs).ratio_at_least(0.98);
    }
    Ok(())
}

fn slabs(report: &mut Report, device: &Device) -> Result<()> {
    const KIND: MemoryKind = MemoryKind::Device;
    // SAFETY: all that is taken here is given back, untouched.
    unsafe {
        let hal = device.raw().hal();
        let memory =
            hal.virtual_memory(KIND).ok_or_else(|| anyhow!("the device has no virtual memory"))?;
        let range = memory.reserve(KIND, 64 * SLAB_BYTES)?;
        for slabs in [1, 64] {
            let size = slabs * SLAB_BYTES;
            let [mapped, chunk] = medians([
                &mut || {
                    let map = || memory.map(range.address, size).unwrap();
                    repeat(10, || memory.unmap(range.address, size, map()).unwrap()) / 1000.0
                },
                &mut || {
                    repeat(10, || hal.free(hal.allocate(KIND, size, 1).unwrap()).unwrap()) / 1000.0
                },
            ]);
            let work = format!("cuda: map and unmap {} MiB", size >> 20);
            report.add(work, "µs", mapped).beside("cuMemAlloc", chunk);
        }
        Ok(memory.release(range)?)
    }
}
