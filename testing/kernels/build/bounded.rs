//! Integers with a known bound, which the optimiser may find too, or may get wrong.

use crate::generator::Generator;
use crate::types::{Number, UNSIGNED, constant, greatest};

impl Generator {
    /// An index below `len`. If it takes a risk, it can be one too large.
    pub fn index(&mut self, len: u64) -> String {
        if self.budget == 0 || self.random.one_in(3) {
            return constant("usize", self.random.below(len));
        }
        let most = if self.takes_risk() { len } else { len - 1 };
        self.bounded("usize", most, 2)
    }

    /// An integer from zero to `most`, which its type can hold. It often is `most`.
    pub fn bounded(&mut self, number: Number, most: u64, depth: u32) -> String {
        if most == 0 || !self.spend() {
            return constant(number, most);
        } else if self.random.one_in(3)
            && let Some(known) = self.variable(|it| it.most.is_some_and(|own| own <= most))
        {
            return format!("({} as {number})", known.name);
        }
        let (room, literal) = (greatest(number), |value| constant(number, value));
        let inner = |this: &mut Self, most| this.bounded(number, most, depth.saturating_sub(1));
        let (part, by) = (self.random.below(most), 1 + self.random.below(3));
        let scaled = |factor: u64| (most < room / factor).then(|| (most + 1) * factor - 1);
        match if depth == 0 { 0 } else { self.random.below(16) } {
            1 => format!("({} + {})", inner(self, part), inner(self, most - part)),
            2 => format!("({} + {})", inner(self, most - part), literal(part)),
            3 => format!("({} * {})", inner(self, most / by), literal(by)),
            4 => format!("({} << {})", inner(self, most >> by), self.bounded("u32", by, 0)),
            5 if let Some(more) = scaled(by) => {
                format!("({} / {})", inner(self, more), literal(by))
            }
            6 if let Some(more) = scaled(1 << by) => format!("({} >> {by})", inner(self, more)),
            7 => format!("({} - {})", literal(most), inner(self, most)),
            8 => format!("{}.max({})", inner(self, part), inner(self, most)),
            9 if most & most.wrapping_add(1) == 0 => {
                let sign = self.random.pick(&["|", "^"]);
                format!("({} {sign} {})", inner(self, most / 2 + 1), inner(self, most / 2))
            }
            10 => {
                let (condition, small) = (self.truth(1), inner(self, part));
                format!("(if {condition} {{ {small} }} else {{ {} }})", inner(self, most))
            }
            // The sum wraps, and then wraps back.
            11 => format!("(({0} - {1}) + {1})", inner(self, most), literal(part + 1)),
            12..=14 => {
                let other = self.random.pick(&UNSIGNED);
                let within = self.bounded(other, most.min(greatest(other)), depth - 1);
                format!("({within} as {number})")
            }
            _ => self.limited(number, most),
        }
    }

    /// Any integer, brought within the bound.
    fn limited(&mut self, number: Number, most: u64) -> String {
        let own = self.random.pick(&UNSIGNED);
        let most = most.min(greatest(own) - 1);
        let (any, [last, end]) =
            (self.number(own, 0), [most, most + 1].map(|it| constant(own, it)));
        let limited = match self.random.below(6) {
            0 => format!("{any}.min({last})"),
            1 => format!("({any} & {last})"),
            2 | 3 => format!("({any} % {end})"),
            _ => {
                let test = self.at_most("any", own, most);
                format!("{{ let any = {any}; if {test} {{ any }} else {{ {last} }} }}")
            }
        };
        format!("({limited} as {number})")
    }

    /// One of the ways to ask if an unsigned variable is no more than `most`, which is not its greatest.
    pub fn at_most(&mut self, name: &str, number: Number, most: u64) -> String {
        let [last, end] = [most, most + 1].map(|it| constant(number, it));
        match self.random.below(5) {
            0 => format!("{name} <= {last}"),
            1 => format!("!({name} > {last})"),
            2 => format!("({name} as u64) < {}", most + 1),
            3 => format!("matches!({name}, 0..={most})"),
            _ => format!("{end} > {name}"),
        }
    }

    /// A bound that lies at or near a power of two, where masks and conversions start to matter.
    pub fn some_bound(&mut self, number: Number) -> u64 {
        let power = 1u64 << self.random.pick(&[2, 3, 7, 8, 15, 16, 31, 32]);
        (power - 1 + self.random.below(2)).min(greatest(number) - 1)
    }
}
