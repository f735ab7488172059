//! What only HIP has.

use offload_rt::amdgpu::{NativeDevice, with_stream};
use offload_rt::raw::ArgumentPack;
use offload_rt::{ErrorKind, Geometry, Growth, Image, Launch, MemoryKind, Options, Queue, Result};
use offload_sim::Face;
use offload_stream::Library;
use offload_testkit::bench::Bench;
use std::ffi::c_void;

/// Calls a function of the driver as another library of the process would.
fn as_neighbour(bench: &Bench, name: &str, argument: usize) -> u32 {
    // SAFETY: the tests name functions of at most one integer or pointer, and pass a valid one.
    unsafe {
        let symbol = Library::open(&[bench.driver.path()], "").unwrap().symbol(name).unwrap();
        std::mem::transmute::<*mut c_void, extern "C" fn(usize) -> u32>(symbol.as_ptr())(argument)
    }
}

fn current_device(bench: &Bench) -> i32 {
    let mut device = -1;
    assert_eq!(as_neighbour(bench, "hipGetDevice", (&raw mut device).expose_provenance()), 0);
    device
}

#[test]
fn hip_5_6_and_7_all_work() -> Result<()> {
    for version in [5, 6, 7] {
        let bench = Bench::new(Face::Hip);
        bench.driver.set_hip_version(version);
        let device = bench.open(&bench.context(Options::new().growth(Growth::VirtualMemory)), 0)?;
        assert_eq!(device.properties().architecture, "gfx942");
        let queue = device.queue()?;
        let (x, mut y) = (queue.upload(&[2.0])?, queue.upload(&[1.0])?);
        queue.launch(&bench.saxpy(&device)?, 1, (3.0, &x, &mut y))?;
        assert_eq!(queue.download(&y)?.wait()?, [7.0]);
        assert_eq!(bench.driver.calls().contains_key("hipMemMap"), version > 5);
    }
    Ok(())
}

#[test]
fn the_callers_device_and_last_error_are_left_as_found() -> Result<()> {
    let bench = Bench::new(Face::Hip);
    bench.driver.cap_memory(16 << 20);
    let queue = bench.device()?.queue()?;
    assert_eq!(as_neighbour(&bench, "hipSetDevice", 1), 0);
    let hold = bench.driver.hold_streams();
    let _taken = queue.zeros::<u8>(10 << 20)?;
    assert!(!queue.poll()?.is_complete());
    drop(hold);
    assert_eq!(queue.zeros::<u8>(10 << 20).unwrap_err().kind(), ErrorKind::OutOfMemory);
    assert_eq!((current_device(&bench), as_neighbour(&bench, "hipPeekAtLastError", 0)), (1, 0));
    Ok(())
}

#[test]
fn a_stream_of_another_library_is_used_and_not_destroyed() -> Result<()> {
    let bench = Bench::new(Face::Hip);
    let (context, mut stream) = (bench.context(Options::new()), std::ptr::null_mut::<c_void>());
    let device = bench.open(&context, 1)?;
    // SAFETY: the stream is made on the device, and outlives the context.
    unsafe {
        let create =
            || as_neighbour(&bench, "hipStreamCreate", (&raw mut stream).expose_provenance());
        assert_eq!(NativeDevice::of(device.raw().hal())?.with_current(create)?, 0);
        let adopted =
            device.raw().adopt_queue(|hal| Ok(NativeDevice::of(hal)?.adopt_stream(stream, ())));
        let queue = Queue::from(adopted?);
        assert_eq!(queue.download(&queue.upload(&[3u8])?)?.wait()?, [3]);
        queue.native(&[], |hal| {
            with_stream(hal, |lent| {
                assert_eq!((lent, current_device(&bench)), (stream, 1));
                Ok(())
            })
        })?;
    }
    context.shutdown()?;
    assert_eq!(as_neighbour(&bench, "hipSetDevice", 1), 0);
    assert_eq!(as_neighbour(&bench, "hipStreamDestroy", stream.addr()), 0);
    Ok(())
}

#[test]
fn a_grid_of_four_billion_threads_on_an_axis_is_refused_before_the_driver_sees_it() -> Result<()> {
    let bench = Bench::new(Face::Hip);
    let device = bench.device()?;
    let queue = device.queue()?;
    let (x, mut y) = (queue.zeros(1)?, queue.zeros(1)?);
    let launch = Launch::new(1, Geometry::linear(1 << 24, 256));
    let refused = queue.launch(&bench.saxpy(&device)?, launch, (1.0, &x, &mut y));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidGeometry);
    Ok(())
}

#[test]
fn an_image_for_other_gpus_is_refused_with_both_architectures() -> Result<()> {
    let bench = Bench::new(Face::Hip);
    let mut image = Vec::from(include_bytes!("../../testing/conformance/kernels/gpu.hsaco"));
    while let Some(at) = image.windows(6).position(|word| word == b"gfx942") {
        image[at..at + 6].copy_from_slice(b"gfx908");
    }
    // SAFETY: it is refused.
    let error = unsafe { bench.device()?.load(Image::Binary(&image)) }.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidImage);
    assert!(
        error.to_string().contains("gfx908, gfx1030") && error.to_string().ends_with("is gfx942"),
        "{error}"
    );
    Ok(())
}

#[test]
fn a_misaligned_argument_is_refused() -> Result<()> {
    let bench = Bench::new(Face::Hip);
    let device = bench.device()?;
    let (queue, saxpy, mut pack) = (device.queue()?, bench.saxpy(&device)?, ArgumentPack::new());
    pack.push(&[0; 4], 4).push(&[0; 8], 4).push(&[0; 8], 4).push(&[0; 8], 4);
    // SAFETY: it is refused.
    let launched =
        unsafe { queue.raw().launch(saxpy.raw(), &Geometry::linear(1, 1), pack.arguments()) };
    assert!(launched.unwrap_err().to_string().contains("argument 1 is aligned differently"));
    Ok(())
}

#[test]
fn an_error_that_every_call_repeats_is_a_loss_and_teardown_ends() -> Result<()> {
    for code in [719, 999] {
        let bench = Bench::new(Face::Hip);
        let context = bench.context(Options::new());
        let device = bench.open(&context, 0)?;
        let queue = device.queue()?;
        // By itself, such a code is only a refusal.
        bench.driver.fail_next("hipStreamCreateWithFlags", 1, code);
        assert_eq!(device.queue().unwrap_err().kind(), ErrorKind::Driver);

        let hold = bench.driver.hold_streams();
        drop(queue.zeros::<u8>(1 << 20)?);
        bench.driver.lose_device(0, code);
        drop(hold);
        let error = queue.synchronize().unwrap_err();
        assert_eq!((error.kind(), error.native_code()), (ErrorKind::DeviceLost, Some(code.into())));
        assert_eq!(device.stats(MemoryKind::Device).pending_bytes, 0);
        context.shutdown()?;
        // Such a driver takes nothing back, so the counts cannot balance.
        std::mem::forget(bench);
    }
    Ok(())
}
