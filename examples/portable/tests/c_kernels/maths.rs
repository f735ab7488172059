//! Every function of `offload_math.h`, against the C library's `long double` on the CPU.

use crate::rig::{Outcome, Rig, compile};
use libtest_mimic::Completion::{self, Completed};
use offload_build::Target;
use std::fmt::Write;

/// The most that OpenCL's full profile allows, in units in the last place, and the calls that it
/// applies to. Half a unit is correct rounding. `#` stands for the suffix of the type.
const BOUNDS: [(f64, &str); 8] = [
    (0.0, "floor#(x) ceil#(x) trunc#(x) round#(x) rint#(x) fabs#(x) copysign#(x,y) fmod#(x,y)"),
    (
        0.0,
        "remainder#(x,y) fmin#(x,y+0) fmax#(x,y+0) isnan(x)>0 !isinf(x) !isfinite(x) !signbit(x)",
    ),
    (0.5, "fma#(x,y,x) fdim#(x,y) ldexp#(x,(int)i%300-150) sqrt#(x)"),
    (2.0, "cbrt#(x) log1p#(x)"),
    (3.0, "exp#(x) exp2#(x) exp10#(x) expm1#(x) log#(x) log2#(x) log10#(x)"),
    (4.0, "sin#(x) cos#(x) asin#(x) acos#(x) sinh#(x) cosh#(x) asinh#(x) acosh#(x) hypot#(x,y)"),
    (5.0, "tan#(x) atan#(x) tanh#(x) atanh#(x)"),
    (16.0, "pow#(x,y) erf#(x) erfc#(x) tgamma#(x)"),
];

/// Those that the table cannot hold: a bound of their own, and what they are measured against.
const OTHERS: [(f64, &str, &str); 3] = [
    (6.0, "atan2#(x,y)", "atan2l(x,y)"),
    (0.0, "nextafter#(x,y)", "nextafter#(x,y)"),
    // OpenCL sets no bound, since lgamma has zeros. This keeps away from them.
    (16.0, "lgamma#(fmin#(fabs#(x),1e30f)+3)", "lgammal(fmin#(fabs#(x),1e30f)+3)"),
];

struct Format {
    /// Defines `real`, `bits`, `DIGITS`, `LEAST_EXPONENT` and `MOST_EXPONENT`.
    definitions: &'static str,
    suffix: &'static str,
    encode: fn(f64) -> u64,
    decode: fn(u64) -> f64,
}

const FLOAT: Format = Format {
    definitions: "typedef float real; typedef uint32_t bits;
        enum { DIGITS = 24, LEAST_EXPONENT = -126, MOST_EXPONENT = 127 };",
    suffix: "f",
    encode: |number| (number as f32).to_bits().into(),
    decode: |bits| f32::from_bits(bits as u32).into(),
};

const DOUBLE: Format = Format {
    definitions: "typedef double real; typedef uint64_t bits;
        enum { DIGITS = 53, LEAST_EXPONENT = -1022, MOST_EXPONENT = 1023 };",
    suffix: "",
    encode: f64::to_bits,
    decode: f64::from_bits,
};

/// How many units in the last place `found` lies from `exact`.
const ERROR: &str = "
static double error(real found, long double exact) {
    if (isnan(exact) || isnan(found)) return isnan(exact) && isnan(found) ? 0 : INFINITY;
    if (found == (real)exact && (isinf(found) || found == exact)) return 0;
    /* OpenCL lets a float that is too small to be normal become zero, so nearer is fine too. */
    if (sizeof(real) == 4 && fabsl(exact) < 0x1p-126 && fabsl(found - exact) <= fabsl(exact)) return 0;
    long double near = isinf(found) ? copysignl(ldexpl(1, MOST_EXPONENT + 1), found) : found;
    int exponent = exact == 0 || ilogbl(exact) < LEAST_EXPONENT ? LEAST_EXPONENT : ilogbl(exact);
    return isinf(exact) ? INFINITY : fabsl(ldexpl(near - exact, DIGITS - 1 - exponent));
}";

