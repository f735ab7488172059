//! What the tests need besides Rust, and where it is found.

use crate::workspace::target_dir;
use std::collections::BTreeSet;
use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use xshell::{Shell, cmd};

/// Where Debian installs LLVM.
pub const LLVM: &str = "/usr/lib/llvm-22";

/// Where Debian installs HIP.
pub const HIP_PATH: &str = "/usr";

/// A program, library or header that some tests need.
#[derive(Clone, Copy, Debug)]
pub struct Tool {
    /// Debian's packages, or else a description.
    pub name: &'static str,
    /// Where `cargo xtask test --setup` gets it.
    pub source: Source,
    is_installed: fn() -> bool,
}

/// Where a tool comes from.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    /// The Debian packages that the tool's name lists.
    Debian,
    /// conda-forge. A machine without such a tool leaves its tests out, even in CI.
    Conda {
        /// The argument of [`conda_folder`].
        folder: &'static str,
        /// The arguments of `micromamba create`.
        packages: &'static str,
    },
    /// A virtual environment of packages from PyPI. A machine without it leaves its tests out, even
    /// in CI.
    Pip {
        /// The argument of [`conda_folder`].
        folder: &'static str,
        /// The arguments of `pip install`.
        packages: &'static str,
    },
    /// Files from a wheel on PyPI. A machine without them leaves their tests out, even in CI.
    Wheel {
        /// The argument of [`conda_folder`], where the files go.
        folder: &'static str,
        /// A line for pip's requirements, with the wheel's hash.
        requirement: &'static str,
        /// The arguments of `pip download` that select that wheel on any machine.
        selection: &'static str,
    },
}

impl Tool {
    const fn debian(packages: &'static str, is_installed: fn() -> bool) -> Self {
        Self { name: packages, source: Source::Debian, is_installed }
    }

    /// Whether apt-get can install it.
    pub fn is_in_debian(&self) -> bool {
        matches!(self.source, Source::Debian)
    }
}

/// `cc`.
pub const C_COMPILER: Tool = Tool::debian("gcc libc6-dev", || has_program("cc"));

/// `c++` and `pkg-config`.
pub const C_TOOLS: Tool =
    Tool::debian("g++ pkg-config", || has_program("c++") && has_program("pkg-config"));

/// The linter of shell scripts.
pub const SHELLCHECK: Tool = Tool::debian("shellcheck", || has_program("shellcheck"));

/// A browser.
pub const CHROMIUM: Tool = Tool::debian("chromium", || has_program("chromium"));

/// Open MPI, and the libclang that its Rust bindings are generated with.
pub const MPI: Tool = Tool::debian("libopenmpi-dev openmpi-bin libclang1-22", || {
    has_program("mpicc") && llvm_has("lib/libclang-22.so.1")
});

/// The memory checker.
pub const VALGRIND: Tool = Tool::debian("valgrind", || has_program("valgrind"));

/// ThreadSanitizer's runtime for C.
pub const THREAD_SANITIZER: Tool =
    Tool::debian("libclang-rt-22-dev", || llvm_has("lib/clang/22/include/sanitizer"));

/// The source of Rust's standard library.
pub const RUST_SOURCE: Tool = Tool {
    name: "the standard library's source, through rustup's rust-src or micromamba",
    source: Source::Conda {
        folder: "rust-src",
        packages: concat!("--no-deps rust-src=", env!("CARGO_PKG_RUST_VERSION")),
    },
    is_installed: || rust_source().is_some(),
};

/// Vulkan's loader, and Mesa's software driver.
pub const LAVAPIPE: Tool =
    Tool::debian("libvulkan1 mesa-vulkan-drivers", || lavapipe_manifest().is_some());

/// Vulkan's validation layer.
pub const VALIDATION_LAYER: Tool = Tool::debian("vulkan-validationlayers", || {
    Path::new("/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json").exists()
});

/// A validation layer that is new enough for GPU-assisted validation.
pub const NEWER_VALIDATION_LAYER: Tool = Tool {
    name: "validation layer 1.4, through micromamba",
    source: Source::Conda { folder: "validation-layers", packages: "vulkan-validation-layers=1.4" },
    is_installed: || {
        conda_folder("validation-layers").join("lib/libVkLayer_khronos_validation.so").exists()
    },
};

/// clang and its linker.
pub const CLANG: Tool =
    Tool::debian("clang-22 lld-22", || has_program("clang-22") && has_program("ld.lld-22"));

/// LLVM's Fortran compiler.
pub const FLANG: Tool = Tool::debian("flang-22", || has_program("flang-22"));

