//! Copies and fills of boxes touch their rows, and nothing between them.

use crate::rig::{MIB, Rig, RigFactory, blocks_on_hold, kind_of};
use offload_rt::raw::{self, Extent};
use offload_rt::{Buffer, ErrorKind, Kind, MemoryKind, Pitch, Pod, Queue, Result};

cases!(
    random_boxes_move_between_all_kinds_of_memory,
    a_face_is_copied_to_the_opposite_one,
    a_box_larger_than_a_staging_piece_goes_up_and_down,
    a_box_that_leaves_its_array_or_buffer_is_refused,
    a_pitched_copy_is_one_operation_and_is_ordered_like_any,
    bare_pointers_are_checked_and_reach_other_devices,
    wide_rows_reach_another_device,
);

const LEN: usize = 1500;

/// A box's place in `LEN` elements, and the index of each of its elements.
fn random_place(
    rng: &mut fastrand::Rng,
    [width, height, depth]: [usize; 3],
) -> (Pitch, Vec<usize>) {
    // Half of all gaps are zero, so that dimensions merge.
    let mut gap = |most| if rng.bool() { 0 } else { rng.usize(..=most) };
    let [x, y, z] = [gap(3), gap(2), gap(1)];
    let row = x + width + gap(4);
    let plane = (y + height + gap(1)) * row + gap(3);
    let index = |at: usize| {
        (x + at % width) + (y + at / width % height) * row + (z + at / width / height) * plane
    };
    (Pitch::planes(row, plane).at([x, y, z]), (0..width * height * depth).map(index).collect())
}

/// Writes, copies, fills and reads boxes, and does the same to a model.
fn move_boxes<T: Pod + PartialEq>(
    queue: &Queue,
    rng: &mut fastrand::Rng,
    to: &mut Buffer<T, impl Kind>,
    from: &mut Buffer<T, impl Kind>,
) -> Result<()> {
    let mut random = |len| {
        let mut elements = vec![T::zeroed(); len];
        rng.fill(bytemuck::cast_slice_mut(&mut elements));
        elements
    };
    let (mut model, mut source, mut host) = (random(LEN), random(LEN), random(LEN));
    let values = random(4);
    queue.write(&mut *to, &model)?;
    queue.write(&mut *from, &source)?;
    for value in values {
        let extent = [rng.usize(1..=9), rng.usize(1..=6), rng.usize(1..=4)];
        let [a, b, c, d, e] = [(); 5].map(|()| random_place(rng, extent));
        let copy = |to: &mut [T], at: &[usize], from: &[T], from_at: &[usize]| {
            at.iter().zip(from_at).for_each(|(at, from_at)| to[*at] = from[*from_at]);
        };
        queue.write_pitched(&mut *from, a.0, &host, b.0, extent)?;
        copy(&mut source, &a.1, &host, &b.1);
        queue.fill_pitched(&mut *to, e.0, extent, value)?;
        e.1.iter().for_each(|at| model[*at] = value);
        queue.copy_pitched(&mut *to, c.0, &*from, d.0, extent)?;
        copy(&mut model, &c.1, &source, &d.1);
        let mut expected = host.clone();
        queue.read_pitched(&mut host, a.0, &*to, b.0, extent)?;
        copy(&mut expected, &a.1, &model, &b.1);
        assert!(host == expected, "reading {extent:?} from {:?} to {:?}", b.0, a.0);
        let (to, from) = (queue.download(&*to)?.wait()?, queue.download(&*from)?.wait()?);
        assert!(from == source, "writing {extent:?} from {:?} to {:?}", b.0, a.0);
        assert!(to == model, "filling {extent:?} at {:?}, or copying {:?} to {:?}", e.0, d.0, c.0);
    }
    Ok(())
}

fn between_all_kinds<T: Pod + PartialEq>(rig: &Rig<'_>, rng: &mut fastrand::Rng) -> Result<()> {
    fn from_each_kind<T: Pod + PartialEq>(
        queue: &Queue,
        rng: &mut fastrand::Rng,
        mut to: Buffer<T, impl Kind>,
    ) -> Result<()> {
        move_boxes(queue, rng, &mut to, &mut queue.zeros(LEN)?)?;
        move_boxes(queue, rng, &mut to, &mut queue.device().pinned(LEN)?)?;
        move_boxes(queue, rng, &mut to, &mut queue.device().shared(LEN)?)
    }
    let queue = rig.queue()?;
    from_each_kind::<T>(&queue, rng, queue.zeros(LEN)?)?;
    from_each_kind::<T>(&queue, rng, rig.device.pinned(LEN)?)?;
    from_each_kind::<T>(&queue, rng, rig.device.shared(LEN)?)
}

