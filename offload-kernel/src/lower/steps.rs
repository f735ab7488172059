//! A block's parallel steps. The builder puts the barriers between them.

use super::operand::{Operand, Place, Storage, USIZE, View, position};
use super::state::{Flow, Lowering, finishes};
use crate::definition::{ArrayType, Entry};
use crate::interface::Combination;
use crate::syntax::EntryNumber;
use crate::value::Form;
use offload_ir::{Access, Binary, Space, Type, Value};
use std::rc::Rc;

/// A step with no more rounds than this has them unrolled.
const MAX_UNROLLED_ROUNDS: u64 = 4;
/// A cell of no more numbers than this is kept in registers while its thread works on it.
const MAX_COPIED_NUMBERS: usize = 128;
/// No device has more block memory than this.
const MAX_ARRAY_BYTES: usize = 1 << 20;

/// Gives a value for an index, or combines two values.
pub(super) type Produce<'a> = &'a dyn Fn(&mut Lowering, Value) -> Flow;
pub(super) type Combine<'a> = &'a dyn Fn(&mut Lowering, Operand, Operand) -> Flow;

/// The parts of steps.
impl Lowering {
    pub(super) fn step(&mut self, body: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        self.code.begin_step();
        finishes(body(self))?;
        self.code.end_step();
        Ok(())
    }

    /// The thread's number, as an `I64`.
    pub(super) fn thread(&mut self) -> Value {
        let thread = self.code.thread();
        self.widen_index(thread)
    }

    /// A step for one thread.
    pub(super) fn in_first_thread(&mut self, body: impl FnOnce(&mut Self) -> Flow<()>) -> Flow<()> {
        let thread = self.code.thread();
        let is_first = self.code.with_constant(Binary::Equal, thread, 0);
        self.step(|this| this.when(is_first, body))
    }

    /// Calls `body` with those of `0..count` that fall to this thread.
    pub(super) fn share_out(
        &mut self,
        count: Value,
        mut body: impl FnMut(&mut Self, Value) -> Flow<()>,
    ) -> Flow<()> {
        let (thread, threads) = (self.thread(), self.code.kernel().threads);
        let rounds = self.code.at_most(count).div_ceil(threads.into());
        if rounds > MAX_UNROLLED_ROUNDS {
            return self.strided([thread, count], threads, body);
        }
        (0..rounds).try_for_each(|round| {
            let index = self.code.with_constant(Binary::Add, thread, round * u64::from(threads));
            let is_within = self.code.binary(Binary::Less, index, count);
            self.when(is_within, |this| body(this, index))
        })
    }

    /// A step that calls `body` with each cell's position and place.
    fn for_each_cell(
        &mut self,
        view: &View,
        mut body: impl FnMut(&mut Self, Operand, Place) -> Flow<()>,
    ) -> Flow<()> {
        let Some(whole) = view.whole.filter(|_| view.axes > 1) else {
            return self.step(|this| {
                this.share_out(view.size[0], |this, x| {
                    let cell = this.cell(view, &[x]);
                    body(this, position(&[x]), cell)
                })
            });
        };
        let visit = |this: &mut Self, number: Value| {
            let (mut rest, mut is_within) = (this.low_half(number), this.code.boolean(true));
            let mut coordinates = Vec::new();
            for (axis, len) in whole.into_iter().enumerate().take(view.axes) {
                let is_last = axis + 1 == view.axes;
                let own = if is_last {
                    rest
                } else {
                    this.code.with_constant(Binary::Rem, rest, len as u64)
                };
                rest = this.code.with_constant(Binary::Div, rest, len as u64);
                coordinates.push(this.widen_index(own));
                let is_below = this.code.binary(Binary::Less, coordinates[axis], view.size[axis]);
                is_within = this.code.binary(Binary::And, is_within, is_below);
            }
            this.when(is_within, |this| {
                let cell = this.cell(view, &coordinates);
                body(this, position(&coordinates), cell)
            })
        };
        let cells = self.count(whole.iter().product());
        self.step(|this| this.share_out(cells, visit))
    }

