//! The C tests in `capi/liboffload/tests`, on each back end and beside LLVM's library.

use crate::needs::{LLVM, conda_folder};
use crate::openmp;
use crate::shared::{program, scratch};
use crate::shell::{Run, command, root};
use crate::simulator::Simulator;
use anyhow::{Result, ensure};
use offload_build::{Compiler, Target};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const KERNEL: &str = "capi/liboffload/examples/kernels/scale_add.c";
/// Its table of LLVM's faults names the cases that must fail there.
const MANUAL: &str = "docs/c-api.md";

struct Rig {
    dist: PathBuf,
    folder: PathBuf,
    simulator: Option<Simulator>,
}

impl Rig {
    fn new(simulator: Option<Simulator>) -> Result<Self> {
        let rig = Self { dist: crate::dist::build()?, folder: scratch("liboffload")?, simulator };
        compile(&rig.folder.join("cases"), &case_files())?;
        compile(&rig.folder.join("example"), &["capi/liboffload/examples/scale_add.c".into()])
            .map(|()| rig)
    }

    fn image(&self, backend: &str) -> Result<PathBuf> {
        let path = self.folder.join(backend);
        fs::write(&path, image(backend)?)?;
        Ok(path)
    }

    fn launcher(&self, program: impl AsRef<Path>, is_ours: bool) -> Command {
        let mut run = command(if is_ours { "timeout 120" } else { "timeout 10" });
        if let Some(simulator) = &self.simulator {
            // LLVM counts on a real driver's habit of staging pageable memory at once.
            let switch =
                if is_ours { "OFFLOAD_SIM_CHECK_LEAKS" } else { "OFFLOAD_SIM_BLOCK_PAGEABLE" };
            simulator.host(&mut run).env(switch, "1");
        }
        if is_ours {
            run.arg(self.dist.join("bin/offloadctl")).args(["run", "--"]);
        }
        run.arg(self.folder.join(program));
        run
    }

    /// `faults` is `None` for our library.
    fn cases(&self, backend: &str, image: &Path, faults: Option<&str>) -> Result<()> {
        let names = String::from_utf8(self.launcher("cases", true).quietly()?.stdout)?;
        let mut surprises = 0;
        for name in names.lines() {
            let mut case = self.launcher("cases", faults.is_none());
            if name == "two_devices_never_share_an_address" {
                case.env("OFFLOAD_SIM_EQUAL_ADDRESSES", "1");
            }
            let is_fault = faults.is_some_and(|manual| manual.contains(&format!("`{name}`")));
            let verdict = match (case.arg(backend).arg(image).arg(name).quietly(), is_fault) {
                (Ok(output), false) if output.stdout.starts_with(b"skipped") => {
                    String::from_utf8(output.stdout)?
                }
                (Ok(_), false) => "ok".into(),
                (Err(_), true) => "fails, as documented".into(),
                (Ok(_), true) => format!("FAILED: it passes, and {MANUAL} says that it does not"),
                (Err(why), false) => format!("FAILED: {why}"),
            };
            surprises += usize::from(verdict.starts_with("FAILED"));
            println!("{backend}{}: {name} ... {verdict}", faults.map_or("", |_| " on LLVM's"));
        }
        ensure!(surprises == 0 && !names.is_empty(), "{surprises} case(s) failed on {backend}");
        Ok(())
    }

    fn test(&self, backend: &str) -> Result<()> {
        let image = self.image(backend)?;
        let printed = self.launcher("example", true).arg(&image).quietly()?.stdout;
        ensure!(printed.ends_with(b" 0 of 10000 results are wrong\n"), "no device ran the example");
        self.cases(backend, &image, None)
    }
}

pub fn case_files() -> [String; 5] {
    ["rig", "devices", "memory", "queues", "programs"]
        .map(|name| format!("capi/liboffload/tests/{name}.c"))
}

pub fn compile(program: &Path, sources: &[String]) -> Result<()> {
    let mut build = command("cc -g -Wall -Wextra -Werror -pthread -o");
    with_llvm(build.arg(program).args(sources)).run()
}

/// The example's kernel.
pub fn image(backend: &str) -> Result<Vec<u8>> {
    let (target, extension) = match backend {
        "host" => (Target::Host, "c"),
        "cuda" => (Target::cuda(), "c"),
        "amdgpu" => (Target::amd(), "c"),
        "l0" => (Target::LevelZero, "c"),
        _ => (Target::Vulkan, "comp"),
    };
    Ok(Compiler::new().compile(root().join(KERNEL).with_extension(extension), &target)?)
}

fn with_llvm(build: &mut Command) -> &mut Command {
    build.args([format!("-I{LLVM}/include"), format!("-L{LLVM}/lib")]);
    build.arg(format!("-Wl,--enable-new-dtags,-rpath,{LLVM}/lib")).arg("-lLLVMOffload")
}

pub fn on_the_machine() -> Result<()> {
    let rig = Rig::new(None)?;
    crate::dist::check_exports(&rig.dist, "libLLVMOffload.so.22.1", &[])?;
    let declarations = rig.folder.join("declarations.c");
    let mut print = program("header_checks")?;
    print.stdout(fs::File::create(&declarations)?).run()?;
    command(&format!("cc -fsyntax-only -I{LLVM}/include")).arg(declarations).run()?;
    ["host", "vulkan"].into_iter().try_for_each(|backend| rig.test(backend))?;

    let listing = rig.launcher(format!("{LLVM}/bin/llvm-offload-device-info"), true).quietly()?;
    let listing = String::from_utf8(listing.stdout)?;
    ensure!(
        listing.contains("llvmpipe") && listing.contains("HOST"),
        "LLVM's tool says: {listing}"
    );

    let mut traced = rig.launcher("cases", true);
    traced.env("OFFLOAD_TRACE", "1").arg("host").arg(rig.folder.join("host"));
    let trace = String::from_utf8(traced.arg("twins_take_a_location").quietly()?.stderr)?;
    let line =
        "---> olMemFree(pointer = 0x0) in caller at file.c:12:3 -> OL_ERRC_INVALID_NULL_POINTER";
    ensure!(trace.starts_with("---> olInit() -> OL_SUCCESS\n") && trace.contains(line), "{trace}");

    let (source, both) =
        (root().join("capi/liboffload/tests/beside_openmp/main.c"), rig.folder.join("both"));
    with_llvm(openmp::for_cpu(&mut openmp::clang(&source, &both))).run()?;
    let said = String::from_utf8(openmp::launcher(&both, Some(&rig.dist)).quietly()?.stderr)?;
    ensure!(said.lines().count() == 1 && said.contains("foreign"), "libomptarget said: {said}");
    Ok(())
}

pub fn simulated(backend: &str) -> Result<()> {
    Rig::new(Some(Simulator::for_backend(backend)?))?.test(backend)
}

/// With a cubin, which is all that LLVM's library loads.
pub fn beside_llvm() -> Result<()> {
    let rig = Rig::new(Some(Simulator::with_stand_ins()?))?;
    let cubin = rig.folder.join("cubin");
    let mut ptxas = Command::new(conda_folder("cuda").join("bin/ptxas"));
    ptxas.args(["-arch", "sm_90", "-o"]).arg(&cubin).arg(rig.image("cuda")?).run()?;
    rig.cases("cuda", &cubin, None)?;
    rig.cases("cuda", &cubin, Some(&fs::read_to_string(root().join(MANUAL))?))
}
