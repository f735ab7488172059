//! Contexts, memory, streams, launches and failure.

use crate::rig::*;
use offload_sim::{call, make};
use std::ffi::CStr;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

const GRANULE: u64 = 2 << 20;

#[test]
fn a_wrong_or_missing_context_is_refused() {
    let (cuda, stream) = driver();
    enter(&cuda, 1);
    assert_eq!(call!(cuda.cuStreamSynchronize(stream)), 201);
    assert_eq!(call!(cuda.cuCtxSetCurrent(0)), 0);
    assert_eq!(call!(cuda.cuCtxSynchronize()), 201);
    assert_violations(&cuda, &["device 1 is current", "no context"]);
}

#[test]
fn freeing_or_unloading_under_pending_work_is_flagged() {
    let (cuda, stream) = driver();
    let ((module, kernel), memory) = (load(&cuda), make!(cuda.cuMemAlloc_v2(64)));
    let held = cuda.hold_streams();
    assert_eq!(launch(&cuda, kernel, stream, memory + 8, [16, 0]), 0);
    assert_eq!((call!(cuda.cuMemFree_v2(memory)), call!(cuda.cuModuleUnload(module))), (1, 1));
    drop(held);
    assert_eq!(read(&cuda, memory + 8), 141);
    assert_eq!((call!(cuda.cuMemFree_v2(memory)), call!(cuda.cuModuleUnload(module))), (0, 0));
    assert_violations(&cuda, &["cuMemFree_v2: pending", "cuModuleUnload: pending"]);
}

#[test]
fn a_copy_reads_its_source_late() {
    let (cuda, stream) = driver();
    let (source, memory) = (AtomicU32::new(1), make!(cuda.cuMemAlloc_v2(4)));
    let held = cuda.hold_streams();
    assert_eq!(call!(cuda.cuMemcpyHtoDAsync_v2(memory, source.as_ptr(), 4, stream)), 0);
    assert_eq!(call!(cuda.cuStreamQuery(stream)), 600);
    source.store(2, SeqCst);
    drop(held);
    assert_eq!(read(&cuda, memory), 2);
}

#[test]
fn a_mapping_needs_access_and_returns_only_whole() {
    let (cuda, stream) = driver();
    cuda.cap_memory(2 * GRANULE);
    let (properties, grant) = ([1_u32, 0, 1, 0, 0, 0, 0, 0], [1_u32, 0, 3]);
    let range = make!(cuda.cuMemAddressReserve(512_u64 << 30, 0, 0, 0));
    let physical = make!(cuda.cuMemCreate(2 * GRANULE, properties.as_ptr(), 0));
    for address in [range, range + 2 * GRANULE] {
        assert_eq!(call!(cuda.cuMemMap(address, 2 * GRANULE, 0, physical, 0)), 0);
    }
    let fill_seam = || call!(cuda.cuMemsetD32Async(range + 2 * GRANULE - 4, 7, 2, stream));
    assert_eq!(fill_seam(), 1);
    assert_eq!(call!(cuda.cuMemSetAccess(range, 4 * GRANULE, grant.as_ptr(), 1)), 0);
    assert_eq!((fill_seam(), read(&cuda, range)), (0, 7));
    assert_eq!(call!(cuda.cuMemUnmap(range, GRANULE)), 1);
    assert_eq!(call!(cuda.cuMemRelease(physical)), 0);
    let free_bytes = || make!(cuda.cuMemGetInfo_v2([0_u64].as_mut_ptr()));
    assert_eq!(free_bytes(), 0);
    assert_eq!((call!(cuda.cuMemUnmap(range, 4 * GRANULE)), free_bytes()), (0, 2 * GRANULE));
    assert_violations(&cuda, &["not granted", "not whole mappings"]);
}

