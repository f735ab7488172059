//! `devices`, `check`, and what every command has in common.

use serde_json::Value;
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::process::Command;
use std::ptr::null_mut;

fn offloadctl(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_offloadctl"));
    command.args(words.split(' ')).env("TERM", "xterm").env("VK_ICD_FILENAMES", "/none");
    command.env("VK_DRIVER_FILES", "/none").env_remove("NO_COLOR").env_remove("OFFLOAD_DEVICE");
    command
}

fn json(words: &str) -> Value {
    let output = offloadctl(words).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// What it writes to a terminal on standard error.
fn on_a_terminal(mut command: Command) -> String {
    let (mut near, mut far) = (0, 0);
    // SAFETY: both results are writable, and are new descriptors afterwards.
    let [near, far] = unsafe {
        assert_eq!(
            libc::openpty(&raw mut near, &raw mut far, null_mut(), null_mut(), null_mut()),
            0
        );
        [near, far].map(|descriptor| OwnedFd::from_raw_fd(descriptor))
    };
    command.stderr(far).output().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // A terminal ends with an error.
    let _ = std::fs::File::from(near).read_to_end(&mut shown);
    String::from_utf8_lossy(&shown).into()
}

#[test]
fn every_back_end_has_devices_or_a_reason() {
    let listing = json("devices --json");
    let backends = listing["backends"].as_array().unwrap();
    let names = Vec::from_iter(backends.iter().map(|backend| &backend["name"]));
    assert_eq!(names, ["host", "cuda", "amdgpu", "l0", "vulkan"]);
    assert_eq!(
        (&listing["version"], &backends[0]["devices"][0]["id"]),
        (&1.into(), &"host:0".into())
    );
    assert!(backends[4]["unavailable"]["message"].as_str().unwrap().contains("install"));
    for backend in backends {
        assert_eq!(backend["unavailable"].is_null(), backend["devices"] != Value::Array(vec![]));
    }
}

#[test]
fn a_check_gives_figures_and_a_missing_device_is_refused() {
    let report = json("check --device host --json");
    assert_eq!((&report["passed"], &report["device"]), (&true.into(), &"host:0".into()));
    assert!(
        report["steps"][3]["bytes_per_second"].is_f64() && report["steps"][6]["seconds"].is_f64()
    );
    let missing = offloadctl("check --device vulkan").output().unwrap();
    assert!(
        missing.status.code() == Some(2) && missing.stdout.is_empty() && !missing.stderr.is_empty()
    );
}

#[test]
fn a_terminal_gets_a_progress_bar_and_colour_unless_it_declines() {
    assert!(on_a_terminal(offloadctl("check --device host")).contains('█'));
    assert!(on_a_terminal(offloadctl("--nonsense")).contains("\x1b["));
    let mut plain = offloadctl("--nonsense");
    plain.env("NO_COLOR", "1");
    assert!(!on_a_terminal(plain).contains('\x1b'));
}

#[test]
fn every_command_has_an_example_and_completes() {
    let script =
        String::from_utf8(offloadctl("completions bash").output().unwrap().stdout).unwrap();
    for command in ["devices", "check", "run", "replay", "simulate", "completions"] {
        let help =
            String::from_utf8(offloadctl(&format!("{command} --help")).output().unwrap().stdout);
        let example = help.unwrap().split_once("Example").unwrap().1.to_owned();
        assert!(example.contains(&format!("offloadctl {command}")) && script.contains(command));
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    for words in ["devices", "devices --json", "completions zsh", "--help"] {
        let output = offloadctl(words).stdout(std::io::pipe().unwrap().1).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{words}: {output:?}");
    }
}
