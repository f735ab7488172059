//! Launches, errors and code objects.

use crate::rig::*;
use offload_sim::{call, make};

#[test]
fn a_launch_needs_hips_terminator_and_under_four_billion_threads() {
    let hip = runtime(7);
    let _nothing_runs = hip.hold_streams();
    let (kernel, arguments, bytes) = (kernel(&hip), [0_u64; 2], 16_usize);
    let launch = |blocks: u32, terminator| {
        let extra = [1, arguments.as_ptr() as u64, 2, &raw const bytes as u64, terminator];
        call!(hip.hipModuleLaunchKernel(kernel, blocks, 1, 1, 256, 1, 1, 0, 0, 0, extra.as_ptr()))
    };
    assert_eq!([launch(1, 0), launch(1 << 24, 3), launch((1 << 24) - 1, 3)], [1, 1, 0]);
    assert!(hip.violations()[0].contains("terminator is 3"));
}

#[test]
fn version_five_lacks_what_came_later() {
    for (major, expected) in [(5, [1, 801, 1]), (6, [0, 0, 0])] {
        let hip = runtime(major);
        let _nothing_runs = hip.hold_streams();
        let (kernel, mut out) = (kernel(&hip), [0_u8; 1472]);
        let pointers = [&raw const kernel; 2];
        let answers = [
            call!(hip.hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, pointers.as_ptr(), 0)),
            call!(hip.hipGetDevicePropertiesR0600(out.as_mut_ptr(), 0)),
            call!(hip.hipDeviceGetAttribute(out.as_mut_ptr(), 89, 0)),
        ];
        assert_eq!(answers, expected);
    }
}

#[test]
fn the_last_error_outlives_a_success_from_version_seven() {
    for (major, remembered) in [(6, 0), (7, 2)] {
        let (hip, mut address) = (runtime(major), 0_u64);
        assert_eq!(call!(hip.hipMalloc(&raw mut address, 9_u64 << 30)), 2);
        assert_eq!(make!(hip.hipMalloc(0)), 0);
        assert_eq!([(); 2].map(|()| call!(hip.hipGetLastError())), [remembered, 0]);
    }
}

#[test]
fn a_pageable_copy_is_synchronous() {
    let hip = runtime(7);
    let (memory, stream) = (make!(hip.hipMalloc(8)), make!(hip.hipStreamCreateWithFlags(1)));
    assert_eq!(call!(hip.hipMemsetD16Async(memory, 0x0102, 4, stream)), 0);
    assert_eq!(make!(hip.hipMemcpyAsync(memory, 8, 2, stream)), 0x0102_0102_0102_0102);
}

#[test]
fn a_code_object_for_another_processor_is_refused() {
    let (hip, mut module) = (runtime(7), 0_u64);
    let mut image = include_bytes!("../kernel.hsaco").to_vec();
    let target = image.windows(6).position(|text| text == b"gfx942").unwrap();
    image[target..][..6].copy_from_slice(b"gfx90a");
    assert_eq!(call!(hip.hipModuleLoadData(&raw mut module, image.as_ptr())), 209);
    assert!(hip.violations().is_empty());
}
