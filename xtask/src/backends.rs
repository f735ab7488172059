//! The conformance suite and the examples on one back end.

use crate::needs::conda_folder;
use crate::shared::{in_folder, portable_programs, program, programs, scratch};
use crate::shell::{Run, in_order};
use crate::simulator::Simulator;
use anyhow::{Result, ensure};
use std::fs;
use std::process::Command;

/// Two of the example's chunks and part of a third, ending inside a word.
const REAL_FILE_BYTES: usize = (9 << 20) + 3;

pub fn conformance(backend: &str) -> Result<Command> {
    let mut suite = program("conformance")?;
    suite.arg(backend).env_remove("OFFLOAD_DEVICE");
    Ok(suite)
}

/// Why the back end cannot be tested under the settings of `suite`, if it cannot.
pub fn obstacle(suite: &mut Command) -> Result<Option<String>> {
    // Listing opens the back end, and gives the reason if that fails.
    let listing = suite.arg("--list").output()?;
    let reason = String::from_utf8_lossy(&listing.stderr).trim().to_owned();
    ensure!(matches!(listing.status.code(), Some(0 | 2)), "{}: {reason}", listing.status);
    Ok((!listing.status.success()).then_some(reason))
}

/// The main job: the example counts a real file on the device, and checks that against the CPU.
pub fn histogram(backend: &str) -> Result<()> {
    let (file, simulator) = (scratch("histogram")?.join("input"), Simulator::for_backend(backend)?);
    let bytes = fs::read(programs()?.join("conformance"))?;
    ensure!(bytes.len() > REAL_FILE_BYTES, "the program to count has only {} bytes", bytes.len());
    fs::write(&file, &bytes[..REAL_FILE_BYTES])?;
    let mut example = program("histogram")?;
    let report = simulator.host(&mut example).env("OFFLOAD_DEVICE", backend).arg(file).quietly()?;
    let report = String::from_utf8(report.stdout)?;
    print!("{report}");
    let (device, size) = (format!("{backend}:0"), format!("{REAL_FILE_BYTES} bytes"));
    in_order(&report, &[&device, &size, "equal to a plain loop's"])
}

const PORTABLE: [&str; 3] = ["conjugate_gradient", "linked_lists", "on_a_device"];
/// It needs a device that executes the image itself.
const C_KERNELS: &str = "c_kernels";

fn run_portable(names: &[&str], backend: &str, configure: impl Fn(&mut Command)) -> Result<()> {
    for name in names {
        let mut program = in_folder(&portable_programs()?, name);
        configure(program.env("OFFLOAD_DEVICE", backend));
        program.run()?;
    }
    Ok(())
}

/// What needs no device in particular, and then the CPU and Vulkan.
pub fn written_once() -> Result<()> {
    run_portable(&["building", "blocked_driver", C_KERNELS], "host", |_| {})?;
    ["host", "vulkan"].into_iter().try_for_each(|backend| run_portable(&PORTABLE, backend, |_| {}))
}

pub fn on_a_gpu(backend: &str) -> Result<()> {
    on_the_machine(backend)?;
    run_portable(&PORTABLE, backend, |_| {})?;
    run_portable(&[C_KERNELS], backend, |_| {})
}

pub fn on_the_machine(backend: &str) -> Result<()> {
    obstacle(&mut conformance(backend)?)?.map_or(Ok(()), |reason| Err(anyhow::anyhow!(reason)))?;
    conformance(backend)?.run()?;
    program("histogram")?.env("OFFLOAD_DEVICE", backend).run()
}

pub fn simulated(backend: &str) -> Result<()> {
    let simulator = Simulator::for_backend(backend)?;
    simulator.host(&mut conformance(backend)?).env("OFFLOAD_SIM_CHECK_LEAKS", "1").run()?;
    run_portable(&PORTABLE, backend, |program| _ = simulator.host(program))
}

/// NVIDIA's assembler also judges the PTX, where it is installed.
pub fn c_kernels(backend: &str) -> Result<()> {
    let simulator = Simulator::build()?;
    let ptxas = Some(conda_folder("cuda").join("bin/ptxas")).filter(|ptxas| ptxas.exists());
    run_portable(&[C_KERNELS], backend, |tests| {
        simulator.host(tests).envs(ptxas.as_ref().map(|ptxas| ("PTXAS", ptxas)));
    })
}

/// The cases whose threads work together, with the interpreter's threads in other orders.
pub fn in_other_orders() -> Result<()> {
    let simulator = Simulator::build()?;
    for seed in ["1", "2"] {
        let cases = ["c_kernels threads::", "on_a_device reduction", "on_a_device handlers"];
        run_portable(&cases, "cuda", |it| _ = simulator.host(it).env("OFFLOAD_SIM_SEED", seed))?;
    }
    Ok(())
}
