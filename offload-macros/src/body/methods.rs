//! The methods that the language has, and advice for those that it lacks.

/// What a method belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    /// A trait of numbers, which has it under the same name.
    Numbers(&'static str),
    /// The same, and it takes the place to report a fault at.
    Checked(&'static str),
    /// A slice, row, tile, block or atomic.
    Builtin,
    /// A block, and the result is an array whose type lowering needs.
    NewArray,
    /// A grid-wide reduction, which it changes.
    Total,
}

/// By family: the names, and how many arguments they take.
const METHODS: &[(Family, usize, &str)] = &[
    (Family::Numbers("NumberMethods"), 0, "abs cast signum"),
    (Family::Numbers("NumberMethods"), 1, "min max"),
    (Family::Checked("NumberMethods"), 2, "clamp"),
    (
        Family::Numbers("IntegerMethods"),
        0,
        "count_ones count_zeros leading_zeros trailing_zeros reverse_bits swap_bytes \
         is_power_of_two unsigned_abs wrapping_neg",
    ),
    (
        Family::Numbers("IntegerMethods"),
        1,
        "wrapping_add wrapping_sub wrapping_mul wrapping_shl wrapping_shr saturating_add \
         saturating_sub abs_diff pow rotate_left rotate_right is_multiple_of",
    ),
    (Family::Checked("IntegerMethods"), 0, "ilog2"),
    (Family::Checked("IntegerMethods"), 1, "div_ceil div_euclid rem_euclid next_multiple_of"),
    (
        Family::Numbers("FloatMethods"),
        0,
        "sqrt cbrt recip floor ceil trunc fract round round_ties_even exp exp2 exp_m1 ln log2 \
         log10 ln_1p sin cos sin_cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc \
         is_nan is_finite is_infinite is_sign_negative is_sign_positive to_bits to_f32 to_f64",
    ),
    (Family::Numbers("FloatMethods"), 1, "powf powi atan2 hypot copysign"),
    (Family::Numbers("FloatMethods"), 2, "mul_add"),
    (Family::Builtin, 0, "len is_empty origin size index count extent load"),
    (
        Family::Builtin,
        1,
        "store swap fetch_add fetch_sub fetch_min fetch_max fetch_and fetch_or fetch_xor",
    ),
    (Family::Builtin, 2, "compare_exchange for_each for_range sum min max"),
    (Family::Builtin, 4, "reduce inclusive_scan exclusive_scan"),
    (Family::NewArray, 0, "atomics"),
    (Family::NewArray, 1, "array array2 array3"),
    (Family::Total, 1, "include"),
];

pub(super) fn family(name: &str, arguments: usize) -> Option<Family> {
    let is_it = |(_, count, names): &&(Family, usize, &str)| {
        *count == arguments && names.split_whitespace().any(|known| known == name)
    };
    METHODS.iter().find(is_it).map(|(family, ..)| *family)
}

/// Why there is no such method, and what to write instead.
pub(super) fn advice(name: &str, arguments: usize) -> String {
    let takes = (0..=4).rfind(|count| family(name, *count).is_some());
    let instead = match (name, takes) {
        ("iter" | "iter_mut" | "map" | "filter" | "fold" | "rev" | "step_by" | "zip", _)
        | ("enumerate" | "into_iter" | "product" | "any" | "all" | "copied", _) => {
            "kernels have iterators only in the head of a `for`; write such a loop"
        }
        ("sum" | "min" | "max" | "count", _) if arguments == 0 => {
            "write a `for` loop, or a reduction such as `block.sum(len, |i| x[i])`"
        }
        ("swap", _) => {
            "an atomic's takes no `Ordering`; for an array, write `(a[i], a[j]) = (a[j], a[i])`"
        }
        ("load" | "store" | "compare_exchange", _) => {
            "atomics in kernels are relaxed and take no `Ordering`"
        }
        _ if name.starts_with("fetch_") && takes.is_some() => {
            "atomics in kernels are relaxed and take no `Ordering`"
        }
        (_, Some(count)) => return format!("in kernels `{name}` takes {}", counted(count)),
        ("get" | "get_mut" | "first" | "last" | "get_unchecked" | "unwrap" | "expect", _) => {
            "kernels have no `Option`; compare the index with `len()`, and use `[..]`"
        }
        ("fill" | "copy_from_slice" | "contains" | "reverse", _) => "write a `for` loop",
        ("to_radians" | "to_degrees", _) => "multiply by a constant",
        ("to_le_bytes" | "to_be_bytes" | "to_ne_bytes", _) => "shift, and convert with `as u8`",
        ("into" | "try_into", _) => "convert with `as`, or with `.cast::<T>()`",
        ("clone", _) => "all of a kernel's values are `Copy`, so leave it out",
        _ if name.starts_with("checked_") || name.starts_with("overflowing_") => {
            "compare the operands first, or use a `wrapping_` or `saturating_` method"
        }
        _ => "write it as a free function, and mark that with `#[function]`",
    };
    format!("kernels have no method `{name}` with {}: {instead}", counted(arguments))
}

fn counted(arguments: usize) -> String {
    format!("{arguments} argument{}", if arguments == 1 { "" } else { "s" })
}

/// What to write in place of an iterator's method that the head of a `for` cannot have.
pub(super) fn adapter_advice(name: &str) -> Option<String> {
    let instead = match name {
        "take" | "skip" => "narrow the range, or slice with `&x[start..end]`",
        "chunks" | "chunks_exact" | "windows" => "loop over a range with `step_by`, and index",
        "map" | "filter" | "take_while" | "skip_while" => "do it in the loop's body",
        "copied" | "cloned" => "write the pattern as `&value`",
        "into_iter" => "leave it out",
        "chain" => "write two loops",
        _ => return None,
    };
    Some(format!("a kernel's `for` has no `{name}`: {instead}"))
}

/// What to write in place of a function of the standard library, if the path names one.
pub(super) fn library_advice(path: &syn::Path) -> Option<&'static str> {
    let names = Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string()));
    match Vec::from_iter(names.iter().map(String::as_str))[..] {
        ["std" | "core", "cmp", "min" | "max"] => {
            Some("in a kernel, write `a.min(b)` or `a.max(b)`")
        }
        ["std" | "core", "mem", "swap"] => Some("in a kernel, write `(a, b) = (b, a)`"),
        ["std" | "core", ..] => Some(
            "kernels call only methods of numbers, and functions marked `#[function]`; \
             a constant can go in `const { .. }`",
        ),
        _ => None,
    }
}