fn random_boxes_move_between_all_kinds_of_memory(rigs: &RigFactory) -> Result<()> {
    let (rig, rng) = (rigs.rig()?, &mut fastrand::Rng::with_seed(1));
    between_all_kinds::<u8>(&rig, rng)?;
    between_all_kinds::<u16>(&rig, rng)?;
    between_all_kinds::<[u8; 3]>(&rig, rng)?;
    between_all_kinds::<u32>(&rig, rng)?;
    between_all_kinds::<u64>(&rig, rng)
}

fn a_face_is_copied_to_the_opposite_one(rigs: &RigFactory) -> Result<()> {
    const N: usize = 8;
    let rig = rigs.rig()?;
    let (queue, cube) = (rig.queue()?, Pitch::planes(N, N * N));
    for axis in 0..3 {
        let mut array = queue.upload(&Vec::from_iter(0..(N * N * N) as u32))?;
        let (mut extent, mut last) = ([N; 3], [0; 3]);
        (extent[axis], last[axis]) = (1, N - 1);
        queue.copy_pitched_within(&mut array, cube.at(last), cube, extent)?;
        let step = N.pow(axis as u32);
        let wrapped = |at: usize| if at / step % N == N - 1 { at - (N - 1) * step } else { at };
        let expected = Vec::from_iter((0..N * N * N).map(|at| wrapped(at) as u32));
        assert_eq!(queue.download(&array)?.wait()?, expected);
        let overlapping =
            queue.copy_pitched_within(&mut array, cube.at([1, 1, 1]), cube, [2, 2, 2]);
        assert_eq!(kind_of(overlapping), ErrorKind::InvalidArgument);
    }
    Ok(())
}

fn a_box_larger_than_a_staging_piece_goes_up_and_down(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    for [width, height, depth] in [[MIB / 2 + 1, 2, 1], [1000, 600, 2], [300, 100, 20]] {
        let (row, extent) = (width + 3, [width, height, depth]);
        let (pitch, len) = (Pitch::planes(row, row * height + 5), (row * height + 5) * depth);
        let given = Vec::from_iter(1..=(width * height * depth) as u64);
        let (mut array, mut back) = (queue.zeros::<u64>(len)?, vec![0; given.len()]);
        queue.write_pitched(&mut array, pitch, &given, Pitch::PACKED, extent)?;
        queue.read_pitched(&mut back, Pitch::PACKED, &array, pitch, extent)?;
        assert!(back == given, "{extent:?}");
        queue.fill_pitched(&mut array, pitch, extent, 1 << 40 | 1)?;
        let sum: u64 = queue.download(&array)?.wait()?.iter().sum();
        assert_eq!(sum, (1 << 40 | 1) * given.len() as u64, "{extent:?}");
    }
    Ok(())
}

fn a_box_that_leaves_its_array_or_buffer_is_refused(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let (mut small, mut large) = (queue.zeros::<u32>(24)?, queue.zeros::<u32>(1000)?);
    let (before, fits) = (queue.event()?.sync_point(), Pitch::planes(10, 100));
    for (pitch, extent, why) in [
        (Pitch::rows(4).at([2, 0]), [3, 2, 1], "element 5 of rows that have 4"),
        (Pitch::rows(1), [2, 2, 1], "element 2 of rows that have 1"),
        (Pitch::planes(4, 12).at([0, 2]), [1, 2, 1], "element 13 of planes that have 12"),
        (Pitch::planes(4, 12).at([0, 0, 1]), [1, 1, 2], "element 25 of 24"),
        (Pitch::rows(usize::MAX), [1, 2, 1], "of 24"),
        (Pitch::planes(usize::MAX, usize::MAX).at([0, 0, usize::MAX]), [1, 1, 2], "of 24"),
    ] {
        for (refused, what) in [
            (queue.copy_pitched(&mut small, pitch, &large, fits, extent), "target"),
            (queue.copy_pitched(&mut large, fits, &small, pitch, extent), "source"),
            (queue.write_pitched(&mut large, fits, &[0; 24], pitch, extent), "source"),
            (queue.read_pitched(&mut [0; 24], pitch, &large, fits, extent), "target"),
            (queue.fill_pitched(&mut small, pitch, extent, 1), "target"),
        ] {
            let error = refused.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::OutOfRange);
            assert!([why, what].iter().all(|part| error.to_string().contains(part)), "{error}");
        }
    }
    assert_eq!(
        kind_of(queue.fill_pitched(&mut small, Pitch::PACKED, [usize::MAX; 3], 1)),
        ErrorKind::OutOfRange
    );
    queue.copy_pitched(&mut small, Pitch::rows(0), &large, fits, [5, 0])?;
    assert_eq!(queue.event()?.sync_point(), before);
    // The last row needs no gap after it.
    queue.fill_pitched(&mut small, Pitch::rows(11), [2, 3], 1)?;
    assert_eq!(queue.download(small.slice(21..)?)?.wait()?, [0, 1, 1]);
    Ok(())
}

