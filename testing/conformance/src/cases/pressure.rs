//! Running out of memory happens only when memory has really run out.

use crate::rig::{MIB, RigFactory, blocks_on_hold, kind_of};
use offload_rt::{ErrorKind, MemoryKind, Options, OutOfMemory, Result};

cases!(
    a_few_small_blocks_do_not_keep_a_huge_one_from_returning,
    memory_freed_on_an_idle_queue_serves_another,
    idle_memory_of_one_kind_serves_another,
    the_exact_size_is_tried_when_a_growth_step_does_not_fit,
    allocation_waits_for_pending_frees_before_it_fails,
    a_queue_reuses_anothers_block_behind_a_device_side_wait,
    an_oversized_request_is_refused_and_the_next_one_works,
    the_error_says_where_the_memory_is,
    idle_memory_of_one_device_serves_another_that_shares_it,
    a_waiting_allocation_takes_memory_that_another_thread_frees,
);

fn a_few_small_blocks_do_not_keep_a_huge_one_from_returning(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(128 * MIB)?;
    let device = rig.device.raw();
    for small in [100, 40_000, MIB as u64, 3 * MIB as u64] {
        let huge = device.allocate(MemoryKind::Device, 100 * MIB as u64, 1)?;
        // SAFETY: no buffer owns it.
        unsafe { device.free(huge) }?;
        (0..4).try_for_each(|_| device.allocate(MemoryKind::Device, small, 1).map(drop))?;
    }
    device.allocate(MemoryKind::Device, 100 * MIB as u64, 1).map(drop)
}

fn memory_freed_on_an_idle_queue_serves_another(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(32 * MIB)?;
    let (first, second) = (rig.queue()?, rig.queue()?);
    drop([first.zeros::<u8>(14 * MIB)?, first.zeros::<u8>(14 * MIB)?]);
    second.zeros::<u8>(30 * MIB).map(drop)
}

fn idle_memory_of_one_kind_serves_another(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(32 * MIB)?;
    drop(rig.queue()?.zeros::<u8>(30 * MIB)?);
    drop(rig.device.shared::<u8>(30 * MIB)?);
    rig.device.pinned::<u8>(30 * MIB).map(drop)
}

fn the_exact_size_is_tried_when_a_growth_step_does_not_fit(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(404 * MIB)?;
    let allocate = |size: usize| rig.device.raw().allocate(MemoryKind::Device, size as u64, 1);
    let spare = allocate(2 * MIB)?;
    allocate(400 * MIB)?;
    // SAFETY: no buffer owns it.
    unsafe { rig.device.raw().free(spare) }?;
    // A step is 12 MiB by now, and even 4 MiB fit only once the empty slab has gone back.
    allocate(4 * MIB)?;
    assert_eq!(kind_of(allocate(1)), ErrorKind::OutOfMemory);
    Ok(())
}

fn allocation_waits_for_pending_frees_before_it_fails(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(32 * MIB)?;
    let queue = rig.queue()?;
    let hold = queue.hold();
    let small: Vec<_> = (0..15).map(|_| queue.zeros::<u8>(2 * MIB)).collect::<Result<_>>()?;
    drop(small);
    // It names no queue, so the pending memory is of no use to it yet.
    blocks_on_hold(hold, || rig.device.raw().allocate(MemoryKind::Device, 30 * MIB as u64, 1))
        .map(drop)
}

fn a_queue_reuses_anothers_block_behind_a_device_side_wait(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(32 * MIB)?;
    let (first, second) = (rig.queue()?, rig.queue()?);
    let hold = first.hold();
    drop(first.zeros::<u8>(20 * MIB)?);
    let mut reused = second.zeros::<u8>(20 * MIB)?;
    second.fill(&mut reused, 3)?;
    blocks_on_hold(hold, || second.synchronize())?;
    assert_eq!(second.download(reused.slice(..4)?)?.wait()?, [3; 4]);
    Ok(())
}

fn an_oversized_request_is_refused_and_the_next_one_works(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(32 * MIB)?;
    let queue = rig.queue()?;
    for len in [33 * MIB, 1 << 45, usize::MAX / 8 + 1, usize::MAX - 255, usize::MAX] {
        assert_eq!(kind_of(queue.zeros::<u8>(len)), ErrorKind::OutOfMemory);
        assert_eq!(kind_of(rig.device.pinned::<u64>(len)), ErrorKind::OutOfMemory);
        assert_eq!(rig.total(|stats| stats.live_bytes), 0);
        assert_eq!(queue.download(&queue.zeros::<u8>(1)?)?.wait()?, [0]);
    }
    Ok(())
}

fn the_error_says_where_the_memory_is(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig_with(Options::new().budget(8 * MIB as u64), |_| {})?;
    let queue = rig.queue()?;
    let _kept = [queue.zeros::<u8>(4 * MIB)?, queue.zeros::<u8>(MIB)?];
    let error = queue.zeros::<u8>(6 * MIB).unwrap_err();
    let report = error.cause::<OutOfMemory>().expect("the details are typed");
    let (mib, stats) = (MIB as u64, report.stats);
    assert_eq!((report.requested, stats.live_bytes, stats.pending_bytes), (6 * mib, 5 * mib, 0));
    assert_eq!((stats.cached_bytes, stats.largest_free_block), (mib, mib));
    let expected = "6291456 bytes requested, with 5242880 live, 1048576 cached and 0 pending; \
                    the largest free block is 1048576";
    assert!(error.to_string().contains(expected), "{error}");
    Ok(())
}

fn idle_memory_of_one_device_serves_another_that_shares_it(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(32 * MIB)?;
    drop(rig.device.pinned::<u8>(30 * MIB)?);
    rig.second_device()?.pinned::<u8>(30 * MIB).map(drop)
}

fn a_waiting_allocation_takes_memory_that_another_thread_frees(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.capped_rig(32 * MIB)?;
    let (queue, idle) = (rig.queue()?, rig.device.pinned::<u8>(16 * MIB)?);
    let _hold = queue.hold();
    queue.fill(&mut rig.device.pinned::<u8>(16 * MIB)?, 1)?;
    blocks_on_hold(idle, || rig.device.pinned::<u8>(16 * MIB)).map(drop)
}