#[test]
fn memory_is_capped_dirty_and_barely_aligned() {
    let (cuda, _) = driver();
    let (memory, mut refused) = (make!(cuda.cuMemAlloc_v2(5_u64 << 30)), 0_u64);
    assert_eq!(call!(cuda.cuMemAlloc_v2(&raw mut refused, 4_u64 << 30)), 2);
    assert_eq!((memory % 512, read(&cuda, memory)), (256, 0xA5A5_A5A5));
    assert_violations(&cuda, &[]);
}

#[test]
fn a_blocked_call_holds_up_nothing_else() {
    let (cuda, stream) = driver();
    std::thread::scope(|scope| {
        let blocked = cuda.block("cuDeviceGetCount");
        let caller = scope.spawn(|| make!(cuda.cuDeviceGetCount()));
        eventually(|| cuda.calls().contains_key("cuDeviceGetCount"));
        assert_eq!(call!(cuda.cuStreamSynchronize(stream)), 0);
        assert!(!caller.is_finished());
        drop(blocked);
        assert_eq!(caller.join().unwrap(), 2);
    });
}

#[test]
fn equal_addresses_name_different_memory() {
    let (cuda, _) = driver();
    cuda.use_equal_addresses();
    let first = make!(cuda.cuMemAlloc_v2(4));
    assert_eq!(launch(&cuda, load(&cuda).1, 0, first, [16, 0]), 0);
    assert_eq!(read(&cuda, first), 141);
    enter(&cuda, 1);
    assert_eq!((make!(cuda.cuMemAlloc_v2(4)), read(&cuda, first)), (first, 0xA5A5_A5A5));
}

#[test]
fn a_launch_needs_the_right_terminator_and_size() {
    let (cuda, stream) = driver();
    let (_, kernel) = load(&cuda);
    assert_eq!([[16, 3], [12, 0]].map(|extra| launch(&cuda, kernel, stream, 0, extra)), [1, 1]);
    assert_violations(&cuda, &["terminator is 0", "16 bytes of arguments, not 12"]);
}

#[test]
fn an_injected_failure_makes_nothing_but_still_gives_back() {
    let (cuda, stream) = driver();
    let mut event = 0_u64;
    cuda.fail_after(1, 999);
    cuda.fail_next("cuStreamDestroy_v2", 1, 1);
    assert_eq!(call!(cuda.cuStreamDestroy_v2(stream)), 1);
    assert_eq!(call!(cuda.cuEventCreate(&raw mut event, 0)), 999);
    assert_eq!((cuda.stop_failing(), cuda.handles()), (2, [("context".into(), 1)].into()));
}

#[test]
fn a_loss_sticks_and_skips_host_functions_but_not_callbacks() {
    static SEEN: AtomicU32 = AtomicU32::new(0);
    extern "C" fn function(_: usize) {
        SEEN.fetch_add(1, SeqCst);
    }
    extern "C" fn callback(_: u64, status: u32, _: usize) {
        SEEN.fetch_add(status, SeqCst);
    }
    let (cuda, stream) = driver();
    let (memory, _held) = (make!(cuda.cuMemAlloc_v2(4)), cuda.hold_streams());
    assert_eq!(call!(cuda.cuMemsetD8Async(memory, 0, 4, stream)), 0);
    assert_eq!(call!(cuda.cuLaunchHostFunc(stream, function as *const (), 0)), 0);
    assert_eq!(call!(cuda.cuStreamAddCallback(stream, callback as *const (), 0, 0)), 0);
    cuda.lose_device(0, 700);
    eventually(|| SEEN.load(SeqCst) == 700);
    assert_eq!((call!(cuda.cuStreamQuery(stream)), call!(cuda.cuMemFree_v2(memory))), (700, 700));
    assert_eq!(cuda.handles().get("memory"), None);
    assert_violations(&cuda, &[]);
}

#[test]
fn the_last_release_resets_without_hiding_leaks() {
    let (cuda, stream) = driver();
    assert_eq!(call!(cuda.cuDevicePrimaryCtxRelease_v2(0)), 0);
    assert_eq!(call!(cuda.cuCtxSynchronize()), 709);
    assert_eq!(cuda.handles(), [("stream".into(), 1)].into());
    enter(&cuda, 0);
    assert_eq!(call!(cuda.cuStreamQuery(stream)), 400);
}

