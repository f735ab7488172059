//! Turning one source into one image.

use crate::{Error, Target, tool};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// What kernels may include.
const HEADERS: [(&str, &str); 3] = [
    ("offload_host.h", include_str!("../include/offload_host.h")),
    ("offload_kernel.h", include_str!("../include/offload_kernel.h")),
    ("offload_mailbox.h", include_str!("../include/offload_mailbox.h")),
];

const LEAST_CLANG: u32 = 22;
pub(crate) const CLANG_VARIABLE: &str = "OFFLOAD_CLANG";

/// Compiles C with clang 22 or newer, and GLSL with `glslangValidator`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compiler {
    clang: Option<OsString>,
    flags: Vec<OsString>,
}

/// What compiling tells besides the image.
#[derive(Default)]
pub(crate) struct Remarks {
    pub(crate) warnings: Vec<String>,
    pub(crate) files_read: Vec<String>,
}

/// The oldest PTX that knows the architecture, so that the oldest drivers load it.
fn ptx_version(architecture: &str) -> u32 {
    let digits = architecture.trim_matches(|letter: char| !letter.is_ascii_digit());
    match digits.parse().unwrap_or(0) {
        ..=80u32 => 70,
        81..=90 if !architecture.ends_with('a') => 78,
        81..=90 => 80,
        _ => 88,
    }
}

impl Compiler {
    /// With `-O3` and C23, and the clang that `OFFLOAD_CLANG` names, or else `clang-22` or `clang`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this clang.
    pub fn clang(self, program: impl Into<OsString>) -> Self {
        Self { clang: Some(program.into()), ..self }
    }

    /// Adds a flag of clang's, for every target.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// The image of `source` for `target`. For Vulkan the source is GLSL, and the kernel is named
    /// after its file.
    pub fn compile(&self, source: impl AsRef<Path>, target: &Target) -> Result<Vec<u8>, Error> {
        self.compile_noting(source.as_ref(), target, &mut Remarks::default())
    }

    pub(crate) fn compile_noting(
        &self,
        source: &Path,
        target: &Target,
        remarks: &mut Remarks,
    ) -> Result<Vec<u8>, Error> {
        // Absolute, so that no name is taken for a flag.
        let source = &fs::canonicalize(source).map_err(Error::on_file(source))?;
        let scratch = tempfile::tempdir().map_err(Error::on_file(env::temp_dir()))?;
        let (image, rule) = (scratch.path().join("image"), scratch.path().join("rule"));
        for (name, text) in HEADERS {
            let path = scratch.path().join(name);
            fs::write(&path, text).map_err(Error::on_file(path))?;
        }
        let mut finish = |command: &mut Command, package| {
            remarks
                .warnings
                .push(tool::run(command.arg(&rule).arg("-o").arg(&image).arg(source), package)?);
            let read = tool::prerequisites(&fs::read_to_string(&rule).unwrap_or_default());
            remarks
                .files_read
                .extend(read.into_iter().filter(|file| !Path::new(file).starts_with(&scratch)));
            fs::read(&image).map_err(Error::on_file(&image))
        };
        if *target == Target::Vulkan {
            let mut glslang = Command::new("glslangValidator");
            glslang.args(
                "--quiet -S comp --target-env vulkan1.2 --source-entrypoint main -e".split(' '),
            );
            return finish(glslang.args(source.file_stem()).arg("--depfile"), "glslang-tools");
        }
        let program = self.find_clang()?;
        let mut clang = |fixed: &str, chosen: &[String]| {
            let mut clang = Command::new(&program);
            clang.args(["-O3", "-xc", "-std=gnu23", "-fno-ident", "-I"]).arg(scratch.path());
            clang.args(fixed.split(' ')).args(chosen).args(&self.flags);
            finish(clang.args(["-MMD", "-MF"]), "clang-22")
        };
        match target {
            Target::Cuda(name) => clang(
                "-ffreestanding -nogpulib --target=nvptx64-nvidia-cuda -S",
                &[format!("-march={name}"), format!("--cuda-feature=+ptx{}", ptx_version(name))],
            ),
            Target::Amd(names) => {
                // Version 4 is the one that HIP 5, 6 and 7 all load.
                let fixed =
                    "-ffreestanding -nogpulib --target=amdgcn-amd-amdhsa -mcode-object-version=4";
                let each = names
                    .iter()
                    .map(|name| Ok((&**name, clang(fixed, &[format!("-mcpu={name}")])?)));
                Ok(crate::bundle::bundle(&each.collect::<Result<Vec<_>, Error>>()?))
            }
            Target::LevelZero => clang(
                "-ffreestanding -nogpulib --target=spirv64v1.2 -c -Xclang -mllvm -Xclang \
                 --spirv-ext=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max",
                &[],
            ),
            _ => {
                let cross = env::var("TARGET")
                    .ok()
                    .filter(|target| env::var("HOST").as_ref() != Ok(target));
                let cross = Vec::from_iter(cross.map(|target| format!("--target={target}")));
                // Bound to itself, a kernel named like a function of the process is still the one called.
                clang("-shared -fPIC -fno-math-errno -Wl,-Bsymbolic -lm", &cross)
            }
        }
    }

    fn find_clang(&self) -> Result<OsString, Error> {
        if let Some(chosen) = self.clang.clone().or_else(|| env::var_os(CLANG_VARIABLE)) {
            return Ok(chosen);
        }
        let is_new_enough = |name: &&str| {
            let version = tool::run(Command::new(name).arg("-dumpversion"), "").unwrap_or_default();
            version.split('.').next().and_then(|major| major.parse().ok()) >= Some(LEAST_CLANG)
        };
        let tool = format!("clang {LEAST_CLANG} or newer, as clang-22, clang or ${CLANG_VARIABLE}");
        let found = ["clang-22", "clang"].into_iter().find(is_new_enough);
        found.map(OsString::from).ok_or(Error::MissingTool { tool, package: "clang-22" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_compiler_is_named_with_its_package() {
        let error = Compiler::new().clang("no-such-clang").compile("Cargo.toml", &Target::Host);
        assert_eq!(
            error.unwrap_err().to_string(),
            "cannot run no-such-clang; install the package clang-22"
        );
    }

    #[test]
    fn a_missing_source_is_named() {
        let error = Compiler::new().compile("no such.c", &Target::Host).unwrap_err();
        assert!(error.to_string().starts_with("no such.c: "), "{error}");
    }
}
