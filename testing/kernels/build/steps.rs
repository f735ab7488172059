//! The steps of a block. They read what other threads wrote, so a missing barrier is a race.

use crate::generator::{Generator, Returns, Variable};
use crate::types::{Number, Type, is_float};

/// Some are shorter than a block, and some take it several rounds.
const LENGTHS: [u64; 5] = [1, 5, 16, 37, 70];

impl Generator {
    pub fn step(&mut self) -> String {
        let step = match self.random.below(12) {
            0..=3 => Some(self.for_each()),
            4 | 5 => Some(self.reduction()),
            6 | 7 => self.scan(),
            8 | 9 => Some(self.atomics()),
            _ => None,
        };
        step.unwrap_or_else(|| self.new_array())
    }

    /// Writes a step's closure, which can change nothing around it.
    fn in_step(&mut self, write: impl FnOnce(&mut Self) -> String) -> String {
        self.scoped(|this| {
            this.freeze();
            this.scope.targets.clear();
            (this.scope.is_uniform, this.scope.returns) = (false, Returns::Never);
            write(this)
        })
    }

    /// The body of a closure that gives a number. It depends on `index`, and on another thread's cell.
    fn produce(&mut self, number: Number, index: &str) -> String {
        let neighbour = self.neighbour(index);
        let statements = self.random.below(2);
        let body = self.body(Returns::Number(number), statements);
        format!("({neighbour} % 97).cast::<{number}>() + ({body})")
    }

    /// A word of some cell that is shared by the block.
    fn neighbour(&mut self, index: &str) -> String {
        let is_shared = |it: &Variable| {
            matches!(it.ty, Type::Cells(..) | Type::Atomics(..)) && it.name != "records"
        };
        let Variable { name, ty, .. } = self.variable(is_shared).expect("the row `x` is in scope");
        let position = format!("({index} * 3 + {}) % {name}.len()", self.random.below(20));
        match ty {
            Type::Cells(element, _) => self.word(&format!("{name}[{position}]"), &element),
            _ => format!("({name}[{position}].load() as u64)"),
        }
    }

    /// How many indices a step has, and their greatest if that is known.
    fn count(&mut self) -> (String, u64) {
        match self.random.below(3) {
            0 => ("width".into(), u64::MAX),
            1 => (self.bounded("usize", 90, 1), 89),
            _ => {
                let len = self.random.pick(&LENGTHS);
                (len.to_string(), len - 1)
            }
        }
    }

    pub fn new_array(&mut self) -> String {
        let (number, len) = (self.number_type(), self.random.pick(&LENGTHS));
        let element = Box::new(Type::Number(number));
        let (call, ty) = if self.random.one_in(5) {
            let closure = self.in_step(|this| {
                let [x, y] = [4, 3].map(|most| this.declare_bounded("usize", most));
                format!("|[{x}, {y}]| {}", this.produce(number, &format!("({x} + 5 * {y})")))
            });
            (format!("array2::<{number}, 5, 4>({closure})"), Type::Plane(element, [5, 4]))
        } else {
            let closure = self.indexed_closure(number, len - 1);
            (format!("array::<{number}, {len}>({closure})"), Type::Cells(element, Some(len)))
        };
        format!("let mut {} = block.{call};\n", self.declare(ty, true))
    }

    fn indexed_closure(&mut self, number: Number, most: u64) -> String {
        self.in_step(|this| {
            let index = this.declare_bounded("usize", most);
            format!("|{index}| {}", this.produce(number, &index))
        })
    }

    pub fn for_each(&mut self) -> String {
        let target = self.variable(|it| it.is_mutable && matches!(it.ty, Type::Cells(..)));
        let Some(Variable { name, ty: Type::Cells(element, len), .. }) = target else {
            return self.new_array();
        };
        let closure = self.in_step(|this| {
            this.hide(&name);
            let index = this.declare_bounded("usize", len.map_or(u64::MAX, |len| len - 1));
            let Type::Number(number) = this.scalar_within(&element) else { unreachable!() };
            let field = if *element == Type::Record { format!(".{number}") } else { String::new() };
            let change =
                format!("(*cell){field} += {}.cast::<{number}>();", this.neighbour(&index));
            this.bring("(*cell)", *element, true);
            format!("|{index}, cell| {{\n{change}\n{}\n}}", this.body(Returns::Nothing, 1))
        });
        format!("block.for_each(&mut {name}, {closure});\n")
    }

    fn reduction(&mut self) -> String {
        let (number, (count, most)) = (self.number_type(), self.count());
        let value = self.indexed_closure(number, most);
        let call = match self.random.pick(&["sum", "min", "max", "reduce"]) {
            // Every device combines in one order, so the operation need not be associative.
            "reduce" => {
                let identity = self.number(number, 0);
                format!("block.reduce({count}, {identity}, {value}, |a, b| a + a - b)")
            }
            name if is_float(number) => format!("positive_zero(block.{name}({count}, {value}))"),
            name => format!("block.{name}({count}, {value})"),
        };
        format!("let {} = {call};\n", self.declare(Type::Number(number), false))
    }

    fn scan(&mut self) -> Option<String> {
        let integers = |variable: &Variable| match &variable.ty {
            Type::Cells(element, Some(len)) if let Type::Number(number) = **element => {
                (variable.is_mutable && !is_float(number)).then_some((number, *len))
            }
            _ => None,
        };
        let target = self.variable(|it| integers(it).is_some())?;
        let (number, len) = integers(&target)?;
        let (start, value) = self.scoped(|this| {
            this.hide(&target.name);
            (this.number(number, 0), this.indexed_closure(number, len - 1))
        });
        let method = self.random.pick(&["inclusive_scan", "exclusive_scan"]);
        let combine = self.random.pick(&["a + b", "a.max(b)", "if b & 3 == 0 { b } else { a }"]);
        let call = format!("{method}(&mut {}, {start}, {value}, |a, b| {combine})", target.name);
        Some(format!("let {} = block.{call};\n", self.declare(Type::Number(number), false)))
    }

    /// A step that does one kind of change to a table of atomics, and does not read it.
    fn atomics(&mut self) -> String {
        let mut source = String::new();
        let (name, number, len) = match self.variable(|it| matches!(it.ty, Type::Atomics(..))) {
            Some(Variable { name, ty: Type::Atomics(number, len), .. }) => (name, number, len),
            _ => {
                let number = self.random.pick(&["u32", "i32", "u64", "i64"]);
                let len = self.random.pick(&LENGTHS);
                let name = self.declare(Type::Atomics(number, len), false);
                source = format!("let {name} = block.atomics::<{number}, {len}>();\n");
                (name, number, len)
            }
        };
        let method = self.random.pick(&["add", "sub", "min", "max", "or", "xor"]);
        let (count, most) = self.count();
        let closure = self.in_step(|this| {
            this.hide(&name);
            let index = this.declare_bounded("usize", most);
            let (bin, value) = (this.index(len), this.produce(number, &index));
            let change = format!("{name}\n[{bin}].fetch_{method}(value())");
            format!("|{index}| {{\nlet value = || {value};\n{change};\n}}")
        });
        format!("{source}block.for_range({count}, {closure});\n")
    }
}
