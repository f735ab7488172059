//! Copies and fills move exactly the right bytes.

use crate::rig::{MIB, RigFactory, kind_of};
use offload_rt::raw::HostPtr;
use offload_rt::{ErrorKind, MemoryKind, Result};

cases!(
    bytes_survive_a_round_trip_at_any_size_and_offset,
    copies_work_between_every_pair_of_kinds,
    fills_take_any_pattern_length_and_offset,
    halves_of_a_buffer_are_written_by_two_queues,
    scopes_lend_slices_in_both_directions,
    copies_cross_between_devices,
    copies_cross_between_contexts,
    registered_host_memory_is_copied_in_place,
    recycled_memory_is_zeroed_on_request,
);

fn noise(len: usize) -> Vec<u8> {
    (0..len).map(|index| ((index as u32).wrapping_mul(2_654_435_761) >> 19) as u8).collect()
}

fn bytes_survive_a_round_trip_at_any_size_and_offset(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    rig.controls.delay_copies();
    let queue = rig.queue()?;
    for len in [0, 1, 3, 255, 4097, 4 * MIB, 9 * MIB + 5] {
        let (mut buffer, bytes) = (queue.zeros::<u8>(len + 4)?, noise(len));
        queue.write(buffer.slice_mut(3..len + 3)?, &bytes)?;
        let expected = [&[0; 3], &bytes[..], &[0]].concat();
        assert!(queue.download(&buffer)?.wait()? == expected, "download of {len} bytes");
        let mut read = vec![9; len];
        queue.read(&mut read, buffer.slice(3..len + 3)?)?;
        assert!(read == bytes, "read of {len} bytes");
    }
    Ok(())
}

fn copies_work_between_every_pair_of_kinds(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, device, bytes) = (rig.queue()?, rig.device.raw(), noise(1001));
    for (to, from) in
        MemoryKind::ALL.into_iter().flat_map(|to| MemoryKind::ALL.map(|from| (to, from)))
    {
        let (target, source) = (device.allocate(to, 1002, 1)?, device.allocate(from, 1001, 1)?);
        let mut back = vec![0; 1001];
        // SAFETY: one queue uses the ranges, and the vectors outlive the wait.
        unsafe {
            queue.raw().upload(source, bytes.as_ptr(), 1001)?;
            queue.raw().copy(target.offset(1), source, 1001)?;
            queue.raw().download(back.as_mut_ptr(), target.offset(1), 1001)?;
        }
        queue.synchronize()?;
        assert!(back == bytes, "from {from:?} to {to:?}");
    }
    Ok(())
}

fn fills_take_any_pattern_length_and_offset(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let shapes =
        [(1, 1), (1, 6), (2, 7), (3, 1), (3, 1000), (4, 33), (7, 300_000), (16, 9), (70_001, 3)];
    for ((length, repeats), offset) in shapes.into_iter().flat_map(|s| [0, 1, 4].map(|o| (s, o))) {
        let pattern = &noise(length + 1)[1..];
        let expected = [vec![0; offset], pattern.repeat(repeats), vec![0; 5]].concat();
        let buffer = queue.zeros::<u8>(expected.len())?;
        let (to, size) = (buffer.address().offset(offset as u64), (length * repeats) as u64);
        // SAFETY: only this queue uses the buffer, and it is drained before the buffer is read.
        unsafe { queue.raw().fill(to, pattern, size) }?;
        let filled = queue.download(&buffer)?.wait()?;
        assert!(filled == expected, "{repeats} patterns of {length} bytes at {offset}");
    }
    Ok(())
}

