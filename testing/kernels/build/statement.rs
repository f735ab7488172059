//! Statements, and the blocks and jumps around them.

use crate::generator::{Generator, Returns, Target};
use crate::types::{Type, UNSIGNED, constant, is_float};

/// What is done to each quarter of the kernel's atomics. So the order of the threads has no effect.
const BIN_METHODS: [&str; 4] = ["fetch_add", "fetch_max", "fetch_xor", "fetch_or"];

impl Generator {
    /// So many statements, with those nested in them up to `depth` deep.
    pub fn statements(&mut self, count: u64, depth: u32) -> String {
        let first = self.scope.variables.len();
        let statements = String::from_iter((0..count).map(|_| self.statement(depth)));
        statements + &self.observe(first)
    }

    /// A few statements in braces.
    pub fn block(&mut self, depth: u32) -> String {
        let count = if self.budget == 0 { 1 } else { 1 + self.random.below(3) };
        format!("{{\n{}}}", self.scoped(|this| this.statements(count, depth)))
    }

    /// The body of a helper or a closure, whose parameters are in scope.
    pub fn body(&mut self, returns: Returns, count: u64) -> String {
        self.scoped(|this| {
            let hash = this.name("hash");
            this.scope.targets.clear();
            (this.scope.hash, this.scope.returns) = (hash.clone(), returns);
            this.scope.is_uniform = false;
            let statements = this.statements(count, 1);
            format!("{{\nlet mut {hash} = 0u64;\n{statements}{}\n}}", this.result())
        })
    }

    /// What the function ends with. It depends on the hash.
    pub fn result(&mut self) -> String {
        let hash = self.scope.hash.clone();
        match self.scope.returns {
            Returns::Kernel => format!("*hash = {hash}"),
            Returns::Number(number) => {
                format!("{} + ({hash} % 251).cast::<{number}>()", self.number(number, 2))
            }
            Returns::Nothing if self.scope.has_bins => {
                format!("{{ bins[0].fetch_add({hash} as u32); }}")
            }
            Returns::Nothing | Returns::Never => "()".into(),
        }
    }

    /// A `break` or a `continue`.
    pub fn leave(&mut self, Target { label, is_loop, result }: &Target) -> String {
        match result {
            _ if *is_loop && self.random.one_in(2) => format!("continue {label}"),
            Some(ty) => format!("break {label} ({})", self.expression(ty, 1)),
            None => format!("break {label}"),
        }
    }

    pub fn statement(&mut self, depth: u32) -> String {
        if !self.spend() {
            return self.assignment();
        } else if self.scope.is_uniform && self.random.one_in(2) {
            return self.step();
        }
        match (self.random.below(28), depth.checked_sub(1)) {
            (0..=3, Some(depth)) => self.branch(depth),
            (4..=9, Some(depth)) if self.scope.loops < 2 => self.any_loop(depth),
            (10, Some(depth)) => self.cases(|this| this.block(depth.min(1))) + "\n",
            (11, Some(_)) => self.changing_closure(),
            (12..=14, _) => self.jump(),
            (15, _) if self.takes_risk() => {
                format!("assert!({} || {}, \"unlucky\");\n", self.truth(1), self.truth(1))
            }
            (16, _) if self.scope.has_bins => {
                let (quarter, bin) = (self.random.below(4), self.bounded("usize", 3, 1));
                let (method, value) = (BIN_METHODS[quarter as usize], self.number("u32", 2));
                format!("bins[{} + {bin}].{method}({value});\n", 4 * quarter)
            }
            (17 | 18, _) if !self.helpers.is_empty() => self.helper_call(),
            (19..=23, _) => self.assignment(),
            _ => self.declaration(),
        }
    }

    pub fn declaration(&mut self) -> String {
        let ty = self.any_type();
        let value = self.expression(&ty, 3);
        match ty {
            Type::Tuple(parts) if self.random.one_in(2) => {
                let names = Vec::from_iter(parts.into_iter().map(|it| self.declare(it, false)));
                format!("let ({}) = {value};\n", names.join(", "))
            }
            _ if self.random.one_in(3) => format!("let {} = {value};\n", self.declare(ty, false)),
            _ => format!("let mut {} = {value};\n", self.declare(ty, true)),
        }
    }

