//! Results at the edges of what the ISA defines.

use crate::rig::run;

/// Each row's statements leave its word in `r1`, in a whole warp and in part of one.
#[track_caller]
fn expect(rows: &[(&str, u32)]) {
    for (statements, expected) in rows {
        for threads in [32, 3] {
            let words = run("", &format!("{statements}; st.global.u32 [own], r1;"), [1, threads]);
            assert_eq!(words[2], *expected, "{statements}: {:#x}", words[2]);
        }
    }
}

#[test]
fn integers_wrap_extend_and_saturate() {
    expect(&[
        ("add.s32 r2, -1, 1; setp.eq.s32 p, r2, 0; selp.b32 r1, 7, 8, p", 7),
        ("add.sat.s32 r1, 0x7fffffff, 1", 0x7fff_ffff),
        ("mul.hi.s32 r1, -2, 3", u32::MAX),
        ("mul.hi.u32 r1, -2, 3", 2),
        ("mul.hi.u64 d1, -1, -1; cvt.u32.u64 r1, d1", u32::MAX - 1),
        ("mul.wide.s16 r1, -2, 3", -6_i32 as u32),
        ("mul24.hi.u32 r1, 0xff800000, 0x200", 0x1_0000),
        ("div.s32 r1, -7, 2", -3_i32 as u32),
        ("rem.s32 r1, -7, 2", u32::MAX),
        ("div.s64 d1, 0x8000000000000000, -1; mov.b64 {_, r1}, d1", 1 << 31),
        ("min.u32 r1, -1, 5", 5),
        ("min.s32 r1, -1, 5", u32::MAX),
        ("max.relu.s32 r1, -1, -5", 0),
        ("add.s16x2 r1, 0x0001ffff, 0x00010001", 0x2_0000),
        ("sad.s32 r1, -3, 4, 10", 17),
        ("add.cc.u32 r2, -1, 1; addc.u32 r1, 5, 5", 11),
        ("sub.cc.u64 d1, 0, 1; subc.u32 r1, 5, 2", 2),
        ("mad.lo.cc.u32 r2, -1, 1, 1; madc.hi.u32 r1, -1, 2, 0", 2),
        ("dp4a.s32.u32 r1, 0x01ff0203, 0x010101ff, 1", 768),
        ("dp2a.hi.s32.s32 r1, 0xffff0002, 0x03040000, 0", 5),
        ("cvt.s32.s8 r1, 0x180", -128_i32 as u32),
        ("cvt.sat.u8.s32 r1, 300", 255),
    ]);
}

#[test]
fn bits_shift_and_move() {
    expect(&[
        ("shl.b32 r1, 1, 32", 0),
        ("shr.s32 r1, -8, 100", u32::MAX),
        ("shr.u32 r1, -8, 28", 15),
        ("shf.l.wrap.b32 r1, 0x80000000, 1, 33", 3),
        ("shf.r.clamp.b32 r1, 1, 2, 40", 2),
        ("clz.b32 r1, 0", 32),
        ("popc.b32 r1, -1", 32),
        ("brev.b32 r1, 3", 0xc000_0000),
        ("bfind.s32 r1, -5", 2),
        ("bfind.shiftamt.u32 r1, 0", u32::MAX),
        ("fns.b32 r1, 0xaaaaaaaa, 3, -2", 1),
        ("bfe.s32 r1, 0x00000f00, 8, 4", u32::MAX),
        ("bfe.s32 r1, 0x80000000, 30, 8", -2_i32 as u32),
        ("bfe.u32 r1, -1, 30, 8", 3),
        ("bfi.b32 r1, 0xff, 0x1000, 4, 4", 0x10f0),
        ("bmsk.clamp.b32 r1, 30, 40", 0xc000_0000),
        ("szext.wrap.s32 r1, 0x18, 4", -8_i32 as u32),
        ("lop3.b32 r1, 0xf0, 0xcc, 0xaa, 0x96", 0x96),
        ("prmt.b32 r1, 0x03020180, 0x07060504, 0x8741", 0xff07_0401),
        ("prmt.b32.b4e r1, 0x03020100, 0x07060504, 1", 0x0607_0001),
        ("mov.b16 h1, -1; mov.b16 h2, 2; mov.b32 r1, {h1, h2}", 0x2_ffff),
        ("mov.pred p, -1; not.pred p, p; selp.b32 r1, 1, 2, p", 2),
    ]);
}