fn halves_of_a_buffer_are_written_by_two_queues(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (left_queue, right_queue) = (rig.queue()?, rig.queue()?);
    let mut buffer = left_queue.zeros::<[u16; 3]>(5)?;
    let hold = left_queue.hold();
    let (left, right) = buffer.slice_mut(..)?.split_at(2)?;
    left_queue.fill(left, [1, 2, 3])?;
    right_queue.fill(right, [4, 5, 6])?;
    let download = right_queue.download(&buffer)?;
    drop(hold);
    assert_eq!(download.wait()?, [[[1, 2, 3]; 2].as_slice(), &[[4, 5, 6]; 3]].concat());
    Ok(())
}

fn scopes_lend_slices_in_both_directions(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    rig.controls.delay_copies();
    let queue = rig.queue()?;
    let (bytes, mut back) = (noise(5 * MIB), vec![0; 5 * MIB]);
    let mut buffer = queue.zeros(bytes.len())?;
    queue.scope(|scope| {
        scope.write(&mut buffer, &bytes)?;
        scope.read(&mut back, &buffer)
    })?;
    assert!(back == bytes);
    Ok(())
}

fn copies_cross_between_devices(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    rig.controls.delay_copies();
    let (near, far) = (rig.queue()?, rig.queue_on(&rig.second_device()?)?);
    let bytes = noise(5 * MIB);
    let (mut source, mut target) = (far.zeros(bytes.len())?, near.zeros(bytes.len())?);
    far.copy(&mut source, &far.upload(&bytes)?)?;
    near.copy_from_peer(&mut target, &source)?;
    far.fill(&mut source, 0)?;
    assert!(near.download(&target)?.wait()? == bytes);

    let size = bytes.len() as u64;
    far.synchronize()?;
    // SAFETY: the source is idle, and both buffers outlive the wait below.
    unsafe {
        near.raw().copy_from_peer(target.address(), far.raw().device(), source.address(), size)
    }?;
    assert!(near.download(&target)?.wait()? == vec![0; bytes.len()]);
    Ok(())
}

fn copies_cross_between_contexts(rigs: &RigFactory) -> Result<()> {
    let (here, there) = (rigs.rig()?, rigs.rig()?);
    let (near, far) = (here.queue()?, there.queue()?);
    let (mut source, mut target) = (far.zeros(100)?, near.zeros(100)?);
    far.fill(&mut source, 7u64)?;
    near.wait_for(&far.event()?)?;
    near.copy_from_peer(&mut target, &source)?;
    assert_eq!(near.download(&target)?.wait()?, [7; 100]);
    Ok(())
}

fn registered_host_memory_is_copied_in_place(rigs: &RigFactory) -> Result<()> {
    let mut own = vec![0u8; 3 << 16];
    let rig = rigs.rig()?;
    let (queue, device) = (rig.queue()?, rig.device.raw());
    let skip = own.as_ptr().align_offset(1 << 16);
    let start = HostPtr::new(own[skip..].as_mut_ptr()).unwrap();
    // SAFETY: `own` outlives the rig, and is not touched before `forget` has waited.
    unsafe {
        let pointer = device.register_host(start, 1 << 16)?;
        queue.raw().fill(pointer.offset(8), &[5], 4)?;
        assert_eq!(kind_of(device.free(pointer)), ErrorKind::InvalidPointer);
        device.end_import(pointer)?;
        assert_eq!(kind_of(device.lookup(pointer)), ErrorKind::InvalidPointer);
    }
    assert_eq!(own[skip + 7..][..6], [0, 5, 5, 5, 5, 0]);
    Ok(())
}

fn recycled_memory_is_zeroed_on_request(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    drop(queue.upload(&[9u32; 100])?);
    rig.device.pinned::<u32>(100)?.write()?.fill(9);
    rig.device.shared::<u32>(100)?.write()?.fill(9);
    queue.synchronize()?;
    assert_eq!(rig.device.pinned::<u32>(100)?.read()?, [0; 100]);
    assert_eq!(rig.device.shared::<u32>(100)?.read()?, [0; 100]);
    assert_eq!(queue.download(&queue.zeros::<u32>(100)?)?.wait()?, [0; 100]);
    Ok(())
}