/// The maths library of kernels that are compiled for GPUs.
pub const LIBCLC: Tool =
    Tool::debian("libclc-22", || Path::new("/usr/lib/clc/nvptx64--.bc").exists());

/// The GLSL compiler.
pub const GLSLANG: Tool = Tool::debian("glslang-tools", || has_program("glslangValidator"));

/// The validator of SPIR-V.
pub const SPIRV_TOOLS: Tool = Tool::debian("spirv-tools", || has_program("spirv-val"));

/// LLVM's own liboffload and libomptarget.
pub const LLVM_OFFLOAD: Tool =
    Tool::debian("liboffload-22-dev", || llvm_has("include/offload/OffloadAPI.h"));

/// libomp, and the programs that clang links offloading code with.
pub const OPENMP: Tool = Tool::debian("libomp-22-dev clang-tools-22 llvm-22", || {
    ["lib/libomp.so", "bin/clang-linker-wrapper", "bin/llvm-offload-binary"]
        .into_iter()
        .all(llvm_has)
});

/// HIP's header and library.
pub const HIP: Tool = Tool::debian("libamdhip64-dev", || {
    Path::new(HIP_PATH).join("include/hip/hip_runtime_api.h").exists()
});

/// The parts of NVIDIA's toolkit that work without a GPU.
pub const NVIDIA_TOOLS: Tool = Tool {
    name: "ptxas, cuda.h and the stub driver, through micromamba",
    source: Source::Conda {
        folder: "cuda",
        packages: "--no-deps cuda-nvcc-tools=12.9 cuda-cudart-dev_linux-64=12.9 \
                   cuda-driver-dev_linux-64=12.9",
    },
    is_installed: || ptxas().exists(),
};

/// LLVM 22's runtime for GPUs, which neither Debian nor conda-forge has. LLNL's PyOMP ships it.
pub const DEVICE_RUNTIME: Tool = Tool {
    name: "LLVM's device runtime, through pip",
    source: Source::Wheel {
        folder: "device-runtime",
        requirement: "pyomp==0.6.0 \
            --hash=sha256:9e5f148caefa2cc9c7ae654820d1c64f8da65c64ba4e52124cfeee75fc88f1bb",
        selection: "--python-version=3.11 --platform=manylinux_2_28_x86_64",
    },
    is_installed: || device_runtime("nvptx").exists(),
};

/// The compiler before Debian's.
pub const CLANG_21: Tool = Tool {
    name: "clang 21, through micromamba",
    source: Source::Conda { folder: "clang-21", packages: "clang-21=21.1" },
    is_installed: || conda_folder("clang-21").join("bin/clang-21").exists(),
};

/// The compiler after Debian's.
pub const CLANG_23: Tool = Tool {
    name: "clang 23, through micromamba",
    source: Source::Conda { folder: "clang-23", packages: "clang-23=23.1" },
    is_installed: || conda_folder("clang-23").join("bin/clang-23").exists(),
};

/// The `module` command of computing sites.
pub const MODULES: Tool =
    Tool::debian("environment-modules", || Path::new("/usr/share/modules/init/bash").exists());

/// Level Zero's loader.
pub const LEVEL_ZERO_LOADER: Tool =
    Tool::debian("libze1", || system_library("libze_loader.so.1").exists());

/// Intel's GPU driver.
pub const INTEL_DRIVER: Tool =
    Tool::debian("intel-opencl-icd", || system_library("libze_intel_gpu.so.1").exists());

/// The OpenCL implementation that executes SPIR-V for the simulated Level Zero driver.
pub const POCL: Tool = Tool {
    name: "PoCL 7.1, through micromamba",
    source: Source::Conda { folder: "pocl", packages: "pocl-cpu=7.1 ocl-icd spirv-tools" },
    is_installed: || conda_folder("pocl").join("lib/libpocl.so.2").exists(),
};

/// A Level Zero loader whose validation layer checks events and leaks.
pub const LEVEL_ZERO_CHECKERS: Tool = Tool {
    name: "Level Zero 1.33, through micromamba",
    source: Source::Conda { folder: "level-zero", packages: "level-zero=1.33" },
    is_installed: || conda_folder("level-zero").join("lib/libze_validation_layer.so.1").exists(),
};

/// The checker of dependencies' licences.
pub const CARGO_DENY: Tool = Tool {
    name: "cargo-deny, through micromamba",
    source: Source::Conda { folder: "cargo-deny", packages: "cargo-deny=0.19" },
    is_installed: || conda_folder("cargo-deny").join("bin/cargo-deny").exists(),
};
/// The builder of the Python wheel.
pub const MATURIN: Tool = Tool {
    name: "maturin, through pip",
    source: Source::Pip { folder: "maturin", packages: "maturin==1.17.3" },
    is_installed: || conda_folder("maturin").join("bin/maturin").exists(),
};

