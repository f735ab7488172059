//! Memory, as the driver sees it.

use offload_rt::{ErrorKind, Growth, MemoryKind, Options, Result};
use offload_sim::Face;
use offload_testkit::bench::Bench;

const MIB: usize = 1 << 20;

on_each_face!(
    a_full_card_gives_a_typed_error_and_then_works,
    patterns_are_not_overwritten_while_the_stream_is_behind;
    the_pool_takes_chunks_unless_virtual_memory_is_chosen,
    no_more_managed_memory_is_asked_for_than_is_free,
    equal_addresses_stay_distinct_on_one_thread,
    cached_memory_is_served_while_the_drivers_allocator_blocks,
);

fn the_pool_takes_chunks_unless_virtual_memory_is_chosen(face: Face) -> Result<()> {
    for (growth, maps) in [(Growth::Automatic, false), (Growth::VirtualMemory, true)] {
        let bench = Bench::new(face);
        let queue = bench.open(&bench.context(Options::new().growth(growth)), 0)?.queue()?;
        let calls = bench.calls_in(|| queue.zeros::<u8>(5 * MIB).map(drop))?;
        assert_eq!(calls.contains_key(bench.call("cuMemMap", "hipMemMap")), maps);
        assert_eq!(calls.contains_key(bench.call("cuMemAlloc_v2", "hipMalloc")), !maps);
    }
    Ok(())
}

fn a_full_card_gives_a_typed_error_and_then_works(face: Face) -> Result<()> {
    for growth in [Growth::Chunks, Growth::VirtualMemory] {
        let bench = Bench::new(face);
        bench.driver.cap_memory(64 * MIB as u64);
        let queue = bench.open(&bench.context(Options::new().growth(growth)), 0)?.queue()?;
        let first = queue.zeros::<u8>(40 * MIB)?;
        assert_eq!(queue.zeros::<u8>(40 * MIB).unwrap_err().kind(), ErrorKind::OutOfMemory);
        drop(first);
        queue.zeros::<u8>(60 * MIB)?;
    }
    Ok(())
}

fn no_more_managed_memory_is_asked_for_than_is_free(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    bench.driver.cap_memory(64 * MIB as u64);
    let device = bench.device()?;
    let _taken = device.queue()?.zeros::<u8>(40 * MIB)?;
    assert_eq!(device.shared::<u8>(40 * MIB).unwrap_err().kind(), ErrorKind::OutOfMemory);
    let managed = bench.call("cuMemAllocManaged", "hipMallocManaged");
    assert!(!bench.driver.calls().contains_key(managed));
    device.shared::<u8>(10 * MIB)?;
    assert!(bench.driver.calls().contains_key(managed));
    Ok(())
}

fn equal_addresses_stay_distinct_on_one_thread(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    bench.driver.use_equal_addresses();
    let context = bench.context(Options::new());
    let (near, far) = (bench.open(&context, 0)?, bench.open(&context, 1)?);
    let (here, there) = (near.queue()?, far.queue()?);
    let (mut one, mut two) = (here.upload(&[1.0; 8])?, there.upload(&[2.0; 8])?);
    assert_eq!(one.address(), two.address());
    assert_eq!(context.raw().lookup(one.address()).unwrap_err().kind(), ErrorKind::Ambiguous);
    here.launch(&bench.saxpy(&near)?, 8, (10.0, &here.upload(&[1.0; 8])?, &mut one))?;
    there.launch(&bench.saxpy(&far)?, 8, (20.0, &there.upload(&[1.0; 8])?, &mut two))?;
    here.copy_from_peer(one.slice_mut(4..)?, two.slice(4..)?)?;
    assert_eq!(here.download(one.slice(3..5)?)?.wait()?, [11.0, 22.0]);
    Ok(())
}

fn cached_memory_is_served_while_the_drivers_allocator_blocks(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let allocate = |size| device.raw().allocate(MemoryKind::Device, size, 1);
    let name = bench.call("cuMemAlloc_v2", "hipMalloc");
    allocate(256)?;
    let (block, calls) = (bench.driver.block(name), bench.driver.calls()[name]);
    std::thread::scope(|threads| {
        let grower = threads.spawn(|| allocate(100 << 20));
        while bench.driver.calls()[name] == calls {
            std::thread::yield_now();
        }
        let served = allocate(256);
        assert!(!grower.is_finished());
        drop(block);
        served.and(grower.join().unwrap()).map(drop)
    })
}

fn patterns_are_not_overwritten_while_the_stream_is_behind(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let queue = bench.device()?.queue()?;
    let mut rows = queue.zeros::<u64>(300 * 600)?;
    let hold = bench.driver.hold_streams();
    for row in 0..300 {
        queue.fill(rows.slice_mut(row * 600..(row + 1) * 600)?, row as u64 + 1)?;
    }
    drop(hold);
    assert!(queue.download(&rows)?.wait()?.into_iter().eq((0..300 * 600).map(|at| at / 600 + 1)));
    Ok(())
}
