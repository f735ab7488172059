//! Pitched copies and fills: how many calls they take, and those that a driver cannot express.

use offload_rt::{Buffer, Device, Kind, Pitch, Pod, Queue, Result};
use offload_sim::Face;
use offload_testkit::bench::{Bench, UNKNOWN};
use std::fmt::Debug;

on_each_face!(
    a_face_of_a_cube_and_many_rows_are_one_call_between_any_kinds,
    planes_that_the_driver_cannot_express_take_a_call_for_each_row_of_the_shorter_axis,
    pitches_of_gibibytes_work,
    fills_of_any_pattern_and_alignment_spare_the_gaps,
    a_fill_of_many_rows_takes_few_calls,
    a_copy_that_fails_halfway_has_stopped_when_it_says_so,
);

fn copy_call(bench: &Bench) -> &'static str {
    ["cuMemcpy3DAsync_v2", "hipMemcpy3DAsync", "zeCommandListAppendMemoryCopyRegion"]
        [bench.face as usize]
}

/// How many copies and fills reach the driver, from the caller's thread or the queue's.
fn transfers_in(bench: &Bench, queue: &Queue, work: impl FnOnce() -> Result<()>) -> Result<u64> {
    queue.synchronize()?;
    let calls = bench.calls_in(|| work().and_then(|()| queue.synchronize()))?;
    let is_transfer = |name: &str| {
        ["Memcpy", "Memset", "MemoryCopy", "MemoryFill"].iter().any(|part| name.contains(part))
    };
    Ok(calls.iter().filter(|(name, _)| is_transfer(name)).map(|(_, count)| count).sum())
}

fn a_face_of_a_cube_and_many_rows_are_one_call_between_any_kinds(face: Face) -> Result<()> {
    const LEN: usize = 4096 * 8192;
    fn check<A: Kind, B: Kind>(
        (bench, queue): (&Bench, &Queue),
        array: &mut Buffer<u8, A>,
        packed: &mut Buffer<u8, B>,
    ) -> Result<()> {
        let cube = Pitch::planes(256, 256 * 256);
        for (pitch, extent) in [
            (cube.at([255, 0, 0]), [1, 256, 256]),
            (cube.at([0, 255, 0]), [256, 1, 256]),
            (cube.at([0, 0, 255]), [256, 256, 1]),
            (Pitch::rows(8192), [4096, 4096, 1]),
        ] {
            let pack = || queue.copy_pitched(&mut *packed, Pitch::PACKED, &*array, pitch, extent);
            assert_eq!(transfers_in(bench, queue, pack)?, 1, "{extent:?}");
            let unpack = || queue.copy_pitched(&mut *array, pitch, &*packed, Pitch::PACKED, extent);
            assert_eq!(transfers_in(bench, queue, unpack)?, 1, "{extent:?}");
        }
        Ok(())
    }
    fn check_all<A: Kind>(
        on: (&Bench, &Queue),
        device: &Device,
        mut array: Buffer<u8, A>,
    ) -> Result<()> {
        check(on, &mut array, &mut on.1.zeros(LEN / 2)?)?;
        check(on, &mut array, &mut device.pinned(LEN / 2)?)?;
        check(on, &mut array, &mut device.shared(LEN / 2)?)
    }
    let bench = Bench::new(face);
    let device = bench.device()?;
    let queue = device.queue()?;
    check_all((&bench, &queue), &device, queue.zeros(LEN)?)?;
    check_all((&bench, &queue), &device, device.pinned(LEN)?)?;
    check_all((&bench, &queue), &device, device.shared(LEN)?)
}

/// The index of each element of a box, in order.
fn indices([row, plane]: [usize; 2], [width, height, depth]: [usize; 3]) -> Vec<usize> {
    let rows = (0..depth).flat_map(|z| (0..height).map(move |y| z * plane + y * row));
    rows.flat_map(|start| start..start + width).collect()
}

fn planes_that_the_driver_cannot_express_take_a_call_for_each_row_of_the_shorter_axis(
    face: Face,
) -> Result<()> {
    let bench = Bench::new(face);
    let queue = bench.device()?.queue()?;
    let array = queue.upload(&Vec::from_iter(0..2000u32))?;
    // The first two leave no room for the gap after a plane's last row, which no driver allows.
    for (plane, extent, calls) in [
        (23, [2, 3, 50], 3),
        (493, [2, 50, 3], 3),
        (31, [2, 3, 50], if face == Face::LevelZero { 1 } else { 3 }),
        (40, [2, 3, 50], 1),
    ] {
        let (mut packed, pitch) = (queue.zeros::<u32>(300)?, Pitch::planes(10, plane));
        let pack = || queue.copy_pitched(&mut packed, Pitch::PACKED, &array, pitch, extent);
        assert_eq!(transfers_in(&bench, &queue, pack)?, calls, "{plane}");
        let found = queue.download(&packed)?.wait()?;
        assert!(found.into_iter().map(|it| it as usize).eq(indices([10, plane], extent)));
    }
    Ok(())
}

