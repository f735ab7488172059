//! The record of a buffer's uses stays small, and forgets none of them.

use crate::device::{Manual, launch};
use offload_queue::{Access, ByteRange, QueueDevice, Timelines, Usage};
use std::sync::Arc;

#[test]
fn a_million_unfinished_slices_leave_a_short_record_that_covers_them_all() {
    const SLICES: u64 = 1_000_000;
    let device = QueueDevice::new(Arc::new(Manual::default()), "manual".into());
    let (timelines, usage) = (Timelines::new(), Usage::default());
    let queues = [(); 2].map(|()| timelines.open(&device).unwrap());
    let unfinished = queues.each_ref().map(|queue| launch(queue));
    // Scattered over each queue's half, with gaps between them.
    let slice = |index: u64| ByteRange::new(index % 2 * 4 * SLICES + index * 7919 % SLICES * 2, 1);
    for index in 0..SLICES {
        let queue = index as usize % 2;
        usage.record(&queues[queue], unfinished[queue], slice(index), Access::Write);
    }
    let ranges = format!("{usage:?}").matches("ByteRange").count();
    assert!((2..=32).contains(&ranges), "{ranges} ranges are kept");
    assert!((0..SLICES).all(|index| !usage.is_settled(slice(index), Access::Read)));
    assert!(usage.is_settled(ByteRange::new(2 * SLICES, 2 * SLICES), Access::Write));
}
