//! A kernel's `malloc` is served while the driver can serve nothing.
//!
//! It loads the simulated drivers that the main workspace has built into the same target folder.

use offload_rt::amdgpu::AmdgpuBackend;
use offload_rt::cuda::CudaBackend;
use offload_rt::hal::Backend;
use offload_rt::{
    Context, Environment, Image, Launch, Len, MemoryKind, Options, Result, Scalar, Signature,
    Writes, include_program,
};
use offload_sim::{Face, Simulator};
use std::sync::{Arc, mpsc::channel};
use std::time::Duration;

fn check(
    driver: &Simulator,
    backend: Arc<dyn Backend>,
    allocator: &str,
    others: &[&str],
) -> Result<()> {
    let program = include_program!("checks");
    let (name, (report, reports)) = (backend.name().to_owned(), channel());
    let context = Context::with_options(Options::new().backend(backend));
    let device = context.device(&name)?;
    let mailbox = device.mailbox().heap(4 << 20).printer(move |_| _ = report.send(())).open()?;
    let kernel = |name| {
        let signature = Signature::new((Scalar::<u64>::new(), Writes::<u64>::new(Len::fixed(256))));
        // SAFETY: each kernel takes one scalar and writes at most 256 words, as the signature says.
        unsafe { device.load_program(&program)?.kernel(name, signature.environment()) }
    };
    let (queue, exhaust, speak) = (device.queue()?, kernel("exhaust")?, kernel("speak")?);
    let (mut out, launch) =
        (queue.zeros(256)?, Launch::from(1).with(Environment::new().mailbox(&mailbox)));

    let hold = driver.hold_streams();
    queue.launch(&exhaust, launch, (1 << 20, &mut out))?;
    queue.launch(&speak, launch, (0, &mut out))?;
    let calls = driver.calls()[allocator];
    let blocks = Vec::from_iter(others.iter().chain([&allocator]).map(|call| driver.block(call)));
    std::thread::scope(|threads| {
        let grower = threads.spawn(|| device.raw().allocate(MemoryKind::Device, 100 << 20, 1));
        while driver.calls()[allocator] == calls {
            std::thread::yield_now();
        }
        drop(hold);
        let (served, is_still_blocked) =
            (reports.recv_timeout(Duration::from_secs(60)), !grower.is_finished());
        drop(blocks);
        assert!(served.is_ok() && is_still_blocked);
    });
    assert_eq!(queue.download(out.slice(..2)?)?.wait()?, [4, 4]);
    drop(out);
    context.shutdown()?;
    assert!(
        driver.handles().is_empty() && driver.violations().is_empty(),
        "{:?}",
        driver.handles()
    );
    Ok(())
}

#[test]
fn on_cuda() -> Result<()> {
    let driver = Simulator::private(Face::Cuda).unwrap();
    // SAFETY: the simulator's library implements the CUDA driver's API.
    let backend = unsafe { CudaBackend::with_library(driver.path()) };
    check(
        &driver,
        Arc::new(backend),
        "cuMemAlloc_v2",
        &["cuMemFree_v2", "cuEventQuery", "cuEventRecord"],
    )
}

#[test]
fn on_hip() -> Result<()> {
    let driver = Simulator::private(Face::Hip).unwrap();
    let (program, cpu) = (include_program!("checks"), offload_rt::Device::open("host")?);
    let [Image::Binary(stand_in)] = program.images_for(cpu.raw())?[..] else {
        panic!("the program has one image for the CPU");
    };
    driver.add_kernels(stand_in);
    // SAFETY: the simulator's library implements HIP's API.
    let backend = unsafe { AmdgpuBackend::with_library(driver.path()) };
    check(&driver, Arc::new(backend), "hipMalloc", &["hipFree", "hipEventQuery", "hipEventRecord"])
}
