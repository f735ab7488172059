//! `cargo xtask shaders`. The compiled files are committed, so that building needs only Rust.

use crate::shell::{Run, command, root};
use anyhow::Result;
use std::path::Path;

const FOLDERS: [&str; 2] = ["offload-rt/examples/histogram", "testing/conformance/kernels/vulkan"];

fn compile_for(target: &str, source: &Path, extension: &str) -> Result<()> {
    let mut compiler = command("glslangValidator --quiet --source-entrypoint main --target-env");
    compiler.arg(target).arg("-e").args(source.file_stem());
    compiler.arg("-o").arg(source.with_extension(extension)).arg(source).run()
}

/// Compiles each `NAME.comp` to `NAME.spv`, with the entry point `NAME`.
pub fn compile() -> Result<()> {
    for folder in FOLDERS {
        for entry in std::fs::read_dir(root().join(folder))? {
            let source = entry?.path();
            if source.extension() == Some("comp".as_ref()) {
                compile_for("vulkan1.2", &source, "spv")?;
            }
        }
    }
    compile_for("vulkan1.0", &root().join(FOLDERS[1]).join("saxpy.comp"), "v1_0.spv")?;
    Ok(())
}
