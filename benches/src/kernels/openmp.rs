//! The peers in C, under OpenMP.

use super::problem::Work;
use crate::c_peer;
use anyhow::Result;
use libloading::Library;

const FLAGS: &[&str] = &["-fno-math-errno", "-ffinite-math-only", "-fno-signed-zeros", "-lm"];

/// Each compiler, its name in the report, and the flags that it alone needs.
pub const COMPILERS: [(&str, &str, &[&str]); 2] =
    [("clang-22", "OpenMP, clang", &["-fveclib=libmvec"]), ("gcc", "OpenMP, gcc", &[])];

/// It takes the first input, the last input, the output, the width and the height.
pub type Function = unsafe extern "C" fn(u64, u64, u64, usize, usize);

/// One compiler's build.
pub struct Build(&'static Library);

impl Build {
    pub fn new(compiler: &str, flags: &[&str]) -> Result<Self> {
        let library = c_peer::build(compiler, include_str!("peer.c"), &[flags, FLAGS].concat())?;
        // SAFETY: that is the function's type.
        unsafe { library.get::<unsafe extern "C" fn()>("prepare")?() };
        Ok(Self(library))
    }

    pub fn function(&self, work: Work) -> Result<Function> {
        // SAFETY: all kernels of the source have this type.
        Ok(*unsafe { self.0.get(work.name()) }?)
    }
}
