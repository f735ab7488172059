//! `cargo xtask kernels`. The compiled files are committed, so that building needs only Rust.

use anyhow::Result;
use offload_build::{Compiler, Target};
use offload_testkit::kernels::WITH_COMMITTED_IMAGES;
use offload_testkit::workspace::root;
use std::path::Path;
use xshell::{Shell, cmd};

const GLSL_FOLDERS: [&str; 4] = [
    "benches/src/kernels/glsl",
    "testing/conformance/kernels/vulkan",
    "offload-cli/kernels",
    "offload-vulkan/kernels",
];

fn compile_glsl(sh: &Shell, target: &str, source: &Path, extension: &str) -> Result<()> {
    let (name, image) = (source.file_stem().unwrap_or_default(), source.with_extension(extension));
    let compiler = cmd!(sh, "glslangValidator --quiet --target-env {target} -o {image} {source}");
    Ok(compiler.args(["--source-entrypoint", "main", "-e"]).arg(name).run()?)
}

/// Compiles each `NAME.c` for its devices, and each `NAME.comp` to `NAME.spv` with the entry point `NAME`.
pub fn compile(sh: &Shell) -> Result<()> {
    let targets =
        [(Target::cuda(), "ptx"), (Target::amd(), "hsaco"), (Target::LevelZero, "l0.spv")];
    for source in WITH_COMMITTED_IMAGES.map(|source| root().join(source)) {
        for (target, extension) in &targets {
            let image = Compiler::new().flag("-Wall").flag("-Werror").compile(&source, target)?;
            sh.write_file(source.with_extension(extension), image)?;
        }
    }
    for arch in ["x86_64", "aarch64"] {
        let source = root().join("offload-cli/kernels/region.c");
        let image = source.with_extension(format!("{arch}.elf"));
        cmd!(sh, "clang-22 --target={arch}-linux-gnu -O1 -ffreestanding -nostdlib -shared -fPIC -fuse-ld=lld -s {source} -o {image}").run()?;
    }
    for folder in GLSL_FOLDERS {
        for source in sh.read_dir(folder)? {
            if source.extension() == Some("comp".as_ref()) {
                compile_glsl(sh, "vulkan1.2", &source, "spv")?;
            }
        }
    }
    let saxpy = root().join("testing/conformance/kernels/vulkan/saxpy.comp");
    compile_glsl(sh, "vulkan1.0", &saxpy, "v1_0.spv")
}
