//! The accuracy of the maths functions, and the conversions of 16-bit floats.
//!
//! The reference is `f64`, from the C library through `std`. The `libm` crate stands in where `std`
//! lacks a function or loses digits, and for angles, where glibc's cosine is 8 ulp off at the
//! hardest one. Both are taken to be within 2 ulp, which is as good as exact for the narrower
//! types. For `f64` the distance from the reference is held to the bound, with no allowance.
//!
//! With `--nocapture`, the tests print the worst error of each function.

use crate::rig::{Rig, cases, noise};
use anyhow::{Result, ensure};
use offload_rt::lang::*;
use std::any::type_name;
use std::f64::consts::FRAC_PI_2;

cases! {
    f32_functions_keep_their_bounds,
    f64_functions_keep_their_bounds,
    f16_functions_are_rounded_from_f32,
    bf16_functions_are_rounded_from_f32,
    every_16_bit_float_widens_exactly,
    narrowing_rounds_to_even_at_every_boundary,
}

/// A call, its bound in ulp, and its reference.
type Function = (&'static str, f64, fn(f64, f64, i32) -> f64);

/// Defines the table and a kernel that makes every call, since drivers are slow to load many
/// kernels.
macro_rules! functions {
    (|$x:ident, $y:ident, $n:ident| $(($($call:tt)*), $bound:literal, $reference:expr;)*) => {
        #[allow(unused_variables, reason = "most functions have one argument")]
        const FUNCTIONS: &[Function] =
            &[$((stringify!($($call)*), $bound, |$x, $y, $n| $reference)),*];

        #[kernel]
        fn evaluate<T: Float>(pair: &[T; 2], exponent: &i32, results: &mut [T; FUNCTIONS.len()]) {
            let ($x, $y, $n) = (pair[0], pair[1], *exponent);
            *results = [$($($call)*),*];
        }
    };
}

functions! { |x, y, n|
    (x.round()), 0.0, x.round();
    (x % y), 0.0, x % y;
    (x.cbrt()), 2.0, libm::cbrt(x);
    (x.ln_1p()), 2.0, x.ln_1p();
    (x.exp()), 3.0, x.exp();
    (x.exp2()), 3.0, x.exp2();
    (x.exp_m1()), 3.0, x.exp_m1();
    (x.ln()), 3.0, x.ln();
    (x.log2()), 3.0, x.log2();
    (x.log10()), 3.0, x.log10();
    (x.sin()), 4.0, libm::sin(x);
    (x.cos()), 4.0, libm::cos(x);
    (x.asin()), 4.0, x.asin();
    (x.acos()), 4.0, x.acos();
    (x.sinh()), 4.0, x.sinh();
    (x.cosh()), 4.0, x.cosh();
    (x.asinh()), 4.0, libm::asinh(x);
    (x.acosh()), 4.0, if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    (x.hypot(y)), 4.0, x.hypot(y);
    (x.tan()), 5.0, libm::tan(x);
    (x.atan()), 5.0, x.atan();
    (x.tanh()), 5.0, x.tanh();
    (x.atanh()), 5.0, libm::atanh(x);
    (x.atan2(y)), 6.0, x.atan2(y);
    (x.powf(y)), 16.0, x.powf(y);
    (x.powi(n)), 16.0, x.powf(n.into());
    (x.powi(-3)), 16.0, x.powf(-3.0);
    (x.erf()), 16.0, libm::erf(x);
    (x.erfc()), 16.0, libm::erfc(x);
}

/// A type of float. Its finite numbers are below 2^`range`.
struct Format<T> {
    digits: i32,
    range: i32,
    narrow: fn(f64) -> T,
    widen: fn(T) -> f64,
}

impl<T> Format<T> {
    fn greatest(&self) -> f64 {
        libm::ldexp(1.0 - libm::ldexp(1.0, -self.digits), self.range)
    }

    fn ulp(&self, size: f64) -> f64 {
        libm::ldexp(1.0, libm::ilogb(size).clamp(2 - self.range, self.range - 1) + 1 - self.digits)
    }

    /// How many ulp `found` is from `exact`. A wrong sign or special value is infinitely far.
    fn error(&self, found: f64, exact: f64) -> f64 {
        let rounded = (self.widen)((self.narrow)(exact));
        if found.is_nan() || exact.is_nan() {
            return if found.is_nan() && exact.is_nan() { 0.0 } else { f64::INFINITY };
        }
        if found.is_sign_negative() != exact.is_sign_negative() {
            return f64::INFINITY;
        }
        if found.is_infinite() && found == rounded {
            return 0.0;
        }
        // Where the exact result is just finite, infinity counts as the next number up.
        let beyond = if found.is_infinite() { 1.0 } else { 0.0 };
        (found.abs().min(self.greatest()) - exact.abs()).abs() / self.ulp(exact) + beyond
    }

    /// Each pair of edge values, and then random arguments.
    fn arguments(&self) -> Vec<(f64, f64, i32)> {
        let (greatest, least) = (self.greatest(), self.ulp(0.0));
        let (one, normal) = (self.ulp(1.0), libm::ldexp(1.0, 2 - self.range));
        let ordinary = [0.0, 0.5, 1.0, 2.0, 2.5, 3.0, f64::INFINITY, f64::NAN];
        let near_steps = [0.5 - one / 4.0, 1.0 - one / 2.0, 1.0 + one, 1.0 / one + 1.0];
        let ends = [least, normal - least, normal, greatest.sqrt(), greatest];
        let overflows = [greatest.ln(), greatest.ln() + 0.69, least.ln(), least.log2()];
        // These are the nearest that any `f32` and any `f64` come to a multiple of π/2.
        let angles = [libm::ldexp(16_367_173.0, 72), libm::ldexp(6_381_956_970_095_103.0, 797)];
        let sizes = [&ordinary[..], &near_steps, &ends, &overflows, &angles].concat();
        let edges = Vec::from_iter(sizes.iter().flat_map(|size| [*size, -size]));
        let exponents = [0, 1, -1, 2, -2, 8, -8, 9, -9, 10, (1 << 24) + 1, i32::MAX, i32::MIN];

        let mut arguments = Vec::new();
        for &x in &edges {
            arguments.extend(edges.iter().zip(exponents.iter().cycle()).map(|(y, n)| (x, *y, *n)));
        }
        let words = Vec::from_iter(noise(3000 * 5).map(|word| word.swap_bytes() as i32));
        for (index, words) in words.chunks(5).enumerate() {
            let [a, b, c, d, e] = std::array::from_fn(|i| words[i] as f64 / 2_147_483_648.0);
            let x = (self.widen)((self.narrow)(self.random(index % 7, a, b)));
            // The power of `x` with this exponent lies anywhere in the range.
            let exponent = c * (self.range + self.digits) as f64 / x.abs().log2();
            let y = [exponent, exponent.round(), x * d.exp(), self.random(index % 5, d, e)];
            let n = if index % 3 == 0 { d * 12.0 } else { exponent };
            arguments.push((x, y[index % 4], n as i32));
        }
        arguments
    }

    /// A number of one of several kinds, made from two in `-1.0..1.0`.
    fn random(&self, kind: usize, a: f64, b: f64) -> f64 {
        let (digits, range) = (self.digits as f64, self.range as f64);
        // The division fills the digits that 32 random bits leave empty.
        let a = a / 1.000_000_1;
        match kind {
            0 => a * (b * range).exp2(),
            1 => a,
            2 => a * (b * 5.0).exp2(),
            3 => a * range,
            4 => (1.0 + a * (-b.abs() * digits).exp2()).copysign(b),
            5 => a * (b * 30.0).exp2(),
            _ => (a * (b.abs() * 26.0).exp2()).round() * FRAC_PI_2,
        }
    }
}

/// The size below which the device may treat a number as zero, when it computes for `T`.
fn flushed_below<T>(rig: &Rig) -> f64 {
    let properties = rig.device.properties();
    let (modes, normal) = match size_of::<T>() {
        8 => (properties.f64_modes, f64::MIN_POSITIVE),
        _ => (properties.f32_modes, f32::MIN_POSITIVE.into()),
    };
    if rig.is_on("vulkan") && !modes.keeps_subnormals { normal } else { 0.0 }
}

/// Checks every function against the bound that `allowed` makes of its own.
fn check<T: Float>(rig: &Rig, format: Format<T>, allowed: fn(f64) -> f64) -> Result<()> {
    let arguments = format.arguments();
    let pairs = Vec::from_iter(arguments.iter().map(|&(x, y, _)| [x, y].map(format.narrow)));
    let (on_device, exponents) =
        (rig.queue.upload(&pairs)?, rig.upload(arguments.iter().map(|it| it.2))?);
    let mut results = rig.queue.zeros(pairs.len())?;
    let evaluate = evaluate::<T>(&rig.device)?;
    rig.queue.launch(&evaluate, pairs.len(), (&on_device, &exponents, &mut results))?;
    let results = rig.read(&results)?;

    let flushed = flushed_below::<T>(rig);
    let mut failures = Vec::new();
    for (column, &(call, bound, reference)) in FUNCTIONS.iter().enumerate() {
        let mut worst = (0.0, String::new());
        for ((pair, &(.., n)), row) in pairs.iter().zip(&arguments).zip(&results) {
            let [x, y] = pair.map(format.widen);
            let (found, exact) = ((format.widen)(row[column]), reference(x, y, n));
            let may_flush = [x, y].iter().any(|it| *it != 0.0 && it.abs() < flushed)
                || found == 0.0 && exact.abs() < flushed * (1.0 + bound * format.ulp(1.0));
            let error = if may_flush { 0.0 } else { format.error(found, exact) };
            if error > worst.0 {
                worst =
                    (error, format!("{found:e} for {exact:e} at x = {x:e}, y = {y:e}, n = {n}"));
            }
        }
        let summary = format!("{} {call}: {:.2} ulp: {}", type_name::<T>(), worst.0, worst.1);
        println!("{summary}");
        if worst.0 > allowed(bound) {
            failures.push(summary);
        }
    }
    ensure!(failures.is_empty(), "these exceed their bounds:\n{}", failures.join("\n"));
    Ok(())
}

fn f32_functions_keep_their_bounds(rig: &Rig) -> Result<()> {
    let format = Format { digits: 24, range: 128, narrow: |x| x as f32, widen: f64::from };
    check(rig, format, |bound| bound)
}

fn f64_functions_keep_their_bounds(rig: &Rig) -> Result<()> {
    check(rig, Format { digits: 53, range: 1024, narrow: |x| x, widen: |x| x }, |bound| bound)
}

/// Half an ulp for the rounding, and the error in `f32`, whose ulp is 2^13 times smaller or more.
fn after_rounding(bound: f64) -> f64 {
    if bound == 0.0 { 0.0 } else { 0.5 + bound / 8192.0 }
}

fn f16_functions_are_rounded_from_f32(rig: &Rig) -> Result<()> {
    let format = Format { digits: 11, range: 16, narrow: f16::from_f64, widen: f16::to_f64 };
    check(rig, format, after_rounding)
}

fn bf16_functions_are_rounded_from_f32(rig: &Rig) -> Result<()> {
    let format = Format { digits: 8, range: 128, narrow: bf16::from_f64, widen: bf16::to_f64 };
    check(rig, format, after_rounding)
}

/// The bits of a number. Which NaN a device gives is left open.
fn identity(x: f32) -> Option<u32> {
    (!x.is_nan()).then_some(x.to_bits())
}

fn every_16_bit_float_widens_exactly(rig: &Rig) -> Result<()> {
    #[kernel]
    fn widen(at: Item, wide: &mut [f32; 2]) {
        let bits = at.index as u16;
        *wide = [f16::from_bits(bits).cast::<f32>(), bf16::from_bits(bits).cast::<f32>()];
    }
    let mut wide = rig.queue.zeros(1 << 16)?;
    rig.queue.launch(&widen(&rig.device)?, 1 << 16, (&mut wide,))?;
    for (bits, found) in (0..=u16::MAX).zip(rig.read(&wide)?) {
        let expected = [f16::from_bits(bits).to_f32(), bf16::from_bits(bits).to_f32()];
        assert_eq!(found.map(identity), expected.map(identity), "of {bits:#06x}");
    }
    Ok(())
}

/// Takes each 16-bit float, the tie between it and the next, and the `f32` on either side of that.
fn narrowing_rounds_to_even_at_every_boundary(rig: &Rig) -> Result<()> {
    #[kernel]
    fn narrow(wide: &f32, half: &mut f16, brain: &mut bf16) {
        *half = (*wide).cast::<f16>();
        *brain = (*wide).cast::<bf16>();
    }
    let format = Format { digits: 11, range: 16, narrow: f16::from_f64, widen: f16::to_f64 };
    let mut inputs = Vec::new();
    for bits in 0..=u16::MAX {
        let half = f16::from_bits(bits).to_f64();
        let tie = (half + (format.ulp(half) / 2.0).copysign(half)) as f32;
        inputs.extend([half as f32, tie.next_down(), tie, tie.next_up()]);
        inputs.extend(
            [0, 0x7fff, 0x8000, 0x8001].map(|low| f32::from_bits((bits as u32) << 16 | low)),
        );
    }
    let (wide, count) = (rig.queue.upload(&inputs)?, inputs.len());
    let (mut halves, mut brains) = (rig.queue.zeros(count)?, rig.queue.zeros(count)?);
    rig.queue.launch(&narrow(&rig.device)?, count, (&wide, &mut halves, &mut brains))?;
    for ((x, half), brain) in inputs.into_iter().zip(rig.read(&halves)?).zip(rig.read(&brains)?) {
        let expected = [f16::from_f32(x).to_f32(), bf16::from_f32(x).to_f32()];
        let found = [half.to_f32(), brain.to_f32()];
        assert_eq!(found.map(identity), expected.map(identity), "of {x:e}");
    }
    Ok(())
}
