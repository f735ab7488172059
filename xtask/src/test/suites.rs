//! The table of suites.

use super::suite::RunsOn::{General, Hardware, Simulated, Software};
use super::suite::Step::{Remainder, Run, Select};
use super::suite::Suite;
use super::{gpu, other_builds, portable};
use crate::import_cycles;
use offload_testkit::tools::*;
use xshell::cmd;

const C_API: &[Tool] = &[C_COMPILER, CLANG, GLSLANG, LAVAPIPE, LLVM_OFFLOAD, OPENMP];
const PORTABLE: &[Tool] = &[CLANG, GLSLANG, LIBCLC];
const PORTABLE_ON_L0: &[Tool] = &[CLANG, GLSLANG, LEVEL_ZERO_LOADER, POCL];

/// The heavy ones go first. Otherwise they start in this order.
pub const SUITES: &[Suite] = &[
    Suite::new(
        "unit, model, compile-fail and documentation tests",
        General,
        &[C_COMPILER],
        &[Remainder],
    )
    .heavy(),
    Suite::new("the arena without std", General, &[], &[Run(other_builds::arena_without_std)])
        .heavy(),
    Suite::new(
        "the shell scripts' lint",
        General,
        &[SHELLCHECK],
        &[Run(|sh| Ok(cmd!(sh, "shellcheck .ci/run xtask/run.sh").run()?))],
    ),
    Suite::new(
        "the dependencies' licences",
        General,
        &[CARGO_DENY],
        &[Run(other_builds::licences)],
    ),
    Suite::new("import cycles", General, &[], &[Run(|_| import_cycles::check())]),
    Suite::new("the pool and the queues under loom", General, &[], &[Run(other_builds::loom)])
        .heavy(),
    Suite::new(
        "the pool's C API and example",
        General,
        &[C_TOOLS],
        &[Select("c_programs", "host::")],
    )
    .heavy(),
    Suite::new(
        "the arena over wgpu buffers",
        General,
        &[LAVAPIPE],
        &[Run(other_builds::wgpu_example)],
    )
    .heavy(),
    Suite::new(
        "kernels that are written once",
        General,
        &[CLANG, GLSLANG, LAVAPIPE, LIBCLC],
        &[Run(portable::on_the_host_and_vulkan)],
    )
    .heavy(),
    Suite::new(
        "OpenMP programs on LLVM's libomptarget and ours",
        General,
        &[CLANG, C_TOOLS, OPENMP, LLVM_OFFLOAD],
        &[
            Select("openmp", "library::"),
            Select("openmp", "programs::"),
            Select("openmp", "damaged::"),
        ],
    )
    .heavy(),
    Suite::new(
        "OpenMP programs in Fortran, on both libraries",
        General,
        &[CLANG, FLANG, OPENMP, LLVM_OFFLOAD],
        &[Select("openmp", "fortran::")],
    )
    .heavy(),
    Suite::new(
        "OpenMP programs that clang 21 and 23 build",
        General,
        &[CLANG, C_TOOLS, OPENMP, LLVM_OFFLOAD, NVIDIA_TOOLS, CLANG_21, CLANG_23],
        &[Select("openmp", "clang_21::"), Select("openmp", "clang_23::")],
    )
    .heavy(),
    Suite::new(
        "OpenMP with LLVM's device runtime, on simulated cuda",
        Simulated("cuda"),
        &[CLANG, C_TOOLS, OPENMP, LLVM_OFFLOAD, NVIDIA_TOOLS, DEVICE_RUNTIME],
        &[Select("openmp", "device_runtime::cuda::")],
    )
    .heavy(),
    Suite::new(
        "OpenMP with LLVM's device runtime, on simulated amdgpu",
        Simulated("amdgpu"),
        &[CLANG, C_TOOLS, OPENMP, LLVM_OFFLOAD, DEVICE_RUNTIME],
        &[Select("openmp", "device_runtime::amdgpu::")],
    ),
    Suite::new(
        "OpenMP at a site: checks, ranks and the module file",
        General,
        &[CLANG, OPENMP, LLVM_OFFLOAD, MODULES],
        &[Select("openmp", "site::")],
    ),
    Suite::new(
        "OpenMP on the simulator, beside LLVM's",
        Simulated("cuda"),
        &[CLANG, OPENMP, LLVM_OFFLOAD, NVIDIA_TOOLS],
        &[Select("openmp", "simulated_cuda::")],
    ),
    Suite::new(
        "the pool's C API on simulated cuda and amdgpu",
        Simulated("cuda"),
        &[C_TOOLS],
        &[Select("c_programs", "simulated::")],
    ),
    Suite::new(
        "the C API on the host and Vulkan",
        General,
        C_API,
        &[
            Select("c_api", "library::"),
            Select("c_api", "on_host::"),
            Select("c_api", "on_vulkan::"),
        ],
    ),
    Suite::new(
        "the C API on simulated cuda",
        Simulated("cuda"),
        &[CLANG, LLVM_OFFLOAD],
        &[Select("c_api", "simulated_cuda::")],
    ),
    Suite::new(
        "the C API on simulated amdgpu",
        Simulated("amdgpu"),
        &[CLANG, LLVM_OFFLOAD],
        &[Select("c_api", "simulated_amdgpu::")],
    ),
    Suite::new(
        "the C API on simulated l0",
        Simulated("l0"),
        &[CLANG, LLVM_OFFLOAD, LEVEL_ZERO_LOADER, POCL],
        &[Select("c_api", "simulated_l0::")],
    ),
    Suite::new(
        "the C API beside LLVM's",
        Simulated("cuda"),
        &[CLANG, LLVM_OFFLOAD, NVIDIA_TOOLS],
        &[Select("c_api", "beside_llvm::")],
    ),
    Suite::new(
        "diagnostics on the host and Vulkan",
        General,
        C_API,
        &[Select("whole_programs", "on_host::"), Select("whole_programs", "on_vulkan::")],
    ),
    Suite::new(
        "diagnostics in a browser",
        General,
        &[CHROMIUM],
        &[Select("whole_programs", "browser::")],
    ),
    Suite::new(
        "diagnostics on simulated cuda",
        Simulated("cuda"),
        C_API,
        &[Select("whole_programs", "simulated_cuda::")],
    ),
    Suite::new(
        "diagnostics on simulated amdgpu",
        Simulated("amdgpu"),
        &[CLANG, GLSLANG],
        &[Select("whole_programs", "simulated_amdgpu::")],
    ),
    Suite::new(
        "diagnostics on simulated l0",
        Simulated("l0"),
        PORTABLE_ON_L0,
        &[Select("whole_programs", "simulated_l0::")],
    ),
    Suite::new(
        "stress on the host",
        Software("host"),
        &[C_COMPILER],
        &[Select("on_the_host", "stress::")],
    ),
    Suite::new(
        "stress on vulkan",
        Software("vulkan"),
        &[LAVAPIPE],
        &[Select("vulkan_system", "plain::stress")],
    ),
    Suite::new(
        "stress on simulated cuda",
        Simulated("cuda"),
        &[C_COMPILER],
        &[Select("cuda_system", "simulated::stress")],
    ),
    Suite::new(
        "stress on simulated amdgpu",
        Simulated("amdgpu"),
        &[CLANG],
        &[Select("hip_system", "simulated::stress")],
    ),
    Suite::new(
        "stress on simulated l0",
        Simulated("l0"),
        &[LEVEL_ZERO_LOADER, POCL],
        &[Select("l0_system", "simulated::stress")],
    ),
    Suite::new(
        "a halo exchange under mpirun",
        General,
        &[CLANG, MPI],
        &[Run(other_builds::halo_example)],
    )
    .heavy(),
    Suite::new("the manual's crate graph", General, &[], &[Select("workspace", "crate_table::")]),
    Suite::new(
        "the manual's links and commands",
        General,
        &[C_TOOLS, CLANG, FLANG, GLSLANG, OPENMP, LLVM_OFFLOAD],
        &[Select("workspace", "manual::")],
    )
    .heavy(),
    Suite::new(
        "the packages, from outside the checkout",
        General,
        &[C_TOOLS],
        &[Select("workspace", "packages::")],
    )
    .heavy(),
    Suite::new(
        "Python's lint and types",
        General,
        &[PYTHON_CHECKERS],
        &[Select("workspace", "python_checks::")],
    ),
    Suite::new(
        "the Python wheel, with NumPy, Numba and CuPy",
        General,
        &[MATURIN, PYTHON_LIBRARIES],
        &[Select("workspace", "wheel::")],
    )
    .heavy(),
    Suite::new(
        "the Python wheel, with PyTorch",
        General,
        &[C_TOOLS, MATURIN, PYTORCH],
        &[Select("workspace", "pytorch::")],
    ),
    Suite::new(
        "host",
        Software("host"),
        &[C_COMPILER],
        &[
            Select("on_the_host", "::native::"),
            Select("on_the_host", "::discrete::"),
            Select("examples", "host::"),
        ],
    ),
    Suite::new(
        "vulkan",
        Software("vulkan"),
        &[LAVAPIPE],
        &[Select("vulkan_system", "plain::conformance"), Select("examples", "vulkan::")],
    ),
    Suite::new(
        "generated SPIR-V, under its validator and on vulkan",
        Software("vulkan"),
        &[LAVAPIPE, SPIRV_TOOLS],
        &[Select("spirv", "both_dialects_are_valid"), Select("spirv", "vulkan::")],
    ),
    Suite::new(
        "generated SPIR-V on simulated l0",
        Simulated("l0"),
        &[LEVEL_ZERO_LOADER, POCL],
        &[Select("spirv", "simulated_l0::")],
    ),
    Suite::new(
        "random kernels on vulkan",
        Software("vulkan"),
        &[LAVAPIPE],
        &[Select("operations", "vulkan::"), Select("random_kernels", "vulkan::")],
    ),
    Suite::new(
        "random kernels, under GPU-assisted validation",
        Software("vulkan"),
        &[LAVAPIPE, NEWER_VALIDATION_LAYER],
        &[Select("random_kernels", "validated::")],
    ),
    Suite::new(
        "random kernels, judged by spirv-val",
        Software("vulkan"),
        &[SPIRV_TOOLS],
        &[Select("operations", "spirv_val::"), Select("random_kernels", "spirv_val::")],
    ),
    Suite::new(
        "random kernels, judged by ptxas",
        Simulated("cuda"),
        &[NVIDIA_TOOLS],
        &[Select("operations", "ptxas::"), Select("random_kernels", "ptxas::")],
    ),
    Suite::new(
        "random kernels on simulated cuda",
        Simulated("cuda"),
        &[],
        &[Select("operations", "simulated_cuda::"), Select("random_kernels", "simulated_cuda::")],
    ),
    Suite::new(
        "random kernels on simulated amdgpu",
        Simulated("amdgpu"),
        &[CLANG],
        &[
            Select("operations", "simulated_amdgpu::"),
            Select("random_kernels", "simulated_amdgpu::"),
        ],
    ),
    Suite::new(
        "random kernels on simulated l0",
        Simulated("l0"),
        &[LEVEL_ZERO_LOADER, POCL],
        &[Select("operations", "simulated_l0::"), Select("random_kernels", "simulated_l0::")],
    ),
    Suite::new(
        "the algorithms on vulkan",
        Software("vulkan"),
        &[LAVAPIPE],
        &[Select("algorithms", "vulkan::")],
    ),
    Suite::new(
        "the algorithms on simulated cuda",
        Simulated("cuda"),
        &[NVIDIA_TOOLS],
        &[Select("algorithms", "simulated_cuda::")],
    ),
    Suite::new(
        "the algorithms on simulated amdgpu",
        Simulated("amdgpu"),
        &[CLANG],
        &[Select("algorithms", "simulated_amdgpu::")],
    ),
    Suite::new(
        "the algorithms on simulated l0",
        Simulated("l0"),
        &[LEVEL_ZERO_LOADER, POCL],
        &[Select("algorithms", "simulated_l0::")],
    ),
    Suite::new(
        "vulkan, under synchronization validation",
        Software("vulkan"),
        &[LAVAPIPE, VALIDATION_LAYER],
        &[
            Select("vulkan_system", "synchronization_validation::"),
            Select("lang", "core_validation::"),
        ],
    ),
    Suite::new(
        "vulkan, under GPU-assisted validation",
        Software("vulkan"),
        &[LAVAPIPE, NEWER_VALIDATION_LAYER],
        &[
            Select("vulkan_system", "gpu_assisted_validation::"),
            Select("lang", "gpu_assisted_validation::"),
        ],
    ),
    Suite::new(
        "vulkan, behind a strict loader",
        Software("vulkan"),
        &[C_COMPILER, LAVAPIPE],
        &[Select("vulkan_system", "strict_loader::")],
    ),
    Suite::new(
        "the histogram, from its own PTX",
        Simulated("cuda"),
        &[C_COMPILER],
        &[Select("examples", "simulated_cuda::")],
    ),
    Suite::new(
        "the histogram, from its own SPIR-V",
        Simulated("l0"),
        &[LEVEL_ZERO_LOADER, POCL],
        &[Select("examples", "simulated_l0::")],
    ),
    Suite::new(
        "the histogram, from its own source",
        Simulated("amdgpu"),
        &[CLANG],
        &[Select("examples", "simulated_amdgpu::")],
    ),
    Suite::new(
        "C kernels as PTX",
        Simulated("cuda"),
        PORTABLE,
        &[Run(|sh| portable::c_kernels(sh, "cuda"))],
    ),
    Suite::new(
        "C kernels as PTX, in other orders",
        Simulated("cuda"),
        PORTABLE,
        &[Run(portable::in_other_orders)],
    ),
    Suite::new(
        "C kernels as SPIR-V",
        Simulated("l0"),
        PORTABLE_ON_L0,
        &[Run(|sh| portable::c_kernels(sh, "l0"))],
    ),
    Suite::new(
        "cuda, simulated",
        Simulated("cuda"),
        &[CLANG, GLSLANG],
        &[
            Select("cuda_system", "simulated::conformance"),
            Run(|sh| portable::simulated(sh, "cuda")),
        ],
    ),
    Suite::new(
        "cuda, against NVIDIA's header, stub and ptxas",
        Simulated("cuda"),
        &[CLANG, C_TOOLS, NVIDIA_TOOLS],
        &[Select("cuda_system", "nvidia::")],
    ),
    Suite::new(
        "generated PTX, judged by ptxas",
        Simulated("cuda"),
        &[NVIDIA_TOOLS],
        &[Select("ptx_and_hip", "ptxas::"), Select("lang", "ptxas::")],
    ),
    Suite::new(
        "generated HIP source, judged by clang and hiprtc",
        Simulated("amdgpu"),
        &[CLANG, HIP],
        &[
            Select("ptx_and_hip", "clang::"),
            Select("ptx_and_hip", "hiprtc::"),
            Select("lang", "clang::"),
        ],
    ),
    Suite::new(
        "LLVM's liboffload on the simulator",
        Simulated("cuda"),
        &[C_COMPILER, LLVM_OFFLOAD],
        &[Select("llvm_client", "llvm")],
    ),
    Suite::new("cuda, on a GPU", Hardware("cuda"), PORTABLE, &[Run(|sh| gpu::run(sh, "cuda"))]),
    Suite::new(
        "amdgpu, simulated",
        Simulated("amdgpu"),
        &[CLANG, GLSLANG],
        &[
            Select("hip_system", "simulated::conformance"),
            Select("hip_system", "simulated::source"),
            Run(|sh| portable::simulated(sh, "amdgpu")),
        ],
    ),
    Suite::new(
        "amdgpu, against Debian's HIP",
        Simulated("amdgpu"),
        &[C_TOOLS, HIP],
        &[Select("hip_system", "debian::"), Run(other_builds::linked_hip)],
    )
    .heavy(),
    Suite::new(
        "amdgpu, on a GPU",
        Hardware("amdgpu"),
        PORTABLE,
        &[Run(|sh| gpu::run(sh, "amdgpu"))],
    ),
    Suite::new(
        "l0, simulated",
        Simulated("l0"),
        PORTABLE_ON_L0,
        &[Select("l0_system", "simulated::conformance"), Run(|sh| portable::simulated(sh, "l0"))],
    ),
    Suite::new(
        "l0, simulated under Intel's validation layer",
        Simulated("l0"),
        &[C_COMPILER, LEVEL_ZERO_CHECKERS, POCL],
        &[Select("l0_system", "validation::")],
    ),
    Suite::new(
        "l0, on Intel's driver without hardware",
        Simulated("l0"),
        &[LEVEL_ZERO_LOADER, INTEL_DRIVER],
        &[Select("l0_system", "intel::"), Select("spirv", "intel::")],
    ),
    Suite::new(
        "Rust kernels, judged by spirv-val and Intel's compiler",
        Simulated("l0"),
        &[INTEL_DRIVER, LEVEL_ZERO_LOADER, POCL, SPIRV_TOOLS],
        &[Select("lang", "intel::")],
    ),
    Suite::new("l0, on a GPU", Hardware("l0"), PORTABLE, &[Run(|sh| gpu::run(sh, "l0"))]),
];
