//! Operators, casts and methods. None gives what the language leaves open.

use crate::generator::Generator;
use crate::types::{FLOATS, Number, Type, UNSIGNED, bits, constant, is_float, is_signed, unsigned};

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

impl Generator {
    /// An operation on operands that are `depth` deep.
    pub fn operation(&mut self, ty: &Type, depth: u32) -> String {
        match *ty {
            Type::Number(number) if self.random.one_in(5) => self.cast(number, depth),
            Type::Number(number) if is_float(number) => self.float_operation(number, depth),
            Type::Number(number) => self.integer_operation(number, depth),
            _ => self.test(depth),
        }
    }

    fn cast(&mut self, to: Number, depth: u32) -> String {
        let from = self.scalar_type();
        let operand = self.expression(&from, depth);
        match from {
            Type::Number(from) if is_float(from) || is_float(to) => {
                format!("{operand}.cast::<{to}>()")
            }
            Type::Bool if is_float(to) => format!("({operand} as u8).cast::<{to}>()"),
            _ => format!("({operand} as {to})"),
        }
    }

    fn integer_operation(&mut self, number: Number, depth: u32) -> String {
        let kind = self.random.below(20);
        if kind < 3 {
            let most = self.some_bound(number);
            return self.bounded(number, most, 2);
        }
        let a = self.number(number, depth);
        match kind {
            3..=9 => {
                let sign = self.random.pick(&["+", "+", "+", "-", "-", "*", "*", "&", "|", "^"]);
                format!("({a} {sign} {})", self.number(number, depth))
            }
            10 | 11 => {
                let (sign, by) = (self.random.pick(&["<<", ">>"]), self.integer_type());
                format!("({a} {sign} {})", self.number(by, depth))
            }
            12 | 13 => self.division(number, &a, depth),
            14 => {
                let names = ["min", "max", "saturating_add", "saturating_sub", "wrapping_mul"];
                format!("{a}.{}({})", self.random.pick(&names), self.number(number, depth))
            }
            15 => {
                let name = self.random.pick(&["rotate_left", "rotate_right", "pow"]);
                format!("{a}.{name}({})", self.number("u32", 0))
            }
            16 => {
                let names = ["abs", "signum", "wrapping_neg", "swap_bytes", "reverse_bits"];
                format!("{a}.{}()", self.random.pick(&names))
            }
            17 => {
                let names = ["count_ones", "leading_zeros", "trailing_zeros", "unsigned_abs"];
                format!("({a}.{}() as {number})", self.random.pick(&names))
            }
            18 if self.takes_risk() => format!("({a}\n.ilog2() as {number})"),
            18 => format!("({a}.abs_diff({}) as {number})", self.number(number, depth)),
            _ if self.random.one_in(2) => format!("(!{a})"),
            _ => {
                let from = self.random.pick(&FLOATS);
                format!("({a} ^ (float({}) as {number}))", self.number(from, depth))
            }
        }
    }

    fn division(&mut self, number: Number, a: &str, depth: u32) -> String {
        let b = match self.random.below(3) {
            _ if self.takes_risk() => self.number(number, depth),
            0 => constant(number, self.random.pick(&[1, 2, 3, 7, 8, 10, 64, 127])),
            // It is neither zero nor minus one.
            _ => format!("({} & !1 | 2)", self.number(number, depth)),
        };
        match self.random.pick(&["/", "/", "%", "%", "div_ceil", "div_euclid", "rem_euclid"]) {
            sign @ ("/" | "%") => format!("({a}\n{sign} {b})"),
            name => format!("{a}\n.{name}({b})"),
        }
    }

    fn float_operation(&mut self, number: Number, depth: u32) -> String {
        let a = self.number(number, depth);
        match self.random.below(16) {
            0..=6 => {
                let sign = self.random.pick(&["+", "-", "*", "/"]);
                format!("({a} {sign} {})", self.number(number, depth))
            }
            7 | 8 => {
                let name = self.random.pick(&["min", "max"]);
                format!("positive_zero({a}.{name}({}))", self.number(number, depth))
            }
            9 => format!("{a}.copysign(not_nan({}))", self.number(number, depth)),
            // The product is exact, so it does not matter whether the device fuses it.
            10 => {
                let [b, c] = [(); 2].map(|()| self.number("i8", 0));
                format!("{b}.cast::<{number}>().mul_add({c}.cast::<{number}>(), {a})")
            }
            11 if self.random.one_in(2) => format!("(-{a})"),
            11 => {
                let word = self.number(UNSIGNED[bits(number).ilog2() as usize - 3], depth);
                format!("({a} + not_nan({number}::from_bits({word})))")
            }
            12 if self.takes_risk() => {
                format!("{a}\n.clamp({}, {})", self.number(number, 0), self.number(number, 0))
            }
            _ => {
                let names = "abs sqrt floor ceil trunc fract round round_ties_even recip signum";
                format!("{a}.{}()", self.random.pick(&Vec::from_iter(names.split(' '))))
            }
        }
    }

    fn test(&mut self, depth: u32) -> String {
        let (number, comparison) = (self.number_type(), self.random.pick(&COMPARISONS));
        match self.random.below(12) {
            0..=2 => {
                let sign = self.random.pick(&["&&", "&&", "||", "||", "&", "|", "^", "==", "<"]);
                format!("({} {sign} {})", self.truth(depth), self.truth(depth))
            }
            3 => format!("(!{})", self.truth(depth)),
            4 if is_float(number) => {
                let name = self.random.pick(&["is_nan", "is_finite", "is_infinite"]);
                format!("{}.{name}()", self.number(number, depth))
            }
            4 | 5 if !is_float(number) => {
                let mask = constant(number, 1 << self.random.below(3));
                format!("({} & {mask} == 0)", self.number(number, depth))
            }
            6 | 7 if !is_float(number) => {
                let own = if is_signed(number) && depth > 1 { unsigned(number) } else { number };
                let most = self.some_bound(own);
                format!("({} {comparison} {})", self.bounded(own, most, 2), constant(own, most))
            }
            _ => {
                let [a, b] = [(); 2].map(|()| self.number(number, depth));
                format!("({a} {comparison} {b})")
            }
        }
    }
}
