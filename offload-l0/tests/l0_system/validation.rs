//! Intel's loader and validation layer, between the back end and the simulated driver.

use anyhow::{Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::capture;
use offload_testkit::run_folder::once;
use offload_testkit::tools::{C_COMPILER, LEVEL_ZERO_CHECKERS, POCL, conda_folder};
use offload_testkit::workspace::{root, root_shell};
use offload_testkit::{conformance, programs, simulator};
use std::path::Path;
use xshell::{Shell, cmd};

pub fn add(tests: &mut Tests) {
    let needs = [C_COMPILER, LEVEL_ZERO_CHECKERS, POCL];
    // A driver of version 1.12 has in-order lists. On one of 1.4, we chain events.
    for (lists, version, profile) in [
        ("in_order_lists", "12", "native"),
        ("in_order_lists", "12", "virtual"),
        ("chained_events", "4", "native"),
        ("chained_events", "4", "discrete"),
    ] {
        let name = format!("validation::{lists}::{profile}");
        tests.add(&name, &needs, |sh| the_layer_has_no_objection(sh, version, profile));
    }
    tests.add("validation::the_layer_notices_a_leak", &needs, the_layer_notices_a_leak);
}

/// Builds a library to stand in front of the loader, which lets one thread in at a time.
fn build_shim(folder: &Path) -> Result<()> {
    let sh = root_shell()?;
    let bindings = sh.read_file("offload-l0/level-zero-sys/src/generated.rs")?;
    let functions: String = bindings
        .lines()
        .filter_map(|line| line.trim().strip_prefix("pub unsafe fn ze")?.split('(').next())
        .filter(|name| !name.ends_with("HostSynchronize"))
        .map(|name| format!("PASS(ze{name})"))
        .collect();
    let loader = format!("{:?}", conda_folder("level-zero").join("lib/libze_loader.so.1"));
    let cc = cmd!(sh, "cc -Wall -Werror -shared -fPIC -DFUNCTIONS={functions} -DLOADER={loader}");
    let shim = folder.join("libze_loader.so.1");
    capture(cc.arg("testing/sim-ze/one_at_a_time.c").arg("-o").arg(shim)).map(drop)
}

fn enable_the_layer(sh: &Shell) -> Result<()> {
    simulator::enable(sh)?;
    simulator::add_libraries(sh, &once("level-zero-shim", build_shim)?)?;
    for check in [
        "ZE_ENABLE_VALIDATION_LAYER",
        "ZE_ENABLE_PARAMETER_VALIDATION",
        "ZE_ENABLE_HANDLE_LIFETIME",
        "ZEL_ENABLE_EVENTS_CHECKER",
        "ZEL_ENABLE_BASIC_LEAK_CHECKER",
    ] {
        sh.set_var(check, "1");
    }
    Ok(())
}

fn objections(printed: &str) -> Vec<&str> {
    let marks = ["LEAK", "Warning", "rror:"];
    printed.lines().filter(|line| marks.iter().any(|mark| line.contains(mark))).collect()
}

fn the_layer_has_no_objection(sh: &Shell, version: &str, profile: &str) -> Result<()> {
    enable_the_layer(sh)?;
    sh.set_var("OFFLOAD_SIM_ZE_VERSION", version);
    sh.set_var("CONFORMANCE_BRIEF", "1");
    let mut suite = conformance::command(sh, "l0")?.arg(format!("::{profile}::"));
    if profile == "virtual" {
        // In 1.33 that checker refuses every zePhysicalMemDestroy.
        suite = suite.env_remove("ZE_ENABLE_HANDLE_LIFETIME");
    }
    let printed = capture(suite)?.both();
    print!("{printed}");
    ensure!(objections(&printed).is_empty(), "the layer says: {:?}", objections(&printed));
    Ok(())
}

/// A program that never tears down shows that the checker is listening.
fn the_layer_notices_a_leak(sh: &Shell) -> Result<()> {
    enable_the_layer(sh)?;
    let printed =
        capture(programs::example(sh, "histogram", "l0")?.arg(root().join("Cargo.lock")))?.both();
    ensure!(!objections(&printed).is_empty(), "the layer missed live handles at exit:\n{printed}");
    Ok(())
}
