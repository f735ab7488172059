//! Versions, structures, memory and failure.

use crate::rig::*;
use offload_sim::call;

#[test]
fn a_table_is_filled_no_further_than_its_version_goes() {
    let ze = simulator();
    for (minor, is_filled) in [(4, false), (12, true)] {
        let mut table = [0_u64; 36];
        ok!(ze.zeGetCommandListProcAddrTable(1 << 16 | minor, table.as_mut_ptr()));
        assert_eq!([table[1] != 0, table[28] != 0], [true, is_filled]);
    }
}

#[test]
fn version_four_lacks_what_came_later() {
    let (ze, mut out) = (simulator(), 0_u64);
    ze.set_level_zero_version(4);
    assert_eq!(
        call!(ze.zeInitDrivers(&raw mut out, 0, [0x2_0021_u64, 0, 1].as_ptr())),
        0x7800_0001
    );
    let rig @ Rig { context, device, .. } = Rig::new(&ze);
    assert_eq!(call!(ze.zeVirtualMemReserve(context, 0, 2 << 20, &raw mut out)), 0x7800_0003);
    assert!(ze.violations().is_empty());
    let like = [0xe, 0, 1, IN_ORDER, 0];
    refused!(ze.zeCommandListCreateImmediate(context, device, like.as_ptr(), &raw mut out), "1.7");
    refused!(ze.zeCommandListHostSynchronize(rig.list(0), 0), "1.6");
}

#[test]
fn an_output_needs_its_stype_which_decides_the_timers_unit() {
    let ze = simulator();
    let (device, mut out) = (Rig::new(&ze).device, [0_u64; 46]);
    refused!(ze.zeDeviceGetProperties(device, out.as_mut_ptr()), "stype");
    for (stype, resolution) in [(3, 80), (0x2_0006, 12_500_000)] {
        out[0] = stype;
        ok!(ze.zeDeviceGetProperties(device, out.as_mut_ptr()));
        assert_eq!(out[10], resolution);
    }
}

#[test]
fn memory_and_contexts_outlive_their_users_and_do_not_mix() {
    let ze = simulator();
    let (rig, other, _hold) = (Rig::new(&ze), Rig::new(&ze), ze.hold_streams());
    let (list, memory) = (rig.list(IN_ORDER), rig.memory());
    refused!(ze, rig.fill(list, other.memory(), 1, 0, &[]), "two contexts");
    refused!(ze, rig.fill(list, memory, 1, other.event(), &[]), "two contexts");
    refused!(ze, rig.fill(list, memory + 2, 1, 0, &[rig.event()]), "not aligned");
    refused!(ze.zeCommandListAppendMemoryFill(list, memory, memory, 32, 32, 0, 0, 0), "limit");
    ok!(ze.zeCommandListReset(list));
    assert_eq!(rig.fill(list, memory, 1, 0, &[]), 0);
    refused!(ze.zeMemFree(rig.context, memory), "pending");
    refused!(ze.zeCommandListDestroy(list), "unfinished");
    refused!(ze.zeContextDestroy(rig.context), "still has objects");
}

#[test]
fn a_mapping_shows_physical_memory_from_its_offset() {
    const PAGE: u64 = 2 << 20;
    let ze = simulator();
    let rig @ Rig { context, device, .. } = Rig::new(&ze);
    let (list, range) = (rig.list(IN_ORDER), get!(ze.zeVirtualMemReserve(context, 0, 3 * PAGE)));
    let physical = get!(ze.zePhysicalMemCreate(context, device, [0x20, 0, 0, 2 * PAGE].as_ptr()));
    ok!(ze.zeVirtualMemMap(context, range, 2 * PAGE, physical, 0, 2));
    ok!(ze.zeVirtualMemMap(context, range + 2 * PAGE, PAGE, physical, PAGE, 1));
    refused!(ze, rig.fill(list, range, 7, 0, &[]), "not granted");
    assert_eq!(rig.fill(list, range + 2 * PAGE, 7, 0, &[]), 0);
    let out = rig.memory();
    ok!(ze.zeCommandListAppendMemoryCopy(list, out, range + PAGE, 4, 0, 0, 0));
    ok!(ze.zeCommandListHostSynchronize(list, FOREVER));
    assert_eq!(read(out), 7);
    refused!(ze.zePhysicalMemDestroy(context, physical), "still mapped");
}

#[test]
fn a_lost_device_ends_the_waits_of_the_whole_context_but_not_its_releases() {
    const LOST: u32 = 0x7000_0001;
    let ze = simulator();
    let rig = Rig::new(&ze);
    let (list, memory, pool) = (rig.list(0), rig.memory(), rig.pool(HOST_VISIBLE));
    let never = rig.event_in(pool, HOST_SCOPE);
    assert_eq!(rig.fill(list, memory, 1, 0, &[never]), 0);
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| call!(ze.zeEventHostSynchronize(never, FOREVER)));
        std::thread::sleep(std::time::Duration::from_millis(20));
        ze.lose_device(1, LOST);
        assert_eq!(waiter.join().unwrap(), LOST);
    });
    assert_eq!(ze.handles().len(), 5);
    ze.fail_next("zeMemFree", 1, 0x7fff_fffe);
    assert_eq!(call!(ze.zeMemFree(rig.context, memory)), 0x7fff_fffe);
    let answers = [
        call!(ze.zeCommandListDestroy(list)),
        call!(ze.zeEventDestroy(never)),
        call!(ze.zeEventPoolDestroy(pool)),
        call!(ze.zeContextDestroy(rig.context)),
    ];
    assert_eq!(answers, [LOST; 4]);
    assert!(ze.handles().is_empty() && ze.violations().is_empty());
}
