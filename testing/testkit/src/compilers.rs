//! Has the vendors' compilers judge generated code. Each leaves its input in the shell's folder.

use crate::output::capture;
use crate::tools::ptxas;
use anyhow::{Result, ensure};
use offload_build::Target;
use xshell::{Shell, cmd};

/// The oldest generation that generated PTX runs on, and a recent one.
const NVIDIA_ARCHITECTURES: [&str; 2] = ["sm_70", "sm_90"];

/// Calls `work`, and gives the PTX modules and HIP sources that its programs gave the simulated drivers.
pub fn sources_loaded_by(sh: &Shell, work: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    let folder = sh.create_dir("sources")?;
    sh.set_var("OFFLOAD_SIM_SOURCES", &folder);
    work()?;
    let files = sh.read_dir(folder)?;
    ensure!(!files.is_empty(), "no source was loaded");
    files.iter().map(|file| Ok(sh.read_file(file)?)).collect()
}

/// Fails unless `ptxas` takes the module with no warning, and keeps all its values in registers.
pub fn check_ptx(sh: &Shell, ptx: &str) -> Result<()> {
    sh.write_file("kernel.ptx", ptx)?;
    let ptxas = ptxas();
    let flags = ["--warn-on-spills", "--warning-as-error"];
    for architecture in NVIDIA_ARCHITECTURES {
        capture(cmd!(sh, "{ptxas} {flags...} -arch {architecture} kernel.ptx -o kernel.cubin"))?;
    }
    Ok(())
}

/// Fails unless clang compiles the source for each of the default AMD architectures.
pub fn check_hip(sh: &Shell, source: &str) -> Result<()> {
    let Target::Amd(architectures) = Target::amd() else { unreachable!("it is AMD's") };
    architectures.iter().try_for_each(|architecture| compile_hip(sh, source, architecture))
}

/// Fails unless clang makes a whole code object of the source, with no header and no library.
pub fn compile_hip(sh: &Shell, source: &str, architecture: &str) -> Result<()> {
    sh.write_file("kernel.hip", source)?;
    let compile = cmd!(
        sh,
        "clang-22 -O3 --offload-arch={architecture} --cuda-device-only --no-gpu-bundle-output
            -nogpuinc -nogpulib kernel.hip -o kernel.hsaco"
    );
    capture(compile)?;
    ensure!(sh.read_binary_file("kernel.hsaco")?.starts_with(b"\x7fELF"), "it is no code object");
    Ok(())
}
