//! Running programs on the simulated drivers.

use crate::shell::{Run, command, root, target_dir};
use anyhow::Result;
use offload_build::{Compiler, Target};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const NAMES: [(&str, &str); 3] = [
    ("liboffload_sim_cuda.so", "libcuda.so"),
    ("liboffload_sim_cuda.so", "libcuda.so.1"),
    ("liboffload_sim_hip.so", "libamdhip64.so.7"),
];

/// The CPU builds that the simulator runs in place of GPU code.
const KERNELS: [&str; 8] = [
    "testing/conformance/kernels/host.c",
    crate::kernels::HISTOGRAM,
    crate::cluster::KERNEL,
    crate::kernels::SELF_TEST,
    crate::liboffload::KERNEL,
    "examples/portable/kernels/lists.c",
    "examples/portable/kernels/solver.c",
    "examples/portable/tests/checks.c",
];

/// The simulated drivers under their vendors' names.
pub struct Simulator {
    pub folder: PathBuf,
    kernels: OsString,
}

impl Simulator {
    pub fn build() -> Result<Self> {
        command("cargo build -p offload-sim-cuda -p offload-sim-hip -p offload-sim-ze").run()?;
        let folder = target_dir().join("simulator");
        crate::shell::empty_folder(&folder)?;
        for (library, name) in NAMES {
            std::os::unix::fs::symlink(Path::new("../debug").join(library), folder.join(name))?;
        }
        let mut kernels = Vec::new();
        for (number, source) in KERNELS.into_iter().enumerate() {
            let image = Compiler::new().compile(root().join(source), &Target::Host)?;
            fs::write(kernels.push_mut(folder.join(format!("kernels-{number}.so"))), image)?;
        }
        Ok(Self { folder, kernels: env::join_paths(kernels)? })
    }

    /// Makes `program` use them, and fail at its first breach of a driver's contract.
    pub fn host<'a>(&self, program: &'a mut Command) -> &'a mut Command {
        program.env("LD_LIBRARY_PATH", &self.folder).env("OFFLOAD_SIM_KERNELS", &self.kernels);
        program.env("ZE_ENABLE_ALT_DRIVERS", target_dir().join("debug/liboffload_sim_ze.so"));
        program.env("OFFLOAD_SIM_STRICT", "1")
    }
}
