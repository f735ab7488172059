//! `cargo xtask test`.

use crate::backends::{self, c_kernels, histogram, on_a_gpu, on_the_machine, simulated};
use crate::needs::{self, *};
use crate::shared::{WHOLE_WORKSPACE, outside_cargo};
use crate::shell::{Run, command, target_dir};
use crate::{
    cluster, diagnostics, level_zero, liboffload, manual, openmp, package, runner, stress, vendors,
    vulkan,
};
use Rig::{General, Hardware, NoDevice, Software};
use anyhow::{Context, Result, bail, ensure};

#[derive(clap::Args)]
pub struct Options {
    /// Tests only this back end, and fails with the reason if it has no device
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,
    /// Uses simulated drivers in place of GPUs
    #[arg(long)]
    sim: bool,
    /// Runs only the suites whose names contain this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// First installs what the tests need, with apt-get
    #[arg(long)]
    setup: bool,
}

/// What a suite runs on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rig {
    /// No back end in particular.
    General,
    /// What every machine has, or can install.
    Software(&'static str),
    /// A simulated driver, or a vendor's files.
    NoDevice(&'static str),
    /// A GPU. It runs only if it is asked for.
    Hardware(&'static str),
}

struct Suite {
    name: &'static str,
    rig: Rig,
    needs: &'static [Need],
    run: fn() -> Result<()>,
    /// It compiles much, or otherwise keeps several cores busy.
    is_heavy: bool,
}

const fn suite(
    name: &'static str,
    rig: Rig,
    needs: &'static [Need],
    run: fn() -> Result<()>,
) -> Suite {
    Suite { name, rig, needs, run, is_heavy: false }
}

const fn heavy(
    name: &'static str,
    rig: Rig,
    needs: &'static [Need],
    run: fn() -> Result<()>,
) -> Suite {
    Suite { is_heavy: true, ..suite(name, rig, needs, run) }
}

const C_API: &[Need] = &[C_COMPILER, CLANG, GLSLANG, LAVAPIPE, LLVM_OFFLOAD, OPENMP];
const PORTABLE: &[Need] = &[CLANG, GLSLANG, LIBCLC];

/// The heavy ones go first. Otherwise they start in this order.
const SUITES: &[Suite] = &[
    heavy("unit, model, compile-fail and documentation tests", General, &[C_COMPILER], || {
        command(&format!("cargo test --no-fail-fast {WHOLE_WORKSPACE}"))
            .env_remove("OFFLOAD_DEVICE")
            .run()
    }),
    heavy("the arena without std", General, &[], || {
        command("cargo test -p offload-mem --no-default-features --test arena").run()
    }),
    suite("the shell scripts' lint", General, &[SHELLCHECK], || {
        command("shellcheck .ci/run xtask/run.sh").run()
    }),
    heavy("the pool and the queues under loom", General, &[], loom),
    heavy("the pool's C API and example", General, &[C_TOOLS], crate::c_tests::pool),
    heavy("the arena over wgpu buffers", General, &[LAVAPIPE], wgpu_example),
    heavy(
        "kernels that are written once",
        General,
        &[CLANG, GLSLANG, LAVAPIPE, LIBCLC],
        backends::written_once,
    ),
    heavy(
        "OpenMP programs on LLVM's libomptarget and ours",
        General,
        &[CLANG, C_TOOLS, OPENMP, LLVM_OFFLOAD],
        openmp::programs,
    ),
    heavy(
        "OpenMP programs in Fortran, on both libraries",
        General,
        &[CLANG, FLANG, OPENMP, LLVM_OFFLOAD],
        openmp::fortran_programs,
    ),
    suite(
        "OpenMP on the simulator, beside LLVM's",
        NoDevice("cuda"),
        &[CLANG, OPENMP, LLVM_OFFLOAD, NVIDIA_TOOLS],
        openmp::on_the_simulator,
    ),
    suite(
        "the pool's C API on simulated cuda and amdgpu",
        NoDevice("cuda"),
        &[C_TOOLS],
        crate::c_tests::pool_on_the_simulator,
    ),
    suite("the C API on the host and Vulkan", General, C_API, liboffload::on_the_machine),
    suite("the C API on simulated cuda", NoDevice("cuda"), C_API, || liboffload::simulated("cuda")),
    suite("the C API on simulated amdgpu", NoDevice("amdgpu"), C_API, || {
        liboffload::simulated("amdgpu")
    }),
    suite(
        "the C API on simulated l0",
        NoDevice("l0"),
        &[CLANG, LLVM_OFFLOAD, LEVEL_ZERO_LOADER, POCL],
        || liboffload::simulated("l0"),
    ),
    suite(
        "the C API beside LLVM's",
        NoDevice("cuda"),
        &[CLANG, LLVM_OFFLOAD, NVIDIA_TOOLS],
        liboffload::beside_llvm,
    ),
    suite("diagnostics on the host and Vulkan", General, C_API, diagnostics::on_the_machine),
    suite("diagnostics in a browser", General, &[CHROMIUM], diagnostics::in_a_browser),
    suite("diagnostics on simulated cuda", NoDevice("cuda"), C_API, || {
        diagnostics::simulated("cuda")
    }),
    suite("diagnostics on simulated amdgpu", NoDevice("amdgpu"), &[CLANG, GLSLANG], || {
        diagnostics::simulated("amdgpu")
    }),
    suite(
        "diagnostics on simulated l0",
        NoDevice("l0"),
        &[CLANG, GLSLANG, LEVEL_ZERO_LOADER, POCL],
        || diagnostics::simulated("l0"),
    ),
    suite("stress on the host", Software("host"), &[C_COMPILER], || stress::briefly("host")),
    suite("stress on vulkan", Software("vulkan"), &[LAVAPIPE], || stress::briefly("vulkan")),
    suite("stress on simulated cuda", NoDevice("cuda"), &[CLANG], || stress::briefly("cuda")),
    suite("stress on simulated amdgpu", NoDevice("amdgpu"), &[CLANG], || stress::briefly("amdgpu")),
    suite("stress on simulated l0", NoDevice("l0"), &[LEVEL_ZERO_LOADER, POCL], || {
        stress::briefly("l0")
    }),
    heavy("a halo exchange under mpirun", General, &[CLANG, MPI], cluster::halo),
    suite("the manual's crate graph", General, &[], manual::crate_graph),
    heavy(
        "the manual's links and commands",
        General,
        &[C_TOOLS, CLANG, FLANG, GLSLANG, OPENMP, LLVM_OFFLOAD],
        manual::links_and_snippets,
    ),
    heavy(
        "the packages, from outside the checkout",
        General,
        &[C_TOOLS],
        package::as_users_get_them,
    ),
    suite("host", Software("host"), &[C_COMPILER], || on_the_machine("host")),
    suite("vulkan", Software("vulkan"), &[LAVAPIPE], || on_the_machine("vulkan")),
    suite(
        "vulkan, under synchronization validation",
        Software("vulkan"),
        &[LAVAPIPE, VALIDATION_LAYER],
        vulkan::with_synchronization_validation,
    ),
    suite(
        "vulkan, under GPU-assisted validation",
        Software("vulkan"),
        &[LAVAPIPE, NEWER_VALIDATION_LAYER],
        vulkan::with_gpu_assisted_validation,
    ),
    suite(
        "vulkan, behind a strict loader",
        Software("vulkan"),
        &[C_COMPILER, LAVAPIPE],
        vulkan::behind_a_strict_loader,
    ),
    suite("the histogram, from its own PTX", NoDevice("cuda"), &[C_COMPILER], || histogram("cuda")),
    suite("the histogram, from its own SPIR-V", NoDevice("l0"), &[LEVEL_ZERO_LOADER, POCL], || {
        histogram("l0")
    }),
    suite("the histogram, from a stand-in", NoDevice("amdgpu"), &[CLANG], || histogram("amdgpu")),
    suite("C kernels as PTX", NoDevice("cuda"), PORTABLE, || c_kernels("cuda")),
    suite(
        "C kernels as PTX, in other orders",
        NoDevice("cuda"),
        PORTABLE,
        backends::in_other_orders,
    ),
    suite(
        "C kernels as SPIR-V",
        NoDevice("l0"),
        &[CLANG, GLSLANG, LEVEL_ZERO_LOADER, POCL],
        || c_kernels("l0"),
    ),
    suite("cuda, simulated", NoDevice("cuda"), &[CLANG, GLSLANG], || simulated("cuda")),
    suite(
        "cuda, against NVIDIA's header, stub and ptxas",
        NoDevice("cuda"),
        &[CLANG, C_TOOLS, NVIDIA_TOOLS],
        vendors::nvidia,
    ),
    suite(
        "LLVM's liboffload on the simulator",
        NoDevice("cuda"),
        &[CLANG, LLVM_OFFLOAD],
        vendors::llvm_drives_the_simulator,
    ),
    suite("cuda, on a GPU", Hardware("cuda"), PORTABLE, || on_a_gpu("cuda")),
    suite("amdgpu, simulated", NoDevice("amdgpu"), &[CLANG, GLSLANG], || simulated("amdgpu")),
    heavy("amdgpu, against Debian's HIP", NoDevice("amdgpu"), &[C_TOOLS, HIP], vendors::amd),
    suite("amdgpu, on a GPU", Hardware("amdgpu"), PORTABLE, || on_a_gpu("amdgpu")),
    suite("l0, simulated", NoDevice("l0"), &[CLANG, GLSLANG, LEVEL_ZERO_LOADER, POCL], || {
        simulated("l0")
    }),
    suite(
        "l0, simulated under Intel's validation layer",
        NoDevice("l0"),
        &[C_COMPILER, LEVEL_ZERO_CHECKERS, POCL],
        level_zero::under_validation,
    ),
    suite(
        "l0, on Intel's driver without hardware",
        NoDevice("l0"),
        &[LEVEL_ZERO_LOADER, INTEL_DRIVER],
        level_zero::on_intels_driver,
    ),
    suite("l0, on a GPU", Hardware("l0"), PORTABLE, || on_a_gpu("l0")),
];

impl Rig {
    fn backend(self) -> Option<&'static str> {
        match self {
            General => None,
            Software(name) | NoDevice(name) | Hardware(name) => Some(name),
        }
    }
}

impl Options {
    fn selects(&self, suite: &Suite) -> bool {
        let is_wanted = self.backend.is_none() || suite.rig.backend() == self.backend.as_deref();
        is_wanted
            && self.only.as_ref().is_none_or(|part| suite.name.contains(part))
            && match suite.rig {
                General | Software(_) => !self.sim,
                NoDevice(_) => self.sim || self.backend.is_none(),
                Hardware(_) => !self.sim && self.backend.is_some(),
            }
    }
}

fn loom() -> Result<()> {
    let mut test = command("cargo test -p offload-mem -p offload-queue --test loom");
    test.env("RUSTFLAGS", "--cfg loom").env("CARGO_TARGET_DIR", target_dir().join("loom")).run()
}

fn wgpu_example() -> Result<()> {
    outside_cargo("run --locked --manifest-path examples/wgpu-arena/Cargo.toml", "wgpu").run()
}

/// Runs one suite in this process.
pub fn run_here(name: &str) -> Result<()> {
    let suite = SUITES.iter().find(|suite| suite.name == name).context("there is no such suite")?;
    let result = (suite.run)();
    runner::report(&result)?;
    result
}

pub fn run(options: &Options) -> Result<()> {
    let wanted = options.backend.as_deref();
    let suites = Vec::from_iter(SUITES.iter().filter(|suite| options.selects(suite)));
    if suites.is_empty() {
        let mut known = Vec::from_iter(SUITES.iter().filter_map(|suite| suite.rig.backend()));
        known.sort_unstable();
        known.dedup();
        let known = known.join(", ");
        bail!(
            "no suite matches; the back ends are {known}, and all but host and vulkan take --sim"
        );
    }
    if options.setup {
        needs::install(&needs::unmet(suites.iter().flat_map(|suite| suite.needs)))?;
    }

    let in_ci = std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&&*value));
    let may_leave_out = wanted.is_none() && !in_ci;
    let (mut summary, mut heavy, mut light) = (Vec::new(), Vec::new(), Vec::new());
    for Suite { name, needs, is_heavy, .. } in suites {
        let unmet = needs::unmet(*needs);
        let names = Vec::from_iter(unmet.iter().map(|need| need.name)).join(" ");
        if unmet.is_empty() && *is_heavy {
            heavy.push(*name);
        } else if unmet.is_empty() {
            light.push(*name);
        } else if may_leave_out || unmet.iter().all(|need| need.other_installer.is_some()) {
            summary.push(format!("left out  {name}: needs {names}; --setup installs it"));
        } else {
            summary.push(format!("FAILED    {name}: needs {names}; --setup installs it"));
        }
    }
    for (name, result) in runner::run_all(&heavy, &light)? {
        summary.push(match result {
            Ok(()) => format!("passed    {name}"),
            Err(error) => format!("FAILED    {name}: {error:#}"),
        });
    }
    if wanted.is_none() && options.only.is_none() {
        summary
            .push("left out  real NVIDIA, AMD and Intel GPUs: --backend=NAME runs on one".into());
    }
    // Failures last, where the end of a log shows them.
    summary.sort_by_key(|line| (line.starts_with("FAILED"), line.starts_with("left out")));
    let failures = summary.iter().filter(|line| line.starts_with("FAILED")).count();
    println!("\n{}", summary.join("\n"));
    ensure!(failures == 0, "{failures} suite(s) failed");
    Ok(())
}
