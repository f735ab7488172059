//! Places: making them, finding their parts, and reading and writing them.

use super::operand::{Number, Operand, Place, Storage, View};
use super::state::{Flow, Lowering, MAX_NUMBERS};
use crate::fault::BAD_INDEX;
use crate::syntax::Member;
use crate::value::{Form, Scalar, Type};
use offload_ir::{self as ir, Access, Address, Binary, Space, Value, Width};
use std::rc::Rc;

/// Up to this many elements, choosing among them costs less than putting them in memory.
pub(super) const MAX_SELECTED: usize = 8;

pub(super) const CHANGED_REFERENCE: &str =
    "a variable that holds a reference cannot change; keep an index";

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// Making places.
impl Lowering {
    /// A value of the type, whose numbers `number` gives from their scalars and their offsets.
    pub(super) fn value_of_type(
        &mut self,
        ty: &'static Type,
        number: &mut dyn FnMut(&mut Self, Scalar, usize) -> Number,
    ) -> Flow {
        if ty.scalars() > MAX_NUMBERS {
            return self.too_large();
        }
        Ok(self.value_at(ty, 0, number))
    }

    pub(super) fn too_large<T>(&self) -> Flow<T> {
        self.refuse("a value has up to 4,096 numbers; keep more in a buffer or a block's array")
    }

    fn value_at(
        &mut self,
        ty: &'static Type,
        offset: usize,
        number: &mut dyn FnMut(&mut Self, Scalar, usize) -> Number,
    ) -> Operand {
        match ty.form {
            Form::Scalar(scalar) => number(self, scalar, offset).into(),
            Form::Array(element, len) => {
                let offsets = (0..len).map(|index| offset + index * element.layout.size());
                Operand::Array(offsets.map(|at| self.value_at(element, at, number)).collect())
            }
            Form::Record(fields) => {
                let parts =
                    fields.iter().map(|it| self.value_at(it.ty, offset + it.offset, number));
                Operand::Record(fields, parts.collect())
            }
        }
    }

    /// Memory for `count` values of the type of `like`, which is plain data.
    pub(super) fn storage(&mut self, like: &Operand, space: Space, count: u32) -> Rc<Storage> {
        Rc::new(match like {
            Operand::Number(Number { scalar, .. }) => {
                let element =
                    if *scalar == Scalar::Bool { ir::Type::I32 } else { scalar.held_as() };
                Storage::Number(*scalar, self.code.array(space, element, count))
            }
            Operand::Record(fields, parts) => {
                let parts = parts.iter().map(|part| self.storage(part, space, count));
                Storage::Record(fields, parts.collect())
            }
            Operand::Array(elements) if let Some(first) = elements.first() => {
                let count = count.saturating_mul(elements.len() as u32);
                Storage::Array(elements.len(), self.storage(first, space, count))
            }
            _ => Storage::Array(0, Rc::new(Storage::Record(&[], Vec::new()))),
        })
    }

    /// A place for one value like this, which has not been written.
    pub(super) fn allocate(&mut self, like: &Operand, space: Space) -> Place {
        let storage = match like {
            // Only a variable can be a `Bool`, and this is sure to become one.
            Operand::Number(Number { scalar: Scalar::Bool, .. }) if space == Space::Thread => {
                Rc::new(Storage::Number(Scalar::Bool, self.code.array(space, ir::Type::Bool, 1)))
            }
            _ => self.storage(like, space, 1),
        };
        Place::Own { storage, index: self.code.constant(ir::Type::I32, 0), count: 1 }
    }

    /// A variable that holds plain data.
    pub(super) fn variable(&mut self, value: &Operand) -> Flow<Place> {
        let place = self.allocate(value, Space::Thread);
        self.write(&place, value).map(|()| place)
    }

    /// Memory that holds these constants, all of one type, from the kernel's start.
    fn table(&mut self, values: &[Operand]) -> Rc<Storage> {
        let parts = |position: usize| {
            values.iter().filter_map(move |value| match value {
                Operand::Record(_, parts) | Operand::Array(parts) => Some(parts[position].clone()),
                _ => None,
            })
        };
        match &values[0] {
            Operand::Number(Number { scalar, .. }) => {
                let numbers = Operand::Array(values.into()).numbers().unwrap_or_default();
                let words = Vec::from_iter(numbers.into_iter().map(|it| self.as_stored(it)));
                let array = self.tables.entry(words).or_insert_with_key(|it| self.code.table(it));
                Rc::new(Storage::Number(*scalar, *array))
            }
            Operand::Record(fields, all) => {
                let tables = (0..all.len()).map(|field| self.table(&Vec::from_iter(parts(field))));
                Rc::new(Storage::Record(fields, tables.collect()))
            }
            Operand::Array(all) if !all.is_empty() => {
                let elements = Vec::from_iter((0..all.len()).flat_map(parts));
                Rc::new(Storage::Array(all.len(), self.table(&elements)))
            }
            other => self.storage(other, Space::Thread, 1),
        }
    }

