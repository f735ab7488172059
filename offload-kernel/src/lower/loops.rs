//! Loops. A short one with a constant count is unrolled.

use super::operand::{Number, Operand, Place, USIZE};
use super::state::{Flow, LoopWatch, Lowering, Stop, finishes};
use crate::fault::{BAD_STEP, LOOP_CUT};
use crate::syntax::{Expr, Line, Pattern, Sequence};
use crate::value::Scalar;
use offload_ir::{Binary, Conversion, Type, Value};

/// The most iterations of an unrolled loop, and the most [weight](Lowering::weight) of them all.
pub(super) const MAX_UNROLLED: u64 = 64;
pub(super) const MAX_UNROLLED_WEIGHT: u64 = 16_384;

/// What a `for` hands out in each iteration.
enum Items {
    /// Integers at even distances.
    Numbers {
        first: Number,
        /// It means nothing if there are none.
        last: Value,
        step: Value,
        /// All are less than this.
        end: Option<Number>,
    },
    /// The elements of a place at some indices, or references to them.
    Elements {
        place: Place,
        is_borrowed: bool,
        indices: Box<Items>,
    },
    Pairs(Box<[Items; 2]>),
}

impl Items {
    /// Calls `change` with the first, the last and the step of each run of numbers within.
    fn for_each_run(&mut self, change: &mut impl FnMut(&mut Value, &mut Value, &mut Value)) {
        match self {
            Self::Numbers { first, last, step, .. } => change(&mut first.value, last, step),
            Self::Elements { indices, .. } => indices.for_each_run(change),
            Self::Pairs(both) => both.iter_mut().for_each(|items| items.for_each_run(change)),
        }
    }
}

/// Loops of any kind.
impl Lowering {
    /// A loop that `body` must leave.
    pub(super) fn endless(&mut self, body: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        if let Some(watch) = self.loop_watch.filter(|_| self.open_loops == 0) {
            self.probe_loop_budget();
            let fault = self.fault(LOOP_CUT);
            let fault = self.code.constant(Type::I32, fault.into());
            self.code.set(watch.current, fault);
            self.loop_watch = Some(LoopWatch { has_loops: true, ..watch });
        }
        self.open_loops += 1;
        self.code.begin_loop();
        let result = finishes(body(self));
        self.code.end_loop();
        self.open_loops -= 1;
        result.and(Err(Stop::Left))
    }

    /// Once its budget is spent, such a driver ends every loop after one iteration. A short loop
    /// shows whether that has happened. Its count is then anything from zero to two, depending on
    /// how the driver has arranged it.
    pub(super) fn probe_loop_budget(&mut self) {
        let Some(LoopWatch { current, cut, three, has_loops: true }) = self.loop_watch else {
            return;
        };
        let (code, zero) = (&mut self.code, 0);
        let (runs, start) = (code.variable(Type::I32), code.constant(Type::I32, zero));
        code.set(runs, start);
        let probe = code.begin_scope();
        code.begin_loop();
        let before = code.get(runs);
        let after = code.with_constant(Binary::Add, before, 1);
        code.set(runs, after);
        let goes_on = code.binary(Binary::Less, after, three);
        code.exit_if(goes_on, false, probe);
        code.end_loop();
        code.end_scope(probe);
        let [runs, current, earlier] = [runs, current, cut].map(|variable| code.get(variable));
        let is_spent = code.with_constant(Binary::Less, runs, 3);
        let blamed = code.select(is_spent, current, start);
        let is_first = code.with_constant(Binary::Equal, earlier, zero);
        let blamed = code.select(is_first, blamed, earlier);
        code.set(cut, blamed);
    }