    /// Gives `body` a copy of a cell that is this thread's alone, and then writes the changes back.
    pub(super) fn with_own_cell(
        &mut self,
        cell: &Place,
        body: impl FnOnce(&mut Self, Operand) -> Flow<()>,
    ) -> Flow<()> {
        fn numbers(storage: &Storage) -> usize {
            match storage {
                Storage::Number(..) => 1,
                Storage::Record(_, parts) => parts.iter().map(|part| numbers(part)).sum(),
                Storage::Array(len, element) => len * numbers(element),
            }
        }
        let size = match cell {
            Place::Own { storage, .. } => numbers(storage),
            Place::Buffer(ty, _) => ty.scalars(),
            Place::Fixed(_) => return self.unsupported(),
        };
        if size > MAX_COPIED_NUMBERS {
            return body(self, Operand::reference(cell.clone()));
        }
        let before = self.read(cell)?;
        let copy = self.variable(&before)?;
        body(self, Operand::reference(copy.clone()))?;
        let after = self.read(&copy)?;
        self.write_changes(cell, &after, Some(&before))
    }

    /// Block memory for `len` values like this one.
    pub(super) fn block_line(&mut self, like: &Operand, len: u32) -> View {
        let storage = self.storage(like, Space::Block, len);
        let first = Place::Own { storage, index: self.code.constant(Type::I32, 0), count: len };
        let len = self.count(len as usize);
        self.line_of(first, 1, len)
    }

    /// The value at an index of such memory, or of a row.
    pub(super) fn read_cell(&mut self, view: &View, index: Value) -> Flow {
        let cell = self.cell(view, &[index]);
        self.read(&cell)
    }

    pub(super) fn write_cell(&mut self, view: &View, index: Value, value: &Operand) -> Flow<()> {
        let cell = self.cell(view, &[index]);
        self.write(&cell, value)
    }
}

/// The block's methods.
impl Lowering {
    pub(super) fn block_method(
        &mut self,
        name: &str,
        arguments: &[Operand],
        result: Option<EntryNumber>,
    ) -> Flow {
        let call = |closure: &Operand| {
            let closure = closure.clone();
            move |this: &mut Self, index| {
                this.call_closure(&closure, vec![USIZE.with(index).into()])
            }
        };
        let call_on_two = |closure: &Operand| {
            let closure = closure.clone();
            move |this: &mut Self, a, b| this.call_closure(&closure, vec![a, b])
        };
        let (definition, lanes) = (self.definition(), self.code.kernel().threads);
        match (name, arguments, result.map(|entry| &definition.entries[entry])) {
            ("index", ..) => {
                let block = self.code.block();
                Ok(USIZE.with(self.widen_index(block)).into())
            }
            ("count", ..) => Ok(position(&self.launch[..1])),
            ("extent", ..) => Ok(position(&self.launch[1..])),
            _ if self.code.is_in_step() => self.refuse("a step cannot start another"),
            ("for_each", [target, step], _) => {
                let view = self.view_of(&Place::Fixed(target.clone()))?;
                self.for_each_cell(&view, |this, position, cell| {
                    this.with_own_cell(&cell, |this, own| {
                        this.call_closure(step, vec![position, own]).map(drop)
                    })
                })?;
                Ok(Operand::unit())
            }
            ("for_range", [count, step], _) => {
                let (count, step) = (self.as_number(count)?.value, call(step));
                self.step(|this| this.share_out(count, |this, index| step(this, index).map(drop)))?;
                Ok(Operand::unit())
            }
            (_, _, Some(&Entry::Array(ty))) => self.new_array(ty, arguments.first()),
            ("reduce", [count, identity, value, combine], _) => {
                let count = self.as_number(count)?.value;
                self.reduce(lanes, count, identity, &call(value), &call_on_two(combine))
            }
            ("sum" | "min" | "max", [count, value], Some(Entry::Type(ty))) => {
                let how = match name {
                    "sum" => Combination::Sum,
                    "min" => Combination::Min,
                    _ => Combination::Max,
                };
                let Form::Scalar(scalar) = ty.form else { return self.unsupported() };
                let (count, identity) = (self.as_number(count)?.value, self.identity(how, scalar));
                self.reduce(lanes, count, &identity, &call(value), &|this, a, b| {
                    this.combine(how, &a, &b)
                })
            }
            ("inclusive_scan" | "exclusive_scan", [target, start, value, combine], _) => {
                let view = self.view_of(&Place::Fixed(target.clone()))?;
                self.scan(
                    &view,
                    name == "inclusive_scan",
                    start,
                    &call(value),
                    &call_on_two(combine),
                )
            }
            _ => self.unsupported(),
        }
    }