    fn as_stored(&mut self, number: Number) -> Value {
        match number.scalar {
            Scalar::Bool => self.cast_bool(number.value, ir::Type::I32),
            _ => number.value,
        }
    }

    /// A view of cells that lie side by side.
    pub(super) fn line_of(&mut self, first: Place, step: u32, len: Value) -> View {
        let [zero, one] = [0, 1].map(|it| self.count(it));
        let (size, pitch, origin) = ([len, one, one], [zero; 2], [zero; 3]);
        View { first, step, axes: 1, size, pitch, origin, whole: None }
    }

    /// The cells of an array or a view.
    pub(super) fn view_of(&mut self, place: &Place) -> Flow<Rc<View>> {
        let (first, step, len) = match place.clone().target() {
            Place::Fixed(Operand::View(view)) => return Ok(view),
            Place::Fixed(array @ Operand::Array(_)) => {
                let Some(numbers) = array.numbers() else {
                    return self.refuse("an array of references takes only constant indices");
                };
                let place = match numbers.iter().all(|it| self.known(it.value).is_some()) {
                    true => {
                        let index = self.code.constant(ir::Type::I32, 0);
                        Place::Own { storage: self.table(&[array]), index, count: 1 }
                    }
                    false => self.variable(&array)?,
                };
                return self.view_of(&place);
            }
            Place::Own { ref storage, index, count }
                if let Storage::Array(len, element) = &**storage =>
            {
                let storage = Rc::clone(element);
                (
                    Place::Own { storage, index, count: count.saturating_mul(*len as u32) },
                    count,
                    *len,
                )
            }
            Place::Buffer(&Type { form: Form::Array(element, len), .. }, address) => {
                (Place::Buffer(element, address), element.layout.size() as u32, len)
            }
            _ => return self.unsupported(),
        };
        let len = self.count(len);
        Ok(Rc::new(self.line_of(first, step, len)))
    }
}

/// Their parts.
impl Lowering {
    /// A field, or an array's element at a constant position.
    pub(super) fn member(&mut self, place: &Place, member: Member) -> Flow<Place> {
        let found = match place.clone().target() {
            Place::Fixed(Operand::Record(fields, parts)) => {
                member.position(fields).and_then(|it| parts.get(it).cloned()).map(Place::Fixed)
            }
            Place::Own { ref storage, index, count }
                if let Storage::Record(fields, parts) = &**storage =>
            {
                let part = member.position(fields).and_then(|it| parts.get(it).cloned());
                part.map(|storage| Place::Own { storage, index, count })
            }
            Place::Buffer(&Type { form: Form::Record(fields), .. }, address) => {
                member.position(fields).and_then(|it| fields.get(it)).map(|field| {
                    let offset = address.offset + field.offset as i32;
                    Place::Buffer(field.ty, Address { offset, ..address })
                })
            }
            array if let Member::Index(position) = member => {
                let position = self.count(position);
                Some(self.index(&array, &[position])?)
            }
            _ => None,
        };
        found.map_or_else(|| self.unsupported(), Ok)
    }

    /// How many cells an array or a view has along x.
    pub(super) fn len_of(&mut self, place: &Place) -> Flow<Value> {
        match place.clone().target() {
            Place::Fixed(Operand::Array(elements)) => Ok(self.count(elements.len())),
            other => Ok(self.view_of(&other)?.size[0]),
        }
    }

    /// The cell at a position, which is checked.
    pub(super) fn index(&mut self, place: &Place, position: &[Value]) -> Flow<Place> {
        if let (Place::Fixed(Operand::Array(elements)), &[index]) =
            (place.clone().target(), position)
            && (elements.len() <= MAX_SELECTED || self.known(index).is_some())
        {
            let len = self.count(elements.len());
            let is_within = self.code.binary(Binary::Less, index, len);
            self.check(is_within, BAD_INDEX)?;
            return self.choose(&elements, index).map(Place::Fixed);
        }
        let view = self.view_of(place)?;
        let mut is_within = self.code.boolean(true);
        for (&coordinate, size) in position.iter().zip(view.size) {
            let is_below = self.code.binary(Binary::Less, coordinate, size);
            is_within = self.code.binary(Binary::And, is_within, is_below);
        }
        self.check(is_within, BAD_INDEX)?;
        Ok(self.cell(&view, position))
    }

