//! Kernels get their arguments, their geometry and their globals.

use crate::rig::{RigFactory, kind_of};
use offload_rt::raw::{Arguments, Convention};
use offload_rt::{ErrorKind, Geometry, Launch, Result};

cases!(
    a_launch_over_items_picks_its_own_geometry,
    kernels_use_every_kind_of_memory_and_slices_of_it,
    dependent_launches_run_in_order,
    three_dimensional_launches_give_each_thread_its_place,
    a_thread_per_item_covers_very_many_items,
    dynamic_block_memory_is_shared_within_a_block,
    wide_and_padded_arguments_arrive_intact,
    each_module_has_its_own_globals_which_are_never_freed,
);

fn a_launch_over_items_picks_its_own_geometry(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, saxpy) = (rig.queue()?, rig.saxpy()?);
    for items in [0, 1, 63, 64, 65, 1000, 3_000_001] {
        let xs: Vec<_> = (0..items + 1).map(|index| (index % 1000) as f32).collect();
        let (x, mut y) = (queue.upload(&xs)?, queue.upload(&xs)?);
        queue.launch(&saxpy, items, (2.0, &x, &mut y))?;
        let ys = queue.download(&y)?.wait()?;
        assert!((0..items).all(|index| ys[index] == 3.0 * xs[index]), "{items} items");
        assert_eq!(ys[items], xs[items], "the element after {items} items");
    }
    Ok(())
}

fn kernels_use_every_kind_of_memory_and_slices_of_it(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, saxpy) = (rig.queue()?, rig.saxpy()?);
    let (mut pinned, mut shared) = (rig.device.pinned(4)?, rig.device.shared(4)?);
    pinned.write()?.copy_from_slice(&[1.0, 2.0, 3.0, 4.0]);
    queue.launch(&saxpy, 2, (10.0, pinned.slice(1..3)?, shared.slice_mut(2..)?))?;
    queue.run(&saxpy, 4, (1.0, &shared, &mut pinned))?;
    assert_eq!(shared.read()?, [0.0, 0.0, 20.0, 30.0]);
    assert_eq!(pinned.read()?, [1.0, 2.0, 23.0, 34.0]);
    Ok(())
}

fn dependent_launches_run_in_order(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, saxpy) = (rig.queue()?, rig.saxpy()?);
    let (mut a, mut b) = (queue.upload(&[1.0; 5000])?, queue.upload(&[1.0; 5000])?);
    for _ in 0..10 {
        queue.launch(&saxpy, 5000, (1.0, &a, &mut b))?;
        queue.launch(&saxpy, 5000, (1.0, &b, &mut a))?;
    }
    // The 22nd Fibonacci number.
    assert!(queue.download(&a)?.wait()? == [17711.0; 5000]);
    Ok(())
}

fn three_dimensional_launches_give_each_thread_its_place(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, coordinates) = (rig.queue()?, rig.coordinates()?);
    let positions = |[width, height, depth]: [u32; 3]| {
        let row = move |y, z| (0..width).map(move |x| x | y << 5 | z << 10);
        (0..depth).flat_map(move |z| (0..height).flat_map(move |y| row(y, z)))
    };
    for (grid, block) in [([5, 3, 2], [4, 2, 3]), ([1, 1, 7], [1, 9, 1])] {
        let in_block = |outer| positions(block).map(move |inner| outer | inner << 15);
        let expected: Vec<u32> = positions(grid).flat_map(in_block).collect();
        let mut out = queue.zeros(expected.len())?;
        queue.launch(
            &coordinates,
            Launch::new(out.len(), Geometry::new(grid, block)),
            (&mut out,),
        )?;
        assert_eq!(queue.download(&out)?.wait()?, expected);
    }
    Ok(())
}

fn a_thread_per_item_covers_very_many_items(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, coordinates) = (rig.queue()?, rig.coordinates()?);
    let items = 200_000;
    let mut out = queue.zeros(items)?;
    queue.launch(
        &coordinates,
        Launch::new(items, Geometry::linear(items as u32, 1)),
        (&mut out,),
    )?;
    assert!(queue.download(&out)?.wait()?.into_iter().eq(0..items as u32));
    Ok(())
}

fn dynamic_block_memory_is_shared_within_a_block(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, reverse_blocks) = (rig.queue()?, rig.reverse_blocks()?);
    let mut numbers: Vec<u32> = (0..64 * 3000).collect();
    let mut buffer = queue.upload(&numbers)?;
    queue.launch(&reverse_blocks, numbers.len(), (&mut buffer,))?;
    numbers.chunks_mut(64).for_each(<[u32]>::reverse);
    assert!(queue.download(&buffer)?.wait()? == numbers);
    Ok(())
}

fn wide_and_padded_arguments_arrive_intact(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, wide) = (rig.queue()?, rig.wide()?);
    let mut outs = [queue.zeros(80)?, queue.zeros(80)?, queue.zeros(80)?];
    let hold = queue.hold();
    for (round, out) in (1..).zip(&mut outs) {
        let table = std::array::from_fn(|index| round * index as u32);
        queue.launch(&wide, 80, (1000, 50_000 << 32 | 7, table, out))?;
    }
    drop(hold);
    for (round, out) in (1..).zip(&outs) {
        assert!(queue.download(out)?.wait()?.into_iter().eq((0..80).map(|i| 51_000 + round * i)));
    }
    Ok(())
}

fn each_module_has_its_own_globals_which_are_never_freed(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let modules = [rig.module(&rig.device, "bump")?, rig.module(&rig.device, "bump")?];
    let counters = [modules[0].raw().global("counter")?, modules[1].raw().global("counter")?];
    let bump = modules[0].raw().kernel("bump", Convention::Grid)?;
    let mut values = [0u32; 2];
    // SAFETY: `bump` has no parameters, and `values` outlives the wait.
    unsafe {
        queue.raw().launch(&bump, &Geometry::linear(1, 1), Arguments::default())?;
        for (value, counter) in values.iter_mut().zip(counters) {
            queue.raw().download(
                std::ptr::from_mut(value).cast(),
                counter.address,
                counter.size,
            )?;
        }
        queue.synchronize()?;
        assert_eq!(kind_of(rig.context.raw().free(counters[0].address)), ErrorKind::InvalidPointer);
    }
    assert_eq!(values, [42, 41]);
    assert_eq!(kind_of(modules[0].raw().global("bump")), ErrorKind::NotFound);
    drop(modules);
    assert_eq!(kind_of(rig.device.raw().lookup(counters[1].address)), ErrorKind::InvalidPointer);
    Ok(())
}
