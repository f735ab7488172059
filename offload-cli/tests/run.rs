//! `offloadctl run` as a user meets it.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output};

fn run(libraries: &[&str], words: &[&str]) -> (tempfile::TempDir, Output) {
    let folder = tempfile::tempdir().unwrap();
    libraries.iter().for_each(|name| std::fs::write(folder.path().join(name), "").unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_offloadctl"));
    command.arg("run").arg("--libraries").arg(folder.path()).arg("--").args(words);
    let output = command.env("LD_LIBRARY_PATH", "/earlier").output().unwrap();
    (folder, output)
}

const BUILT: &[&str] = &["libomptarget.so.22.1"];

#[test]
fn the_program_gets_its_arguments_and_our_libraries_first() {
    let script = r#"printf '%s|' "$LD_LIBRARY_PATH" "$@"; exit 7"#;
    let (folder, output) = run(BUILT, &["sh", "-c", script, "sh", "--help", "a b", "$HOME"]);
    let expected = format!("{}:/earlier|--help|a b|$HOME|", folder.path().display());
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    assert_eq!(output.status.code(), Some(7));
}

#[test]
fn the_programs_signal_is_the_commands() {
    assert_eq!(run(BUILT, &["sh", "-c", "kill -TERM $$"]).1.status.signal(), Some(15));
}

#[test]
fn what_cannot_start_gets_a_shells_status() {
    assert_eq!(run(BUILT, &["no-such-program"]).1.status.code(), Some(127));
    assert_eq!(run(BUILT, &["/"]).1.status.code(), Some(126));
}

#[test]
fn a_folder_without_the_libraries_is_refused() {
    let (_, output) = run(&[], &["true"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cargo xtask dist"));
}

#[test]
fn diagnostics_reach_the_program_and_a_bad_path_stops_it() {
    let folder = tempfile::tempdir().unwrap();
    let watch = |path| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_offloadctl"));
        command.args(["run", "--trace", path, "printenv", "OFFLOAD_TIMELINE"]);
        command.current_dir(folder.path()).output().unwrap()
    };
    assert_eq!(watch("t.json").stdout, format!("{}/t.json\n", folder.path().display()).as_bytes());
    let refused = watch("missing/t.json");
    assert!(refused.status.code() == Some(2) && refused.stdout.is_empty());
}

#[test]
fn an_output_that_is_another_or_an_input_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("input"), "kept").unwrap();
    for line in ["--trace a --record ./a true", "--allocations input cat ./input"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_offloadctl"));
        let output =
            command.arg("run").args(line.split(' ')).current_dir(&folder).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write"), "{line}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    }
}

const HELD_BYTES: u64 = 1 << 30;

/// The program of the next test. Run as a test, with no diagnostics, it checks the same loop.
#[test]
fn a_held_block_outlives_a_churn_of_others() -> offload_rt::Result<()> {
    let device = offload_rt::Device::open("host")?;
    device.raw().allocate(offload_rt::MemoryKind::Device, HELD_BYTES, 1)?;
    let queue = device.queue()?;
    let kill_after = std::env::var("KILL_AFTER").map(|rounds| rounds.parse().unwrap());
    for _ in 0..kill_after.clone().unwrap_or(10) {
        queue.upload(&[0u8; 100])?;
    }
    if kill_after.is_ok() {
        // SAFETY: raising a signal has no conditions.
        unsafe { libc::raise(libc::SIGKILL) };
    }
    assert_eq!(device.stats(offload_rt::MemoryKind::Device).live_bytes, HELD_BYTES);
    Ok(())
}

#[test]
fn a_killed_programs_trace_has_the_blocks_that_it_held() {
    let folder = tempfile::tempdir().unwrap();
    let offloadctl = || Command::new(env!("CARGO_BIN_EXE_offloadctl"));
    let trace = folder.path().join("a.csv");
    for rounds in [0, 1, 10_000] {
        let mut run = offloadctl();
        run.args(["run", "--allocations"]).arg(&trace).arg(std::env::current_exe().unwrap());
        let killed =
            run.arg("a_held_block").env("KILL_AFTER", rounds.to_string()).output().unwrap();
        assert_eq!(killed.status.signal(), Some(libc::SIGKILL));
        let output = offloadctl().args(["simulate", "--json"]).arg(&trace).output().unwrap();
        let outcome: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(outcome["allocations"], 1 + rounds);
        assert_eq!(outcome["peak_live_bytes"], HELD_BYTES + 100 * rounds.min(1));
    }
}
