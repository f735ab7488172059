//! Running the compilers that one image needs, in a folder of its own.

use crate::{Error, libclc, ptx, tool};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

/// What kernels may include.
const HEADERS: [(&str, &str); 6] = [
    ("offload_host.h", include_str!("../include/offload_host.h")),
    ("offload_kernel.h", include_str!("../include/offload_kernel.h")),
    ("offload_mailbox.h", include_str!("../include/offload_mailbox.h")),
    ("offload_math.h", include_str!("../include/offload_math.h")),
    ("offload_warp.h", include_str!("../include/offload_warp.h")),
    ("gpu/math.h", include_str!("../include/gpu/math.h")),
];

/// The instruction levels above the baseline, with their flags. The host back end finds each build
/// in the section `.offload.LEVEL`. Clang would keep to 256 bits at the last level.
const X86_LEVELS: [(&str, &str); 2] = [
    ("x86-64-v3", "-march=x86-64-v3"),
    ("x86-64-v4", "-march=x86-64-v4 -mprefer-vector-width=512"),
];

const NO_MATHS: &str = "-DOFFLOAD_NO_MATH=";

/// The compilers' warnings and the files that they read, both of which Cargo is told.
#[derive(Default)]
pub(crate) struct BuildLog {
    pub(crate) warnings: Vec<String>,
    pub(crate) files_read: Vec<String>,
}

/// The clang to run, and the user's flags for it.
#[derive(Clone, Copy)]
pub(crate) struct Clang<'a> {
    pub(crate) program: &'a OsStr,
    pub(crate) flags: &'a [OsString],
}

pub(crate) struct Job<'a> {
    source: PathBuf,
    scratch: TempDir,
    log: &'a mut BuildLog,
}

fn words(line: &str) -> Vec<OsString> {
    line.split_whitespace().map(OsString::from).collect()
}

impl<'a> Job<'a> {
    pub(crate) fn new(source: &Path, log: &'a mut BuildLog) -> Result<Self, Error> {
        // Absolute, so that no name is taken for a flag.
        let source = fs::canonicalize(source).map_err(Error::on_file(source))?;
        let scratch = tempfile::tempdir().map_err(Error::on_file(env::temp_dir()))?;
        let job = Self { source, scratch, log };
        fs::create_dir(job.path("gpu")).map_err(Error::on_file(job.path("gpu")))?;
        for (name, text) in HEADERS {
            job.write(name, text.as_bytes())?;
        }
        Ok(job)
    }

    pub(crate) fn vulkan(&mut self) -> Result<Vec<u8>, Error> {
        let mut glslang = Command::new("glslangValidator");
        glslang.args(words("--quiet -S comp --target-env vulkan1.2 --source-entrypoint main -e"));
        self.finish(glslang.args(self.source.file_stem()).arg("--depfile"), "glslang-tools")
    }

    pub(crate) fn cuda(&mut self, clang: Clang<'_>, architecture: &str) -> Result<Vec<u8>, Error> {
        let mut compile = |version| {
            let mut flags = words("--target=nvptx64-nvidia-cuda -S");
            flags.push(format!("-march={architecture}").into());
            flags.push(format!("--cuda-feature=+ptx{version}").into());
            self.with_maths(clang, flags, libclc::FOR_NVIDIA)
        };
        let oldest = ptx::oldest_version(architecture);
        let image = compile(oldest)?;
        if oldest < ptx::WITH_LARGE_PARAMETERS
            && ptx::has_large_parameters(&String::from_utf8_lossy(&image))
        {
            return compile(ptx::WITH_LARGE_PARAMETERS);
        }
        Ok(image)
    }

    pub(crate) fn amd(&mut self, clang: Clang<'_>, architecture: &str) -> Result<Vec<u8>, Error> {
        // Version 4 is the one that HIP 5, 6 and 7 all load. Pinned memory is fine-grained, and
        // there the atomic instructions that clang would choose silently do nothing.
        let mut flags = words(
            "--target=amdgcn-amd-amdhsa -mcode-object-version=4 \
             -fatomic-fine-grained-memory -fatomic-remote-memory",
        );
        flags.push(format!("-mcpu={architecture}").into());
        self.with_maths(clang, flags, libclc::FOR_AMD)
    }

    pub(crate) fn level_zero(&mut self, clang: Clang<'_>) -> Result<Vec<u8>, Error> {
        // Version 1.3 is the first with shuffles. The pass that is switched off would turn plain
        // additions into OpIAddCarry, which some drivers lack.
        let flags = words(
            "--target=spirv64v1.3 -c -Xclang -mllvm -Xclang -disable-cgp -Xclang -mllvm -Xclang \
             --spirv-ext=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max",
        );
        self.for_gpu(clang, &flags)
    }

