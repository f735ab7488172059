//! Compiling a kernel's loops for each level of instructions, and choosing the machine's.

use super::blocks::run_blocks;
use super::parameter::Parameters;
use crate::fault::{self, Fault};
use std::ops::Range;

/// Runs some blocks of a launch. If the grid has none, a reduction still gets a call for one.
///
/// # Safety
/// - `arguments` are laid out for `P`'s interface, with a grid from it, and buffers of at least the
///   lengths that it asks for.
/// - Nothing else writes those buffers meanwhile, or reads those that the kernel writes.
/// - The calls of one launch cover its blocks once.
/// - `kernel` keeps no parameter past its call.
#[inline]
pub unsafe fn run<P: Parameters>(
    kernel: &impl Fn(P),
    blocks: Range<u64>,
    arguments: &[u8],
) -> Result<(), Fault> {
    let blocks = blocks.start as usize..blocks.end as usize;
    // SAFETY: the caller vouches for the launch, and each build runs only where the CPU has its features.
    fault::catch(|| unsafe {
        #[cfg(target_arch = "x86_64")]
        match x86::level() {
            x86::Level::V4 => return x86::run_v4(kernel, blocks, arguments),
            x86::Level::V3 => return x86::run_v3(kernel, blocks, arguments),
            x86::Level::Baseline => {}
        }
        run_baseline(kernel, blocks, arguments);
    })
}

/// # Safety
/// As [`run`].
#[inline(never)]
unsafe fn run_baseline<P: Parameters>(kernel: &impl Fn(P), blocks: Range<usize>, arguments: &[u8]) {
    // SAFETY: the caller keeps the conditions of `run`.
    unsafe { run_blocks(kernel, blocks, arguments) }
}

/// The same loops, compiled again for the higher levels of the x86-64 psABI.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{Parameters, Range, run_baseline, run_blocks};
    use crate::number::f16c;
    use std::sync::LazyLock;

    #[derive(Clone, Copy)]
    pub(super) enum Level {
        Baseline,
        V3,
        V4,
    }

    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        if has!("f16c") {
            // SAFETY: the CPU has it.
            unsafe { f16c::enable() };
        }
        match has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "popcnt") {
            true if has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") => Level::V4,
            true => Level::V3,
            false => Level::Baseline,
        }
    });

    #[inline]
    pub(super) fn level() -> Level {
        *LEVEL
    }

    /// Tests the flag once, so that no conversion in the kernel has to.
    #[inline(always)]
    unsafe fn run_with_f16c<P: Parameters>(
        kernel: &impl Fn(P),
        blocks: Range<usize>,
        arguments: &[u8],
    ) {
        // SAFETY: the caller keeps the conditions of `run`.
        unsafe {
            match f16c::is_enabled() {
                true => run_blocks(kernel, blocks, arguments),
                false => run_baseline(kernel, blocks, arguments),
            }
        }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,f16c,fma,lzcnt,popcnt")]
    pub(super) unsafe fn run_v3<P: Parameters>(
        kernel: &impl Fn(P),
        blocks: Range<usize>,
        arguments: &[u8],
    ) {
        // SAFETY: the caller keeps the conditions of `run`.
        unsafe { run_with_f16c(kernel, blocks, arguments) }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,f16c,fma,lzcnt,popcnt")]
    #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]
    pub(super) unsafe fn run_v4<P: Parameters>(
        kernel: &impl Fn(P),
        blocks: Range<usize>,
        arguments: &[u8],
    ) {
        // SAFETY: the caller keeps the conditions of `run`.
        unsafe { run_with_f16c(kernel, blocks, arguments) }
    }
}
