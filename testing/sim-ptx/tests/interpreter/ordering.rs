//! Each way of ordering threads is accepted, and is a race with one part taken away.

use crate::rig::{expect_fault, run};
use offload_sim_ptx::FaultKind::Race;

const CELLS: &str = ".shared .align 4 .b32 cells[64];";

/// Gives the memory after `body`, which must be a race after each of the replacements.
#[track_caller]
fn needs(body: &str, shape: [u32; 2], replacements: &[(&str, &str)]) -> [u32; 256] {
    for (old, new) in replacements {
        assert!(body.contains(old), "{old}");
        expect_fault(CELLS, &body.replace(old, new), shape, Race, &[]);
    }
    run(CELLS, body, shape)
}

#[test]
fn a_race_names_both_threads_and_the_address() {
    let parts = [
        "race",
        "thread (0, 0, 0) of block (0, 0, 0)",
        "thread (0, 0, 0) of block (1, 0, 0)",
        "0x10000008",
    ];
    expect_fault("", "st.u32 [out+8], 1;", [2, 1], Race, &parts);
}

#[test]
fn neighbouring_bytes_do_not_race_unless_an_access_spans_them() {
    let body = "cvt.u64.u32 d1, t; add.u64 d1, d1, out; ld.u32 r1, [out+8]; st.u8 [d1], t; ld.u8 r1, [d1];";
    assert_eq!(needs(body, [1, 4], &[("ld.u8 r1, [d1]", "ld.u16 r1, [out]")])[0], 0x0302_0100);
}

#[test]
fn a_barrier_orders_a_block_and_lockstep_orders_nothing() {
    let body = "mov.u32 r0, cells; mad.lo.u32 r1, t, 4, r0; xor.b32 r2, t, 1; mad.lo.u32 r2, r2, 4, r0;
        st.shared.u32 [r1], t; bar.sync 0; ld.shared.u32 r3, [r2]; bar.sync 1; st.shared.u32 [r1], 0;
        st.u32 [own], r3;";
    let without = [
        ("bar.sync 0;", ""),
        ("bar.sync 1;", ""),
        ("bar.sync 0;", "shfl.sync.idx.b32 r4, t, 0, 31, -1;"),
    ];
    assert_eq!(needs(body, [2, 64], &without)[..2], [1, 0]);
    let in_warps =
        body.replace("bar.sync 0", "bar.warp.sync -1").replace("bar.sync 1", "bar.warp.sync -1");
    needs(&in_warps, [2, 64], &[("xor.b32 r2, t, 1", "xor.b32 r2, t, 32")]);
}

#[test]
fn a_barrier_does_not_order_two_blocks() {
    let body =
        "ld.u32 r1, [out]; bar.sync 0; or.b32 r1, t, b; setp.eq.u32 p, r1, 0; @p st.u32 [out], 1;";
    run("", body, [1, 64]);
    expect_fault("", body, [5, 64], Race, &[]);
}

#[test]
fn atomics_race_only_with_plain_accesses_or_outside_their_scope() {
    let replacements = [(".gpu", ".cta"), ("ld.relaxed.gpu", "ld")];
    let body = "red.relaxed.gpu.add.u32 [out], 1; ld.relaxed.gpu.u32 r1, [out];";
    assert_eq!(needs(body, [3, 40], &replacements)[0], 120);
}

#[test]
fn the_first_guess_of_a_swap_loop_is_no_race() {
    let body = "ld.u32 r1, [out];
        again: add.u32 r2, r1, 1; atom.cas.b32 r3, [out], r1, r2; setp.ne.u32 p, r3, r1; mov.u32 r1, r3; @p bra again;";
    assert_eq!(run("", body, [3, 40])[0], 120);
}

#[test]
fn a_lock_orders_its_holders_even_within_a_warp() {
    let body = "take: atom.acquire.gpu.cas.b32 r1, [out], 0, 1; setp.ne.u32 p, r1, 0; @p bra take;
        ld.u32 r2, [out+4]; add.u32 r2, r2, 1; st.u32 [out+4], r2; st.release.gpu.u32 [out], 0;";
    let weaker = [(".acquire", ".relaxed"), (".release", ".relaxed")];
    assert_eq!(needs(body, [3, 40], &weaker)[..2], [0, 120]);
}

#[test]
fn the_last_block_sees_what_all_threads_of_the_others_wrote() {
    let body = "st.u32 [own], 1; bar.sync 0; setp.ne.u32 p, t, 0; @p bra told;
        fence.acq_rel.gpu; atom.add.u32 r1, [out+1020], 1; membar.gl; st.shared.u32 [cells], r1;
        told: bar.sync 1; ld.shared.u32 r1, [cells]; setp.ne.u32 p, r1, 4; @p ret;
        mad.wide.u32 d1, t, 20, out; ld.u32 r1, [d1]; red.add.u32 [out+1016], r1;";
    let weaker = [
        ("fence.acq_rel.gpu;", ""),
        ("membar.gl", "membar.cta"),
        ("rel.gpu", "rel.cta"),
        ("bar.sync 0;", ""),
    ];
    assert_eq!(needs(body, [5, 40], &weaker)[254..], [40, 5]);
}
