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
