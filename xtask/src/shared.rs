//! What the suites of one test run share. Each suite is a process, and several run at once.

use crate::shell::{Run, command, empty_folder, target_dir};
use anyhow::{Context, Result};
use serde_json::Value;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// In a suite's process, it names a folder that is the suite's alone, inside that of the run.
pub const SUITE_FOLDER: &str = "XTASK_SUITE_FOLDER";

/// Cargo builds a crate again for each set of features, and the set depends on the packages that
/// are selected. So every build of the tests selects the same ones.
pub const WHOLE_WORKSPACE: &str =
    "--workspace --features offload-rt/tracing,offload-backings/allocator-api2";

/// An empty folder that no other suite uses.
pub fn scratch(name: &str) -> Result<PathBuf> {
    let folder = env::var_os(SUITE_FOLDER).map_or_else(target_dir, PathBuf::from).join(name);
    empty_folder(&folder)?;
    Ok(folder)
}

/// Cargo on a crate outside the workspace, without debugging information. It reuses the dependencies
/// that the workspace has built, and puts its programs in a folder of this name.
pub fn outside_cargo(words: &str, name: &str) -> Command {
    let mut cargo = command(&format!("cargo {words}"));
    cargo
        .env("CARGO_TARGET_DIR", target_dir().join(name))
        .env("CARGO_BUILD_BUILD_DIR", target_dir());
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_PROFILE_DEV_STRIP", "none");
    cargo
}

/// Runs `build`, unless a suite of this test run has done so. It waits for one that is at it.
pub fn once(name: &str, build: impl FnOnce() -> Result<()>) -> Result<()> {
    let Some(suite) = env::var_os(SUITE_FOLDER) else { return build() };
    let path = Path::new(&suite).with_file_name(name).with_extension("built");
    let mut stamp = fs::File::options().create(true).append(true).open(path)?;
    stamp.lock()?;
    if stamp.metadata()?.len() == 0 {
        build()?;
        writeln!(stamp, "done")?;
    }
    Ok(())
}

/// Runs Cargo, and gathers the programs and libraries that it makes in `folder`, under their own
/// names. There, a later build with other features cannot replace one that is in use.
fn gather(cargo: &mut Command, folder: &Path) -> Result<()> {
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let messages = cargo.quietly()?.stdout;
    for message in serde_json::Deserializer::from_slice(&messages).into_iter::<Value>() {
        let message = message?;
        let (target, is_test) = (&message["target"], message["profile"]["test"] == true);
        let (file, name) = match (message["executable"].as_str(), target["name"].as_str()) {
            // A program's unit tests have the name of the program.
            (Some(file), Some(name)) if !is_test || target["kind"][0] == "test" => {
                (file, name.to_owned())
            }
            (None, Some(name)) if name.starts_with("offload_sim_") => {
                let files = message["filenames"].as_array().context("Cargo names no files")?;
                let mut names = files.iter().filter_map(Value::as_str);
                let Some(library) = names.find(|file| file.ends_with(".so")) else { continue };
                (library, format!("lib{name}.so"))
            }
            _ => continue,
        };
        // Through a new name, since an earlier run's program may still be running.
        fs::copy(file, folder.join("new"))?;
        fs::rename(folder.join("new"), folder.join(name))?;
    }
    Ok(())
}

/// The folder with the workspace's programs, examples and simulated drivers.
pub fn programs() -> Result<PathBuf> {
    let folder = target_dir().join("programs");
    fs::create_dir_all(&folder)?;
    let mut build = command(&format!("cargo build {WHOLE_WORKSPACE} --bins --examples"));
    once("programs", || gather(&mut build, &folder))?;
    Ok(folder)
}

/// One of the workspace's programs or examples, with its arguments.
pub fn program(line: &str) -> Result<Command> {
    Ok(in_folder(&programs()?, line))
}

/// The folder with the programs and tests of `examples/portable`. The simulated drivers are there too.
pub fn portable_programs() -> Result<PathBuf> {
    let folder = programs()?;
    once("portable", || gather(&mut portable("test --no-run"), &folder))?;
    Ok(folder)
}

pub fn in_folder(folder: &Path, line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut program = Command::new(folder.join(words.next().unwrap_or_default()));
    program.args(words).current_dir(crate::shell::root());
    program
}

/// Cargo on the examples whose kernels are written once.
pub fn portable(task: &str) -> Command {
    let mut cargo =
        command(&format!("cargo {task} --locked --manifest-path examples/portable/Cargo.toml"));
    cargo.env("CARGO_TARGET_DIR", target_dir());
    cargo
}
