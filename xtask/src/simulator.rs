//! Running programs on the simulated drivers.

use crate::needs::conda_folder;
use crate::shared::{once, programs};
use crate::shell::{empty_folder, root, target_dir};
use anyhow::Result;
use offload_build::{Compiler, Target};
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const NAMES: [(&str, &str); 4] = [
    ("liboffload_sim_cuda.so", "libcuda.so"),
    ("liboffload_sim_cuda.so", "libcuda.so.1"),
    ("liboffload_sim_hip.so", "libamdhip64.so.7"),
    ("liboffload_sim_ze.so", "liboffload_sim_ze.so"),
];

/// The sources whose CPU builds stand in for machine code.
const STAND_INS: [&str; 7] = [
    "testing/conformance/kernels/host.c",
    crate::kernels::HISTOGRAM,
    crate::kernels::SELF_TEST,
    crate::liboffload::KERNEL,
    "examples/portable/kernels/lists.c",
    "examples/portable/kernels/solver.c",
    "examples/portable/tests/checks.c",
];

/// The simulated drivers under their vendors' names.
pub struct Simulator {
    folder: PathBuf,
    stand_ins: OsString,
}

impl Simulator {
    /// It executes PTX and SPIR-V, and has nothing to run in place of an image.
    pub fn build() -> Result<Self> {
        let (built, folder) = (programs()?, target_dir().join("simulator"));
        once("simulator", || {
            empty_folder(&folder)?;
            for (library, name) in NAMES {
                symlink(built.join(library), folder.join(name))?;
            }
            // Level Zero's loader would bring in the system's, which may be too old for PoCL.
            let for_pocl = conda_folder("pocl").join("lib/libstdc++.so.6");
            if for_pocl.exists() {
                symlink(for_pocl, folder.join("libstdc++.so.6"))?;
            }
            Ok(())
        })?;
        Ok(Self { folder, stand_ins: OsString::new() })
    }

    /// It also takes AMD's code objects and cubins, which nothing here can execute.
    pub fn with_stand_ins() -> Result<Self> {
        let folder = Self::build()?.folder;
        let builds = Vec::from_iter((0..STAND_INS.len()).map(|it| folder.join(format!("{it}.so"))));
        once("stand-ins", || {
            for (source, build) in STAND_INS.iter().zip(&builds) {
                fs::write(build, Compiler::new().compile(root().join(source), &Target::Host)?)?;
            }
            Ok(())
        })?;
        Ok(Self { folder, stand_ins: env::join_paths(builds)? })
    }

    /// One for the images that `offload-build` makes for this back end.
    pub fn for_backend(backend: &str) -> Result<Self> {
        if backend == "amdgpu" { Self::with_stand_ins() } else { Self::build() }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes `program` use them, and fail at its first breach of a driver's contract.
    pub fn host<'a>(&self, program: &'a mut Command) -> &'a mut Command {
        program.env("LD_LIBRARY_PATH", &self.folder).env("OFFLOAD_SIM_KERNELS", &self.stand_ins);
        program.env("ZE_ENABLE_ALT_DRIVERS", self.folder.join("liboffload_sim_ze.so"));
        program.env("OFFLOAD_SIM_POCL", conda_folder("pocl"));
        program.env("POCL_CACHE_DIR", target_dir().join("pocl-cache"));
        program.env("OFFLOAD_SIM_NO_HOST_ATOMICS", "1").env("OFFLOAD_SIM_STRICT", "1")
    }
}
