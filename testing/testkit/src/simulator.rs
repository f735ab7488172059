//! Running whole programs on the simulated drivers.

use crate::kernels::STAND_INS;
use crate::programs;
use crate::run_folder::once;
use crate::tools::conda_folder;
use crate::workspace::{root, target_dir};
use anyhow::Result;
use offload_build::{Compiler, Target};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};
use xshell::Shell;

/// Each library that Cargo builds, with a name that programs load it by.
const NAMES: [(&str, &str); 4] = [
    ("liboffload_sim_cuda.so", "libcuda.so"),
    ("liboffload_sim_cuda.so", "libcuda.so.1"),
    ("liboffload_sim_hip.so", "libamdhip64.so.7"),
    ("liboffload_sim_ze.so", "liboffload_sim_ze.so"),
];

/// Makes the shell's programs use the simulated drivers, and fail at their first breach of a
/// driver's contract. The drivers execute PTX and SPIR-V, and refuse other images.
pub fn enable(sh: &Shell) -> Result<()> {
    let built = programs::build()?;
    let folder = once("simulator", |folder| {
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
    sh.set_var("LD_LIBRARY_PATH", &folder);
    sh.set_var("ZE_ENABLE_ALT_DRIVERS", folder.join("liboffload_sim_ze.so"));
    sh.set_var("OFFLOAD_SIM_KERNELS", "");
    sh.set_var("OFFLOAD_SIM_POCL", conda_folder("pocl"));
    sh.set_var("POCL_CACHE_DIR", target_dir().join("pocl-cache"));
    sh.set_var("OFFLOAD_SIM_NO_HOST_ATOMICS", "1");
    sh.set_var("OFFLOAD_SIM_STRICT", "1");
    Ok(())
}

/// Like [`enable`], but CPU builds of our kernels stand in for AMD's code objects and for cubins.
/// It needs clang.
pub fn enable_with_stand_ins(sh: &Shell) -> Result<()> {
    enable(sh)?;
    let image = |folder: &Path, index: usize| folder.join(format!("{index}.so"));
    let folder = once("stand-ins", |folder| {
        for (index, source) in STAND_INS.iter().enumerate() {
            let built = Compiler::new().compile(root().join(source), &Target::Host)?;
            fs::write(image(folder, index), built)?;
        }
        Ok(())
    })?;
    let images = (0..STAND_INS.len()).map(|index| image(&folder, index));
    sh.set_var("OFFLOAD_SIM_KERNELS", env::join_paths(images)?);
    Ok(())
}

/// Enables what this back end needs to run the images that `offload-build` makes for it.
/// The host and Vulkan need nothing.
pub fn enable_for(sh: &Shell, backend: &str) -> Result<()> {
    match backend {
        "host" | "vulkan" => Ok(()),
        "amdgpu" => enable_with_stand_ins(sh),
        _ => enable(sh),
    }
}

/// Has PoCL compile barriers by its other method, as Rust kernels need. After a barrier that lies in
/// a branch, its default may send all threads down the first one's path, or never finish compiling.
pub fn allow_barriers_in_branches(sh: &Shell) {
    sh.set_var("POCL_WORK_GROUP_METHOD", "cbs");
}

/// Makes Intel's own driver stand for a GPU of this family, such as `tgllp`. It compiles kernels and
/// accepts launches, but executes nothing.
pub fn enable_intel_without_hardware(sh: &Shell, family: &str) {
    sh.set_var("NEOReadDebugKeys", "1");
    sh.set_var("SetCommandStreamReceiver", "1");
    sh.set_var("ProductFamilyOverride", family);
    sh.set_var("AUBDumpCaptureFileName", sh.current_dir().join("capture.aub"));
}

/// After [`enable`], makes the shell's programs look for libraries in `folder` first.
pub fn add_libraries(sh: &Shell, folder: &Path) -> Result<()> {
    let drivers = sh.var("LD_LIBRARY_PATH")?;
    sh.set_var("LD_LIBRARY_PATH", env::join_paths([folder, Path::new(&drivers)])?);
    Ok(())
}