fn pitches_of_gibibytes_work(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let queue = bench.device()?.queue()?;
    // SAFETY: only elements that have been written are read.
    let mut huge = unsafe { queue.uninitialized::<u8>((1 << 32) + 100) }?;
    let values = Vec::from_iter(1..=12);
    let (source, mut back) = (queue.upload(&values)?, queue.zeros::<u8>(12)?);
    for (pitch, extent) in [
        (Pitch::rows((1 << 31) - 1), [4, 3, 1]),
        (Pitch::rows((1 << 32) + 8), [6, 2, 1]),
        (Pitch::planes(8, (1 << 32) + 8), [2, 3, 2]),
    ] {
        queue.fill_pitched(&mut huge, pitch, extent, 99)?;
        queue.copy_pitched(&mut back, Pitch::PACKED, &huge, pitch, extent)?;
        assert_eq!(queue.download(&back)?.wait()?, [99; 12]);
        queue.copy_pitched(&mut huge, pitch, &source, Pitch::PACKED, extent)?;
        queue.copy_pitched(&mut back, Pitch::PACKED, &huge, pitch, extent)?;
        assert_eq!(queue.download(&back)?.wait()?, values);
    }
    // A pitch that was cut to 32 bits would have put the last byte elsewhere.
    assert_eq!(queue.download(huge.slice((1 << 32) + 25..(1 << 32) + 26)?)?.wait()?, [12]);
    Ok(())
}

fn fills_of_any_pattern_and_alignment_spare_the_gaps(face: Face) -> Result<()> {
    fn check<T: Pod + PartialEq + Debug>(queue: &Queue, value: T) -> Result<()> {
        for (pitch @ [row, plane], extent) in
            [([7, 35], [3, 5, 1]), ([7, 42], [3, 5, 4]), ([7, 31], [3, 5, 9]), ([3, 16], [3, 5, 2])]
        {
            let mut buffer = queue.zeros::<T>(300)?;
            let mut expected = queue.download(&buffer)?.wait()?;
            queue.fill_pitched(buffer.slice_mut(1..)?, Pitch::planes(row, plane), extent, value)?;
            for at in indices(pitch, extent) {
                expected[at + 1] = value;
            }
            assert_eq!(queue.download(&buffer)?.wait()?, expected);
        }
        Ok(())
    }
    let bench = Bench::new(face);
    let queue = bench.device()?.queue()?;
    check(&queue, 1u8)?;
    check(&queue, 0x0102u16)?;
    check(&queue, [1u8, 2, 3])?;
    check(&queue, 1.5f32)?;
    check(&queue, 1.5f64)?;
    check(&queue, [[1u8, 2]; 3])
}

fn a_fill_of_many_rows_takes_few_calls(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let queue = bench.device()?.queue()?;
    let mut buffer = queue.zeros::<u32>(4096 * 8)?;
    // Without a call for it, a fill is one of the first row and twelve doublings.
    for (value, calls) in [(0, [1, 1, 13]), (7, [1, 13, 13])] {
        let fill = || queue.fill_pitched(&mut buffer, Pitch::rows(8), [4, 4096], value);
        assert_eq!(transfers_in(&bench, &queue, fill)?, calls[face as usize]);
    }
    Ok(())
}

fn a_copy_that_fails_halfway_has_stopped_when_it_says_so(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let queue = device.queue()?;
    let (array, mut packed) = (queue.zeros::<u8>(8 << 20)?, queue.zeros::<u8>(300)?);
    queue.synchronize()?;
    let (call, hold) = (copy_call(&bench), bench.driver.hold_streams());
    let count = |part: &str| -> u64 {
        bench.driver.calls().iter().filter(|(name, _)| name.contains(part)).map(|it| it.1).sum()
    };
    let wait = ["cuStreamQuery", "hipStreamQuery", "zeCommandListHostSynchronize"][face as usize];
    let waits = count(wait);
    // The first piece binds the context, copies and unbinds. The failure meets the second's copy.
    bench.driver.fail_after([4, 3, 1][face as usize], UNKNOWN);
    let error = std::thread::scope(|threads| {
        let copier = threads.spawn(|| {
            queue.copy_pitched(
                &mut packed,
                Pitch::PACKED,
                &array,
                Pitch::planes(10, 23),
                [2, 3, 50],
            )
        });
        while count(wait) == waits && !copier.is_finished() {
            std::thread::yield_now();
        }
        assert!(!copier.is_finished(), "it returned while its first piece was pending");
        drop(hold);
        copier.join().unwrap().unwrap_err()
    });
    assert_eq!((error.call(), count(call)), (call, 2));
    queue.synchronize()
}