    fn choose(&mut self, elements: &[Operand], index: Value) -> Flow {
        if let Some(index) = self.known(index) {
            return Ok(elements[index as usize].clone());
        }
        let (index, mut chosen) = (self.low_half(index), elements[0].clone());
        for (position, element) in (0..).zip(elements).skip(1) {
            let is_it = self.code.with_constant(Binary::Equal, index, position);
            let Some(numbers) = element.numbers() else {
                return self.refuse("an array of references takes only constant indices");
            };
            let mut numbers = numbers.into_iter();
            chosen = chosen.map(&mut |other| {
                let own = numbers.next().unwrap_or(other);
                own.scalar.with(self.code.select(is_it, own.value, other.value))
            });
        }
        Ok(chosen)
    }

    /// The cell at a position that is known to lie in the view.
    pub(super) fn cell(&mut self, view: &View, position: &[Value]) -> Place {
        let is_own = matches!(view.first, Place::Own { .. });
        let held = |this: &mut Self, value| if is_own { this.low_half(value) } else { value };
        let mut number = held(self, position[0]);
        for (&coordinate, pitch) in position[1..].iter().zip(view.pitch) {
            let [coordinate, pitch] = [coordinate, pitch].map(|it| held(self, it));
            let cells = self.code.binary(Binary::Mul, coordinate, pitch);
            number = self.code.binary(Binary::Add, number, cells);
        }
        match view.first.clone() {
            Place::Own { storage, index, count } => {
                let distance = self.code.with_constant(Binary::Mul, number, view.step.into());
                Place::Own { storage, index: self.code.binary(Binary::Add, index, distance), count }
            }
            Place::Buffer(ty, address) => {
                Place::Buffer(ty, self.advance(address, number, view.step))
            }
            fixed => fixed,
        }
    }

    /// The address `number` steps of `step` bytes further on.
    pub(super) fn advance(&mut self, address: Address, number: Value, step: u32) -> Address {
        // A small constant stays out of the index, which all elements of an array then share.
        if let Some(bytes) = self.known(number).and_then(|it| it.checked_mul(step.into()))
            && bytes.saturating_add(address.offset.unsigned_abs().into()) < 1 << 20
        {
            return Address { offset: address.offset + bytes as i32, ..address };
        }
        let before = if self.known(address.index) == Some(0) { step } else { address.scale };
        let scale = greatest_common_divisor(before, step).max(1);
        let base = self.code.with_constant(Binary::Mul, address.index, (before / scale).into());
        let distance = self.code.with_constant(Binary::Mul, number, (step / scale).into());
        Address { index: self.code.binary(Binary::Add, base, distance), scale, ..address }
    }
}

/// Reading and writing.
impl Lowering {
    /// The number that lies in a place, and where it is.
    pub(super) fn slot(&mut self, place: &Place) -> Option<(Scalar, ir::Place)> {
        match *place {
            Place::Own { ref storage, index, .. }
                if let Storage::Number(scalar, array) = **storage =>
            {
                Some((scalar, self.code.element(array, index)))
            }
            Place::Buffer(&Type { form: Form::Scalar(scalar), .. }, address) => {
                let width = match scalar.bits() {
                    8 => Width::Byte,
                    16 => Width::Half,
                    _ => Width::Whole,
                };
                Some((scalar, self.code.address(Address { width, ..address })))
            }
            _ => None,
        }
    }

    /// The type that a slot's memory has.
    fn stored_as(&self, scalar: Scalar, slot: ir::Place) -> ir::Type {
        match slot {
            ir::Place::Element { array, .. } => self.code.kernel().arrays[array.0 as usize].element,
            ir::Place::Buffer(_) => scalar.held_as(),
        }
    }

