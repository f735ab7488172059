//! Expressions. Each can be an operand or a receiver as it stands.

use crate::generator::{Generator, Returns, Target};
use crate::types::{Number, Type, constant, format, greatest, is_signed};

impl Generator {
    pub fn number(&mut self, number: Number, depth: u32) -> String {
        self.expression(&Type::Number(number), depth)
    }

    pub fn truth(&mut self, depth: u32) -> String {
        self.expression(&Type::Bool, depth)
    }

    pub fn expression(&mut self, ty: &Type, depth: u32) -> String {
        if depth == 0 || !self.spend() || self.random.one_in(8) && *ty != Type::Bool {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        match (self.random.below(24), ty) {
            (0..=2, _) => {
                let [condition, then] = [self.truth(depth + 1), self.expression(ty, depth)];
                format!("(if {condition} {{ {then} }} else {{ {} }})", self.arm(ty, depth))
            }
            (3, _) => format!("({})", self.cases(|this| this.expression(ty, depth.min(1)))),
            (4, _) => self.scoped(|this| this.labelled_block(ty, depth)),
            (5, Type::Number(number)) => self.closure_call(number, depth),
            (_, Type::Bool | Type::Number(_)) => self.operation(ty, depth),
            _ => self.composed(ty, depth),
        }
    }

    fn leaf(&mut self, ty: &Type) -> String {
        if !self.random.one_in(5)
            && let Some(place) = self.readable(ty)
        {
            return place;
        }
        match *ty {
            Type::Number(number @ ("usize" | "isize")) if self.random.one_in(2) => {
                format!("({} as {number})", self.leaf(&Type::Number("u32")))
            }
            Type::Number(number) => constant(number, format(number).sample(&mut self.random)),
            Type::Bool if self.random.one_in(8) => self.random.one_in(2).to_string(),
            Type::Bool => format!("({} & 1 == 0)", self.leaf(&Type::Number("u8"))),
            _ => self.composed(ty, 0),
        }
    }

    /// A tuple, an array or a struct, from its parts.
    fn composed(&mut self, ty: &Type, depth: u32) -> String {
        let depth = depth.min(1);
        match *ty {
            Type::Array(ref element, len)
                if let Type::Number(number) = **element
                    && self.random.one_in(3) =>
            {
                let constants = (0..len).map(|_| format(number).sample(&mut self.random));
                format!("[{}]", Vec::from_iter(constants.map(|it| constant(number, it))).join(", "))
            }
            Type::Array(ref element, len) if len > 4 || self.random.one_in(3) => {
                format!("[{}; {len}]", self.expression(element, depth))
            }
            Type::Array(ref element, len) => {
                let elements = Vec::from_iter((0..len).map(|_| self.expression(element, depth)));
                format!("[{}]", elements.join(", "))
            }
            _ => {
                let mut fields = String::new();
                for (name, field) in ty.fields() {
                    let name = if *ty == Type::Mixed { name + ": " } else { String::new() };
                    fields += &format!("{name}{}, ", self.expression(&field, depth));
                }
                if *ty == Type::Mixed {
                    format!("(Mixed {{ {fields}}})")
                } else {
                    format!("({fields})")
                }
            }
        }
    }

    /// A value, or else a jump.
    fn arm(&mut self, ty: &Type, depth: u32) -> String {
        if self.scope.targets.is_empty() || !self.random.one_in(4) {
            return self.expression(ty, depth);
        }
        let target = self.random.pick(&self.scope.targets);
        self.leave(&target)
    }

    /// A `match`, whose arms `arm` writes. Lowering lays out one with over eight arms differently.
    pub fn cases(&mut self, mut arm: impl FnMut(&mut Self) -> String) -> String {
        let (number, arms) = (self.integer_type(), self.random.pick(&[1, 2, 2, 3, 3, 9]));
        let mut source = format!("match {} % 12 {{\n", self.number(number, 1));
        for _ in 0..arms {
            let low = self.random.below(10) as i64 - if is_signed(number) { 4 } else { 0 };
            source += &self.scoped(|this| {
                let pattern = match this.random.below(6) {
                    0 => format!("{low} | {}", low + 2),
                    1 => format!("{low}..={}", low + 2),
                    2 => format!("{} @ 0..{}", this.declare_bounded(number, 2), 3),
                    3 => format!("{low}..={} if {}", greatest(number), this.truth(1)),
                    _ => low.to_string(),
                };
                format!("{pattern} => {},\n", arm(this))
            });
        }
        format!("{source}_ => {},\n}}", arm(self))
    }

    fn labelled_block(&mut self, ty: &Type, depth: u32) -> String {
        let (label, result) = (self.name("'block"), Some(ty.clone()));
        let target = Target { label: label.clone(), is_loop: false, result };
        self.freeze();
        // The outer hash may be borrowed, so this block's variables count only through its value.
        self.scope.hash = self.name("hash");
        self.scope.targets.push(target.clone());
        let start = format!("let mut {} = 0u64;\n", self.scope.hash) + &self.statements(1, 1);
        let (condition, jump) = (format!("{} % 3 == 1", self.scope.hash), self.leave(&target));
        let value = self.expression(ty, depth);
        format!("({label}: {{\n{start}if {condition} {{ {jump} }}\n{value}\n}})")
    }

    fn closure_call(&mut self, result: Number, depth: u32) -> String {
        let (name, ty) = (self.name("closure"), self.scalar_type());
        let closure = self.scoped(|this| {
            this.freeze();
            let parameter = this.declare(ty.clone(), true);
            let body = this.body(Returns::Number(result), 1);
            format!("|mut {parameter}: {ty}| -> {result} {body}")
        });
        let [a, b] = [(); 2].map(|()| self.expression(&ty, depth));
        format!("({{\nlet {name} = {closure};\n{name}({a}) - {name}({b})\n}})")
    }
}
