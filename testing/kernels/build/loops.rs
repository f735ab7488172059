//! Loops, each with a few iterations at most.

use crate::generator::{Generator, Target, Variable};
use crate::types::{Number, Type, constant, format, greatest};

/// What a `for` goes over.
struct Sequence {
    source: String,
    pattern: String,
    /// It has `ExactSizeIterator`, without which most adapters cannot be reversed.
    knows_len: bool,
}

impl Generator {
    pub fn any_loop(&mut self, depth: u32) -> String {
        let (label, counter) = (self.name("'loop"), self.name("count"));
        let kind = self.random.below(6);
        let result = (kind == 0).then(|| self.scalar_type());
        let target = Target { label: label.clone(), is_loop: true, result: result.clone() };
        let source = self.scoped(|this| {
            this.scope.loops += 1;
            if kind > 1 {
                let first = this.scope.variables.len();
                let Sequence { source, pattern, .. } = this.sequence(2);
                this.scope.targets.push(target);
                let body = this.observe(first) + &this.block(depth);
                return format!("{label}: for {pattern} in {source} {{\n{body}}}");
            }
            let (end, goes_on) = (this.bounded("u32", 5, 1), this.truth(1));
            let test = format!("{counter} < {end}.min(5) && ({counter} < 2 || {goes_on})");
            this.bring(&counter, Type::Number("u32"), false);
            let last = result.as_ref().map(|ty| this.expression(ty, 1));
            this.scope.targets.push(target);
            let body = format!("{counter} += 1;\n{}", this.note("1")) + &this.block(depth);
            match last {
                Some(last) => format!(
                    "{label}: loop {{\nif !({test}) {{ break {label} ({last}); }}\n{body}}}"
                ),
                None => format!("{label}: while {test} {{\n{body}}}"),
            }
        });
        let binding = result.map(|ty| format!("let {} = ", self.declare(ty, false)));
        format!("let mut {counter} = 0u32;\n{}{source};\n", binding.unwrap_or_default())
    }

    /// It also declares the pattern's variables, so no expression may follow it in the loop's head.
    fn sequence(&mut self, adapters: u32) -> Sequence {
        let first = self.scope.variables.len();
        if adapters == 0 || self.random.one_in(3) {
            return self.elements().unwrap_or_else(|| self.range());
        }
        let step = self.scoped(Self::loop_step);
        let Sequence { mut source, mut pattern, mut knows_len } = self.sequence(adapters - 1);
        match self.random.below(5) {
            0 => source += &format!("\n.step_by({step})"),
            1 => {
                source += ".enumerate()";
                pattern = format!("({}, {pattern})", self.declare_bounded("usize", 15));
            }
            2 if self.scope.variables.len() > first => {
                let own = self.scope.variables.split_off(first);
                let other = self.range();
                self.scope.variables.extend(own);
                source += &format!(".zip({})", other.source);
                pattern = format!("({pattern}, {})", other.pattern);
                knows_len &= other.knows_len;
            }
            _ if knows_len || adapters == 1 => source += ".rev()",
            _ => {}
        }
        Sequence { source, pattern, knows_len }
    }

    /// The argument of `step_by`. It reads no array, since the loop may have borrowed that.
    fn loop_step(&mut self) -> String {
        if self.random.one_in(2) {
            return constant("usize", 1 + self.random.below(3));
        }
        self.scope.variables.retain(|variable| !matches!(variable.ty, Type::Array(..)));
        format!("{} + {}", self.bounded("usize", 2, 0), u8::from(!self.takes_risk()))
    }

    /// The elements of an array, or of a part of it.
    fn elements(&mut self) -> Option<Sequence> {
        let has_few =
            |it: &Variable| matches!(it.ty, Type::Array(..) | Type::Cells(_, Some(..=16)));
        let array = self.variable(has_few).filter(|_| self.random.one_in(2))?;
        let (Type::Array(element, len) | Type::Cells(element, Some(len))) = &array.ty else {
            return None;
        };
        let is_changed = array.is_mutable && matches!(array.ty, Type::Array(..));
        // The loop borrows the array. Its place in the scope stays taken, so positions do not shift.
        for variable in self.scope.variables.iter_mut().filter(|it| it.name == array.name) {
            variable.is_mutable = false;
            if is_changed {
                (variable.name, variable.ty) = ("true".into(), Type::Bool);
            }
        }
        let (middle, extra) = (self.random.below(*len), u64::from(self.takes_risk()));
        let start = format!("{middle} - {}", self.bounded("usize", middle.min(2), 1));
        let end = self.bounded("usize", (len - middle).min(3) + extra, 1);
        let is_whole = *len <= 9 && self.random.one_in(2);
        let range = if is_whole { String::new() } else { format!("\n[{start}..{middle} + {end}]") };
        let (pattern, method) = (self.name("v"), if is_changed { "iter_mut" } else { "iter" });
        self.bring(&format!("(*{pattern})"), Type::clone(element), is_changed);
        Some(Sequence {
            source: format!("{}{range}.{method}()", array.name),
            pattern,
            knows_len: true,
        })
    }

    fn range(&mut self) -> Sequence {
        let (number, is_inclusive) = (self.integer_type(), self.random.one_in(3));
        let (len, dots) = (1 + self.random.below(4), if is_inclusive { "..=" } else { ".." });
        let ([start, end], is_small) = self.range_ends(number, len);
        let pattern = match is_small {
            true => self.declare_bounded(number, len - u64::from(!is_inclusive)),
            false => self.declare(Type::Number(number), false),
        };
        let knows_len = match number {
            "u8" | "i8" | "u16" | "i16" => true,
            "u64" | "i64" => false,
            _ => !is_inclusive,
        };
        Sequence { source: format!("({start}{dots}{end})"), pattern, knows_len }
    }

    /// Two ends that are at most `len` apart, and whether both lie in `0..=len`.
    fn range_ends(&mut self, number: Number, len: u64) -> ([String; 2], bool) {
        let (zero, span) = (constant(number, 0), constant(number, len));
        match self.random.below(6) {
            0 => ([zero, span], true),
            1 | 2 => ([zero, self.bounded(number, len, 1)], true),
            3 => ([self.bounded(number, len, 0), self.bounded(number, len, 1)], true),
            4 => {
                let last = greatest(number);
                let start =
                    format!("{} - {}", constant(number, last), self.bounded(number, len, 0));
                ([start, constant(number, last)], false)
            }
            _ => {
                let start = constant(number, format(number).sample(&mut self.random));
                let end = format!("{start}.saturating_add({})", self.bounded(number, len, 0));
                ([start, end], false)
            }
        }
    }
}
