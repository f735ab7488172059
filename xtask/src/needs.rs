//! What the tests need besides Rust, and installing it.

use crate::shell::{Run, command, is_root};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

pub struct Need {
    /// Debian's packages, or else a description.
    pub name: &'static str,
    /// For what Debian lacks. A machine without it, CI too, leaves its suites out.
    pub other_installer: Option<fn() -> Result<()>>,
    pub is_met: fn() -> bool,
}

const fn debian(packages: &'static str, is_met: fn() -> bool) -> Need {
    Need { name: packages, other_installer: None, is_met }
}

pub const C_COMPILER: Need = debian("gcc libc6-dev", || command("cc --version").succeeds());

pub const C_TOOLS: Need = debian("g++ pkg-config", || {
    command("c++ --version").succeeds() && command("pkg-config --version").succeeds()
});

pub const SHELLCHECK: Need = debian("shellcheck", || command("shellcheck --version").succeeds());

pub const CHROMIUM: Need = debian("chromium", || command("chromium --version").succeeds());

pub const MPI: Need = debian("libopenmpi-dev openmpi-bin libclang1-22", || {
    command("mpicc --version").succeeds() && Path::new(LLVM).join("lib/libclang-22.so.1").exists()
});

pub const VALGRIND: Need = debian("valgrind", || command("valgrind --version").succeeds());

pub const THREAD_SANITIZER: Need = debian("libclang-rt-22-dev", || {
    Path::new(LLVM).join("lib/clang/22/include/sanitizer").exists()
});

pub const RUST_SOURCE: Need = Need {
    name: "the standard library's source, through rustup's rust-src or micromamba",
    other_installer: Some(|| {
        conda("rust-src", concat!("--no-deps rust-src=", env!("CARGO_PKG_RUST_VERSION")))
    }),
    is_met: || rust_source().is_some(),
};

pub fn rust_source() -> Option<PathBuf> {
    let sysroot = String::from_utf8(command("rustc --print sysroot").output().ok()?.stdout).ok()?;
    let homes = [sysroot.trim().into(), conda_folder("rust-src")];
    homes
        .map(|home: PathBuf| home.join("lib/rustlib/src/rust/library"))
        .into_iter()
        .find(|it| it.exists())
}

pub const LAVAPIPE: Need =
    debian("libvulkan1 mesa-vulkan-drivers", || lavapipe_manifest().is_some());

pub const VALIDATION_LAYER: Need = debian("vulkan-validationlayers", || {
    Path::new("/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json").exists()
});

pub const NEWER_VALIDATION_LAYER: Need = Need {
    name: "validation layer 1.4, through micromamba",
    other_installer: Some(|| conda("validation-layers", "vulkan-validation-layers=1.4")),
    is_met: || {
        conda_folder("validation-layers").join("lib/libVkLayer_khronos_validation.so").exists()
    },
};

pub const LLVM: &str = "/usr/lib/llvm-22";
pub const DEBIAN_HIP: &str = "/usr";

pub const CLANG: Need = debian("clang-22 lld-22", || {
    command("clang-22 --version").succeeds() && command("ld.lld-22 --version").succeeds()
});

pub const FLANG: Need = debian("flang-22", || command("flang-22 --version").succeeds());

pub const LIBCLC: Need = debian("libclc-22", || Path::new("/usr/lib/clc/nvptx64--.bc").exists());

pub const GLSLANG: Need =
    debian("glslang-tools", || command("glslangValidator --version").succeeds());

pub const LLVM_OFFLOAD: Need =
    debian("liboffload-22-dev", || Path::new(LLVM).join("include/offload/OffloadAPI.h").exists());

pub const OPENMP: Need = debian("libomp-22-dev clang-tools-22 llvm-22", || {
    ["lib/libomp.so", "bin/clang-linker-wrapper", "bin/llvm-offload-binary"]
        .iter()
        .all(|file| Path::new(LLVM).join(file).exists())
});

pub const HIP: Need = debian("libamdhip64-dev", || {
    Path::new(DEBIAN_HIP).join("include/hip/hip_runtime_api.h").exists()
});

pub const NVIDIA_TOOLS: Need = Need {
    name: "ptxas, cuda.h and the stub driver, through micromamba",
    other_installer: Some(|| {
        let packages = ["nvcc-tools", "cudart-dev_linux-64", "driver-dev_linux-64"];
        conda(
            "cuda",
            &format!("--no-deps {}", packages.map(|name| format!("cuda-{name}=12.9")).join(" ")),
        )
    }),
    is_met: || conda_folder("cuda").join("bin/ptxas").exists(),
};

pub const LEVEL_ZERO_LOADER: Need = debian("libze1", || has_library("libze_loader.so.1"));

pub const INTEL_DRIVER: Need = debian("intel-opencl-icd", || has_library("libze_intel_gpu.so.1"));

pub const POCL: Need = Need {
    name: "PoCL 7.1, through micromamba",
    other_installer: Some(|| conda("pocl", "pocl-cpu=7.1 ocl-icd spirv-tools")),
    is_met: || conda_folder("pocl").join("lib/libpocl.so.2").exists(),
};

pub const LEVEL_ZERO_CHECKERS: Need = Need {
    name: "Level Zero 1.33, through micromamba",
    other_installer: Some(|| conda("level-zero", "level-zero=1.33")),
    is_met: || conda_folder("level-zero").join("lib/libze_validation_layer.so.1").exists(),
};

pub fn system_library(name: &str) -> PathBuf {
    Path::new(&format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH)).join(name)
}

fn has_library(name: &str) -> bool {
    system_library(name).exists()
}

/// Where `--setup` puts what comes from conda-forge.
pub fn conda_folder(name: &str) -> PathBuf {
    crate::shell::target_dir().join(name)
}

fn conda(name: &str, packages: &str) -> Result<()> {
    let mut create =
        command(&format!("micromamba create --yes --quiet -c conda-forge {packages} -p"));
    create.arg(conda_folder(name)).run()
}

/// The file that makes the Vulkan loader use lavapipe, Mesa's software driver.
pub fn lavapipe_manifest() -> Option<PathBuf> {
    let names = [format!("lvp_icd.{}.json", std::env::consts::ARCH), "lvp_icd.json".into()];
    names
        .into_iter()
        .map(|name| Path::new("/usr/share/vulkan/icd.d").join(name))
        .find(|path| path.exists())
}

pub fn unmet<'a>(needs: impl IntoIterator<Item = &'a Need>) -> Vec<&'a Need> {
    let mut unmet = Vec::from_iter(needs);
    unmet.sort_unstable_by_key(|need| need.name);
    unmet.dedup_by_key(|need| need.name);
    unmet.retain(|need| !(need.is_met)());
    unmet
}

pub fn install(needs: &[&Need]) -> Result<()> {
    let mut packages = Vec::new();
    for need in needs {
        match need.other_installer.map(|install| install()) {
            None => packages.push(need.name),
            Some(Ok(())) => {}
            Some(Err(error)) => eprintln!("xtask: going on without {}: {error:#}", need.name),
        }
    }
    let packages = packages.join(" ");
    if packages.is_empty() {
        return Ok(());
    }
    ensure!(
        command("apt-get --version").succeeds(),
        "--setup needs apt-get; install your system's equivalents of: {packages}"
    );
    let apt = format!(
        "{} env DEBIAN_FRONTEND=noninteractive apt-get",
        if is_root() { "" } else { "sudo" }
    );
    command(&format!("{apt} update -qq")).run()?;
    command(&format!("{apt} install -qq --yes --no-install-recommends {packages}")).run()
}