/// Pairs of special values, then ordinary, large and arbitrary ones.
fn arguments(format: &Format) -> Vec<u64> {
    let positive = [0.0, 1.0, 0.5, 2.0, 3.0, 1e-40, 1e-310, 88.8, 710.0, 1e10, 3e38, 1e300];
    let mut special = vec![f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    special.extend(positive.into_iter().flat_map(|number| [number, -number]));
    let pairs = special.iter().flat_map(|x| special.iter().flat_map(move |y| [*x, *y]));
    let mut words = Vec::from_iter(pairs.map(format.encode));
    let mut random = fastrand::Rng::with_seed(1);
    for scale in [1.0, 4.0, 30.0, 190.0, 750.0, 1e6, 1e22] {
        words.extend((0..600).map(|_| (format.encode)((random.f64() * 2.0 - 1.0) * scale)));
    }
    // Through arithmetic, since C says nothing of signalling NaNs.
    words.extend((0..2000).map(|_| (format.encode)((format.decode)(random.u64(..)) + 0.0)));
    words
}

/// A kernel that does `statement` for each call and each pair of arguments.
fn kernel(format: &Format, calls: &[String], statement: &str) -> String {
    let mut source = String::from(
        "CASE(each) { OFFLOAD_FOR_ITEMS(i, count / 2) {
            real x = AS(real, bits, in[2 * i]), y = AS(real, bits, in[2 * i + 1]);\n",
    );
    for (number, call) in calls.iter().enumerate() {
        let statement = statement.replace("CALL", call).replace('#', format.suffix);
        writeln!(source, "{{ uint64_t at = {number} * (count / 2) + i; {statement}; }}").unwrap();
    }
    source + "} }\n"
}

/// The bound, the call and its reference, of each function.
fn functions() -> (Vec<f64>, Vec<String>, Vec<String>) {
    let (mut bounds, mut calls, mut references) = (Vec::new(), Vec::new(), Vec::new());
    let plain = BOUNDS.iter().flat_map(|(bound, calls)| {
        calls.split(' ').map(|call| (*bound, call, call.replace('#', "l")))
    });
    for (bound, call, reference) in plain.chain(OTHERS.map(|(a, b, c)| (a, b, c.to_owned()))) {
        bounds.push(bound);
        calls.push(call.to_owned());
        references.push(reference);
    }
    (bounds, calls, references)
}

fn evaluator(format: &Format, calls: &[String]) -> String {
    format!("{}\n{}", format.definitions, kernel(format, calls, "out[at] = AS(bits, real, CALL)"))
}

fn check(rig: &Rig, format: &Format) -> Outcome {
    let ((bounds, calls, references), words) = (functions(), arguments(format));
    let (pairs, definitions) = (words.len() / 2, format.definitions);
    let module = rig.load(&evaluator(format, &calls), &[])?;
    let found = rig.run((&module, "each"), None, &words, calls.len() * pairs)?;

    // The results follow the arguments in the judge's input.
    let statement = "out[at] = AS(uint64_t, double, error(AS(real, bits, in[count + at]), CALL))";
    let source = kernel(format, &references, statement).replace("count", &words.len().to_string());
    let cpu = Rig::on_the_cpu()?;
    let source = format!(
        "#include <math.h>\nlong double exp10l(long double);\n{definitions}{ERROR}\n{source}"
    );
    let judge = cpu.load(&source, &["-O0"])?;
    let errors = cpu.run((&judge, "each"), None, &[&words[..], &found].concat(), found.len())?;

    let mut breaches = String::new();
    for (number, errors) in errors.chunks(pairs).enumerate() {
        let worst = (0..pairs).max_by_key(|pair| errors[*pair]).unwrap();
        let error = f64::from_bits(errors[worst]);
        let call = calls[number].replace('#', format.suffix);
        let bound = if call == "sqrtf(x)" { 3.0 } else { bounds[number] };
        // The reference is itself rounded, eleven bits further down.
        if error > bound * 1.002 {
            let [x, y, result] =
                [words[2 * worst], words[2 * worst + 1], found[number * pairs + worst]]
                    .map(format.decode);
            writeln!(breaches, "{call} is {result:e} for {x:e}, {y:e}: off by {error:.2e} ulp")?;
        }
    }
    assert!(breaches.is_empty(), "{breaches}");
    Ok(Completed)
}

pub fn floats_keep_to_opencls_bounds(rig: &Rig) -> Outcome {
    check(rig, &FLOAT)
}

pub fn doubles_keep_to_opencls_bounds(rig: &Rig) -> Outcome {
    check(rig, &DOUBLE)
}

/// Nothing here executes AMD's code, so this shows only that every function is there.
pub fn every_function_links_for_amd(rig: &Rig) -> Outcome {
    if rig.target() != Some(Target::Host) {
        return Ok(Completion::ignored_with("it runs with the CPU's cases"));
    }
    let both_warp_sizes = Target::Amd(vec!["gfx90a".into(), "gfx1201".into()]);
    for format in [FLOAT, DOUBLE] {
        compile(&evaluator(&format, &functions().1), &[], &both_warp_sizes)?;
    }
    compile(crate::threads::SOURCE, &[], &both_warp_sizes)?;
    Ok(Completed)
}
