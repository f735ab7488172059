//! Building programs that use LLVM's C API, liboffload.

use crate::kernels::SCALE_ADD;
use crate::output::capture;
use crate::run_folder::once;
use crate::tools::LLVM;
use crate::workspace::{root, root_shell};
use anyhow::Result;
use offload_build::{Compiler, Target};
use std::fs;
use std::path::{Path, PathBuf};
use xshell::cmd;

/// The flags that link LLVM's library, with a run path that `LD_LIBRARY_PATH` overrides.
pub fn flags() -> [String; 4] {
    [
        format!("-I{LLVM}/include"),
        format!("-L{LLVM}/lib"),
        format!("-Wl,--enable-new-dtags,-rpath,{LLVM}/lib"),
        "-lLLVMOffload".into(),
    ]
}

/// Builds a program from sources that are named from the top of the checkout.
pub fn compile(sources: &[PathBuf], program: &Path) -> Result<()> {
    let (sh, flags) = (root_shell()?, flags());
    let cc = cmd!(sh, "cc -g -Wall -Wextra -Werror -pthread -o {program} {sources...} {flags...}");
    capture(cc).map(drop)
}

/// The example, which takes the path of an [`image`].
pub fn example() -> Result<PathBuf> {
    let sources = ["capi/liboffload/examples/scale_add.c".into()];
    let folder = once("liboffload-example", |folder| compile(&sources, &folder.join("example")))?;
    Ok(folder.join("example"))
}

/// The sources of the [`cases`].
pub fn case_files() -> Result<Vec<PathBuf>> {
    let mut files = root_shell()?.read_dir("capi/liboffload/tests")?;
    files.retain(|file| file.extension() == Some("c".as_ref()));
    Ok(files)
}

/// The program of the C tests. It takes `BACKEND IMAGE CASE`, or lists the cases if given nothing.
pub fn cases() -> Result<PathBuf> {
    let folder = once("liboffload-cases", |folder| compile(&case_files()?, &folder.join("cases")))?;
    Ok(folder.join("cases"))
}

/// The example's kernel, compiled for this back end.
pub fn image(backend: &str) -> Result<PathBuf> {
    let (target, extension) = match backend {
        "host" => (Target::Host, "c"),
        "cuda" => (Target::cuda(), "c"),
        "amdgpu" => (Target::amd(), "c"),
        "l0" => (Target::LevelZero, "c"),
        _ => (Target::Vulkan, "comp"),
    };
    let source = root().join(SCALE_ADD).with_extension(extension);
    let folder = once(&format!("liboffload-{backend}-image"), |folder| {
        Ok(fs::write(folder.join("image"), Compiler::new().compile(source, &target)?)?)
    })?;
    Ok(folder.join("image"))
}
