//! The emitters of PTX and of HIP source, on kernels that are written out by hand.

mod every_operation;
mod passes;
mod sketch;

use anyhow::Result;
use offload_amdgpu::Compiler;
use offload_ir::{Kernel, hip, ptx};
use offload_sim_ptx::Module;
use offload_testkit::compilers;
use offload_testkit::harness::Tests;
use offload_testkit::tools::{CLANG, HIP, NVIDIA_TOOLS};
use sketch::Sketch;
use std::process::ExitCode;
use xshell::Shell;

/// Each means something else in PTX or in HIP.
const AWKWARD_NAMES: [&str; 5] = ["add", "exit", "max", "new", "entry"];

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    for &(name, case) in passes::CASES {
        tests.add(&format!("passes::{name}"), &[], move |_| {
            case();
            Ok(())
        });
    }
    tests.add("interpreter::takes_every_operation", &[], |_| {
        Ok(Module::load(&ptx::emit(&every_operation::kernel("all", true))).map(drop)?)
    });
    tests.add("ptxas::takes_every_operation_and_name", &[NVIDIA_TOOLS], ptxas_takes_all);
    tests.add("clang::takes_every_operation_and_name", &[CLANG], clang_takes_all);
    tests.add("hiprtc::takes_every_operation", &[HIP], |_| hiprtc_takes_all());
    tests.run()
}

fn hiprtc_takes_all() -> Result<()> {
    // SAFETY: the library is AMD's own.
    let compiler = unsafe { Compiler::for_runtime("libamdhip64.so.5") }?;
    // The prelude must not clash with the header that hiprtc includes by itself.
    let source = hip::emit(&every_operation::kernel("max", false));
    for architecture in ["gfx90a", "gfx1030"] {
        compiler.compile(source.as_bytes(), architecture)?;
    }
    Ok(())
}

fn ptxas_takes_all(sh: &Shell) -> Result<()> {
    let mut kernels = vec![every_operation::kernel("all", true)];
    kernels.extend(passes::CASES.iter().map(|(_, case)| case()));
    kernels.extend(AWKWARD_NAMES.map(|name| Sketch::new(name).kernel));
    kernels.push(Kernel { threads: 1024, ..Sketch::new("large").kernel });
    kernels.iter().try_for_each(|kernel| compilers::check_ptx(sh, &ptx::emit(kernel)))
}

fn clang_takes_all(sh: &Shell) -> Result<()> {
    compilers::check_hip(sh, &hip::emit(&every_operation::kernel("all", false)))?;
    for name in AWKWARD_NAMES {
        compilers::compile_hip(sh, &hip::emit(&Sketch::new(name).kernel), "gfx942")?;
    }
    Ok(())
}