    /// Calls `body` with `first`, `first + step` and so on, below `end`. All are `I64`. The last
    /// step must not wrap.
    pub(super) fn strided(
        &mut self,
        [first, end]: [Value; 2],
        step: u32,
        body: impl FnOnce(&mut Self, Value) -> Flow<()>,
    ) -> Flow<()> {
        let most = self.code.always_at_most(first).max(self.code.always_at_most(end));
        let most = most.saturating_add((step - 1).into());
        let ty = if most <= u32::MAX.into() { Type::I32 } else { Type::I64 };
        let [start, limit] = [first, end].map(|it| self.code.convert(Conversion::Truncate, ty, it));
        let counter = self.code.variable(ty);
        self.code.set(counter, start);
        let label = self.code.begin_scope();
        let result = self.endless(|this| {
            let count = this.code.get(counter);
            this.code.limit(count, most);
            let goes_on = this.code.binary(Binary::Less, count, limit);
            if this.code.truth(goes_on) == Some(false) {
                this.code.exit(label);
                return Err(Stop::Left);
            }
            this.code.exit_if(goes_on, false, label);
            let index = this.widen_index(count);
            let is_below = this.code.binary(Binary::Less, index, end);
            this.code.assume(is_below, true);
            body(this, index)?;
            let next = this.code.with_constant(Binary::Add, count, step.into());
            this.code.set(counter, next);
            Ok(())
        });
        finishes(result)?;
        if self.code.end_scope(label) { Ok(()) } else { Err(Stop::Left) }
    }

    /// Calls `body` with each of `0..count`.
    pub(super) fn repeat(
        &mut self,
        count: Value,
        may_unroll: bool,
        mut body: impl FnMut(&mut Self, Value) -> Flow,
    ) -> Flow<()> {
        let zero = self.count(0);
        match self.known(count) {
            Some(count @ ..=MAX_UNROLLED) if may_unroll || count <= 1 => {
                (0..count).try_for_each(|index| {
                    let index = self.count(index as usize);
                    body(self, index).map(drop)
                })
            }
            _ => self.strided([zero, count], 1, |this, index| body(this, index).map(drop)),
        }
    }
}

/// The source's loops.
impl Lowering {
    /// One iteration of the innermost loop, which `continue` can end.
    fn iteration(&mut self, body: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let label = self.code.begin_scope();
        if let Some(exit) = self.exits.last_mut() {
            exit.iteration = Some(label);
        }
        let reaches_end = finishes(body(self))?;
        if self.code.end_scope(label) || reaches_end {
            Ok(Operand::unit())
        } else {
            Err(Stop::Left)
        }
    }

    pub(super) fn while_loop(
        &mut self,
        condition: Option<&'static Expr>,
        body: &'static Expr,
    ) -> Flow {
        let iteration = |this: &mut Self| {
            if let Some(condition) = condition {
                let (holds, own) = (this.number(condition)?.value, this.exits.len() - 1);
                this.branch(
                    holds,
                    |_| Ok(Operand::unit()),
                    |this| this.leave(own, &Operand::unit()),
                )?;
            }
            this.expression(body)
        };
        self.with_exit(|this| {
            this.endless(|this| this.iteration(iteration).map(drop)).map(|()| Operand::unit())
        })
    }

    pub(super) fn for_loop(
        &mut self,
        pattern: &Pattern,
        sequence: &Sequence,
        body: &'static Expr,
        line: Line,
    ) -> Flow {
        let (count, items) = self.sequence(sequence)?;
        self.line = line;
        let may_unroll = self.known(count).is_some_and(|count| {
            count <= MAX_UNROLLED && count.saturating_mul(self.weight(body)) <= MAX_UNROLLED_WEIGHT
        });
        let iteration = |this: &mut Self, index| {
            this.iteration(|this| {
                let item = this.nth(&items, index)?;
                this.bind(pattern, &item)?;
                this.expression(body)
            })
        };
        self.with_exit(|this| this.repeat(count, may_unroll, iteration).map(|()| Operand::unit()))
    }

    /// `first + index * step`, in the type of `first`.
    fn stepped(&mut self, first: Value, index: Value, step: Value) -> Value {
        let index =
            self.code.convert(Conversion::Truncate, self.code.kernel().type_of(first), index);
        let distance = self.code.binary(Binary::Mul, index, step);
        self.code.binary(Binary::Add, first, distance)
    }

