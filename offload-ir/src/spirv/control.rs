//! Writes a kernel's steps as blocks and branches.

use super::emitter::Emitter;
use super::module::Id;
use super::structure::{Condition, Step, Structure};
use crate::{Expr, Label, Statement, Type, Value};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, LoopControl, Op, SelectionControl};

/// The blocks of an open branch.
struct Selection {
    /// Where the condition leads if it fails. It is the merge block if that branch is empty.
    second: Id,
    merge: Id,
    /// Where the code names the merge block, if the dialect does.
    merge_operand: Option<usize>,
}

/// The blocks of an open loop.
struct Loop {
    header: Id,
    back_edge: Id,
    merge: Id,
}

impl Emitter<'_> {
    /// Writes the whole body, from within the function's first block to its return.
    pub(super) fn body(&mut self) {
        let Structure { steps, flagged, spilled } = Structure::of(self.kernel);
        let flags = FxHashMap::from_iter(
            flagged.into_iter().map(|label| (label, self.scalar_local(Type::Bool))),
        );
        for value in spilled {
            let variable = self.scalar_local(self.kernel.type_of(value));
            self.spills.insert(value, variable);
        }
        let (mut selections, mut loops) = (Vec::new(), Vec::new());
        let nested = "the steps nest properly";
        // A break ends its block, so nothing falls from it into the next.
        let mut falls_here = true;
        for (position, step) in steps.iter().enumerate() {
            match step {
                Step::Plain(statement) => self.statement(statement),
                Step::Flag(label, is_raised) => {
                    if let Some(flag) = flags.get(label) {
                        let truth = self.module.constant(Type::Bool, u64::from(*is_raised));
                        self.code.push(Op::Store, &[*flag, truth]);
                    }
                }
                Step::If(condition) => selections.push(self.open_selection(condition, &flags)),
                Step::Else if matches!(steps[position + 1], Step::EndIf) => continue,
                Step::Else => {
                    let selection: &mut Selection = selections.last_mut().expect(nested);
                    selection.merge = self.module.id();
                    if let Some(operand) = selection.merge_operand {
                        self.code.0[operand] = selection.merge;
                    }
                    self.next_block(falls_here.then_some(selection.merge), selection.second);
                }
                Step::EndIf => {
                    let Selection { merge, .. } = selections.pop().expect(nested);
                    self.next_block(falls_here.then_some(merge), merge);
                }
                Step::Loop => loops.push(self.open_loop()),
                Step::Break => self.code.push(Op::Branch, &[loops.last().expect(nested).merge]),
                Step::EndLoop => {
                    let Loop { header, back_edge, merge } = loops.pop().expect(nested);
                    self.next_block(falls_here.then_some(back_edge), back_edge);
                    self.next_block(Some(header), merge);
                }
            }
            falls_here = !matches!(step, Step::Break);
        }
        self.code.push(Op::Return, &[]);
    }

    /// Ends the current block with a branch, if one is given, and starts another.
    fn next_block(&mut self, branch: Option<Id>, label: Id) {
        if let Some(target) = branch {
            self.code.push(Op::Branch, &[target]);
        }
        self.code.push(Op::Label, &[label]);
    }

    fn open_selection(&mut self, condition: &Condition, flags: &FxHashMap<Label, Id>) -> Selection {
        let (tested, wanted) = match condition {
            Condition::Is(value, wanted) => (self.value(*value), *wanted),
            Condition::Leaving(labels, wanted) => {
                let mut any = self.op(Op::Load, Type::Bool, &[flags[&labels[0]]]);
                for label in &labels[1..] {
                    let flag = self.op(Op::Load, Type::Bool, &[flags[label]]);
                    any = self.op(Op::LogicalOr, Type::Bool, &[any, flag]);
                }
                (any, *wanted)
            }
        };
        let (first, second) = (self.module.id(), self.module.id());
        let mut merge_operand = None;
        if self.dialect.is_vulkan() {
            merge_operand = Some(self.code.0.len() + 1);
            self.code.push(Op::SelectionMerge, &[second, SelectionControl::NONE.bits()]);
        }
        let targets = if wanted { [first, second] } else { [second, first] };
        self.code.push_parts(Op::BranchConditional, &[tested], &targets);
        self.next_block(None, first);
        Selection { second, merge: second, merge_operand }
    }

    fn open_loop(&mut self) -> Loop {
        let [header, body, back_edge, merge] = [(); 4].map(|()| self.module.id());
        self.next_block(Some(header), header);
        if self.dialect.is_vulkan() {
            self.code.push(Op::LoopMerge, &[merge, back_edge, LoopControl::NONE.bits()]);
        }
        self.next_block(Some(body), body);
        if self.dialect.is_lavapipe() {
            self.never_break(merge);
        }
        Loop { header, back_edge, merge }
    }

    /// Opens a loop's body with a `break` that is never taken.
    ///
    /// Lavapipe 22 goes on computing for a thread that has left a loop, until its neighbours have too.
    /// It masks only what it keeps in a phi, so any other value that outlives the loop is overwritten.
    /// With this exit, no value of the body dominates the code after the loop, and each needs a phi.
    fn never_break(&mut self, after_loop: Id) {
        // Each loop compares with a number of its own, or an outer test would settle an inner one.
        let (y, other) = (self.block_y(), self.module.word(after_loop));
        let (never, leave, stay) =
            (self.op(Op::IEqual, Type::Bool, &[y, other]), self.module.id(), self.module.id());
        self.code.push(Op::SelectionMerge, &[stay, SelectionControl::NONE.bits()]);
        self.code.push(Op::BranchConditional, &[never, leave, stay]);
        self.next_block(None, leave);
        self.next_block(Some(after_loop), stay);
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Let(value) => {
                let id = self.evaluate(value);
                self.define(value, id);
            }
            Statement::Set(variable, value) => {
                let operands = [self.variable(variable), self.value(value)];
                self.code.push(Op::Store, &operands);
            }
            Statement::Store(place, value, access) => self.store(place, value, access),
            Statement::Barrier { orders_buffers } => self.barrier(orders_buffers),
            Statement::Fence => self.fence(),
            Statement::If(..) | Statement::Scope(..) | Statement::Loop(_) | Statement::Exit(_) => {
                unreachable!("control flow has steps of its own")
            }
        }
    }

    fn evaluate(&mut self, value: Value) -> Id {
        let of = self.kernel.type_of(value);
        match self.kernel.expr(value) {
            Expr::Constant(bits) => self.module.constant(of, bits),
            Expr::Parameter(position) => self.parameters[position as usize],
            Expr::Thread => self.built_in(BuiltIn::LocalInvocationId, 0),
            Expr::Block => self.built_in(BuiltIn::WorkgroupId, 0),
            Expr::Unary(operation, a) => self.unary(operation, of, a),
            Expr::Binary(operation, a, b) => self.binary(operation, of, a, b),
            Expr::MulAdd(a, b, c) => self.mul_add(of, [a, b, c]),
            Expr::Select(condition, a, b) => {
                let operands = [condition, a, b].map(|operand| self.value(operand));
                self.op(Op::Select, of, &operands)
            }
            Expr::Convert(conversion, a) => self.convert(conversion, of, a),
            Expr::Get(variable) => {
                let variable = self.variable(variable);
                self.op(Op::Load, of, &[variable])
            }
            Expr::Load(place, access) => self.load(place, of, access),
            Expr::Atomic(operation, place, operand) => self.atomic(operation, place, operand),
            Expr::CompareExchange(place, expected, new) => {
                self.compare_exchange(place, expected, new)
            }
            Expr::AnyInBlock(_) => unreachable!("only kernels for PTX vote at a barrier"),
        }
    }
}
