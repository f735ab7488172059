//! Memory is never reused while work can still touch it.

use crate::rig::{RigFactory, blocks_on_hold};
use offload_rt::{MemoryKind, Result};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

cases!(
    a_dropped_input_is_intact_when_its_launch_runs,
    a_block_in_use_on_another_queue_is_not_reissued,
    a_queue_reuses_its_own_pending_block_as_a_write,
    a_block_is_reused_by_a_queue_that_is_ordered_after_it,
    memory_for_the_cpu_is_reused_only_after_completion,
    buffers_order_queues_without_annotations,
    readers_on_two_queues_do_not_wait_for_each_other,
    the_source_of_a_plain_upload_is_free_on_return,
    changing_a_pinned_source_waits_for_its_copy,
    a_scope_waits_for_its_loans_when_it_unwinds,
    dropped_and_forgotten_handles_free_nothing_early,
    a_free_by_pointer_waits_for_every_busy_queue,
    a_dropped_kernel_stays_loaded_until_it_has_run,
);

const LEN: usize = 1000;

fn a_dropped_input_is_intact_when_its_launch_runs(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, other, saxpy) = (rig.queue()?, rig.queue()?, rig.saxpy()?);
    let (x, mut y) = (queue.upload(&[3.0; LEN])?, queue.zeros(LEN)?);
    let hold = queue.hold();
    queue.launch(&saxpy, LEN, (2.0, &x, &mut y))?;
    drop(x);
    let _overwriters = [other.upload(&[-1.0f32; LEN])?, queue.upload(&[-1.0; LEN])?];
    other.synchronize()?;
    rig.device.trim()?;
    drop(hold);
    assert!(queue.download(&y)?.wait()? == [6.0; LEN]);
    Ok(())
}

fn a_block_in_use_on_another_queue_is_not_reissued(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (owner, user) = (rig.queue()?, rig.queue()?);
    let buffer = owner.upload(&[5u32; LEN])?;
    let (address, hold) = (buffer.address(), user.hold());
    let download = user.download(&buffer)?;
    drop(buffer);
    owner.synchronize()?;
    let later: Vec<_> = (0..100).map(|_| owner.zeros::<u32>(LEN)).collect::<Result<_>>()?;
    owner.synchronize()?;
    assert!(later.iter().all(|buffer| buffer.address() != address));
    drop(hold);
    assert!(download.wait()? == [5; LEN]);
    Ok(())
}

fn a_queue_reuses_its_own_pending_block_as_a_write(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, other) = (rig.queue()?, rig.queue()?);
    let hold = queue.hold();
    let address = queue.zeros::<u32>(LEN)?.address();
    // SAFETY: it is written before it is read.
    let mut reused = unsafe { queue.uninitialized::<u32>(LEN) }?;
    assert_eq!(reused.address(), address);
    other.write(&mut reused, &[8; LEN])?;
    blocks_on_hold(hold, || other.synchronize())?;
    assert!(queue.download(&reused)?.wait()? == [8; LEN]);
    Ok(())
}

fn a_block_is_reused_by_a_queue_that_is_ordered_after_it(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (first, second) = (rig.queue()?, rig.queue()?);
    let _hold = first.hold();
    let buffer = first.zeros::<u8>(2 << 20)?;
    second.wait_for(&first.event()?)?;
    let address = buffer.address();
    drop(buffer);
    assert_eq!(second.zeros::<u8>(2 << 20)?.address(), address);
    Ok(())
}

fn memory_for_the_cpu_is_reused_only_after_completion(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let (mut pinned, mut shared) = (rig.device.pinned::<u8>(LEN)?, rig.device.shared::<u8>(LEN)?);
    let (addresses, hold) = ([pinned.address(), shared.address()], queue.hold());
    queue.fill(&mut pinned, 1)?;
    queue.fill(&mut shared, 1)?;
    drop((pinned, shared));
    let (pinned, shared) = (rig.device.pinned::<u8>(LEN)?, rig.device.shared::<u8>(LEN)?);
    assert!(!addresses.contains(&pinned.address()) && !addresses.contains(&shared.address()));
    drop(hold);
    queue.synchronize()?;
    assert!(pinned.read()? == [0; LEN] && shared.read()? == [0; LEN]);
    Ok(())
}

fn buffers_order_queues_without_annotations(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (writer, reader, overwriter) = (rig.queue()?, rig.queue()?, rig.queue()?);
    let mut buffer = writer.upload(&[0u32; LEN])?;
    let (write_hold, read_hold) = (writer.hold(), reader.hold());
    writer.fill(&mut buffer, 1)?;
    let download = reader.download(&buffer)?;
    overwriter.fill(&mut buffer, 2)?;
    drop(write_hold);
    blocks_on_hold(read_hold, || overwriter.synchronize())?;
    assert!(download.wait()? == [1; LEN]);
    assert!(writer.download(&buffer)?.wait()? == [2; LEN]);
    Ok(())
}

