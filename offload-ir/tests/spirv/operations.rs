//! Every operation, on every pair of some edge values, beside Rust's.

use crate::sketch::{Case, Expected, INPUT, OUTPUT, Sketch, THREADS};
use offload_ir::spirv::Dialect;
use offload_ir::*;

/// The results that a kernel stores, each with what Rust makes of the bits of the two operands.
struct Table {
    sketch: Sketch,
    operands: [Value; 2],
    columns: Vec<(String, Value, Reference)>,
}

type Reference = Box<dyn Fn(u64, u64) -> Expected>;

/// How a result of Rust's looks in a slot.
trait Slot {
    fn expected(self) -> Expected;
}

macro_rules! slots {
    ($($of:ty: $it:ident => $expected:expr,)*) => {
        $(impl Slot for $of {
            fn expected(self) -> Expected {
                let $it = self;
                $expected
            }
        })*
    };
}

slots! {
    bool: it => Expected::Bits(it.into()),
    u32: it => Expected::Bits(it.into()),
    u64: it => Expected::Bits(it),
    i32: it => it.cast_unsigned().expected(),
    i64: it => it.cast_unsigned().expected(),
    f32: it => if it.is_nan() { Expected::Nan(Type::F32) } else { it.to_bits().expected() },
    f64: it => if it.is_nan() { Expected::Nan(Type::F64) } else { it.to_bits().expected() },
}

/// `None` is a result that the intermediate form leaves open.
impl<T: Slot> Slot for Option<T> {
    fn expected(self) -> Expected {
        self.map_or(Expected::Anything, T::expected)
    }
}

impl Table {
    fn new(name: &str, of: Type) -> Self {
        let mut sketch = Sketch::new(name);
        let operands = [0, 1].map(|slot| sketch.load(of, sketch.slot(INPUT, slot, 2)));
        Self { sketch, operands, columns: Vec::new() }
    }

    fn add<R: Slot>(&mut self, of: Type, expr: Expr, reference: impl Fn(u64, u64) -> R + 'static) {
        let mut value = self.sketch.value(of, expr);
        if of == Type::Bool {
            let [one, zero] = [1, 0].map(|bits| self.sketch.constant(Type::I32, bits));
            value = self.sketch.value(Type::I32, Expr::Select(value, one, zero));
        }
        let reference = Box::new(move |a, b| reference(a, b).expected());
        self.columns.push((format!("{of:?} {expr:?}"), value, reference));
    }

    fn case(mut self, edges: &[u64]) -> Case {
        for (slot, (_, value, _)) in self.columns.iter().enumerate() {
            self.sketch.store(self.sketch.slot(OUTPUT, slot, self.columns.len()), *value);
        }
        let pairs = edges.iter().flat_map(|a| edges.iter().map(|b| [*a, *b]));
        let threads = edges.len().pow(2).next_multiple_of(THREADS as usize);
        let pairs = Vec::from_iter(pairs.cycle().take(threads));
        let mut expected = Vec::new();
        for &[a, b] in &pairs {
            for (name, _, reference) in &self.columns {
                expected.push((format!("{name} of {a:x} and {b:x}"), reference(a, b)));
            }
        }
        let blocks = threads as u32 / THREADS;
        Case { kernel: self.sketch.kernel, blocks, input: pairs.concat(), expected }
    }
}

/// Adds a column for each `type, expression => reference`. `$read` makes an operand of its bits.
macro_rules! columns {
    ($table:ident, $read:expr, $($of:expr, $expr:expr => |$a:pat_param, $b:pat_param| $result:expr;)*) => {
        $($table.add($of, $expr, |a, b| {
            let ($a, $b) = ($read(a), $read(b));
            $result
        });)*
    };
}

