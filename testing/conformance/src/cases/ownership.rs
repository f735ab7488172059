//! Rule 2: memory knows its owner.

use crate::Controls;
use crate::rig::{MIB, RigFactory, kind_of};
use offload_rt::ErrorKind::{Ambiguous, InvalidArgument, InvalidPointer, OutOfMemory};
use offload_rt::raw::DevicePtr;
use offload_rt::{MemoryKind, Options, Result};

cases!(
    each_kind_is_freed_by_pointer_alone_and_only_once,
    foreign_and_interior_frees_change_nothing,
    lookup_is_exact_at_the_edges_of_adjacent_blocks,
    equal_addresses_on_two_devices_stay_distinct,
    imported_memory_never_reaches_the_drivers_free,
    zero_bytes_are_null_and_null_is_accepted,
    a_recycled_block_meets_a_stricter_alignment,
    more_than_four_gibibytes_work_or_are_refused,
);

fn each_kind_is_freed_by_pointer_alone_and_only_once(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (context, queue) = (rig.context.raw(), rig.queue()?);
    // With a busy queue, the first free is still pending when the second comes.
    let _hold = queue.hold();
    let _busy = queue.zeros::<u8>(1)?;
    for device in [rig.device.clone(), rig.second_device()?] {
        for (kind, size) in
            MemoryKind::ALL.into_iter().flat_map(|k| [1, 70_000, 3 << 20].map(|s| (k, s)))
        {
            let pointer = device.raw().allocate(kind, size, 1)?;
            let found = context.lookup(pointer)?;
            assert_eq!((&found.device, found.kind, found.size), (device.raw(), kind, size));
            // SAFETY: no buffer owns it.
            unsafe {
                context.free(pointer)?;
                assert_eq!(kind_of(context.free(pointer)), InvalidPointer);
            }
        }
    }
    Ok(())
}

fn foreign_and_interior_frees_change_nothing(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (context, other) = (rig.context.raw(), rig.second_device()?);
    let pointer = rig.device.raw().allocate(MemoryKind::Device, 1000, 1)?;
    let before = rig.stats();
    let on_stack = DevicePtr(std::ptr::from_ref(&before).addr() as u64);
    // SAFETY: every call is refused.
    unsafe {
        for wrong in [pointer.offset(1), pointer.offset(1000), on_stack, DevicePtr(u64::MAX)] {
            assert_eq!(kind_of(context.free(wrong)), InvalidPointer);
        }
        assert_eq!(kind_of(other.raw().free(pointer)), InvalidPointer);
    }
    assert_eq!((rig.stats(), context.lookup(pointer)?.size), (before, 1000));
    Ok(())
}

fn lookup_is_exact_at_the_edges_of_adjacent_blocks(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let device = rig.device.raw();
    let mut blocks = Vec::new();
    for size in [2 * MIB, 2 * MIB, 2 * MIB - 1, 32 << 10, 4096, 4095, 1].repeat(10) {
        blocks.push((device.allocate(MemoryKind::Device, size as u64, 1)?, size as u64));
    }
    for &(base, size) in &blocks {
        for probe in [base.offset(u64::MAX), base, base.offset(size - 1), base.offset(size)] {
            let around = blocks.iter().find(|(base, size)| probe.0.wrapping_sub(base.0) < *size);
            let found = device.lookup(probe).ok().map(|found| (found.base, found.size));
            assert_eq!(found, around.copied(), "{probe:?}");
        }
    }
    Ok(())
}

fn equal_addresses_on_two_devices_stay_distinct(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig_with(Options::new(), Controls::collide_addresses)?;
    let (context, other) = (rig.context.raw(), rig.second_device()?);
    let (here, there) = (rig.queue()?, rig.queue_on(&other)?);
    let (mut one, two) = (here.upload(&[1u8; 8])?, there.upload(&[2u8; 8])?);
    assert_eq!(one.address(), two.address());
    assert_eq!(here.download(&one)?.wait()?, [1; 8]);
    here.copy_from_peer(&mut one, &two)?;
    assert_eq!(here.download(&one)?.wait()?, [2; 8]);

    let pointer = rig.device.raw().allocate(MemoryKind::Device, 100_000, 1)?;
    assert_eq!(other.raw().allocate(MemoryKind::Device, 100_001, 1)?, pointer);
    assert_eq!(kind_of(context.lookup(pointer)), Ambiguous);
    // SAFETY: no buffer owns it.
    unsafe {
        assert_eq!(kind_of(context.free(pointer)), Ambiguous);
        rig.device.raw().free(pointer)?;
    }
    assert_eq!(context.lookup(pointer)?.size, 100_001);
    Ok(())
}

