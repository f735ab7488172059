//! The back end in whole programs: by itself, under the validation layer, and behind a strict loader.

mod lifecycle;
mod misuse;
mod validation;

use anyhow::Result;
use offload_testkit::conformance;
use offload_testkit::harness::{Tests, child};
use offload_testkit::output::capture;
use offload_testkit::tools::{C_COMPILER, LAVAPIPE, system_library};
use std::process::ExitCode;
use xshell::{Shell, cmd};

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    tests.add("plain::conformance", &[LAVAPIPE], |sh| conformance::run_every_case(sh, "vulkan"));
    tests.add("plain::stress", &[LAVAPIPE], |sh| conformance::stress_briefly(sh, "vulkan"));

    validation::add(&mut tests);

    for (name, scenario) in lifecycle::SCENARIOS {
        tests.add_child(name, scenario);
        let needs = [C_COMPILER, LAVAPIPE];
        tests.add(&format!("strict_loader::{name}"), &needs, |sh| behind_a_strict_loader(sh, name));
    }
    tests.run()
}

/// What crashes real drivers ends the process here.
fn behind_a_strict_loader(sh: &Shell, scenario: &str) -> Result<()> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vulkan_system/strict_loader.c");
    let real = format!("{:?}", system_library("libvulkan.so.1"));
    capture(cmd!(sh, "cc -Wall -Werror -shared -fPIC -DLOADER={real} {source} -o libvulkan.so.1"))?;
    capture(child(sh, scenario)?.env("LD_LIBRARY_PATH", sh.current_dir())).map(drop)
}