fn readers_on_two_queues_do_not_wait_for_each_other(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (slow, quick) = (rig.queue()?, rig.queue()?);
    let buffer = quick.upload(&[7u8])?;
    let _hold = slow.hold();
    let _pending = slow.download(&buffer)?;
    assert_eq!(quick.download(&buffer)?.wait()?, [7]);
    Ok(())
}

fn the_source_of_a_plain_upload_is_free_on_return(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let hold = queue.hold();
    let (mut buffer, mut source) = (queue.zeros(LEN)?, vec![1u32; LEN]);
    queue.write(&mut buffer, &source)?;
    source.fill(2);
    drop(hold);
    assert!(queue.download(&buffer)?.wait()? == [1; LEN]);
    Ok(())
}

fn changing_a_pinned_source_waits_for_its_copy(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let (mut source, mut target) = (rig.device.pinned::<u32>(LEN)?, queue.zeros(LEN)?);
    source.write()?.fill(1);
    let hold = queue.hold();
    queue.copy(&mut target, &source)?;
    assert!(source.read()? == [1; LEN]);
    blocks_on_hold(hold, || source.write().map(|elements| elements.fill(2)))?;
    assert!(queue.download(&target)?.wait()? == [1; LEN]);
    Ok(())
}

fn a_scope_waits_for_its_loans_when_it_unwinds(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let (mut buffer, mut source) = (queue.zeros(LEN)?, vec![1u32; LEN]);
    blocks_on_hold(queue.hold(), || {
        let unwound = catch_unwind(AssertUnwindSafe(|| {
            queue.scope::<()>(|scope| {
                scope.write(&mut buffer, &source)?;
                resume_unwind(Box::new("on purpose"))
            })
        }));
        assert!(unwound.is_err());
        source.fill(2);
    });
    assert!(queue.download(&buffer)?.wait()? == [1; LEN]);
    Ok(())
}

fn dropped_and_forgotten_handles_free_nothing_early(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, other) = (rig.queue()?, rig.queue()?);
    let (source, mut kept) = (queue.upload(&[9u8; LEN])?, queue.zeros(LEN)?);
    let hold = queue.hold();
    queue.copy(&mut kept, &source)?;
    drop((queue.download(&source)?, queue.event()?.into_future()));
    std::mem::forget((queue.event()?.into_future(), queue.timestamp()));
    let address = source.address();
    drop((source, queue));

    // These take the place of anything, on the host or the device, that was freed too early.
    let vectors = vec![vec![0u8; LEN]; 8];
    let (pinned, fresh) = (rig.device.pinned::<u8>(LEN)?, other.zeros::<u8>(LEN)?);
    assert_ne!(fresh.address(), address);
    other.synchronize()?;
    drop(hold);
    rig.device.synchronize()?;
    assert!(other.download(&kept)?.wait()? == [9; LEN]);
    assert!(pinned.read()? == [0; LEN] && vectors.concat() == [0; 8 * LEN]);
    drop((kept, pinned, fresh));
    rig.context.shutdown()
}

fn a_free_by_pointer_waits_for_every_busy_queue(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (device, queues) = (rig.device.raw(), [rig.queue()?, rig.queue()?]);
    let pointer = device.allocate(MemoryKind::Device, 100, 1)?;
    let holds = queues.each_ref().map(|queue| queue.hold());
    // SAFETY: the fills do not overlap, and no buffer owns the pointer.
    unsafe {
        queues[0].raw().fill(pointer, &[1], 50)?;
        queues[1].raw().fill(pointer.offset(50), &[1], 50)?;
        device.free(pointer)?;
    }
    for (hold, queue) in holds.into_iter().zip(&queues) {
        assert_eq!(rig.stats().pending_bytes, 100);
        assert_ne!(device.allocate(MemoryKind::Device, 100, 1)?, pointer);
        drop(hold);
        queue.synchronize()?;
    }
    assert_eq!(rig.stats().pending_bytes, 0);
    Ok(())
}

fn a_dropped_kernel_stays_loaded_until_it_has_run(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let (x, mut y) = (queue.upload(&[1.0])?, queue.upload(&[1.0])?);
    let hold = queue.hold();
    queue.launch(&rig.saxpy()?, 1, (1.0, &x, &mut y))?;
    assert_eq!(rig.controls.handles_of("module"), 1);
    drop(hold);
    assert_eq!(queue.download(&y)?.wait()?, [2.0]);
    assert_eq!(rig.controls.handles_of("module"), 0);
    Ok(())
}