    /// A shared object for the baseline, which carries a build for each higher level.
    pub(crate) fn host(&mut self, clang: Clang<'_>) -> Result<Vec<u8>, Error> {
        // Bound to itself, a kernel named like a function of the process is still the one called.
        let mut flags = words("-shared -fPIC -fno-math-errno -Wl,-Bsymbolic -lm");
        let cross = env::var("TARGET").ok().filter(|it| env::var("HOST").as_ref() != Ok(it));
        flags.extend(cross.as_ref().map(|target| format!("--target={target}").into()));

        let is_x86 = cross.as_deref().unwrap_or(env::consts::ARCH).starts_with("x86_64");
        let names_a_cpu = |flag: &OsString| {
            let starts = |start: &str| flag.as_encoded_bytes().starts_with(start.as_bytes());
            ["-march", "-target", "--target"].into_iter().any(starts)
        };
        if is_x86 && !clang.flags.iter().any(names_a_cpu) {
            let mut sections = String::from(".section .note.GNU-stack,\"\",@progbits\n");
            for (level, choice) in X86_LEVELS {
                let build = self.clang(clang, &[flags.clone(), words(choice)].concat())?;
                self.write(&format!("offload-{level}.so"), &build)?;
                sections += &format!(".section \".offload.{level}\",\"\",@progbits\n");
                sections += &format!(".balign 8\n.incbin \"offload-{level}.so\"\n");
            }
            self.write("levels.s", sections.as_bytes())?;
            flags.push(self.path("levels.s").into());
        }
        self.clang(clang, &flags)
    }

    /// Only a source that calls the maths needs libclc to be installed.
    fn with_maths(
        &mut self,
        clang: Clang<'_>,
        mut flags: Vec<OsString>,
        library: &str,
    ) -> Result<Vec<u8>, Error> {
        let alone = self.for_gpu(clang, &flags);
        if !libclc::is_needed(&alone) {
            return alone;
        }
        // It names a generic target, which suits every architecture.
        flags.extend(words("-Wno-linker-warnings -Xclang -mlink-builtin-bitcode -Xclang"));
        flags.push(libclc::find(library)?.into());
        self.for_gpu(clang, &flags)
    }

    fn for_gpu(&mut self, clang: Clang<'_>, flags: &[OsString]) -> Result<Vec<u8>, Error> {
        let mut all = words("-ffreestanding -nogpulib -isystem");
        all.push(self.path("gpu").into());
        all.extend_from_slice(flags);
        self.clang(clang, &all)
    }

    fn clang(&mut self, clang: Clang<'_>, flags: &[OsString]) -> Result<Vec<u8>, Error> {
        let mut command = self.command(clang, flags);
        if !self.uses_maths(clang, flags) {
            command.arg(NO_MATHS);
        }
        self.finish(command.args(["-MMD", "-MF"]), "clang-22")
    }

    fn command(&self, clang: Clang<'_>, flags: &[OsString]) -> Command {
        let mut command = Command::new(clang.program);
        command.args(words("-O3 -std=gnu23 -fno-ident -I")).arg(self.scratch.path());
        command.args(flags).arg("-xc").args(clang.flags);
        command
    }

    /// A source that compiles without the maths, and does not include `<math.h>`, is left without
    /// them. So it may give those names to kernels or functions of its own.
    fn uses_maths(&self, clang: Clang<'_>, flags: &[OsString]) -> bool {
        let (mut probe, rule) = (self.command(clang, flags), self.path("probe"));
        probe.arg(NO_MATHS).args(words("-fsyntax-only -Qunused-arguments -MD -MF")).arg(&rule);
        tool::run(probe.arg(&self.source), "").is_err()
            || fs::read_to_string(rule).is_ok_and(|headers| headers.contains("/math.h"))
    }

    /// Runs `command`, which ends with the flag that names a make rule to write.
    fn finish(&mut self, command: &mut Command, package: &'static str) -> Result<Vec<u8>, Error> {
        let (image, rule) = (self.path("image"), self.path("rule"));
        command.arg(&rule).arg("-o").arg(&image).arg(&self.source);
        self.log.warnings.push(tool::run(command, package)?);
        let mut read = tool::prerequisites(&fs::read_to_string(&rule).unwrap_or_default());
        read.retain(|file| !Path::new(file).starts_with(&self.scratch));
        self.log.files_read.extend(read);
        fs::read(&image).map_err(Error::on_file(&image))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        fs::write(self.path(name), bytes).map_err(Error::on_file(self.path(name)))
    }
}
