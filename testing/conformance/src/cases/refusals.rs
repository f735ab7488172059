//! Misuse is a typed error that leaves the queue usable.

use crate::rig::{Rig, RigFactory, kind_of};
use offload_rt::ErrorKind::{
    ArgumentMismatch, InvalidArgument, InvalidGeometry, InvalidImage, InvalidPointer, NotFound,
    OutOfRange, WrongDevice,
};
use offload_rt::raw::{ArgumentPack, Convention, DevicePtr};
use offload_rt::{
    Geometry, Image, Launch, Len, MemoryKind, Queue, Reads, Result, Scalar, Signature, Writes,
};

cases!(
    out_of_range_transfers_are_refused,
    a_launch_past_its_buffers_is_refused,
    oversized_and_untolerated_geometries_are_refused,
    wrong_argument_counts_and_sizes_are_refused,
    another_devices_buffers_and_kernels_are_refused,
    bad_images_and_unknown_names_are_refused,
);

fn still_works(rig: &Rig<'_>, queue: &Queue) -> Result<()> {
    let (x, mut y) = (queue.upload(&[2.0])?, queue.upload(&[1.0])?);
    queue.launch(&rig.saxpy()?, 1, (3.0, &x, &mut y))?;
    assert_eq!(queue.download(&y)?.wait()?, [7.0]);
    Ok(())
}

fn out_of_range_transfers_are_refused(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let (short, mut long) = (queue.zeros::<u8>(10)?, queue.zeros::<u8>(11)?);
    assert_eq!(kind_of(queue.copy(&mut long, &short)), OutOfRange);
    assert_eq!(kind_of(queue.write(&mut long, &[0; 12])), OutOfRange);
    assert_eq!(kind_of(queue.read(&mut [0; 11], &short)), OutOfRange);
    assert_eq!(kind_of(short.slice(..11)), OutOfRange);
    assert_eq!(kind_of(short.slice(..=usize::MAX)), OutOfRange);
    assert_eq!(kind_of(long.slice_mut(..)?.split_at(12)), OutOfRange);

    let (raw, block) = (queue.raw(), rig.device.raw().allocate(MemoryKind::Device, 100, 1)?);
    // SAFETY: every call is refused.
    unsafe {
        assert_eq!(kind_of(raw.copy(block.offset(91), short.address(), 10)), OutOfRange);
        assert_eq!(kind_of(raw.copy(block, short.address(), u64::MAX)), OutOfRange);
        assert_eq!(kind_of(raw.copy(block, block.offset(9), 10)), InvalidArgument);
        assert_eq!(kind_of(raw.copy(block, DevicePtr(8), 1)), InvalidPointer);
        assert_eq!(kind_of(raw.fill(block, &[1, 2, 3], 100)), InvalidArgument);
        assert_eq!(kind_of(raw.fill(block, &[], 100)), InvalidArgument);
        assert_eq!(kind_of(raw.upload(block, std::ptr::null(), 1)), InvalidPointer);
    }
    still_works(&rig, &queue)
}

fn a_launch_past_its_buffers_is_refused(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, saxpy) = (rig.queue()?, rig.saxpy()?);
    let (mut short, mut long) = (queue.zeros(10)?, queue.zeros(11)?);
    assert_eq!(kind_of(queue.launch(&saxpy, 11, (1.0, &short, &mut long))), OutOfRange);
    assert_eq!(kind_of(queue.launch(&saxpy, 11, (1.0, &long, &mut short))), OutOfRange);
    assert_eq!(kind_of(queue.launch(&saxpy, usize::MAX, (1.0, &long, &mut short))), OutOfRange);
    assert_eq!(rig.controls.calls(&["launch"]), 0);
    still_works(&rig, &queue)
}