macro_rules! integers {
    ($of:expr, $unsigned:ty, $signed:ty) => {{
        use {Binary::*, Conversion::*, Type::*};
        let (of, mut table) = ($of, Table::new(stringify!($unsigned), $of));
        let [a, b] = table.operands;
        // Zero and -1 are no divisors here.
        let moved = table.sketch.with(Add, b, 1);
        let (is_unfit, seven) = (table.sketch.with(Less, moved, 2), table.sketch.constant(of, 7));
        let divisor = table.sketch.value(of, Expr::Select(is_unfit, seven, b));
        let is_less = table.sketch.binary(Less, a, b);
        let count = table.sketch.load(I32, table.sketch.slot(INPUT, 1, 2));
        let count = table.sketch.with(And, count, u64::from(<$unsigned>::BITS - 1));
        const FIT: fn($unsigned) -> $unsigned = |b| if b.wrapping_add(1) < 2 { 7 } else { b };
        columns! { table, |bits| bits as $unsigned,
            of, Expr::Unary(Unary::Not, a) => |a, _| !a;
            of, Expr::Binary(Add, a, b) => |a, b| a.wrapping_add(b);
            of, Expr::Binary(Sub, a, b) => |a, b| a.wrapping_sub(b);
            of, Expr::Binary(Mul, a, b) => |a, b| a.wrapping_mul(b);
            of, Expr::Binary(Div, a, divisor) => |a, b| a / FIT(b);
            of, Expr::Binary(Rem, a, divisor) => |a, b| a % FIT(b);
            of, Expr::Binary(DivSigned, a, divisor) => |a, b| a as $signed / FIT(b) as $signed;
            of, Expr::Binary(RemSigned, a, divisor) => |a, b| a as $signed % FIT(b) as $signed;
            of, Expr::Binary(Min, a, b) => |a, b| a.min(b);
            of, Expr::Binary(Max, a, b) => |a, b| a.max(b);
            of, Expr::Binary(And, a, b) => |a, b| a & b;
            of, Expr::Binary(Or, a, b) => |a, b| a | b;
            of, Expr::Binary(Xor, a, b) => |a, b| a ^ b;
            of, Expr::Binary(ShiftLeft, a, count) => |a, b| a.wrapping_shl(b as u32);
            of, Expr::Binary(ShiftRight, a, count) => |a, b| a.wrapping_shr(b as u32);
            Bool, Expr::Binary(Equal, a, b) => |a, b| a == b;
            Bool, Expr::Binary(NotEqual, a, b) => |a, b| a != b;
            Bool, Expr::Binary(LessOrEqual, a, b) => |a, b| a <= b;
            Bool, Expr::Unary(Unary::Not, is_less) => |a, b| a >= b;
            Bool, Expr::Binary(And, is_less, is_unfit) => |a, b| a < b && FIT(b) != b;
            Bool, Expr::Binary(Or, is_less, is_unfit) => |a, b| a < b || FIT(b) != b;
            Bool, Expr::Binary(Xor, is_less, is_unfit) => |a, b| (a < b) != (FIT(b) != b);
            Bool, Expr::Select(is_less, is_unfit, is_less) => |a, b| a < b && FIT(b) != b;
            F32, Expr::Convert(UnsignedToFloat, a) => |a, _| a as f32;
            F64, Expr::Convert(UnsignedToFloat, a) => |a, _| a as f64;
        }
        columns! { table, |bits| bits as $signed,
            of, Expr::Binary(MinSigned, a, b) => |a, b| a.min(b);
            of, Expr::Binary(MaxSigned, a, b) => |a, b| a.max(b);
            of, Expr::Binary(ShiftRightSigned, a, count) => |a, b| a.wrapping_shr(b as u32);
            Bool, Expr::Binary(LessSigned, a, b) => |a, b| a < b;
            Bool, Expr::Binary(LessOrEqualSigned, a, b) => |a, b| a <= b;
            F32, Expr::Convert(SignedToFloat, a) => |a, _| a as f32;
            F64, Expr::Convert(SignedToFloat, a) => |a, _| a as f64;
        }
        // Lavapipe runs a branch for the threads that do not take it too, and must not trap there.
        let is_fit = table.sketch.value(Bool, Expr::Unary(Unary::Not, is_unfit));
        let quotient = Variable(0);
        table.sketch.kernel.variables.push(of);
        let then = table.sketch.list(|sketch| {
            let value = sketch.binary(DivSigned, a, b);
            sketch.push(Statement::Set(quotient, value));
        });
        table.sketch.push(Statement::If(is_fit, then, vec![Statement::Set(quotient, a)]));
        columns! { table, |bits| bits as $signed,
            of, Expr::Get(quotient) => |a, b| if matches!(b, -1 | 0) { a } else { a / b };
        }
        let top = <$signed>::MIN as $unsigned;
        let near_a_tie = top + (top >> 24) + 1;
        let edges = [0, 1, 2, 31, 33, 63, 0x1234_5678, top - 1, top, near_a_tie, !6, !0];
        (table, edges.map(|edge: $unsigned| edge as u64))
    }};
}

