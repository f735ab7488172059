//! `cargo xtask kernels`. The compiled files are committed, so that building needs only Rust.

use crate::shell::{Run, command, root};
use anyhow::Result;
use offload_build::{Compiler, Target};
use std::path::Path;

pub const HISTOGRAM: &str = "offload-rt/examples/histogram/histogram.c";
pub const SELF_TEST: &str = "offload-cli/kernels/advance.c";
pub const SOURCES: [&str; 3] = [HISTOGRAM, SELF_TEST, "testing/conformance/kernels/gpu.c"];
const GLSL_FOLDERS: [&str; 4] = [
    "offload-rt/examples/histogram",
    "testing/conformance/kernels/vulkan",
    "offload-cli/kernels",
    "offload-vulkan/kernels",
];

fn compile_glsl(target: &str, source: &Path, extension: &str) -> Result<()> {
    let mut compiler = command("glslangValidator --quiet --source-entrypoint main --target-env");
    compiler.arg(target).arg("-e").args(source.file_stem());
    compiler.arg("-o").arg(source.with_extension(extension)).arg(source).run()
}

/// Compiles each `NAME.c` for the GPUs, and each `NAME.comp` to `NAME.spv` with the entry point `NAME`.
pub fn compile() -> Result<()> {
    let targets =
        [(Target::cuda(), "ptx"), (Target::amd(), "hsaco"), (Target::LevelZero, "l0.spv")];
    for source in SOURCES.map(|source| root().join(source)) {
        for (target, extension) in &targets {
            let image = Compiler::new().flag("-Wall").flag("-Werror").compile(&source, target)?;
            std::fs::write(source.with_extension(extension), image)?;
        }
    }
    for folder in GLSL_FOLDERS {
        for entry in std::fs::read_dir(root().join(folder))? {
            let source = entry?.path();
            if source.extension() == Some("comp".as_ref()) {
                compile_glsl("vulkan1.2", &source, "spv")?;
            }
        }
    }
    compile_glsl("vulkan1.0", &root().join(GLSL_FOLDERS[1]).join("saxpy.comp"), "v1_0.spv")
}
