//! The operations of one type, each written for a kernel and in plain Rust.

use offload_random_kernels::edges::Format;
use offload_rt::{Device, Kernel, Reads, Result, Writes};

/// Lowering unrolls no longer loop, and a table has no more rows.
pub const ROWS: usize = 64;

/// It takes the bits of two operands, and gives a word for each row.
pub type Operations = Kernel<(Reads<[u64; 2]>, Writes<[u64; ROWS]>)>;

/// Whether `mul_add` rounds once.
#[derive(Clone, Copy, PartialEq)]
pub enum MulAdd {
    Fused,
    Split,
}

pub struct Table {
    /// The type's.
    pub name: &'static str,
    pub format: Format,
    /// The source of each operation.
    pub rows: &'static [&'static str],
    pub plain: fn([u64; 2], MulAdd) -> Vec<u64>,
    pub at_run_time: fn(&Device) -> Result<Operations>,
    /// It pairs each of its first operand and the constants with each, and gives a sum for each row,
    /// in which the `n`th pair has the weight `2 * n + 1`.
    pub with_constants: fn(&Device) -> Result<Operations>,
    pub constants: fn() -> Vec<u64>,
}

/// The second expression if there is one, and otherwise the first.
macro_rules! last {
    ($only:expr) => {
        $only
    };
    ($first:expr, $second:expr) => {
        $second
    };
}

/// Defines `TABLE`, in a module that has the type `T` and the helper `of_bits`.
///
/// A row is `word: operation`, where `word` is the function that makes a word of the result, or else
/// `word: operation => plain Rust`. Plain Rust gets its operands through `Plain::Wide`.
macro_rules! table {
    ($name:ident, $format:expr, [$($constant:expr),* $(,)?], |$a:ident, $b:ident, $mul_add:ident| {
        $($word:ident: $operation:expr $(=> $plain:expr)?;)*
    }) => {
        const LEN: usize = [$(stringify!($operation)),*].len();

        #[function]
        fn results($a: T, $b: T) -> [u64; LEN] {
            [$($word($operation)),*]
        }

        #[kernel]
        fn at_run_time(operands: &[u64; 2], words: &mut [u64; ROWS]) {
            for (word, result) in words.iter_mut().zip(results(of_bits(operands[0]), of_bits(operands[1]))) {
                *word = result;
            }
        }

        #[kernel]
        fn with_constants(operands: &[u64; 2], words: &mut [u64; ROWS]) {
            let (mut sums, mut weight) = ([0; LEN], 1);
            // Lowering takes a closure to be short, and so it unrolls both loops.
            let mut include = |a: T, b: T| {
                let results = results(a, b);
                for row in 0..LEN {
                    sums[row] += results[row] * weight;
                }
                weight += 2;
            };
            let all = [of_bits(operands[0]), $(const { $constant }),*];
            for a in all {
                for b in all {
                    include(a, b);
                }
            }
            for row in 0..LEN {
                words[row] = sums[row];
            }
        }

        #[allow(clippy::unnecessary_cast, unused_variables, reason = "each type has the same rows")]
        fn plain(operands: [u64; 2], $mul_add: MulAdd) -> Vec<u64> {
            use crate::plain::words::*;
            let [$a, $b] = operands.map(|bits| T::of_bits(bits).widen());
            vec![$($word(crate::table::last!($operation $(, $plain)?))),*]
        }

        pub const TABLE: Table = Table {
            name: stringify!($name),
            format: $format,
            rows: &[$(stringify!($operation)),*],
            plain,
            at_run_time,
            with_constants,
            constants: || vec![$(<T as Plain>::bits($constant)),*],
        };
    };
}

/// Calls `table!` with these rows, and then one for the cast of `a` to each type.
macro_rules! table_with_casts {
    ($name:ident, $format:expr, $constants:tt, |$a:ident, $b:ident, $mul_add:ident| { $($rows:tt)* }) => {
        crate::table::table!($name, $format, $constants, |$a, $b, $mul_add| {
            $($rows)*
            integer: $a.cast::<u8>() => $a as u8;
            integer: $a.cast::<u16>() => $a as u16;
            integer: $a.cast::<u32>() => $a as u32;
            integer: $a.cast::<u64>() => $a as u64;
            integer: $a.cast::<usize>() => $a as usize;
            integer: $a.cast::<i8>() => $a as i8;
            integer: $a.cast::<i16>() => $a as i16;
            integer: $a.cast::<i32>() => $a as i32;
            integer: $a.cast::<i64>() => $a as i64;
            integer: $a.cast::<isize>() => $a as isize;
            float: $a.cast::<f16>() => f16::nearest($a.for_rounding());
            float: $a.cast::<bf16>() => bf16::nearest($a.for_rounding());
            float: $a.cast::<f32>() => $a as f32;
            float: $a.cast::<f64>() => $a as f64;
        });
    };
}

pub(crate) use {last, table, table_with_casts};