fn imported_memory_never_reaches_the_drivers_free(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (device, queue) = (rig.device.raw(), rig.queue()?);
    let mut last = 0u8;
    // SAFETY: the memory stays allocated until it is forgotten, and `last` outlives that wait.
    unsafe {
        let memory = device.hal().allocate(MemoryKind::Device, 4096, 256)?;
        let pointer = device.import(memory)?;
        assert_eq!(kind_of(device.import(memory)), InvalidArgument);
        assert!(device.lookup(pointer.offset(4095))?.imported);
        assert_eq!(kind_of(rig.context.raw().free(pointer)), InvalidPointer);
        queue.raw().fill(pointer, &[6], 4096)?;
        queue.raw().download(&raw mut last, pointer.offset(4095), 1)?;
        device.end_import(pointer)?;
        device.trim()?;
        assert_eq!((last, rig.controls.handles_of("memory")), (6, 1));
        device.hal().free(memory)
    }
}

fn zero_bytes_are_null_and_null_is_accepted(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, null) = (rig.queue()?, DevicePtr::NULL);
    let calls = rig.controls.total_calls();
    for kind in MemoryKind::ALL {
        assert_eq!(rig.device.raw().allocate(kind, 0, 1)?, null);
    }
    // SAFETY: nothing is touched.
    unsafe {
        rig.context.raw().free(null)?;
        queue.raw().copy(null, null, 0)?;
        queue.raw().fill(null, &[1], 0)?;
        queue.raw().upload(null, std::ptr::null(), 0)?;
    }
    assert_eq!(kind_of(rig.context.raw().lookup(null)), InvalidPointer);
    let (mut empty, pinned) = (queue.upload::<u64>(&[])?, rig.device.pinned::<u64>(0)?);
    queue.copy(&mut empty, &pinned)?;
    assert!(pinned.read()?.is_empty() && queue.download(&empty)?.wait()?.is_empty());
    assert_eq!(rig.controls.total_calls(), calls);
    Ok(())
}

fn a_recycled_block_meets_a_stricter_alignment(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (device, queue) = (rig.device.raw(), rig.queue()?);
    let _hold = queue.hold();
    let _busy = queue.zeros::<u8>(1)?;
    for (size, align) in
        [8, 1000, 40_000, 3 << 20].into_iter().flat_map(|s| [(s, 4096), (s, 4 << 20)])
    {
        let loose: Vec<_> = (0..3).map(|_| queue.raw().allocate(size, 8)).collect::<Result<_>>()?;
        // SAFETY: no buffer owns them.
        loose.into_iter().try_for_each(|pointer| unsafe { device.free(pointer) })?;
        assert!(queue.raw().allocate(size, align)?.0.is_multiple_of(align), "{size} at {align}");
    }
    for align in [0, 3, 4097] {
        assert_eq!(kind_of(device.allocate(MemoryKind::Device, 8, align)), InvalidArgument);
    }
    Ok(())
}

fn more_than_four_gibibytes_work_or_are_refused(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, far) = (rig.queue()?, (4 << 30) + 5);
    // SAFETY: only the two elements that are written are read.
    let mut buffer = match unsafe { queue.uninitialized::<u8>(far + 1) } {
        Err(error) if error.kind() == OutOfMemory => return Ok(()),
        allocated => allocated?,
    };
    queue.fill(buffer.slice_mut(5..6)?, 1)?;
    queue.fill(buffer.slice_mut(far..)?, 2)?;
    assert_eq!(queue.download(buffer.slice(5..6)?)?.wait()?, [1]);
    assert_eq!(queue.download(buffer.slice(far..)?)?.wait()?, [2]);
    assert_eq!(rig.device.raw().lookup(buffer.address().offset(far as u64))?.size, far as u64 + 1);
    Ok(())
}