    fn nth(&mut self, items: &Items, index: Value) -> Flow {
        match items {
            &Items::Numbers { first, step, end, .. } => {
                let number = first.scalar.with(self.stepped(first.value, index, step));
                if let Some(end) = end {
                    let is_below = self.exact(Binary::Less, number, end);
                    self.code.assume(is_below, true);
                }
                Ok(number.into())
            }
            Items::Elements { place, is_borrowed, indices } => {
                let index = self.nth(indices, index).and_then(|it| self.as_number(&it))?;
                let element = self.index(place, &[index.value])?;
                if *is_borrowed { Ok(Operand::reference(element)) } else { self.read(&element) }
            }
            Items::Pairs(both) => {
                Ok(Operand::tuple([self.nth(&both[0], index)?, self.nth(&both[1], index)?]))
            }
        }
    }

    /// How many items a sequence has, and what they are.
    fn sequence(&mut self, sequence: &Sequence) -> Flow<(Value, Items)> {
        Ok(match *sequence {
            Sequence::Range(start, end, is_inclusive) => {
                let (start, end) = (self.number(start)?, self.number(end)?);
                self.range(start, end, is_inclusive)
            }
            Sequence::Elements(array) => {
                let array = self.expression(array)?;
                let is_borrowed = !matches!(array, Operand::Array(_));
                let place = Place::Fixed(array);
                let len = self.len_of(&place)?;
                (len, Items::Elements { place, is_borrowed, indices: Box::new(self.indices(len)) })
            }
            Sequence::Reverse(inner) => {
                let (count, mut items) = self.sequence(inner)?;
                items.for_each_run(&mut |first, last, step| {
                    std::mem::swap(first, last);
                    *step = self.code.with_constant(Binary::Mul, *step, u64::MAX);
                });
                (count, items)
            }
            Sequence::StepBy(inner, by, line) => {
                let ((count, mut items), by) = (self.sequence(inner)?, self.number(by)?);
                self.line = line;
                let moves = self.code.with_constant(Binary::NotEqual, by.value, 0);
                self.check(moves, BAD_STEP)?;
                let count = self.divide_up(USIZE.with(count), by)?.value;
                items.for_each_run(&mut |_, _, step| {
                    let zero = self.code.constant(self.code.kernel().type_of(*step), 0);
                    *step = self.stepped(zero, by.value, *step);
                });
                self.shortened(count, items)
            }
            Sequence::Enumerate(inner) => {
                let (count, items) = self.sequence(inner)?;
                (count, Items::Pairs(Box::new([self.indices(count), items])))
            }
            Sequence::Zip(left, right) => {
                let ((first, left), (second, right)) =
                    (self.sequence(left)?, self.sequence(right)?);
                let count = self.code.binary(Binary::Min, first, second);
                self.shortened(count, Items::Pairs(Box::new([left, right])))
            }
        })
    }

    fn shortened(&mut self, count: Value, mut items: Items) -> (Value, Items) {
        let steps = self.code.with_constant(Binary::Sub, count, 1);
        items.for_each_run(&mut |first, last, step| *last = self.stepped(*first, steps, *step));
        (count, items)
    }

    fn indices(&mut self, count: Value) -> Items {
        let zero = self.constant(USIZE, 0);
        self.range(zero, USIZE.with(count), false).1
    }

    fn range(&mut self, start: Number, end: Number, is_inclusive: bool) -> (Value, Items) {
        let is_unsigned = matches!(start.scalar, Scalar::Unsigned(_));
        let mut span = end.value;
        if !is_unsigned || self.known(start.value) != Some(0) {
            let top = self.exact(Binary::Max, start, end);
            span = self.code.binary(Binary::Sub, top, start.value);
            if is_unsigned {
                self.code.limit(span, self.code.always_at_most(end.value));
            }
        }
        let (mut count, mut last) = (self.widen_index(span), end.value);
        if is_inclusive {
            // A count of 2⁶⁴ becomes one less, which no loop will ever reach.
            let capped = self.code.with_constant(Binary::Min, count, u64::MAX - 1);
            let (more, none) = (self.code.with_constant(Binary::Add, capped, 1), self.count(0));
            let has_any = self.exact(Binary::LessOrEqual, start, end);
            count = self.code.select(has_any, more, none);
        } else {
            last = self.code.with_constant(Binary::Sub, last, 1);
        }
        let step = self.constant(start.scalar, 1).value;
        (count, Items::Numbers { first: start, last, step, end: (!is_inclusive).then_some(end) })
    }
}
