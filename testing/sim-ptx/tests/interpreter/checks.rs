//! Faults that a GPU would let pass.

use crate::rig::{expect_fault, run};
use offload_sim_ptx::FaultKind::*;

const ARRAYS: &str = ".shared .align 4 .b8 first[128]; .shared .align 4 .b8 second[128];
    .extern .shared .align 16 .b8 dynamic[]; .const .u32 fixed = 1; .global .u32 variable;";

#[test]
fn an_access_just_outside_any_kind_of_allocation_is_caught() {
    for (statements, part) in [
        ("ld.global.u32 r1, [out+1024];", "reads 4 bytes at 0x10000400, outside"),
        ("st.u8 [out+-1], 0;", "writes 1 bytes at 0xfffffff"),
        ("st.shared.u32 [first+128], 0;", "byte 128 of the 128 of `first`"),
        ("st.shared.u32 [second+-4], 0;", "byte -4 of the 128 of `second`"),
        ("st.shared.u32 [dynamic+64], 0;", "of the dynamic block memory"),
        ("ld.global.u32 r1, [variable+4];", "outside"),
        (".local .b32 a[2]; .local .b32 c; ld.local.u32 r1, [a+8];", "on its stack"),
        (
            "stacksave.u64 d1; alloca.u64 d2, 8; stackrestore.u64 d1; st.local.u8 [d2], 0;",
            "on its stack",
        ),
        ("ld.param.u32 r1, [memory+8];", "outside the kernel's argument"),
        ("cvta.const.u64 d1, fixed; st.u32 [d1], 0;", "read-only"),
        ("cvta.shared.u64 d1, first; st.global.u32 [d1], 0;", "outside the state space"),
    ] {
        expect_fault(ARRAYS, statements, [1, 1], IllegalAddress, &[part]);
    }
}

#[test]
fn a_misaligned_access_is_caught() {
    expect_fault("", "ld.u32 r1, [out+2];", [1, 1], Misaligned, &["0x10000002"]);
    expect_fault("", "ld.v2.u32 {r1, r2}, [out+4];", [1, 1], Misaligned, &["8 bytes"]);
    // A variable has the alignment that it asks for, and no more.
    expect_fault(ARRAYS, "st.shared.u64 [first], 0;", [1, 1], Misaligned, &["`first`"]);
}

#[test]
fn block_memory_that_nobody_wrote_cannot_be_read() {
    let body = "setp.eq.u32 p, t, 0; @p st.shared.u32 [first], 1; bar.sync 0; ld.shared.u32 r1, [first+4];";
    expect_fault(ARRAYS, body, [1, 2], Uninitialized, &["byte 4 of", "never written"]);
    expect_fault(ARRAYS, "red.shared.add.u32 [dynamic], 1;", [1, 2], Uninitialized, &[]);
    // What an earlier block left does not count.
    let body = "setp.lt.u32 p, b, 64; @p st.shared.u32 [first], 1; ld.shared.u32 r1, [first];";
    expect_fault(ARRAYS, body, [65, 1], Uninitialized, &["block (64, 0, 0)"]);
    // A struct may be copied with its padding.
    let body = "st.shared.u8 [first], 7; ld.shared.u32 r1, [first]; st.u8 [out], r1;";
    assert_eq!(run(ARRAYS, body, [1, 1])[0], 7);
}

#[test]
fn a_barrier_that_some_threads_miss_is_divergent() {
    for first_absent in [5, 32] {
        let part = format!("setp.ge.u32 p, t, {first_absent};");
        let exited = format!("thread ({first_absent}, 0, 0) of block (0, 0, 0) has exited");
        expect_fault(
            "",
            &format!("{part} @p ret; bar.sync 0;"),
            [1, 64],
            DivergentBarrier,
            &[&exited],
        );
        let body = format!("{part} @p bra other; bar.sync 0; ret; other: bar.sync 0;");
        expect_fault("", &body, [1, 64], DivergentBarrier, &["at another"]);
        // Without `aligned`, the ISA allows both.
        run("", &body.replace("bar.", "barrier."), [1, 64]);
        run("", &format!("{part} @p ret; barrier.sync 0;"), [1, 64]);
    }
}

#[test]
fn a_shuffle_must_name_those_who_come() {
    expect_fault(
        "",
        "shfl.sync.idx.b32 r1, t, 0, 31, 0xffff;",
        [1, 32],
        DivergentBarrier,
        &["not among"],
    );
    let body = "setp.lt.u32 p, t, 8; @p shfl.sync.idx.b32 r1, t, 0, 31, -1;\nbar.sync 0;";
    expect_fault("", body, [1, 32], DivergentBarrier, &["waits on line"]);
}

#[test]
fn a_trap_and_an_endless_recursion_stop_the_launch() {
    expect_fault("", "setp.eq.u32 p, t, 33; @p trap;", [1, 64], Trap, &["thread (33, 0, 0)"]);
    expect_fault(".func f() { call f, (); ret; }", "call f, ();", [1, 1], StackOverflow, &[]);
}
