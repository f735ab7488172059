//! The example programs, on the device that `OFFLOAD_DEVICE` names. Each checks its own result.

use std::process::Command;

fn succeeds(program: &str) {
    let output = Command::new(program).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn conjugate_gradient() {
    succeeds(env!("CARGO_BIN_EXE_conjugate_gradient"));
}

#[test]
fn linked_lists() {
    succeeds(env!("CARGO_BIN_EXE_linked_lists"));
}
