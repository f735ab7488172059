//! Widening an `f16` with the CPU's own instruction, where it has one.
//!
//! Rounding to `f16` stays in software: stable Rust reaches that instruction only through an
//! intrinsic that keeps its loop from being vectorised.

use crate::maths::half as software;
use std::arch::asm;
use std::arch::x86_64::{_mm_cvtph_ps, _mm_cvtsi32_si128, _mm_cvtss_f32};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// # Safety
/// The CPU has F16C.
pub(crate) unsafe fn enable() {
    // Relaxed: a thread that misses it widens in software, with the same result.
    IS_ENABLED.store(true, Relaxed);
}

/// Whether [`enable`] has been called. It may say no for a while afterwards.
///
/// The optimiser takes this for a constant. So where a caller has tested it, the tests within a
/// kernel vanish. It would repeat an atomic load in each item, and not vectorise the loop.
#[inline(always)]
pub(crate) fn is_enabled() -> bool {
    let flag: u32;
    // SAFETY: it is a relaxed load of the flag. `nomem` lets the compiler reuse or move it, which
    // is harmless: "no" is always a safe answer, and "yes" is stored only where it is true.
    unsafe {
        asm!(
            "movzx {:e}, byte ptr [{}]",
            lateout(reg) flag,
            in(reg) IS_ENABLED.as_ptr().expose_provenance(),
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    flag != 0
}

#[inline(always)]
pub(super) fn f16_to_f32(bits: u16) -> f32 {
    if !is_enabled() {
        return software::f16_to_f32(bits);
    }
    // SAFETY: only a CPU with F16C enables it.
    unsafe { _mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(bits.into()))) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_instruction_widens_every_half_as_the_software_does() {
        if is_x86_feature_detected!("f16c") {
            // SAFETY: the CPU has it.
            unsafe { enable() };
        }
        for bits in 0..=u16::MAX {
            let (own, expected) = (f16_to_f32(bits), software::f16_to_f32(bits));
            assert!(own.to_bits() == expected.to_bits() || own.is_nan() && expected.is_nan());
        }
    }
}
