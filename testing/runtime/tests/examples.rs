//! The examples, as whole programs, on each back end.

use anyhow::{Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::{capture, in_order};
use offload_testkit::tools::{CLANG, LAVAPIPE, LEVEL_ZERO_LOADER, POCL};
use offload_testkit::{programs, simulator};
use std::process::ExitCode;
use xshell::Shell;

/// Two of the example's chunks and part of a third, ending inside a word.
const FILE_BYTES: usize = (9 << 20) + 3;

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    for (backend, needs) in [("host", &[][..]), ("vulkan", &[LAVAPIPE])] {
        for example in programs::EXAMPLES {
            let name = format!("{backend}::{example}_needs_no_other_program");
            tests.add(&name, needs, move |sh| checks_its_result(sh, example, backend));
        }
    }
    for (backend, needs) in
        [("cuda", &[][..]), ("amdgpu", &[CLANG]), ("l0", &[LEVEL_ZERO_LOADER, POCL])]
    {
        let name = format!("simulated_{backend}::counts_a_real_file");
        tests.add(&name, needs, |sh| counts_a_real_file(sh, backend));
    }
    tests.run()
}

fn checks_its_result(sh: &Shell, example: &str, backend: &str) -> Result<()> {
    let report = capture(programs::example(sh, example, backend)?.env("PATH", ""))?.stdout;
    in_order(&report, &[&format!("{backend}:0"), "equal to a plain loop's"])
}

fn counts_a_real_file(sh: &Shell, backend: &str) -> Result<()> {
    let bytes = sh.read_binary_file(programs::build()?.join("conformance"))?;
    ensure!(bytes.len() > FILE_BYTES, "the program to count has only {} bytes", bytes.len());
    sh.write_file("input", &bytes[..FILE_BYTES])?;
    simulator::enable_for(sh, backend)?;
    simulator::allow_barriers_in_branches(sh);
    let report = capture(programs::example(sh, "histogram", backend)?.arg("input"))?.stdout;
    let (device, size) = (format!("{backend}:0"), format!("{FILE_BYTES} bytes"));
    in_order(&report, &[&device, &size, "equal to a plain loop's"])
}
