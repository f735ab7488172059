//! The error function and its complement.

use offload_macros::function;

use super::exponential::{exp, exp2_in_range};
use super::float::{high_part, limit_size, polynomial};

/// (erf a) / a as a polynomial in a², for |a| ≤ 1.
const ERF: [f64; 12] = [
    1.1283791670955126,
    -0.37612638903183343,
    0.11283791670936945,
    -0.02686617064195715,
    0.005223977596709616,
    -8.548325483240092e-4,
    1.2055280428615807e-4,
    -1.4924464035512872e-5,
    1.64441270902412e-6,
    -1.6183783408975484e-7,
    1.3615682119961705e-8,
    -7.605698777915154e-10,
];
/// log₂ erfc a as a polynomial in a − 1, for 1 ≤ a ≤ 6, weighted by its effect on erf a.
const LOG2_ERFC: [f64; 17] = [
    -2.6684166967816,
    -3.8072253458534973,
    -1.2163466576921156,
    -0.05995998991136152,
    0.014475748714480215,
    -0.002853501223866947,
    3.423466098376338e-4,
    3.801621602252762e-5,
    -3.9391166429600274e-5,
    1.4161722099809425e-5,
    -3.2852243232403186e-6,
    4.4889164871613733e-7,
    1.9736581764590178e-9,
    -1.6956814271400806e-8,
    3.983647510810405e-9,
    -4.4519498345942726e-10,
    2.0829664393725015e-11,
];
/// (a + 4) e^(a²) erfc a as a polynomial in a / (a + 4) − 1/2, for 0 ≤ a ≤ 28.
const SCALED_ERFC: [f64; 22] = [
    1.095995661000491,
    -1.953097458161764,
    3.092834809061018,
    -4.326830650505948,
    5.293625406034294,
    -5.568349991670296,
    4.888416955278901,
    -3.3753668276301143,
    1.5646862045247922,
    -0.14385095767670314,
    -0.46597294274536816,
    0.3621135620310655,
    -0.01490393268976872,
    -0.1545278740526734,
    0.07703770207476832,
    0.04689629475419242,
    -0.05608939405943294,
    -0.011417057030393415,
    0.03410463332142025,
    0.005832489755080153,
    -0.016549491171883295,
    -0.0076230535675636,
];

/// The error function, within 16 ulp.
#[function]
pub(crate) fn erf(x: f64) -> f64 {
    let a = x.abs();
    let near = x * polynomial(x * x, ERF);
    let far = 1.0 - exp2_in_range(polynomial(a.min(6.0) - 1.0, LOG2_ERFC));
    if a > 1.0 { far.copysign(x) } else { near }
}

/// 1 − erf `x`, within 16 ulp.
#[function]
pub(crate) fn erfc(x: f64) -> f64 {
    let a = limit_size(x, 28.0).abs();
    let inverse = 1.0 / (a + 4.0);
    let scaled = polynomial(a.mul_add(inverse, -0.5), SCALED_ERFC) * inverse;
    // The exponential would magnify the rounding of a², so it takes an exact square, and then the
    // rest.
    let high = high_part(a);
    let tail = scaled * exp((high - a) * (high + a)) * exp(-high * high);
    if x < 0.0 { 2.0 - tail } else { tail }
}
