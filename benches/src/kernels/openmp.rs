//! The peers in C, under OpenMP.

use super::problem::Work;
use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::process::Command;

const FLAGS: &str = "-O3 -march=native -fopenmp -fno-math-errno -ffinite-math-only \
    -fno-signed-zeros -shared -fPIC peer.c -o peer.so -lm";

/// Each compiler, its name in the report, and the flags that it alone needs.
pub const COMPILERS: [(&str, &str, &[&str]); 2] =
    [("clang-22", "OpenMP, clang", &["-fveclib=libmvec"]), ("gcc", "OpenMP, gcc", &[])];

/// It takes the first input, the last input, the output, the width and the height.
pub type Function = unsafe extern "C" fn(u64, u64, u64, usize, usize);

/// One compiler's build. It stays loaded, since it has threads.
pub struct Build(&'static Library);

impl Build {
    pub fn new(compiler: &str, flags: &[&str]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("peer.c"), include_str!("peer.c"))?;
        let mut build = Command::new(compiler);
        build.current_dir(&folder).args(flags).args(FLAGS.split_whitespace());
        let output = build.output().with_context(|| format!("cannot run {compiler}"))?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        // SAFETY: the library is the one just built, and that is its function's type.
        unsafe {
            let library = Box::leak(Box::new(Library::new(folder.path().join("peer.so"))?));
            library.get::<unsafe extern "C" fn()>("prepare")?();
            Ok(Self(library))
        }
    }

    pub fn function(&self, work: Work) -> Result<Function> {
        // SAFETY: all kernels of the source have this type.
        Ok(*unsafe { self.0.get(work.name()) }?)
    }
}