    /// It changes a variable if it can, and otherwise the hash.
    pub fn assignment(&mut self) -> String {
        let Some(variable) = self.variable(|it| it.is_mutable) else {
            let word = self.number("u64", 2);
            return self.note(&word);
        };
        let is_data = matches!(variable.ty, Type::Array(..) | Type::Tuple(_) | Type::Mixed);
        let ty = match is_data && self.random.one_in(4) {
            true => variable.ty,
            false => self.scalar_within(&variable.ty),
        };
        let value = self.expression(&ty, 2);
        let place = self.scoped(|this| this.writable(&ty)).expect("the variable has such a part");
        let signs: &[&str] = match ty {
            Type::Number(number) if is_float(number) => &["", "+", "*"],
            Type::Number(_) => &["", "", "+", "+", "-", "^"],
            Type::Bool => &["", "^", "|"],
            _ => &[""],
        };
        format!("{place} {}= {value};\n", self.random.pick(signs))
    }

    fn branch(&mut self, depth: u32) -> String {
        let (start, then) = self.scoped(|this| {
            if !this.random.one_in(3) {
                return (format!("if {}", this.truth(2)), this.block(depth));
            }
            // The first arm can use the variable as an index.
            let (number, most) = (this.random.pick(&UNSIGNED), 1 + this.random.below(8));
            let (value, name) = (this.number(number, 1), this.declare_bounded(number, most));
            let test = this.at_most(&name, number, most);
            let then = this.observe(this.scope.variables.len() - 1) + &this.block(depth);
            (format!("let {name} = {value} % 12;\nif {test}"), format!("{{\n{then}}}"))
        });
        if self.random.one_in(2) {
            return format!("{start} {then}\n");
        }
        format!("{start} {then} else {}\n", self.block(depth))
    }

    fn jump(&mut self) -> String {
        let (mut condition, before) = (self.truth(2), self.assignment());
        let may_return = !matches!(self.scope.returns, Returns::Never);
        let jump = if self.scope.targets.is_empty() || may_return && self.random.one_in(5) {
            // A return that is taken often would leave the rest of the kernel untested.
            condition += &format!(" && {} % 4 == 1", self.scope.hash);
            format!("return {}", self.result())
        } else {
            let target = self.random.pick(&self.scope.targets);
            self.leave(&target)
        };
        if self.random.one_in(2) {
            return format!("if {condition} {{\n{before}{jump};\n}}\n");
        }
        format!("if !({condition}) {{\n{}}} else {{\n{before}{jump};\n}}\n", self.assignment())
    }

    /// A closure that changes what it captures.
    fn changing_closure(&mut self) -> String {
        let (name, ty) = (self.name("closure"), self.scalar_type());
        let arguments = [(); 2].map(|()| self.expression(&ty, 1)).join(", ");
        let closure = self.scoped(|this| {
            let parameter = this.declare(ty.clone(), false);
            format!("|{parameter}: {ty}| {}", this.body(Returns::Nothing, 2))
        });
        let calls = format!("{name}(first);\n{name}(second);");
        format!("let (first, second) = ({arguments});\nlet mut {name} = {closure};\n{calls}\n")
    }

    fn helper_call(&mut self) -> String {
        let helper = &self.helpers[self.random.below(self.helpers.len() as u64) as usize];
        let (name, result) = (helper.name.clone(), helper.result);
        let [changed, passed] = helper.parameters.clone();
        let (value, start) = (self.expression(&passed, 1), constant("usize", self.random.below(4)));
        let mut call = self.scoped(|this| this.writable(&changed));
        let place = call.get_or_insert_with(|| format!("{{ {} }}", self.expression(&changed, 0)));
        let variable = self.declare(Type::Number(result), false);
        let call = format!("{name}(&records[{start}..], &mut {place}, passed)");
        format!("let passed = {value};\nlet {variable} = {call};\n")
    }
}
