//! Copies and fills in two and three dimensions.

use crate::rig::*;
use offload_sim::{call, make};

#[test]
fn a_pitched_copy_moves_only_its_rows_and_reads_them_late() {
    let (cuda, stream) = driver();
    let (mut source, memory) = ([0_u8; 24], make!(cuda.cuMemAlloc_v2(16)));
    let from = end(HOST, source.as_mut_ptr() as u64, [1, 1, 0], 4, 3);
    let copy = copy_3d(from, end(DEVICE, memory, [0; 3], 4, 2), [2, 2, 2]);
    let held = cuda.hold_streams();
    assert_eq!(call!(cuda.cuMemcpy3DAsync_v2(copy.as_ptr(), stream)), 0);
    source.copy_from_slice(&std::array::from_fn::<_, 24, _>(|index| index as u8));
    drop(held);
    let rows = [0, 4, 8, 12].map(|offset| read(&cuda, memory + offset));
    assert_eq!(rows, [0xA5A5_0605, 0xA5A5_0A09, 0xA5A5_1211, 0xA5A5_1615]);
    assert_violations(&cuda, &[]);
}

#[test]
fn a_pitched_copy_is_checked_against_its_pitches_and_its_memory() {
    let (cuda, stream) = driver();
    let (a, b) = (make!(cuda.cuMemAlloc_v2(60)), make!(cuda.cuMemAlloc_v2(64)));
    let largest = make!(cuda.cuDeviceGetAttribute(11, 0));
    let copy = |from| {
        let copy = copy_3d(from, end(DEVICE, b, [0; 3], 8, 2), [4, 2, 4]);
        call!(cuda.cuMemcpy3DAsync_v2(copy.as_ptr(), stream))
    };
    assert_eq!(copy(end(DEVICE, a, [0; 3], 8, 2)), 0, "the last row needs no gap after it");
    assert_eq!(copy(end(DEVICE, b, [4, 0, 0], 8, 2)), 0, "rows may interleave");
    let broken = [
        (end(DEVICE, a, [5, 0, 0], 8, 2), "below the width"),
        (end(DEVICE, a, [0; 3], 0, 2), "below the width"),
        (end(DEVICE, a, [0, 1, 0], 8, 2), "slice is lower"),
        (end(DEVICE, a, [0; 3], 8, 0), "slice is lower"),
        (end(DEVICE, a, [0; 3], largest + 1, 2), "MAX_PITCH"),
        (end(DEVICE, a, [1, 0, 0], 8, 2), "past the memory's end"),
        (end(DEVICE, a, [0; 3], 8, u64::MAX), "past the memory's end"),
        (end(DEVICE, b, [3, 0, 0], 8, 2), "overlap"),
        (end(HOST, a, [0; 3], 8, 2), "not where the call says"),
        (end(3, a, [0; 3], 8, 2), "an array"),
    ];
    assert_eq!(broken.map(|(from, _)| copy(from)), [1; 10]);
    assert_violations(&cuda, &broken.map(|(_, words)| words));
}

#[test]
fn a_2d_copy_within_a_device_takes_only_allocated_pitches() {
    let (cuda, stream) = driver();
    let (a, b) = (make!(cuda.cuMemAlloc_v2(1024)), make!(cuda.cuMemAlloc_v2(1024)));
    assert_eq!(call!(cuda.cuMemsetD32Async(a + 512, 7, 1, stream)), 0);
    let copy = |pitch| {
        let copy = [0, 0, DEVICE, 0, a, 0, 512, 4, 0, DEVICE, 0, b, 0, pitch, 4, 2];
        call!(cuda.cuMemcpy2DAsync_v2(copy.as_ptr(), stream))
    };
    assert_eq!([copy(8), copy(512), read(&cuda, b + 516)], [1, 0, 7]);
}

#[test]
fn a_pitched_fill_needs_an_aligned_pitch_and_skips_the_gaps() {
    let (cuda, stream) = driver();
    let memory = make!(cuda.cuMemAlloc_v2(12));
    let fill = |pitch| call!(cuda.cuMemsetD2D32Async(memory, pitch, 7, 1, 2, stream));
    assert_eq!([6, 0, 12, 8].map(fill), [1, 1, 1, 0]);
    assert_eq!([0, 4, 8].map(|offset| read(&cuda, memory + offset)), [7, 0xA5A5_A5A5, 7]);
    assert_violations(&cuda, &["not aligned", "below the width", "past the memory's end"]);
}
