//! Checks against NVIDIA's, AMD's and LLVM's own files, none of which needs a GPU.

use crate::backends::{conformance, obstacle};
use crate::needs::{DEBIAN_HIP, LLVM, conda_folder};
use crate::shared::{program, scratch};
use crate::shell::{Run, command, root};
use crate::simulator::Simulator;
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;

/// Compiles what the back end assumes of its driver against the header in `include`.
fn check_declarations(backend: &str, library: &Path, include: &Path) -> Result<()> {
    let folder = scratch("declarations")?;
    let (source, checker) = (folder.join("declarations.cc"), folder.join("declarations"));
    let mut print = program("declarations")?;
    print.arg(backend).arg(library).stdout(std::fs::File::create(&source)?).run()?;
    command("c++ -std=c++17 -w -I").arg(include).arg(source).arg("-o").arg(&checker).run()?;
    Command::new(checker).run()
}

fn expect_reason(suite: &mut Command, part: &str) -> Result<()> {
    // A machine that has such a GPU gives none.
    let reason = obstacle(suite)?;
    ensure!(
        reason.as_ref().is_none_or(|reason| reason.contains(part)),
        "{reason:?} lacks {part:?}"
    );
    Ok(())
}

pub fn nvidia() -> Result<()> {
    let tools = conda_folder("cuda");
    let files = tools.join(format!("targets/{}-linux", std::env::consts::ARCH));
    let (stub, named) = (files.join("lib/stubs/libcuda.so"), scratch("cuda-stub")?);
    check_declarations("cuda", &stub, &files.join("include"))?;
    std::os::unix::fs::symlink(&stub, named.join("libcuda.so.1"))?;
    let reason = obstacle(conformance("cuda")?.env("LD_LIBRARY_PATH", &named))?.unwrap_or_default();
    ensure!(reason.contains("only a stub"), "NVIDIA's stub gave {reason:?}");

    let simulator = Simulator::with_stand_ins()?;
    let ptx = crate::kernels::SOURCES.map(|source| root().join(source).with_extension("ptx"));
    let (cubin, fatbin) = (named.join("kernels.cubin"), named.join("kernels.fatbin"));
    for (ptx, architecture) in ptx.iter().flat_map(|ptx| [(ptx, "sm_70"), (ptx, "sm_90")]) {
        let mut ptxas = Command::new(tools.join("bin/ptxas"));
        ptxas.args(["-arch", architecture, "-o"]);
        ptxas.arg(&cubin).arg(ptx).run()?;
    }
    let mut pack = Command::new(tools.join("bin/fatbinary"));
    pack.current_dir(&named).args(["--create=kernels.fatbin", "--compress=false"]);
    pack.arg("--image3=kind=elf,sm=90,file=kernels.cubin").run()?;
    for image in [cubin, fatbin] {
        for case in ["native::wide_and", "native::bad_images", "native::wrong_argument"] {
            simulator
                .host(&mut conformance("cuda")?)
                .env("CONFORMANCE_IMAGE", &image)
                .arg(case)
                .run()?;
        }
    }
    Ok(())
}

pub fn amd() -> Result<()> {
    check_declarations(
        "amdgpu",
        Path::new("libamdhip64.so.5"),
        &Path::new(DEBIAN_HIP).join("include"),
    )?;
    expect_reason(&mut conformance("amdgpu")?, "no devices: hip")?;
    for task in ["clippy --all-targets -- -D warnings", "test --lib", "test --doc"] {
        let (task, rest) = task.split_once(' ').unwrap_or((task, ""));
        let mut linked =
            command(&format!("cargo {task} -p offload-amdgpu --features linked {rest}"));
        linked.env("HIP_PATH", DEBIAN_HIP).run()?;
    }
    Ok(())
}

/// A client that was not written with our simulator in mind.
pub fn llvm_drives_the_simulator() -> Result<()> {
    let simulator = Simulator::build()?;
    let program = scratch("llvm-client")?.join("program");
    let mut build = command("cc -Wall -Werror testing/sim-cuda/tests/llvm_client.c -o");
    build.arg(&program).args([format!("-I{LLVM}/include"), format!("-L{LLVM}/lib")]);
    build.arg(format!("-Wl,-rpath,{LLVM}/lib")).arg("-lLLVMOffload").run()?;
    simulator.host(&mut Command::new(program)).run()
}
