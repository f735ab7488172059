//! Running clang.

use crate::{Error, Target};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// What kernels may include.
const HEADERS: [(&str, &str); 2] = [
    ("offload_kernel.h", include_str!("../include/offload_kernel.h")),
    ("offload_host.h", include_str!("../include/offload_host.h")),
];

/// Compiles C with clang 22 or newer: `$OFFLOAD_CLANG`, or else `clang-22` or `clang`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compiler {
    flags: Vec<OsString>,
}

/// A compiled image.
pub(crate) struct Output {
    pub(crate) image: Vec<u8>,
}

impl Compiler {
    /// With `-O2` and C23.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a flag for every target.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// The image of `source` for `target`.
    pub fn compile(&self, source: impl AsRef<Path>, target: &Target) -> Result<Vec<u8>, Error> {
        let scratch = tempfile::tempdir().map_err(Error::on_file(env::temp_dir()))?;
        for (name, text) in HEADERS {
            let path = scratch.path().join(name);
            fs::write(&path, text).map_err(Error::on_file(path))?;
        }
        let run = |flags: &str| self.run(source.as_ref(), scratch.path(), flags);
        let gpu = "-ffreestanding -nogpulib";
        Ok(match target {
            Target::Host => run("-shared -fPIC")?.image,
            Target::Cuda(architecture) => run(&format!(
                "{gpu} --target=nvptx64-nvidia-cuda -march={architecture} --cuda-feature=+ptx70 -S"
            ))?
            .image,
            Target::LevelZero => run(&format!("{gpu} --target=spirv64v1.2 -c"))?.image,
            Target::Amd(architectures) => {
                let flags = format!("{gpu} --target=amdgcn-amd-amdhsa -mcode-object-version=4");
                let each = architectures
                    .iter()
                    .map(|name| Ok((&**name, run(&format!("{flags} -mcpu={name}"))?.image)));
                crate::bundle::bundle(&each.collect::<Result<Vec<_>, Error>>()?)
            }
        })
    }

    fn run(&self, source: &Path, scratch: &Path, flags: &str) -> Result<Output, Error> {
        let out: PathBuf = scratch.join("image");
        let mut command = Command::new("clang-22");
        command.args(["-O2", "-std=gnu23", "-fno-ident", "-I"]).arg(scratch).args(flags.split(' '));
        command.args(&self.flags).arg(source).arg("-o").arg(&out);
        let missing = |_| Error::MissingTool { tool: "clang-22".into(), package: "clang-22" };
        let ran = command.output().map_err(missing)?;
        if !ran.status.success() {
            let output = String::from_utf8_lossy(&ran.stderr).into();
            return Err(Error::Compile { command: format!("{command:?}"), output });
        }
        Ok(Output { image: fs::read(&out).map_err(Error::on_file(out))? })
    }
}
