//! Living in one process with cudarc, on whichever driver is installed.

use crate::rig::{RigFactory, kind_of};
use cudarc::driver::{CudaContext, DevicePtr as _, result, sys};
use offload_rt::cuda::{NativeDevice, with_stream};
use offload_rt::raw::DevicePtr;
use offload_rt::{
    Context, Device, ErrorKind, Geometry, Image, Launch, Len, MemoryKind, Options, Queue, Result,
    Signature, Writes,
};

cases!(
    a_stream_and_a_pointer_of_cudarc_are_adopted,
    native_work_is_ordered_with_buffers_and_callbacks,
    the_callers_current_context_is_left_as_found,
    block_memory_goes_up_to_the_opt_in_limit,
    a_load_error_carries_the_compilers_log,
);

/// Not wrapped, so that its native handles show.
fn bare_device(rigs: &RigFactory) -> Result<Device> {
    Context::with_options(Options::new().backend((rigs.subject.create)())).device("cuda:0")
}

fn a_stream_and_a_pointer_of_cudarc_are_adopted(rigs: &RigFactory) -> Result<()> {
    let device = bare_device(rigs)?;
    let stream = CudaContext::new(0).unwrap().new_stream().unwrap();
    // Both outlive the waits below: cudarc counts on copies of them to block, which a driver need not.
    let (initial, mut seen) = ([1u8, 2, 3, 4], [0; 4]);
    let theirs = stream.clone_htod(&initial).unwrap();
    let address = theirs.device_ptr(&stream).0;
    // SAFETY: the stream is kept alive, and `theirs` outlives the import.
    unsafe {
        let queue = Queue::from(device.raw().adopt_queue(|hal| {
            Ok(NativeDevice::of(hal)?.adopt_stream(stream.cu_stream().cast(), stream.clone()))
        })?);
        let memory = NativeDevice::of(device.raw().hal())?.describe(address, 4, MemoryKind::Device);
        let pointer = device.raw().import(memory)?;
        queue.raw().fill(pointer.offset(1), &[9], 2)?;
        stream.memcpy_dtoh(&theirs, &mut seen).unwrap();
        stream.synchronize().unwrap();
        assert_eq!(seen, [1, 9, 9, 4]);
        assert_eq!(kind_of(device.raw().free(pointer)), ErrorKind::InvalidPointer);
        device.raw().end_import(DevicePtr(address))?;
    }
    drop(device);
    stream.synchronize().unwrap();
    assert_eq!(std::sync::Arc::strong_count(&stream), 2, "only we and `theirs` hold the stream");
    Ok(())
}

fn native_work_is_ordered_with_buffers_and_callbacks(rigs: &RigFactory) -> Result<()> {
    let device = bare_device(rigs)?;
    let (first, second) = (device.queue()?, device.queue()?);
    first.callback(|| std::thread::sleep(std::time::Duration::from_millis(20)))?;
    let mut buffer = first.zeros::<u8>(4)?;
    let address = buffer.address().0;
    // SAFETY: the work writes half of the buffer, which is named.
    unsafe {
        second.native(&[(&mut buffer).into()], |hal| {
            with_stream(hal, |stream| {
                assert_eq!(sys::cuMemsetD8Async(address, 7, 2, stream.cast()).result(), Ok(()));
                Ok(())
            })
        })?;
    }
    assert_eq!(first.download(&buffer)?.wait()?, [7, 7, 0, 0]);
    Ok(())
}

fn the_callers_current_context_is_left_as_found(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let current = || result::ctx::get_current().unwrap();
    let work = || rig.device.queue()?.upload(&[1u8; 100]).map(drop);
    work()?;
    assert_eq!(current(), None);
    let last = CudaContext::device_count().unwrap() as usize - 1;
    let theirs = CudaContext::new(last).unwrap();
    work()?;
    assert_eq!(current(), Some(theirs.cu_ctx()));
    Ok(())
}

fn block_memory_goes_up_to_the_opt_in_limit(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, most) = (rig.queue()?, rig.device.properties().max_block_memory);
    assert!(most > 48 << 10, "{most} bytes");
    let signature = Signature::new((Writes::<u32>::new(Len::ITEMS),)).block([64, 1, 1]);
    // SAFETY: it is launched only over one block of 64 items.
    let reverse = unsafe { rig.module(&rig.device, "")?.kernel("reverse_blocks", signature) }?;
    let mut numbers = queue.upload(&Vec::from_iter(0..64))?;
    let launch = Launch::new(64, Geometry::linear(1, 64).with_block_memory(most));
    queue.launch(&reverse, launch, (&mut numbers,))?;
    assert!(queue.download(&numbers)?.wait()?.into_iter().eq((0..64).rev()));
    Ok(())
}

fn a_load_error_carries_the_compilers_log(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let ptx = b".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry broken() {\n ret;\n";
    // SAFETY: it is refused.
    let error = unsafe { rig.device.load(Image::Binary(ptx)) }.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidImage);
    assert!(error.to_string().contains("the compiler says: "), "{error}");
    Ok(())
}
