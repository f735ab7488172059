//! Selects the instructions for statements.

use super::checks::as_check;
use super::instruction::{Condition, Instruction, Kind, Operand, Program, Register};
use super::selector::{Selector, operands};
use crate::{Expr, Statement, Type, Value};

/// The most instructions of a loop's test that are repeated at its end.
const LONGEST_TEST: usize = 12;

impl Selector<'_> {
    pub(super) fn select(mut self) -> Program {
        self.point_to_arrays();
        self.list(&self.kernel.body);
        self.push(Kind::Return, &["ret"]);
        self.code.append(&mut self.cold_code);
        Program { code: self.code, registers: self.registers, labels: self.labels }
    }

    pub(super) fn list(&mut self, statements: &[Statement]) {
        let (known, mut checked_to) = (self.pointer_order.len(), 0);
        for (at, statement) in statements.iter().enumerate() {
            if as_check(self.kernel, statement).is_none() {
                self.statement(statement);
            } else if at >= checked_to {
                checked_to = at + self.join_checks(&statements[at..]) + 1;
            }
        }
        for pointer in self.pointer_order.drain(known..) {
            self.pointers.remove(&pointer);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        self.load_parameters(statement);
        match statement {
            Statement::Let(value) if self.depths[value.0 as usize].is_some() => {}
            // A parameter with one use is loaded there, since many threads may never get there.
            Statement::Let(value)
                if matches!(self.kernel.expr(*value), Expr::Parameter(_))
                    && self.uses[value.0 as usize] == 1 => {}
            Statement::Let(value) => self.define(*value),
            Statement::Set(variable, value) => {
                self.copy(self.variable(*variable), self.operand(*value));
            }
            Statement::Store(place, value, access) => self.store(*place, *value, *access),
            Statement::If(condition, then, otherwise) => {
                let condition = self.condition(*condition);
                self.choose(condition, then, otherwise);
            }
            Statement::Scope(label, body) => {
                let end = self.new_label();
                self.scope_ends.insert(*label, end);
                self.list(body);
                self.place(end);
            }
            Statement::Loop(body) => self.repeat(body),
            Statement::Exit(label) => self.branch(None, self.scope_ends[label]),
            // It orders all memory among the block's threads.
            Statement::Barrier { .. } => {
                self.push(Kind::Ordered, &["bar.sync"]).sources =
                    vec![Operand::Constant(Type::I32, 0)];
            }
            Statement::Fence => _ = self.push(Kind::Ordered, &["fence.acq_rel.gpu"]),
        }
    }

    /// Loads those of a statement's own operands that are parameters and have not been loaded.
    pub(super) fn load_parameters(&mut self, statement: &Statement) {
        for value in operands(self.kernel, statement) {
            if let (Expr::Parameter(_), None) =
                (self.kernel.expr(value), self.depths[value.0 as usize])
            {
                self.define(value);
            }
        }
    }

    pub(super) fn define(&mut self, value: Value) {
        let (to, of) = (Register(value.0 as usize), self.kernel.type_of(value));
        self.depths[to.0] = Some(self.depth);
        match self.kernel.expr(value) {
            Expr::Constant(_) => {}
            Expr::Parameter(position) => self.load_parameter(to, position),
            Expr::Thread => self.compute(&["mov.u32"], to, &[Operand::Special("%tid.x")]),
            Expr::Block => self.compute(&["mov.u32"], to, &[Operand::Special("%ctaid.x")]),
            Expr::Unary(operation, a) => self.unary(to, operation, a),
            Expr::Binary(operation, a, b) => self.binary(to, operation, a, b),
            Expr::MulAdd(a, b, c) => self.fused(to, [a, b, c]),
            Expr::Select(condition, a, b) => self.pick(to, condition, a, b),
            Expr::Convert(conversion, a) => self.convert(to, of, conversion, a),
            Expr::AnyInBlock(vote) => {
                let (barrier, vote) = (Operand::Constant(Type::I32, 0), self.condition(vote));
                let instruction = self.push(Kind::Ordered, &["bar.red.or.pred"]);
                instruction.targets = vec![to];
                instruction.sources = vec![barrier, Operand::Condition(vote)];
            }
            Expr::Get(variable) => _ = self.copy(to, Operand::Register(self.variable(variable))),
            Expr::Load(place, access) => self.load(to, place, access),
            Expr::Atomic(operation, place, a) => self.atomic(to, operation, place, a),
            Expr::CompareExchange(place, old, new) => self.compare_exchange(to, place, [old, new]),
        }
    }

    fn choose(&mut self, condition: Condition, then: &[Statement], otherwise: &[Statement]) {
        match (then, otherwise) {
            ([], []) => {}
            ([], _) => self.choose(!condition, otherwise, then),
            ([Statement::Exit(label)], _) => {
                self.branch(Some(condition), self.scope_ends[label]);
                self.list(otherwise);
            }
            // Such a list ends a loop or a function, so it runs at most once.
            ([sets @ .., Statement::Exit(_)], _)
                if sets.iter().all(|it| matches!(it, Statement::Set(..))) =>
            {
                self.out_of_line(condition, |this| this.list(then));
                self.list(otherwise);
            }
            _ => {
                let (second, end) = (self.new_label(), self.new_label());
                self.branch(Some(!condition), second);
                self.list(then);
                if !otherwise.is_empty() {
                    self.branch(None, end);
                }
                self.place(second);
                self.list(otherwise);
                self.place(end);
            }
        }
    }

    /// Branches to code that goes after the rest. That code must end with a jump.
    pub(super) fn out_of_line(&mut self, condition: Condition, code: impl FnOnce(&mut Self)) {
        let label = self.new_label();
        self.branch(Some(condition), label);
        let start = self.code.len();
        self.place(label);
        code(self);
        self.cold_code.extend(self.code.drain(start..));
    }

    /// A short test at the top is repeated at the bottom, so that a round takes one branch.
    fn repeat(&mut self, body: &[Statement]) {
        Statement::walk(body, &mut |statement| {
            self.load_parameters(statement);
            self.hoist_pointer(statement);
        });
        let top = self.new_label();
        self.place(top);
        let start = self.code.len();
        self.depth += 1;
        self.list(body);
        self.depth -= 1;

        let mut head = self.code[start..].iter().take(LONGEST_TEST);
        let last = head.position(|it| it.is_jump() || it.is_label() || it.kind == Kind::Ordered);
        match last.map(|last| (start + last, &self.code[start + last])) {
            Some((end, &Instruction { kind: Kind::Branch(exit), guard: Some(leaves), .. })) => {
                // The copy sets registers again, so a label keeps accesses from moving across it.
                let (copy, rest) = (self.new_label(), self.new_label());
                self.place(copy);
                self.code.extend_from_within(start..end);
                self.branch(Some(!leaves), rest);
                self.branch(None, exit);
                self.code.insert(end + 1, Instruction::new(Kind::Label(rest), &[]));
            }
            _ => self.branch(None, top),
        }
    }

    pub(super) fn new_label(&mut self) -> usize {
        self.labels += 1;
        self.labels - 1
    }

    pub(super) fn place(&mut self, label: usize) {
        self.push(Kind::Label(label), &[]);
    }

    pub(super) fn branch(&mut self, guard: Option<Condition>, label: usize) {
        self.push(Kind::Branch(label), &["bra"]).guard = guard;
    }
}