/// Python's linter and type checker.
pub const PYTHON_CHECKERS: Tool = Tool {
    name: "ruff and mypy, through pip",
    source: Source::Pip { folder: "python-checkers", packages: "ruff==0.17.8 mypy==2.5.0" },
    is_installed: || conda_folder("python-checkers").join("bin/mypy").exists(),
};

/// pytest, and the libraries that the Python package serves, apart from PyTorch.
pub const PYTHON_LIBRARIES: Tool = Tool {
    name: "NumPy, numba-cuda, CuPy and pytest, through pip",
    source: Source::Pip {
        folder: "python-libraries",
        packages: "numpy==2.4.6 numba==0.68.1 numba-cuda==0.30.4 cuda-bindings==12.9.11 \
                   cuda-core==1.3.1 nvidia-cuda-runtime-cu12==12.9.79 cupy-cuda12x==14.3.0 \
                   pytest==9.2.0 hypothesis==6.179.0",
    },
    is_installed: || conda_folder("python-libraries").join("bin/pytest").exists(),
};

/// PyTorch, in a build for the CPU that is far smaller than PyPI's, and the allocators that the
/// benchmarks compare ours with. It has another version of Python than [`PYTHON_LIBRARIES`] may.
pub const PYTORCH: Tool = Tool {
    name: "PyTorch 2.14, through micromamba",
    source: Source::Conda {
        folder: "pytorch",
        packages: "python=3.13 pytorch-cpu=2.14 numpy pytest pip gperftools mimalloc",
    },
    is_installed: || conda_folder("pytorch").join("lib/libc10.so").exists(),
};

fn has_program(name: &str) -> bool {
    Shell::new().is_ok_and(|sh| cmd!(sh, "{name} --version").output().is_ok())
}

fn llvm_has(file: &str) -> bool {
    Path::new(LLVM).join(file).exists()
}

/// Where Debian puts the library of this name.
pub fn system_library(name: &str) -> PathBuf {
    format!("/usr/lib/{ARCH}-linux-gnu/{name}").into()
}

/// Where `--setup` puts what comes from conda-forge or PyPI.
pub fn conda_folder(name: &str) -> PathBuf {
    target_dir().join(name)
}

/// The bitcode of LLVM's device runtime, for `nvptx` or `amdgpu`.
pub fn device_runtime(target: &str) -> PathBuf {
    conda_folder("device-runtime")
        .join(format!("numba/openmp/libs/openmp/lib/libomptarget-{target}.bc"))
}

/// NVIDIA's assembler.
pub fn ptxas() -> PathBuf {
    conda_folder("cuda").join("bin/ptxas")
}

/// The folder of the standard library's crates.
pub fn rust_source() -> Option<PathBuf> {
    let sh = Shell::new().ok()?;
    let sysroot = PathBuf::from(cmd!(sh, "rustc --print sysroot").read().ok()?);
    let homes = [sysroot, conda_folder("rust-src")];
    homes.map(|home| home.join("lib/rustlib/src/rust/library")).into_iter().find(|it| it.exists())
}

/// The file that makes the Vulkan loader use lavapipe.
pub fn lavapipe_manifest() -> Option<PathBuf> {
    let folder = Path::new("/usr/share/vulkan/icd.d");
    let names = [format!("lvp_icd.{ARCH}.json"), "lvp_icd.json".into()];
    names.map(|name| folder.join(name)).into_iter().find(|path| path.exists())
}

/// Those of `tools` that are not installed, each once.
pub fn missing(tools: &[Tool]) -> Vec<Tool> {
    // Hundreds of tests ask for the same tools, and looking for one may start a compiler.
    static FOUND: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut found = FOUND.lock().expect("looking for a tool does not panic");
    let mut missing = Vec::<Tool>::new();
    for tool in tools {
        if found.contains(tool.name) || (tool.is_installed)() {
            found.insert(tool.name);
        } else if missing.iter().all(|other| other.name != tool.name) {
            missing.push(*tool);
        }
    }
    missing
}

/// Their names, for a message or for apt-get.
pub fn names(tools: &[Tool]) -> String {
    Vec::from_iter(tools.iter().map(|tool| tool.name)).join(" ")
}

/// Whether the variable `CI` is true.
pub fn in_ci() -> bool {
    std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&&*value))
}

/// Whether this process runs as root.
pub fn is_root() -> bool {
    Shell::new().is_ok_and(|sh| cmd!(sh, "id -u").read().is_ok_and(|id| id == "0"))
}