    /// An array of what `cell` gives, or else of atomics.
    fn new_array(
        &mut self,
        ArrayType { element, axes, size }: ArrayType,
        cell: Option<&Operand>,
    ) -> Flow {
        let len: usize = size.iter().product();
        if len.saturating_mul(element.layout.size().max(1)) > MAX_ARRAY_BYTES {
            return self.refuse("a block's array has up to 1 MiB, and a GPU allows far less");
        }
        let zero = self.value_of_type(element, &mut |this, scalar, _| this.constant(scalar, 0))?;
        let mut view = match (cell, &zero) {
            (None, Operand::Number(number)) => {
                let word = number.scalar.unsigned().held_as();
                let array = self.code.array(Space::Block, word, len as u32);
                let storage = Rc::new(Storage::Number(number.scalar, array));
                let index = self.code.constant(Type::I32, 0);
                self.line_of(Place::Own { storage, index, count: len as u32 }, 1, index)
            }
            _ => self.block_line(&zero, len as u32),
        };
        (view.axes, view.whole, view.size) = (axes, Some(size), size.map(|it| self.count(it)));
        view.pitch = [size[0], size[0] * size[1]].map(|it| self.count(it));
        self.for_each_cell(&view, |this, position, place| match cell {
            Some(cell) => {
                this.call_closure(cell, vec![position]).and_then(|it| this.write(&place, &it))
            }
            None => {
                let Some((scalar, slot)) = this.slot(&place) else { return this.unsupported() };
                let zero = this.constant(scalar.unsigned(), 0);
                this.code.store(slot, zero.value, Access::Plain);
                Ok(())
            }
        })?;
        Ok(Operand::View(Rc::new(view)))
    }

    /// Combines `count` values as the CPU does: each of `lanes` takes every `lanes`th.
    pub(super) fn reduce(
        &mut self,
        lanes: u32,
        count: Value,
        identity: &Operand,
        value: Produce<'_>,
        combine: Combine<'_>,
    ) -> Flow {
        let partials = self.block_line(identity, lanes);
        let gather = |this: &mut Self, lane: Value| {
            let own = this.variable(identity)?;
            let add = |this: &mut Self, index| {
                let (so_far, next) = (this.read(&own)?, value(this, index)?);
                combine(this, so_far, next).and_then(|it| this.write(&own, &it))
            };
            match lanes == this.code.kernel().threads {
                true => this.share_out(count, add)?,
                false => this.strided([lane, count], lanes, add)?,
            }
            this.read(&own).and_then(|it| this.write_cell(&partials, lane, &it))
        };
        self.step(|this| this.share_out(partials.size[0], gather))?;
        self.combine_lanes(&partials, lanes, combine)
    }

    /// Combines the values in halves. Two levels to a step halve the number of barriers.
    pub(super) fn combine_lanes(
        &mut self,
        partials: &View,
        mut lanes: u32,
        combine: Combine<'_>,
    ) -> Flow {
        let fold = |this: &mut Self, first: Value, count: u32, apart: u32| {
            let mut values = Vec::new();
            for part in 0..count {
                let index = this.code.with_constant(Binary::Add, first, (part * apart).into());
                values.push(this.read_cell(partials, index)?);
            }
            while values.len() > 1 {
                let pairs = values.split_off(values.len() / 2).into_iter().zip(values);
                values = pairs.map(|(high, low)| combine(this, low, high)).collect::<Flow<_>>()?;
            }
            Ok(values.remove(0))
        };
        while lanes > 4 {
            lanes /= 4;
            let count = self.count(lanes as usize);
            self.step(|this| {
                this.share_out(count, |this, lane| {
                    fold(this, lane, 4, lanes).and_then(|it| this.write_cell(partials, lane, &it))
                })
            })?;
        }
        let first = self.count(0);
        fold(self, first, lanes, 1)
    }
}