fn oversized_and_untolerated_geometries_are_refused(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, saxpy, reverse_blocks) = (rig.queue()?, rig.saxpy()?, rig.reverse_blocks()?);
    let (x, mut y, mut words) = (queue.zeros(64)?, queue.zeros(64)?, queue.zeros(64)?);
    let limits = rig.device.properties();
    for geometry in [
        Geometry::linear(u32::MAX, 1),
        Geometry::linear(1, limits.max_block_threads + 1),
        Geometry::linear(1, 0),
        Geometry::linear(0, 64),
        Geometry::linear(1, 64).with_block_memory(limits.max_block_memory + 1),
        Geometry::new([1, 2, 1], [64, 1, 1]),
    ] {
        let launched = queue.launch(&saxpy, Launch::new(64, geometry), (1.0, &x, &mut y));
        assert_eq!(kind_of(launched), InvalidGeometry, "{geometry:?}");
    }
    for (blocks, threads, memory) in [(2, 32, 256), (1, 64, 255), (2, 64, 256)] {
        let geometry = Geometry::linear(blocks, threads).with_block_memory(memory);
        let launched = queue.launch(&reverse_blocks, Launch::new(64, geometry), (&mut words,));
        assert_eq!(kind_of(launched), InvalidGeometry, "{geometry:?}");
    }
    still_works(&rig, &queue)
}

fn wrong_argument_counts_and_sizes_are_refused(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, module) = (rig.queue()?, rig.module(&rig.device, "saxpy")?);
    let (reads, writes) = (Reads::<f32>::new(Len::ITEMS), Writes::<f32>::new(Len::ITEMS));
    let kernel = module.raw().kernel("saxpy", Convention::Grid)?;
    // SAFETY: every call is refused.
    unsafe {
        let too_few = Signature::new((reads, writes));
        assert_eq!(kind_of(module.kernel("saxpy", too_few)), ArgumentMismatch);
        let too_wide = Signature::new((Scalar::<f64>::new(), reads, writes));
        assert_eq!(kind_of(module.kernel("saxpy", too_wide)), ArgumentMismatch);
        let by_float = (Scalar::<f32>::new(), Reads::<f32>::new(Len::argument(0)), writes);
        assert_eq!(kind_of(module.kernel("saxpy", Signature::new(by_float))), InvalidArgument);

        let mut pack = ArgumentPack::new();
        pack.push(&[0; 4], 4).push_word(0u64);
        let launched = queue.raw().launch(&kernel, &Geometry::linear(1, 1), pack.arguments());
        assert_eq!(kind_of(launched), ArgumentMismatch);
    }
    still_works(&rig, &queue)
}

fn another_devices_buffers_and_kernels_are_refused(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, saxpy, other) = (rig.queue()?, rig.saxpy()?, rig.second_device()?);
    let (x, mut y, mut foreign) = (queue.zeros(1)?, queue.zeros(1)?, other.queue()?.zeros(1)?);
    assert_eq!(kind_of(queue.launch(&saxpy, 1, (1.0, &foreign, &mut y))), WrongDevice);
    assert_eq!(kind_of(queue.launch(&rig.saxpy_on(&other)?, 1, (1.0, &x, &mut y))), WrongDevice);
    assert_eq!(kind_of(queue.copy(&mut y, &foreign)), WrongDevice);
    assert_eq!(kind_of(queue.download(&foreign)), WrongDevice);
    assert_eq!(kind_of(queue.read(&mut [0.0], &foreign)), WrongDevice);
    assert_eq!(kind_of(queue.write(&mut foreign, &[0.0])), WrongDevice);
    assert_eq!(kind_of(queue.fill(&mut foreign, 0.0)), WrongDevice);
    assert_eq!(kind_of(queue.copy_from_peer(&mut foreign, &x)), WrongDevice);
    still_works(&rig, &queue)
}

fn bad_images_and_unknown_names_are_refused(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, image) = (rig.queue()?, rig.image("saxpy"));
    let truncated = (0..40).map(|part| &image[..image.len() * part / 40]);
    // PTX that is cut between two functions is still valid.
    let count = |part: &[u8], mark| part.iter().filter(|byte| **byte == mark).count();
    let is_whole_text =
        |part: &&[u8]| part.starts_with(b"//") && count(part, b'{') == count(part, b'}');
    for bad in
        truncated.filter(|part| !is_whole_text(part)).chain([&b"not an image"[..], &[0; 4096]])
    {
        // SAFETY: it is refused.
        let loaded = unsafe { rig.device.load(Image::Binary(bad)) };
        assert_eq!(kind_of(loaded), InvalidImage, "{} bytes", bad.len());
    }
    let module = rig.module(&rig.device, "saxpy")?;
    for name in ["missing", "malloc", "", "sax\0py", "counter"] {
        assert_eq!(kind_of(module.raw().kernel(name, Convention::Grid)), NotFound, "{name:?}");
    }
    still_works(&rig, &queue)
}
