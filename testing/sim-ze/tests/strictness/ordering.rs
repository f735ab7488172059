//! Lists and events.

use crate::rig::*;
use offload_sim::call;

#[test]
fn commands_that_share_memory_need_an_event_or_a_barrier_between_them() {
    let ze = simulator();
    let (rig, hold) = (Rig::new(&ze), ze.hold_streams());
    let (list, memory, event) = (rig.list(0), rig.memory(), rig.event());
    assert_eq!(
        [rig.fill(list, memory, 1, event, &[]), rig.fill(list, memory + 4, 1, 0, &[])],
        [0; 2]
    );
    refused!(ze, rig.fill(list, memory, 2, 0, &[]), "no event or barrier");
    assert_eq!(rig.fill(list, memory, 2, 0, &[event]), 0);
    ok!(ze.zeCommandListAppendBarrier(list, 0, 1, &raw const event));
    refused!(ze, rig.fill(list, memory + 4, 3, 0, &[]), "no event or barrier");
    ok!(ze.zeCommandListAppendBarrier(list, 0, 0, 0));
    assert_eq!(rig.fill(list, memory + 4, 3, 0, &[]), 0);
    drop(hold);
    ok!(ze.zeCommandListHostSynchronize(list, FOREVER));
    assert_eq!([read(memory), read(memory + 4)], [2, 3]);
}

#[test]
fn an_unchained_command_overtakes_unless_the_list_is_in_order() {
    let ze = simulator();
    let rig = Rig::new(&ze);
    let overtakes = |flags| {
        let (list, slow, quick) = (rig.list(flags), rig.event(), rig.event());
        let large = get!(ze.zeMemAllocHost(rig.context, [0x16_u64, 0, 0].as_ptr(), 32 << 20, 0));
        ok!(ze.zeCommandListAppendMemoryFill(list, large, c"x".as_ptr(), 1, 32 << 20, slow, 0, 0));
        ok!(ze.zeCommandListAppendSignalEvent(list, quick));
        ok!(ze.zeEventHostSynchronize(quick, FOREVER));
        call!(ze.zeEventQueryStatus(slow)) == NOT_READY
    };
    assert!((0..10).any(|_| overtakes(0)));
    assert!(!overtakes(IN_ORDER));
}

#[test]
fn an_event_is_signalled_and_reset_explicitly() {
    let ze = simulator();
    let rig = Rig::new(&ze);
    let (list, memory, start, done) = (rig.list(IN_ORDER), rig.memory(), rig.event(), rig.event());
    assert_eq!(rig.fill(list, memory, 1, done, &[start]), 0);
    assert_eq!(call!(ze.zeEventHostSynchronize(done, 5_000_000)), NOT_READY);
    refused!(ze.zeEventHostReset(done), "pending");
    refused!(ze.zeEventDestroy(start), "pending");
    ok!(ze.zeEventHostSignal(start));
    ok!(ze.zeEventHostSynchronize(done, FOREVER));
    refused!(ze, rig.fill(list, memory, 2, done, &[]), "without a reset");
    ok!(ze.zeCommandListAppendEventReset(list, done));
    ok!(ze.zeCommandListHostSynchronize(list, FOREVER));
    assert_eq!((call!(ze.zeEventQueryStatus(done)), read(memory)), (NOT_READY, 1));
}

#[test]
fn the_host_learns_only_what_the_pool_and_the_scope_allow() {
    let (ze, mut out) = (simulator(), [0_u64; 4]);
    let rig = Rig::new(&ze);
    refused!(ze.zeEventQueryStatus(rig.event_in(rig.pool(0), HOST_SCOPE)), "HOST_VISIBLE");
    let pool = rig.pool(HOST_VISIBLE);
    let event = rig.event_in(pool, 0);
    refused!(ze.zeEventHostSynchronize(event, 0), "scope lacks HOST");
    refused!(ze.zeEventQueryKernelTimestamp(event, out.as_mut_ptr()), "KERNEL_TIMESTAMP");
    refused!(ze.zeEventCreate(pool, [0x11_u64, 0, 0, 0].as_ptr(), out.as_mut_ptr()), "this index");
    refused!(ze.zeEventCreate(pool, [0x11_u64, 0, 2, 0].as_ptr(), out.as_mut_ptr()), "past");
    refused!(ze.zeEventPoolDestroy(pool), "still has events");
}

#[test]
fn the_first_timed_command_spans_the_timers_wrap() {
    let (ze, mut times) = (simulator(), [0_u64; 4]);
    let rig = Rig::new(&ze);
    let event = rig.event_in(rig.pool(HOST_VISIBLE | 4), HOST_SCOPE);
    assert_eq!(rig.fill(rig.list(0), rig.memory(), 1, event, &[]), 0);
    ok!(ze.zeEventHostSynchronize(event, FOREVER));
    ok!(ze.zeEventQueryKernelTimestamp(event, times.as_mut_ptr()));
    assert!(times[1] < times[0] && times[0] < 1 << 32, "{times:?}");
}

#[test]
fn a_list_takes_one_thread_at_a_time() {
    let ze = simulator();
    let list = Rig::new(&ze).list(0);
    std::thread::scope(|scope| {
        let _block = ze.block("zeCommandListAppendBarrier");
        scope.spawn(|| ok!(ze.zeCommandListAppendBarrier(list, 0, 0, 0)));
        while !ze.calls().contains_key("zeCommandListAppendBarrier") {
            std::thread::yield_now();
        }
        refused!(ze.zeCommandListReset(list), "another thread");
    });
}
