//! Regular lists, and their execution on an immediate one.

use crate::rig::*;
use offload_sim::call;

const REGULAR_IN_ORDER: u64 = 8;

/// A regular list for this queue group.
fn regular(Rig { ze, context, device }: Rig, group: u64, flags: u64) -> u64 {
    get!(ze.zeCommandListCreate(context, device, [0xf, 0, flags << 32 | group].as_ptr()))
}

fn execute(Rig { ze, .. }: Rig, on: u64, list: u64, signal: u64) -> u32 {
    call!(ze.zeCommandListImmediateAppendCommandListsExp(on, 1, &raw const list, signal, 0, 0))
}

#[test]
fn a_list_runs_only_when_closed_and_with_the_arguments_of_its_appends() {
    let ze = simulator();
    let rig = Rig::new(&ze);
    let (on, list) = (rig.list(IN_ORDER), regular(rig, 1, REGULAR_IN_ORDER));
    let (kernel, out) = (rig.kernel(c"").1, rig.memory());
    rig.prepare(kernel, out);
    assert_eq!(rig.launch(list, kernel, 0), 0);
    rig.prepare(kernel, out + 4);
    refused!(ze, execute(rig, on, list, 0), "not closed");
    ok!(ze.zeCommandListClose(list));
    refused!(ze, rig.launch(list, kernel, 0), "is closed");
    for _ in 0..2 {
        let done = rig.event();
        assert_eq!([rig.fill(on, out, 0, 0, &[]), execute(rig, on, list, done)], [0; 2]);
        ok!(ze.zeEventHostSynchronize(done, FOREVER));
        assert_eq!([read(out), read(out + 4)], [141, 0xA5A5_A5A5]);
    }
    ok!(ze.zeCommandListReset(list));
    assert_eq!(rig.launch(list, kernel, 0), 0);
    ok!(ze.zeCommandListClose(list));
    assert_eq!([rig.fill(on, out, 0, 0, &[]), execute(rig, on, list, 0)], [0; 2]);
    ok!(ze.zeCommandListHostSynchronize(on, FOREVER));
    assert_eq!([read(out), read(out + 4)], [0, 141]);
}

#[test]
fn a_list_and_what_it_uses_stay_untouched_while_it_executes() {
    let ze = simulator();
    let rig @ Rig { context, .. } = Rig::new(&ze);
    let (on, list) = (rig.list(IN_ORDER), regular(rig, 1, 0));
    let (kernel, out, other) = (rig.kernel(c"").1, rig.memory(), rig.memory());
    rig.prepare(kernel, out);
    assert_eq!([rig.launch(list, kernel, 0), rig.fill(list, other, 1, 0, &[])], [0; 2]);
    ok!(ze.zeCommandListClose(list));
    let hold = ze.hold_streams();
    assert_eq!(execute(rig, on, list, 0), 0);
    refused!(ze, execute(rig, on, list, 0), "still executing");
    refused!(ze.zeCommandListReset(list), "still executing");
    refused!(ze.zeCommandListDestroy(list), "still executing");
    refused!(ze.zeKernelDestroy(kernel), "unfinished");
    refused!(ze.zeMemFree(context, other), "pending");
    drop(hold);
    ok!(ze.zeCommandListHostSynchronize(on, FOREVER));
    ok!(ze.zeMemFree(context, other));
    refused!(ze, execute(rig, on, list, 0), "freed");
    ok!(ze.zeKernelDestroy(kernel));
    refused!(ze, execute(rig, on, list, 0), "no live kernel");
    assert_eq!(ze.handles()["list"], 1);
    ok!(ze.zeCommandListDestroy(list));
    assert!(!ze.handles().contains_key("list"));
}

#[test]
fn commands_that_share_memory_need_the_flag_a_barrier_or_an_event() {
    let ze = simulator();
    let rig = Rig::new(&ze);
    let (on, list, memory, event) = (rig.list(0), regular(rig, 1, 0), rig.memory(), rig.event());
    assert_eq!(rig.fill(list, memory, 1, event, &[]), 0);
    refused!(ze, rig.fill(list, memory, 2, 0, &[]), "no event or barrier");
    assert_eq!(rig.fill(list, memory, 2, 0, &[event]), 0);
    assert_eq!(rig.fill(list, memory + 4, 1, 0, &[]), 0);
    ok!(ze.zeCommandListAppendBarrier(list, 0, 0, 0));
    assert_eq!(rig.fill(list, memory + 4, 3, 0, &[]), 0);
    ok!(ze.zeCommandListClose(list));
    assert_eq!(execute(rig, on, list, 0), 0);
    ok!(ze.zeCommandListHostSynchronize(on, FOREVER));
    assert_eq!([read(memory), read(memory + 4)], [2, 3]);
    refused!(ze, execute(rig, on, list, 0), "without a reset");
}

#[test]
fn an_unchained_command_overtakes_unless_the_list_is_in_order() {
    for (flags, survivor) in [(REGULAR_IN_ORDER, 0x0707), (0, 0)] {
        let ze = simulator();
        let rig = Rig::new(&ze);
        let (on, list) = (rig.list(IN_ORDER), regular(rig, 1, flags));
        let (kernel, out) = (rig.kernel(c"").1, rig.memory());
        rig.prepare(kernel, out);
        assert_eq!(rig.launch(list, kernel, 0), 0);
        // Only the first byte behind a kernel's pointer is known to be in use, so this race passes.
        ok!(ze.zeCommandListAppendMemoryFill(list, out + 2, [7_u8].as_ptr(), 1, 2, 0, 0, 0));
        ok!(ze.zeCommandListClose(list));
        assert_eq!(execute(rig, on, list, 0), 0);
        ok!(ze.zeCommandListHostSynchronize(on, FOREVER));
        assert_eq!(read(out) >> 16, survivor);
    }
}

#[test]
fn execution_needs_version_nine_and_lists_of_the_right_kinds() {
    let ze = simulator();
    let rig = Rig::new(&ze);
    let (on, list, copying) = (rig.list(0), regular(rig, 1, 0), regular(rig, 0, 0));
    ok!(ze.zeCommandListClose(list));
    refused!(ze, execute(rig, on, copying, 0), "another queue group");
    refused!(ze, execute(rig, on, rig.list(0), 0), "not regular");
    refused!(ze, execute(rig, list, list, 0), "not immediate");
    refused!(ze, execute(rig, Rig::new(&ze).list(0), list, 0), "two contexts");
    refused!(ze.zeCommandListHostSynchronize(list, 0), "not immediate");
    let mut table = [0_u64; 9];
    ok!(ze.zeGetCommandListExpProcAddrTable(1 << 16 | 9, table.as_mut_ptr()));
    assert_eq!(table.iter().position(|&slot| slot != 0), Some(1));
    ze.set_level_zero_version(8);
    refused!(ze, execute(rig, on, list, 0), "1.9");
}
