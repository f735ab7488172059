//! Graphs, where HIP's structures and rules are not CUDA's.

use crate::rig::*;
use offload_sim::{Simulator, call, make};

/// An executable graph that fills eight bytes.
fn executable(hip: &Simulator) -> u64 {
    let (graph, fill) = (make!(hip.hipGraphCreate(0)), [make!(hip.hipMalloc(8)), 4, 1, 0, 7, 2]);
    make!(hip.hipGraphAddMemsetNode(graph, 0, 0, fill.as_ptr()));
    make!(hip.hipGraphInstantiateWithFlags(graph, 0))
}

#[test]
fn fill_and_copy_nodes_follow_hips_layouts() {
    let hip = runtime(7);
    let ([a, b, c], graph) =
        ([(); 3].map(|()| make!(hip.hipMalloc(8))), make!(hip.hipGraphCreate(0)));
    let filled = make!(hip.hipGraphAddMemsetNode(graph, 0, 0, [a, 2, 2, 4, 0x0102, 1].as_ptr()));
    let copied = make!(hip.hipGraphAddMemcpyNode1D(graph, &raw const filled, 1, b, a, 8, INFERRED));
    let copy = copy_3d([b, 4, 0, 0], [c, 2, 0, 0], [2, 2, 1], DEVICE_TO_DEVICE);
    make!(hip.hipGraphAddMemcpyNode(graph, &raw const copied, 1, copy.as_ptr()));
    assert_eq!(call!(hip.hipGraphLaunch(make!(hip.hipGraphInstantiateWithFlags(graph, 0)), 0)), 0);
    assert_eq!([read(&hip, b), read(&hip, c)], [0xA5A5_0102_A5A5_0102, 0xA5A5_A5A5_0102_0102]);
}

#[test]
fn nodes_that_hip_refuses_or_gets_wrong_are_violations() {
    let hip = runtime(7);
    let (memory, graph) = (make!(hip.hipMalloc(6)), make!(hip.hipGraphCreate(0)));
    let mut words = [0_u64; 3];
    let [node, a, b] = words.each_mut().map(|word| &raw mut *word as u64);
    let pageable = copy_3d([a, 4, 0, 0], [b, 2, 0, 0], [2, 2, 1], INFERRED);
    let answers = [
        call!(hip.hipGraphAddMemsetNode(node, graph, 0, 0, [memory, 2, 2, 4, 0, 1].as_ptr())),
        call!(hip.hipGraphAddMemcpyNode1D(node, graph, 0, 0, memory, a, 0, INFERRED)),
        call!(hip.hipGraphAddMemcpyNode(node, graph, 0, 0, pageable.as_ptr())),
    ];
    assert_eq!(answers, [1; 3]);
    assert_violations(&hip, &["larger than the allocation", "empty", "ignores their pitches"]);
}

#[test]
fn a_kernel_node_takes_extra_in_one_order_and_from_version_six() {
    for (major, expected) in [(5, [0, 1, 1]), (6, [0, 0, 1])] {
        let hip = runtime(major);
        let (kernel, graph, mut node) = (kernel(&hip), make!(hip.hipGraphCreate(0)), 0_u64);
        let (arguments, bytes) = ([0_u64; 2], 16_usize);
        let (buffer, size) = (arguments.as_ptr() as u64, &raw const bytes as u64);
        let mut add = |pointers: *const u64, extra: *const u64| {
            // The grid is wider than a block may be, so mixing up the two would show.
            let like =
                [1 << 32 | 1, 1, extra as u64, kernel, 1 << 32 | 2000, 1, pointers as u64, 0];
            call!(hip.hipGraphAddKernelNode(&raw mut node, graph, 0, 0, like.as_ptr()))
        };
        let answers = [
            add([buffer; 2].as_ptr(), std::ptr::null()),
            add(std::ptr::null(), [1, buffer, 2, size, 3].as_ptr()),
            add(std::ptr::null(), [2, size, 1, buffer, 3].as_ptr()),
        ];
        assert_eq!(answers, expected);
    }
}

#[test]
fn an_executable_graph_may_be_destroyed_in_flight_from_version_seven() {
    for (major, expected) in [(6, 1), (7, 0)] {
        let hip = runtime(major);
        let (executable, _held) = (executable(&hip), hip.hold_streams());
        assert_eq!(call!(hip.hipGraphLaunch(executable, 0)), 0);
        assert_eq!(call!(hip.hipGraphExecDestroy(executable)), expected);
    }
}

#[test]
fn the_caller_must_order_launches_on_different_streams() {
    for is_ordered in [true, false] {
        let hip = runtime(7);
        let [first, second] = [(); 2].map(|()| make!(hip.hipStreamCreateWithFlags(1)));
        let (executable, event) = (executable(&hip), make!(hip.hipEventCreate()));
        let (release, released) = std::sync::mpsc::channel::<()>();
        extern "C" fn stall(until: &std::sync::mpsc::Receiver<()>) {
            _ = until.recv();
        }
        assert_eq!(call!(hip.hipLaunchHostFunc(first, stall as *const (), &raw const released)), 0);
        assert_eq!(call!(hip.hipGraphLaunch(executable, first)), 0);
        if is_ordered {
            assert_eq!(call!(hip.hipEventRecord(event, first)), 0);
            assert_eq!(call!(hip.hipStreamWaitEvent(second, event, 0)), 0);
        }
        assert_eq!(call!(hip.hipGraphLaunch(executable, second)), 0);
        if !is_ordered {
            assert_eq!(call!(hip.hipStreamSynchronize(second)), 0);
        }
        drop(release);
        assert_eq!(call!(hip.hipDeviceSynchronize()), 0);
        assert_violations(&hip, if is_ordered { &[] } else { &["not ordered after"] });
    }
}
