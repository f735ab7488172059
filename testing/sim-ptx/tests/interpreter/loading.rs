//! What loads, what is refused, and what a module's declarations mean.

use crate::rig::{run, run_seeded, text};
use offload_sim_ptx::{FaultKind, Launch, LoadError, Module, NoMemory};

#[test]
fn what_the_interpreter_lacks_is_refused_by_name() {
    for (statement, name) in [
        ("tex.1d.v4.f32.s32 {r1, r2, r3, r4}, [d1, {r5}];", "tex.1d.v4.f32.s32"),
        (
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {d0, d1}, {d2}, {d3}, {d0, d1};",
            "mma.sync",
        ),
        ("add.novel.s32 r1, r2, r3;", "add.novel.s32"),
        ("cvt.rna.tf32.f32 r1, r2;", "cvt.rna.tf32.f32"),
        ("mov.u32 r1, %pm0;", "%pm0"),
    ] {
        // It is refused although it would never run.
        let error = Module::load(&text("", &format!("ret;\n{statement}"))).unwrap_err();
        assert!(matches!(error, LoadError::Unsupported { line: 8, .. }), "{error}");
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
fn a_function_that_nothing_defines_is_named() {
    let error = Module::load(&text(".extern .func expf(.param .b32 x);", "")).unwrap_err();
    assert_eq!(error.to_string(), "line 2: unresolved extern function `expf`");
}

#[test]
fn damaged_text_never_panics() {
    let whole = text(
        ".global .u64 a[2] = {generic(a)+8, 0xFF(a)}; .shared .b8 s[4];",
        "L: { .param .b32 x; @!p bra L; } ld.v2.u32 {r1, r2}, [s+-4]; shfl.sync.up.b32 r1|p, r1, 1, 0, -1;",
    );
    Module::load(&whole).unwrap();
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..5000 {
        let mut bytes = whole.clone().into_bytes();
        for _ in 0..random.usize(1..4) {
            let (at, from) = (random.usize(..bytes.len()), random.usize(..bytes.len()));
            bytes[at] = bytes[from];
        }
        refused += u32::from(Module::load(&String::from_utf8(bytes).unwrap()).is_err());
    }
    assert!(refused > 2500, "{refused}");
}

#[test]
fn initial_values_may_hold_the_addresses_of_variables_and_functions() {
    let declarations = ".func (.param .b32 y) twice(.param .b32 x);
        .const .u32 numbers[] = {10, 20, 30};
        .global .u64 table[2] = {generic(numbers)+8, twice};
        .func (.param .b32 y) twice(.param .b32 x) {
            .reg .b32 r; ld.param.b32 r, [x]; add.u32 r, r, r; st.param.b32 [y], r; ret;
        }";
    let body = "ld.global.u64 d1, [table]; ld.u32 r1, [d1]; ld.global.u64 d2, [table+8];
        { .param .b32 a; .param .b32 z; like: .callprototype (.param .b32 _) _ (.param .b32 _);
          st.param.b32 [a], r1; call (z), d2, (a), like; ld.param.b32 r1, [z]; }
        st.u32 [own], r1;";
    assert_eq!(run(declarations, body, [1, 2])[..3], [60, 60, 0]);
}

#[test]
fn a_kernel_has_the_block_memory_of_its_callees_and_no_other() {
    let declarations = ".shared .b8 used[100]; .shared .b8 unused[1000];
        .func touch() { st.shared.u8 [used], 1; ret; }";
    let module = Module::load(&text(declarations, "call touch, ();")).unwrap();
    assert_eq!(module.kernels()[0].block_memory, 100);
}

#[test]
fn a_kernel_prints_like_c() {
    let format = Vec::from_iter(b"%d%% %5.2f %llx %s".map(|byte| byte.to_string())).join(", ");
    let declarations = format!(
        ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 v);
        .global .b8 format[32] = {{{format}}}; .global .b8 word[3] = {{104, 105}};"
    );
    let body = ".local .align 8 .b8 values[32];
        st.local.u32 [values], -3; st.local.f64 [values+8], 1.5; st.local.u64 [values+16], -1;
        mov.u64 d1, word; st.local.u64 [values+24], d1; mov.u64 d1, format; cvta.local.u64 d2, values;
        { .param .b64 f; .param .b64 v; .param .b32 n;
          st.param.b64 [f], d1; st.param.b64 [v], d2; call (n), vprintf, (f, v); }";
    let memory = run_seeded(&text(&declarations, body), [1, 1], 0).unwrap();
    assert_eq!(memory.printed, "-3%  1.50 ffffffffffffffff hi");
}

#[test]
fn instructions_are_counted_for_each_thread_and_a_launch_must_fit() {
    let module = Module::load(
        ".version 7.0 .target sm_70 .entry k() .maxntid 40 {
            .reg .pred p; .reg .b32 t; mov.u32 t, %tid.x; setp.lt.u32 p, t, 10; @p bra end; add.u32 t, t, 1;
            end: ret; }",
    );
    let (module, launch) =
        (module.unwrap(), Launch { kernel: "k", grid: [1, 3, 1], ..Launch::default() });
    let run = |threads| module.run(&Launch { block: [threads, 1, 1], ..launch }, &mut NoMemory);
    assert_eq!(run(40), Ok(3 * (10 * 4 + 30 * 5)));
    assert_eq!(run(41).unwrap_err().kind, FaultKind::InvalidLaunch);
}
