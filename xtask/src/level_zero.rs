//! Level Zero's bindings, and its two judges: Intel's validation layer and Intel's driver.

use crate::backends::{conformance, obstacle};
use crate::needs::conda_folder;
use crate::shared::{program, scratch};
use crate::shell::{Run, command, root};
use crate::simulator::Simulator;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Enums that only their constants name in our source.
const FLAGS: &str = "ze_(init|init_driver_type|device_property|command_list|command_queue|\
    command_queue_group_property|event_pool|event_scope|kernel_indirect_access|memory_access_cap|\
    relaxed_allocation_limits_exp)_flag_t";

const BINDINGS: &str = "offload-l0/level-zero-sys/src/generated.rs";

const NOTICE: &str = "// Made by `cargo xtask level-zero-sys` from ze_api.h, which is Copyright (C) 2019-2021 Intel \
    Corporation\n// and under the MIT licence. Do not edit.";

/// Binds what the back end's source names, and nothing else.
pub fn generate(header: &Path) -> Result<()> {
    let mut names = BTreeSet::from([FLAGS.to_owned()]);
    for entry in fs::read_dir(root().join("offload-l0/src"))? {
        let source = fs::read_to_string(entry?.path())?;
        let words = source.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        names.extend(
            words
                .filter(|word| word.len() > 4 && word.to_lowercase().starts_with("ze"))
                .map(String::from),
        );
    }
    let mut bindgen = command(
        "bindgen --no-doc-comments --no-layout-tests --no-prepend-enum-name --with-derive-default \
         --generate-cstr --disable-header-comment --dynamic-loading Loader --rust-target 1.85",
    );
    bindgen.args(["--raw-line", NOTICE, "--allowlist-item", &Vec::from_iter(names).join("|")]);
    bindgen.args(["-o", BINDINGS]).arg(std::path::absolute(header)?);
    bindgen.run().context("`cargo install bindgen-cli` installs bindgen")
}

fn validate(program: &mut Command, libraries: &OsStr) {
    for check in ["VALIDATION_LAYER", "PARAMETER_VALIDATION", "HANDLE_LIFETIME"] {
        program.env(format!("ZE_ENABLE_{check}"), "1");
    }
    program.env("ZEL_ENABLE_EVENTS_CHECKER", "1").env("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1");
    program.env("LD_LIBRARY_PATH", libraries);
}

/// Gives a folder with a library in front of the loader, which lets one thread in at a time.
fn build_shim() -> Result<PathBuf> {
    let folder = scratch("level-zero-shim")?;
    let bindings = fs::read_to_string(root().join(BINDINGS))?;
    let names = bindings
        .lines()
        .filter_map(|line| line.trim().strip_prefix("pub unsafe fn ze")?.split('(').next());
    let passed = names
        .filter(|name| !name.ends_with("HostSynchronize"))
        .map(|name| format!("PASS(ze{name})"));
    let libraries = conda_folder("level-zero").join("lib");
    let mut build = command("cc -Wall -Werror -shared -fPIC testing/sim-ze/one_at_a_time.c -o");
    build
        .arg(folder.join("libze_loader.so.1"))
        .arg(format!("-DFUNCTIONS={}", String::from_iter(passed)));
    transcript(build.arg(format!("-DLOADER={:?}", libraries.join("libze_loader.so.1"))))?;
    Ok(folder)
}

/// All that a program prints. It fails if the program does.
fn transcript(program: &mut Command) -> Result<String> {
    let output = program.output()?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{}:\n{text}", output.status);
    Ok(text)
}

fn objections(transcript: &str) -> Vec<&str> {
    transcript
        .lines()
        .filter(|line| ["LEAK", "Warning", "rror:"].iter().any(|mark| line.contains(mark)))
        .collect()
}

/// With in-order lists, and with chained events.
pub fn under_validation() -> Result<()> {
    let simulator = Simulator::build()?;
    let libraries = std::env::join_paths([&build_shim()?, simulator.folder()])?;
    for (version, profile) in
        [("12", "native"), ("12", "virtual"), ("4", "native"), ("4", "discrete")]
    {
        let mut suite = conformance("l0")?;
        simulator.host(&mut suite).env("OFFLOAD_SIM_ZE_VERSION", version);
        suite.env("CONFORMANCE_BRIEF", "1");
        validate(suite.arg(format!("::{profile}::")), &libraries);
        if profile == "virtual" {
            // In 1.33 that checker refuses every zePhysicalMemDestroy.
            suite.env_remove("ZE_ENABLE_HANDLE_LIFETIME");
        }
        let text = transcript(&mut suite)?;
        print!("{text}");
        ensure!(objections(&text).is_empty(), "the layer says: {:?}", objections(&text));
    }
    // A program that never tears down shows that the checker is listening.
    let mut leaky = program("histogram Cargo.lock")?;
    validate(simulator.host(&mut leaky).env("OFFLOAD_DEVICE", "l0"), &libraries);
    let text = transcript(&mut leaky)?;
    ensure!(!objections(&text).is_empty(), "the layer missed live handles at exit:\n{text}");
    Ok(())
}

pub fn on_intels_driver() -> Result<()> {
    let mut judge = program("intel_without_hardware")?;
    judge.envs([("NEOReadDebugKeys", "1"), ("SetCommandStreamReceiver", "1")]);
    judge.env("ProductFamilyOverride", "tgllp");
    judge.env("AUBDumpCaptureFileName", scratch("intel")?.join("capture.aub")).run()?;
    // A machine that has such a GPU gives no reason.
    let reason = obstacle(&mut conformance("l0")?)?;
    ensure!(reason.as_ref().is_none_or(|reason| reason.contains("no devices: ze")), "{reason:?}");
    Ok(())
}