#[test]
fn floats_round_as_they_are_told() {
    expect(&[
        ("add.rn.f32 r1, 0f3F800000, 0f33000000", 0x3f80_0000),
        ("add.rp.f32 r1, 0f3F800000, 0f33000000", 0x3f80_0001),
        ("div.rz.f32 r1, 1.0, 3.0", 0x3eaa_aaaa),
        ("fma.rn.f32 r1, 0f3F800001, 0f3F800001, 0fBF800002", 0x2880_0000),
        ("mul.ftz.f32 r1, 0f80000001, 0f3F800000", 1 << 31),
        ("add.sat.f32 r1, 0.75, 0.75", 0x3f80_0000),
        ("sub.f32 r1, 0f7F800000, 0f7F800000", 0x7fff_ffff),
        ("min.f32 r1, 0f7FC00000, 2.0", 0x4000_0000),
        ("min.f32 r1, 0f00000000, 0f80000000", 1 << 31),
        ("max.NaN.f32 r1, 0f7FC00000, 2.0", 0x7fff_ffff),
        ("copysign.f32 r1, -1.0, 2.0", 0xc000_0000),
        ("ex2.approx.f32 r1, 3.0", 0x4100_0000),
        ("setp.ne.f32 p|q, 0f7FC00000, 1.0; selp.b32 r1, 1, 2, q", 1),
        ("setp.neu.f32 p, 0f7FC00000, 1.0; selp.b32 r1, 1, 2, p", 1),
        ("mov.pred q, 1; set.lt.and.u32.f64 r1, -1.5e-3, 0.0, !q", 0),
        ("testp.subnormal.f32 p, 0f00000001; selp.b32 r1, 1, 2, p", 1),
        ("cvt.rzi.s32.f32 r1, -1e20", 1 << 31),
        ("cvt.rzi.u32.f32 r1, 0f7FC00000", 0),
        ("cvt.rni.s32.f64 r1, 2.5", 2),
        ("cvt.rmi.f32.f32 r1, -0.5", 0xbf80_0000),
        ("cvt.rn.f32.u64 r1, 0x8000008000000001", 0x5f00_0001),
        ("cvt.rz.f32.s32 r1, 0x7fffffff", 0x4eff_ffff),
    ]);
}

#[test]
fn halves_have_their_own_rounding() {
    expect(&[
        ("cvt.rn.f16.f32 h1, 65520.0; cvt.u32.u16 r1, h1", 0x7c00),
        ("cvt.rz.f16.f32 h1, 65520.0; cvt.u32.u16 r1, h1", 0x7bff),
        ("mov.b16 h1, 1; cvt.f32.f16 r1, h1", 0x3380_0000),
        (
            "mov.b16 h1, 0x3c01; mov.b16 h2, 0xbc02; fma.rn.f16 h1, h1, h1, h2; cvt.u32.u16 r1, h1",
            16,
        ),
        ("mov.b32 r2, 0x3c004000; add.rn.f16x2 r1, r2, r2", 0x4000_4400),
        ("cvt.rn.bf16x2.f32 r1, 1.0, -2.0", 0x3f80_c000),
        (
            "mov.b32 r2, 0x3c004000; mov.b32 r3, 0x40003c00; set.lt.u32.f16x2 r1, r2, r3",
            0xffff_0000,
        ),
    ]);
}

#[test]
fn atomics_give_what_they_found() {
    expect(&[
        ("st.u32 [own], 5; atom.inc.u32 r2, [own], 5; ld.u32 r1, [own]; add.u32 r1, r1, r2", 5),
        ("atom.dec.u32 r2, [own], 9; ld.u32 r1, [own]", 9),
        ("red.global.min.s32 [own], -4; ld.u32 r1, [own]", -4_i32 as u32),
        (
            "atom.cas.b32 r2, [own], 1, 7; atom.cas.b32 r2, [own], 0, -8; atom.cas.b32 r1, [own], -8, 1",
            -8_i32 as u32,
        ),
        ("red.add.f32 [own], 1.5; atom.add.f32 r1, [own], 1.0", 0x3fc0_0000),
        ("st.u8 [own], 0x80; ld.s8 r1, [own]", -128_i32 as u32),
    ]);
    let wide = ".reg .b128 w, old; mov.b64 d1, 1; mov.b64 d2, 2; mov.b128 w, {d1, d2};
        atom.exch.b128 old, [out], w; atom.cas.b128 old, [out], old, old; st.b128 [out+16], old;";
    assert_eq!(run("", wide, [1, 1])[..8], [1, 0, 2, 0, 1, 0, 2, 0]);
}