macro_rules! floats {
    ($of:expr, $float:ty, $other_of:expr, $other:ty) => {{
        use {Binary::*, Conversion::*, Type::*};
        let (of, mut table) = ($of, Table::new(stringify!($float), $of));
        let [a, b] = table.operands;
        let (product, sum) = (table.sketch.binary(Mul, a, b), table.sketch.binary(Add, a, b));
        let zero = table.sketch.constant(of, 0);
        let two = table.sketch.constant(of, <$float>::to_bits(2.0).into());
        let small = table.sketch.binary(Min, b, two);
        columns! { table, |bits| <$float>::from_bits(bits as _),
            of, Expr::Unary(Unary::Negate, a) => |a, _| -a;
            of, Expr::Unary(Unary::Abs, a) => |a, _| a.abs();
            of, Expr::Unary(Unary::Sqrt, a) => |a, _| a.sqrt();
            of, Expr::Unary(Unary::Floor, a) => |a, _| a.floor();
            of, Expr::Unary(Unary::Ceil, a) => |a, _| a.ceil();
            of, Expr::Unary(Unary::Trunc, a) => |a, _| a.trunc();
            of, Expr::Unary(Unary::RoundEven, a) => |a, _| a.round_ties_even();
            of, Expr::Binary(Sub, product, a) => |a, b| a * b - a;
            of, Expr::Binary(Sub, sum, b) => |a, b| a + b - b;
            of, Expr::Binary(Sub, a, a) => |a, _| a + -a;
            of, Expr::Binary(Add, a, zero) => |a, _| a + 0.0;
            of, Expr::Binary(Sub, zero, a) => |a, _| 0.0 - a;
            of, Expr::Binary(Mul, a, zero) => |a, _| a * 0.0;
            of, Expr::Binary(Div, a, b) => |a, b| a / b;
            of, Expr::Binary(Min, a, b) => |a, b| (a != 0.0 || b != 0.0).then_some(a.min(b));
            of, Expr::Binary(Max, a, b) => |a, b| (a != 0.0 || b != 0.0).then_some(a.max(b));
            // Doubling is exact, so it is the same whether or not the device fuses.
            of, Expr::MulAdd(small, two, a) => |a, b| b.min(2.0) * 2.0 + a;
            Bool, Expr::Binary(Equal, a, b) => |a, b| a == b;
            Bool, Expr::Binary(NotEqual, a, b) => |a, b| a != b;
            Bool, Expr::Binary(NotEqual, a, a) => |a, _| a.is_nan();
            Bool, Expr::Binary(Less, a, b) => |a, b| a < b;
            Bool, Expr::Binary(LessOrEqual, a, b) => |a, b| a <= b;
            $other_of, Expr::Convert(Float, a) => |a, _| a as $other;
            I32, Expr::Convert(FloatToUnsigned, a) => |a, _| (a > -1.0 && a < 4.2e9).then_some(a as u32);
            I64, Expr::Convert(FloatToUnsigned, a) => |a, _| (a > -1.0 && a < 1.8e19).then_some(a as u64);
            I32, Expr::Convert(FloatToSigned, a) => |a, _| (a.abs() < 2.1e9).then_some(a as i32);
            I64, Expr::Convert(FloatToSigned, a) => |a, _| (a.abs() < 9.2e18).then_some(a as i64);
        }
        let (whole, tiny) = (1.0 / <$float>::EPSILON, <$float>::MIN_POSITIVE / 8.0);
        let (most, infinity) = (<$float>::MAX, <$float>::INFINITY);
        let edges = [0.0, -0.0, 0.1, -0.3, 0.5, -1.5, 2.5, 4e9, 1e19, whole + 1.0, 0.5 - whole, tiny];
        let edges = edges.into_iter().chain([most, infinity, -infinity, <$float>::NAN]);
        (table, Vec::from_iter(edges.map(|edge| edge.to_bits() as u64)))
    }};
}

pub fn cases(dialect: Dialect) -> Vec<Case> {
    use {Conversion::*, Type::*};
    let (mut words, word_edges) = integers!(I32, u32, i32);
    let [a, _] = words.operands;
    columns! { words, |bits| bits as u32,
        I32, Expr::Unary(Unary::CountOnes, a) => |a, _| a.count_ones();
        I32, Expr::Unary(Unary::LeadingZeros, a) => |a, _| a.leading_zeros();
        I32, Expr::Unary(Unary::ReverseBits, a) => |a, _| a.reverse_bits();
        I64, Expr::Convert(ZeroExtend, a) => |a, _| u64::from(a);
        I64, Expr::Convert(SignExtend, a) => |a, _| i64::from(a as i32);
        F32, Expr::Convert(Bits, a) => |a, _| f32::from_bits(a);
    }
    let (mut longs, long_edges) = integers!(I64, u64, i64);
    longs.add(I32, Expr::Convert(Truncate, longs.operands[0]), |a, _| a as u32);
    let (singles, single_edges) = floats!(F32, f32, F64, f64);
    let (doubles, double_edges) = floats!(F64, f64, F32, f32);
    let mut cases = vec![words.case(&word_edges), longs.case(&long_edges)];
    cases.extend([singles.case(&single_edges), doubles.case(&double_edges)]);
    cases.extend((dialect == Dialect::OpenCl).then(halves));
    cases
}

fn halves() -> Case {
    /// A float, the half that it rounds to, and that half's value.
    const ROUNDINGS: [(f32, u32, f32); 5] = [
        (-0.0, 0x8000, -0.0),
        (2049.0, 0x6800, 2048.0),
        (2051.0, 0x6802, 2052.0),
        (65520.0, 0x7c00, f32::INFINITY),
        (5e-8, 1, 1.0 / 16_777_216.0),
    ];
    let row = |bits| ROUNDINGS.into_iter().find(|row| u64::from(row.0.to_bits()) == bits).unwrap();
    let mut table = Table::new("halves", Type::F32);
    let narrowed = Expr::Convert(Conversion::ToHalf, table.operands[0]);
    table.add(Type::I32, narrowed, move |a, _| row(a).1);
    let widened = Expr::Convert(Conversion::FromHalf, table.columns[0].1);
    table.add(Type::F32, widened, move |a, _| row(a).2);
    table.case(&ROUNDINGS.map(|row| row.0.to_bits().into()))
}
