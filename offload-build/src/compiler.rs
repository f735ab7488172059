//! Turning one source into one image.

use crate::job::{BuildLog, Clang, Job};
use crate::{Error, Target, tool};
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

const LEAST_CLANG: u32 = 22;
pub(crate) const CLANG_VARIABLE: &str = "OFFLOAD_CLANG";

/// Compiles C with clang 22 or newer, and GLSL with `glslangValidator`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compiler {
    clang: Option<OsString>,
    flags: Vec<OsString>,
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

    /// Adds a flag of clang's, for every target. With `-march`, the CPU's image has that one build.
    pub fn flag(mut self, flag: impl Into<OsString>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// The image of `source` for `target`. For Vulkan the source is GLSL, and the kernel is named
    /// after its file.
    pub fn compile(&self, source: impl AsRef<Path>, target: &Target) -> Result<Vec<u8>, Error> {
        self.compile_logged(source.as_ref(), target, &mut BuildLog::default())
    }

    pub(crate) fn compile_logged(
        &self,
        source: &Path,
        target: &Target,
        log: &mut BuildLog,
    ) -> Result<Vec<u8>, Error> {
        let mut job = Job::new(source, log)?;
        if *target == Target::Vulkan {
            return job.vulkan();
        }
        let clang = Clang { program: &self.find_clang()?, flags: &self.flags };
        match target {
            Target::Cuda(architecture) => job.cuda(clang, architecture),
            Target::Amd(architectures) => {
                let each = architectures.iter().map(|name| Ok((&**name, job.amd(clang, name)?)));
                Ok(crate::bundle::bundle(&each.collect::<Result<Vec<_>, Error>>()?))
            }
            Target::LevelZero => job.level_zero(clang),
            _ => job.host(clang),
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