fn a_pitched_copy_is_one_operation_and_is_ordered_like_any(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (writer, copier) = (rig.queue()?, rig.queue()?);
    let (mut matrix, mut column) = (writer.zeros::<u32>(100 * 100)?, rig.device.pinned(100)?);
    let (hold, copies) = (writer.hold(), rig.controls.calls(&["copy"]));
    writer.fill_pitched(&mut matrix, Pitch::rows(100).at([99, 99]), [1, 1], 5)?;
    copier.copy_pitched(
        &mut column,
        Pitch::PACKED,
        &matrix,
        Pitch::rows(100).at([99, 0]),
        [1, 100],
    )?;
    assert_eq!(rig.controls.calls(&["copy"]), copies + 1);
    drop(matrix);
    assert_eq!(blocks_on_hold(hold, || column.read().map(|all| all[98..].to_vec()))?, [0, 5]);
    Ok(())
}

fn bare_pointers_are_checked_and_reach_other_devices(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, far) = (rig.queue()?, rig.second_device()?.queue()?);
    let (queue, far) = (queue.raw(), far.raw());
    let near_block = queue.device().allocate(MemoryKind::Device, 10, 1)?;
    let far_block = far.device().allocate(MemoryKind::Device, 12, 1)?;
    let (extent, pitch) =
        (Extent { width: 2, height: 3, depth: 1 }, |row| raw::Pitch { row, plane: 0 });
    let (given, mut back) = ([1u8, 2, 3, 4, 5, 6], [0u8; 10]);
    // SAFETY: the blocks are this case's alone, and the arrays outlive the waits for their copies.
    unsafe {
        queue.fill(near_block, &[0], 10)?;
        far.upload_pitched((far_block, pitch(5)), (given.as_ptr(), pitch(2)), extent)?;
        far.synchronize()?;
        queue.copy_pitched_from_peer(
            (near_block, pitch(4)),
            far.device(),
            (far_block, pitch(5)),
            extent,
        )?;
        queue.fill_pitched(
            (near_block.offset(2), pitch(4)),
            &[9],
            Extent { width: 1, height: 2, depth: 1 },
        )?;
        queue.download_pitched(
            (back.as_mut_ptr(), pitch(5)),
            (near_block, pitch(5)),
            Extent { width: 5, height: 2, depth: 1 },
        )?;
        queue.synchronize()?;
        for (refused, kind) in [
            (queue.fill_pitched((near_block, pitch(5)), &[1], extent), ErrorKind::OutOfRange),
            (queue.fill_pitched((near_block, pitch(1)), &[1], extent), ErrorKind::InvalidArgument),
            (
                queue.fill_pitched((near_block, pitch(4)), &[1; 3], extent),
                ErrorKind::InvalidArgument,
            ),
            (
                queue.copy_pitched(
                    (near_block, pitch(4)),
                    (near_block.offset(1), pitch(3)),
                    extent,
                ),
                ErrorKind::InvalidArgument,
            ),
            (
                queue.upload_pitched((near_block, pitch(4)), (std::ptr::null(), pitch(2)), extent),
                ErrorKind::InvalidPointer,
            ),
        ] {
            assert_eq!(kind_of(refused), kind);
        }
    }
    assert_eq!(back, [1, 2, 9, 0, 3, 4, 9, 0, 5, 6]);
    Ok(())
}

fn wide_rows_reach_another_device(rigs: &RigFactory) -> Result<()> {
    const WIDTH: usize = 100_000;
    let rig = rigs.rig()?;
    let (queue, far) = (rig.queue()?, rig.second_device()?.queue()?);
    let given = Vec::from_iter((0..3 * WIDTH).map(|at| (at % 251) as u8));
    let (from, to) = (far.upload(&given)?, queue.zeros::<u8>(2 * WIDTH + 1)?);
    far.synchronize()?;
    let extent = Extent { width: WIDTH as u64, height: 2, depth: 1 };
    let [to_pitch, from_pitch] =
        [WIDTH + 1, 2 * WIDTH].map(|row| raw::Pitch { row: row as u64, plane: 0 });
    let (target, source) = ((to.address(), to_pitch), (from.address(), from_pitch));
    // SAFETY: the source is idle, and both buffers outlive the wait.
    unsafe { queue.raw().copy_pitched_from_peer(target, far.raw().device(), source, extent) }?;
    queue.synchronize()?;
    assert!(queue.download(&to)?.wait()? == [&given[..WIDTH], &[0], &given[2 * WIDTH..]].concat());
    Ok(())
}
