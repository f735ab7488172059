//! Work is ordered by the elements that it uses, not by whole buffers.

use crate::rig::{RigFactory, blocks_on_hold, kind_of};
use offload_rt::{ErrorKind, Queue, Result};
use std::panic::resume_unwind;
use std::time::Duration;

cases!(
    two_queues_write_two_halves_side_by_side,
    the_second_half_waits_for_the_whole_buffer_but_not_for_the_first_half,
    many_small_slices_of_one_half_do_not_hold_up_the_other,
    slices_that_overlap_by_one_element_are_ordered,
    a_failed_write_spoils_only_its_own_elements,
    halves_that_one_queue_uses_in_turn_record_no_events,
);

const HALF: usize = 500;

fn finishes(queue: &Queue) -> Result<bool> {
    Ok(queue.event()?.wait_timeout(Duration::from_secs(20))?.is_complete())
}

fn two_queues_write_two_halves_side_by_side(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (first, second, saxpy) = (rig.queue()?, rig.queue()?, rig.saxpy()?);
    let (x, mut y) = (second.upload(&[1.0; HALF])?, second.zeros(2 * HALF)?);
    second.synchronize()?;
    let ((left, mut right), hold) = (y.slice_mut(..)?.split_at(HALF)?, first.hold());
    first.launch(&saxpy, HALF, (2.0, &x, left))?;
    second.launch(&saxpy, HALF, (3.0, &x, &mut right))?;
    assert!(finishes(&second)?, "it waits for the other half");
    let mut back = [0.0; HALF];
    second.read(&mut back, &right)?;
    assert!(back == [3.0; HALF]);
    let whole = blocks_on_hold(hold, || second.download(&y)?.wait())?;
    assert!(whole == [[2.0; HALF], [3.0; HALF]].concat());
    Ok(())
}

fn the_second_half_waits_for_the_whole_buffer_but_not_for_the_first_half(
    rigs: &RigFactory,
) -> Result<()> {
    let rig = rigs.rig()?;
    let (first, second) = (rig.queue()?, rig.queue()?);
    let hold_whole = first.hold();
    let mut buffer = first.zeros::<u32>(2 * HALF)?;
    let (left, right) = buffer.slice_mut(..)?.split_at(HALF)?;
    let hold_half = first.hold_next_command();
    first.fill(left, 1)?;
    second.fill(right, 2)?;
    assert!(blocks_on_hold(hold_whole, || finishes(&second))?, "it waits for the other half");
    drop(hold_half);
    assert!(second.download(&buffer)?.wait()? == [[1; HALF], [2; HALF]].concat());
    Ok(())
}

fn many_small_slices_of_one_half_do_not_hold_up_the_other(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (first, second) = (rig.queue()?, rig.queue()?);
    let mut buffer = second.zeros::<u32>(3 * HALF)?;
    second.synchronize()?;
    let hold = first.hold();
    // The other queue's part lies between these.
    let outer = Vec::from_iter((0..HALF).step_by(5).flat_map(|at| [at, 3 * HALF - 1 - at]));
    outer.iter().try_for_each(|&at| first.fill(buffer.slice_mut(at..=at)?, 1))?;
    second.fill(buffer.slice_mut(HALF..2 * HALF)?, 2)?;
    assert!(finishes(&second)?, "it waits for other elements");
    assert_eq!(blocks_on_hold(hold, || second.download(buffer.slice(5..7)?)?.wait())?, [1, 0]);
    Ok(())
}

fn slices_that_overlap_by_one_element_are_ordered(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (first, second) = (rig.queue()?, rig.queue()?);
    let mut buffer = second.zeros::<u8>(5)?;
    second.synchronize()?;
    let hold = first.hold();
    first.fill(buffer.slice_mut(..3)?, 1)?;
    second.write(buffer.slice_mut(2..)?, &[2; 3])?;
    blocks_on_hold(hold, || second.synchronize())?;
    assert_eq!(second.download(&buffer)?.wait()?, [1, 1, 2, 2, 2]);
    Ok(())
}

fn a_failed_write_spoils_only_its_own_elements(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (failing, healthy) = (rig.queue()?, rig.queue()?);
    let (mut buffer, hold) = (healthy.upload(&[3u8; 4])?, failing.hold());
    failing.callback(|| resume_unwind(Box::new("on purpose")))?;
    failing.fill(buffer.slice_mut(..2)?, 1)?;
    drop(hold);
    assert_eq!(kind_of(failing.synchronize()), ErrorKind::Fault);
    assert_eq!(healthy.download(buffer.slice(2..)?)?.wait()?, [3, 3]);
    assert_eq!(kind_of(healthy.read(&mut [0; 2], buffer.slice(1..3)?)), ErrorKind::Fault);
    Ok(())
}

fn halves_that_one_queue_uses_in_turn_record_no_events(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let (hold, mut buffer) = (queue.hold(), queue.zeros::<u8>(2)?);
    for _ in 0..100 {
        let (mut left, mut right) = buffer.slice_mut(..)?.split_at(1)?;
        queue.copy(&mut left, &right)?;
        queue.copy(&mut right, &left)?;
    }
    assert_eq!(rig.controls.calls(&["record"]), 1, "only the zeroing is marked");
    drop(hold);
    Ok(())
}
