//! Safe code cannot race with a pending copy or launch: each attempt fails to compile, for the
//! reason recorded beside it.

#[test]
fn races_with_pending_work_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/races/*.rs");
}