#[test]
fn a_chain_over_a_thousand_streams_runs_in_order() {
    let (cuda, _) = driver();
    let ((_, kernel), memory) = (load(&cuda), make!(cuda.cuMemAlloc_v2(4)));
    let event = make!(cuda.cuEventCreate(2));
    for _ in 0..1000 {
        let stream = make!(cuda.cuStreamCreate(1));
        assert_eq!(call!(cuda.cuStreamWaitEvent(stream, event, 0)), 0);
        for _ in 0..100 {
            assert_eq!(launch(&cuda, kernel, stream, memory, [16, 0]), 0);
            assert!(matches!(call!(cuda.cuStreamQuery(stream)), 0 | 600));
        }
        assert_eq!(call!(cuda.cuEventRecord(event, stream)), 0);
    }
    assert_eq!(read(&cuda, memory), 140 + 100_000);
}

#[test]
fn a_kernels_fault_is_a_violation_and_loses_the_device() {
    for (offset, threads, code, words) in
        [(64, 1, 700, "outside any allocation"), (2, 1, 716, "misaligned"), (0, 2, 719, "race")]
    {
        let (cuda, stream) = driver();
        let (kernel, mut out) = (load(&cuda).1, make!(cuda.cuMemAlloc_v2(64)) + offset);
        let pointers = [(&raw mut out) as u64; 2];
        let launched = call!(cuda.cuLaunchKernel(
            kernel,
            1,
            1,
            1,
            threads,
            1,
            1,
            0,
            stream,
            pointers.as_ptr(),
            0
        ));
        assert_eq!((launched, call!(cuda.cuStreamSynchronize(stream))), (0, code));
        assert_violations(&cuda, &[words]);
    }
}

#[test]
fn instructions_are_counted_and_one_that_is_lacking_is_named_in_the_log() {
    let (cuda, stream) = driver();
    let memory = make!(cuda.cuMemAlloc_v2(4));
    assert_eq!(launch(&cuda, load(&cuda).1, stream, memory, [16, 0]), 0);
    assert_eq!((read(&cuda, memory), cuda.instructions()), (141, 8));

    let text = c".version 8.0 .target sm_80 .entry k() { pmevent 1; }";
    let (mut module, mut log) = (0_u64, [0_u8; 200]);
    let (keys, mut values) = ([5_u32, 6], [log.as_mut_ptr() as usize, log.len()]);
    let loaded = call!(cuda.cuModuleLoadDataEx(
        &raw mut module,
        text.as_ptr(),
        2,
        keys.as_ptr(),
        values.as_mut_ptr()
    ));
    let log = CStr::from_bytes_until_nul(&log).unwrap().to_string_lossy();
    assert!(loaded == 218 && log.contains("lacks `pmevent`"), "{log}");
}

#[test]
fn a_kernels_atomics_reach_the_host_unless_the_bus_has_none() {
    let text = c".version 8.0 .target sm_80 .entry store(.param .u32 value, .param .u64 out) {
        .reg .u64 at; ld.param.u64 at, [out]; red.add.u32 [at], 1; }";
    let (cuda, stream) = driver();
    let kernel = make!(
        cuda.cuModuleGetFunction(make!(cuda.cuModuleLoadData(text.as_ptr())), c"store".as_ptr())
    );
    let pinned = make!(cuda.cuMemAllocHost_v2(4));
    let run = || (launch(&cuda, kernel, stream, pinned, [16, 0]), call!(cuda.cuCtxSynchronize()));
    assert_eq!(run(), (0, 0));
    cuda.forbid_host_atomics();
    assert_eq!(run(), (0, 700));
    assert_violations(&cuda, &["the bus has no atomics"]);
}
