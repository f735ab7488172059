//! Copies and fills in two and three dimensions.

use crate::rig::*;
use offload_sim::{call, make};

#[test]
fn a_pitched_copy_to_pageable_memory_is_synchronous_and_skips_the_gaps() {
    let hip = runtime(7);
    let (memory, stream) = (make!(hip.hipMalloc(8)), make!(hip.hipStreamCreateWithFlags(1)));
    assert_eq!(call!(hip.hipMemset2DAsync(memory, 4, 7, 1, 2, stream)), 0);
    let mut out = [0_u8; 6];
    let mut copy =
        |pitch| call!(hip.hipMemcpy2DAsync(out.as_mut_ptr(), pitch, memory, 4, 2, 2, 2, stream));
    let largest = make!(hip.hipDeviceGetAttribute(58, 0));
    assert_eq!([copy(1), copy(largest + 1), copy(3)], [12, 1, 0]);
    assert_eq!(out, [7, 0xA5, 0, 7, 0xA5, 0]);
    assert_violations(&hip, &["below the width", "MaxPitch"]);
}

#[test]
fn a_3d_copy_counts_whole_slices_unless_xsize_is_zero() {
    let hip = runtime(7);
    let (from, to) = (make!(hip.hipMalloc(8)), make!(hip.hipMalloc(10)));
    assert_eq!(call!(hip.hipMemsetD8Async(from, 7, 8, 0)), 0);
    let copy = |to| {
        let copy = copy_3d([from, 2, 2, 2], to, [2, 2, 2], DEVICE_TO_DEVICE);
        call!(hip.hipMemcpy3DAsync(copy.as_ptr(), 0))
    };
    let largest = make!(hip.hipDeviceGetAttribute(58, 0));
    let broken = [[to, 2, 3, 4], [to, 2, 0, 1], [to, largest, 0, 2], [to, 2, 2, 3]];
    assert_eq!(broken.map(copy), [12, 1, 1, 1]);
    assert_eq!(copy([to, 2, 0, 3]), 0);
    assert_eq!(read(&hip, to + 2), 0x0707_0707_A5A5_0707);
    assert_violations(&hip, &["below the width", "slice is lower", "MaxPitch", "whole slices"]);
}

#[test]
fn a_3d_fill_cannot_have_gaps_between_slices_alone() {
    let hip = runtime(7);
    let memory = make!(hip.hipMalloc(8));
    // The two structures travel on the stack, which begins after six words in registers.
    let fill = |width| call!(hip.hipMemset3DAsync(7, 0, 0, 0, 0, 0, memory, 2, 0, 2, width, 1, 2));
    assert_eq!([fill(2), fill(1)], [1, 0]);
    assert_eq!(read(&hip, memory), 0xA5A5_A507_A5A5_A507);
    assert_violations(&hip, &["ignores ysize"]);
}
