//! Warps, barriers, and the order in which threads run.

use crate::rig::{run, run_seeded, text};
use std::collections::BTreeSet;

fn each_thread(statements: &str, threads: u32) -> Vec<u32> {
    run("", &format!("{statements}; st.global.u32 [own], r1;"), [1, threads])[..threads as usize]
        .into()
}

#[test]
fn shuffles_keep_to_their_segments() {
    type Expected = fn(u32) -> u32;
    let rows: [(&str, Expected); 5] = [
        ("down.b32 r1, t, 3, 31", |t| if t % 32 < 29 { t + 3 } else { t }),
        ("down.b32 r1, t, 3, 0x181f", |t| if t % 8 < 5 { t + 3 } else { t }),
        ("up.b32 r1, t, 3, 0x1000", |t| if t % 16 >= 3 { t - 3 } else { t }),
        ("bfly.b32 r1, t, 5, 31", |t| t ^ 5),
        ("idx.b32 r1, t, 19, 0x101f", |t| t / 16 * 16 + 3),
    ];
    for (shuffle, expected) in rows {
        let found = each_thread(&format!("shfl.sync.{shuffle}, -1"), 64);
        assert_eq!(found, Vec::from_iter((0..64).map(expected)), "{shuffle}");
    }
}

#[test]
fn lanes_on_different_paths_meet_at_a_shuffle() {
    let body = "setp.lt.u32 p, t, 16; @p bra low; shfl.sync.bfly.b32 r1, t, 16, 31, -1; bra end;
        low: add.u32 r2, t, 100; shfl.sync.bfly.b32 r1, r2, 16, 31, -1; end: mov.u32 r1, r1";
    assert_eq!(each_thread(body, 32), Vec::from_iter((16..32).chain(100..116)));
}

#[test]
fn votes_matches_and_reductions_cover_the_lanes_that_exist() {
    for (statements, expected) in [
        ("setp.lt.u32 p, t, 3; vote.sync.ballot.b32 r1, !p, -1", 0x3f8),
        ("setp.lt.u32 p, t, 10; vote.sync.all.pred q, p, -1; selp.u32 r1, 1, 0, q", 1),
        ("setp.eq.u32 p, t, 9; vote.sync.uni.pred q, p, -1; selp.u32 r1, 1, 0, q", 0),
        ("and.b32 r2, t, 1; match.any.sync.b32 r1, r2, -1", 0x155),
        ("redux.sync.add.u32 r1, t, -1", 45),
        ("activemask.b32 r1", 0x3ff),
    ] {
        assert_eq!(each_thread(statements, 10)[0], expected, "{statements}");
    }
}

#[test]
fn a_barrier_counts_over_the_whole_block() {
    assert_eq!(each_thread("setp.lt.u32 p, t, 70; bar.red.popc.u32 r1, 0, p", 100), [70; 100]);
}

#[test]
fn one_warp_hands_over_to_another_at_a_counted_barrier() {
    let body = "setp.ge.u32 p, t, 64; @p ret; setp.ge.u32 p, t, 32; @p bra take;
        st.u32 [own], t; bar.arrive 1, 64; ret;
        take: bar.sync 1, 64; ld.u32 r1, [own+-128]; st.u32 [own], r1;";
    assert!(run("", body, [1, 96])[32..64].iter().copied().eq(0..32));
}

#[test]
fn a_block_that_spins_lets_the_one_that_it_waits_for_start() {
    // Each block waits for the next, and adds one to its count.
    let body = "setp.eq.u32 p, b, 199; mov.u32 r1, 0; @p bra done;
        spin: ld.volatile.u32 r1, [own+4]; setp.eq.u32 p, r1, 0; @p bra spin;
        done: add.u32 r1, r1, 1; st.volatile.u32 [own], r1;";
    assert_eq!(run("", body, [200, 1])[0], 200);
}

#[test]
fn recursion_keeps_each_lanes_registers_and_locals() {
    let sum = ".func (.param .b32 y) sum(.param .b32 x) {
        .reg .pred p; .reg .b32 n, r; .local .b32 kept;
        ld.param.b32 n, [x]; st.local.b32 [kept], n; mov.b32 r, 0; setp.eq.u32 p, n, 0; @p bra end;
        { .param .b32 a; .param .b32 z;
          sub.u32 r, n, 1; st.param.b32 [a], r; call (z), sum, (a); ld.param.b32 r, [z]; }
        end: add.u32 r, r, n; ld.local.b32 n, [kept]; add.u32 r, r, n; st.param.b32 [y], r; ret; }";
    let body = "{ .param .b32 a; .param .b32 z; st.param.b32 [a], t; call (z), sum, (a); ld.param.b32 r1, [z]; }
        st.u32 [own], r1;";
    assert!(run(sum, body, [1, 40])[..40].iter().copied().eq((0..40).map(|n| n * (n + 1))));
}

#[test]
fn the_seed_decides_the_order_of_blocks_warps_and_lanes() {
    let tickets = text("", "atom.add.u32 r1, [out+1020], 1; st.u32 [own], r1;");
    for shape in [[8, 1], [1, 32], [1, 128]] {
        let order = |seed| {
            run_seeded(&tickets, shape, seed)
                .unwrap()
                .words
                .map(|ticket| ticket / (shape[1] / 4).max(1))
        };
        assert_eq!(order(5), order(5));
        assert!(BTreeSet::from_iter((0..8).map(order)).len() > 3, "{shape:?}");
    }
}