    pub(super) fn read(&mut self, place: &Place) -> Flow {
        if let Some((scalar, slot)) = self.slot(place) {
            let stored = self.stored_as(scalar, slot);
            let value = self.code.load(stored, slot, Access::Plain);
            return Ok(Operand::Number(match (scalar, slot) {
                (Scalar::Bool, _) if stored != ir::Type::Bool => {
                    scalar.with(self.code.with_constant(Binary::NotEqual, value, 0))
                }
                (Scalar::Signed(_), ir::Place::Buffer(_)) => self.wrap(scalar, value),
                (Scalar::Unsigned(_), _) => {
                    self.code.limit(value, scalar.extremes()[1]);
                    scalar.with(value)
                }
                _ => scalar.with(value),
            }));
        }
        let (fields, len) = match place {
            Place::Fixed(operand) => return Ok(operand.clone()),
            Place::Own { storage, .. } => match &**storage {
                Storage::Record(fields, parts) => (Some(*fields), parts.len()),
                Storage::Array(len, _) => (None, *len),
                Storage::Number(..) => return self.unsupported(),
            },
            Place::Buffer(ty, _) if ty.scalars() > MAX_NUMBERS => return self.too_large(),
            Place::Buffer(ty, _) => match ty.form {
                Form::Record(fields) => (Some(fields), fields.len()),
                Form::Array(_, len) => (None, len),
                Form::Scalar(_) => return self.unsupported(),
            },
        };
        let parts = (0..len).map(|position| {
            let part = self.member(place, Member::Index(position))?;
            self.read(&part)
        });
        let parts = parts.collect::<Flow<_>>()?;
        Ok(match fields {
            Some(fields) => Operand::Record(fields, parts),
            None => Operand::Array(parts),
        })
    }

    /// Outside steps all threads would write the same, so one does it for the block.
    pub(super) fn write(&mut self, place: &Place, value: &Operand) -> Flow<()> {
        if self.code.is_in_step() || !self.is_shared(place) {
            return self.write_changes(place, value, None);
        }
        self.in_first_thread(|this| this.write_changes(place, value, None))
    }

    fn is_shared(&self, place: &Place) -> bool {
        fn space(code: &ir::Builder, storage: &Storage) -> Option<Space> {
            match storage {
                Storage::Number(_, array) => Some(code.kernel().arrays[array.0 as usize].space),
                Storage::Record(_, parts) => parts.iter().find_map(|part| space(code, part)),
                Storage::Array(_, element) => space(code, element),
            }
        }
        match place {
            Place::Own { storage, .. } => space(&self.code, storage) == Some(Space::Block),
            Place::Buffer(..) => true,
            Place::Fixed(_) => false,
        }
    }

    /// Lavapipe stores for one thread at a time, and its compiler moves the arithmetic that ends in a
    /// store into that loop, where it runs eight times. It stops at a choice that it cannot see through.
    fn kept_as_a_vector(&mut self, slot: ir::Place, value: Value) -> Value {
        let (ty, expr) = (self.code.kernel().type_of(value), self.code.kernel().expr(value));
        let is_arithmetic =
            ty.is_float() && matches!(expr, ir::Expr::Binary(..) | ir::Expr::MulAdd(..));
        let (Some(watch), ir::Place::Buffer(_), true) = (self.loop_watch, slot, is_arithmetic)
        else {
            return value;
        };
        let always = self.code.with_constant(Binary::Equal, watch.three, 3);
        let unused = self.code.constant(ty, 1);
        self.code.select(always, value, unused)
    }

    /// Writes those numbers of `value` that are not the ones of `before`.
    pub(super) fn write_changes(
        &mut self,
        place: &Place,
        value: &Operand,
        before: Option<&Operand>,
    ) -> Flow<()> {
        match (value, before) {
            (Operand::Number(new), Some(Operand::Number(old))) if new == old => {}
            (Operand::Number(number), _) if let Some((scalar, slot)) = self.slot(place) => {
                let is_variable = self.stored_as(scalar, slot) == ir::Type::Bool;
                let value = if is_variable { number.value } else { self.as_stored(*number) };
                let value = self.kept_as_a_vector(slot, value);
                self.code.set(slot, value);
            }
            (Operand::Record(_, parts) | Operand::Array(parts), _) => {
                for (position, part) in parts.iter().enumerate() {
                    let old = match before {
                        Some(Operand::Record(_, old) | Operand::Array(old)) => old.get(position),
                        _ => None,
                    };
                    let target = self.member(place, Member::Index(position))?;
                    self.write_changes(&target, part, old)?;
                }
            }
            _ => return self.refuse(CHANGED_REFERENCE),
        }
        Ok(())
    }
}
