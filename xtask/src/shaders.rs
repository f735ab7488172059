//! `cargo xtask shaders`. The compiled files are committed, so that building needs only Rust.

use crate::shell::{Run, command, root};
use anyhow::Result;

const FOLDERS: [&str; 2] = ["offload-rt/examples/histogram", "testing/conformance/kernels/vulkan"];

/// Compiles each `NAME.comp` to `NAME.spv`, with the entry point `NAME`.
pub fn compile() -> Result<()> {
    for folder in FOLDERS {
        for entry in std::fs::read_dir(root().join(folder))? {
            let source = entry?.path();
            if let Some(name) =
                source.file_stem().filter(|_| source.extension() == Some("comp".as_ref()))
            {
                let mut compiler = command(
                    "glslangValidator --quiet --target-env vulkan1.2 --source-entrypoint main -e",
                );
                compiler
                    .arg(name)
                    .arg("-o")
                    .arg(source.with_extension("spv"))
                    .arg(&source)
                    .run()?;
            }
        }
    }
    Ok(())
}
