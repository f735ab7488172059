//! Loads, stores and atomics. A thread's variables are arrays too, until `variables` splits them.

use super::state::{Builder, Content};
use crate::constants::{mask, signed};
use crate::{
    Access, Address, Array, ArrayId, Atomic, Expr, Parameter, Place, Space, Statement, Type, Value,
    Width,
};
use std::ops::Range;

/// Larger constants stay in an index, so that an offset in bytes fits an instruction.
const MAX_OFFSET: u64 = 1 << 20;

impl Builder {
    /// Declares an array.
    pub fn array(&mut self, space: Space, element: Type, len: u32) -> ArrayId {
        let len = len.max(1);
        self.kernel.arrays.push(Array { space, element, len });
        self.first_content.push(self.contents.len());
        if space == Space::Thread {
            self.contents.resize(self.contents.len() + len as usize, None);
        }
        ArrayId(self.kernel.arrays.len() as u32 - 1)
    }

    /// Declares an array of the thread's that holds these constants from the kernel's start.
    pub fn table(&mut self, constants: &[Value]) -> ArrayId {
        let element = self.kernel.type_of(constants[0]);
        let array = self.array(Space::Thread, element, constants.len() as u32);
        let index = self.constant(Type::I32, 0);
        for (offset, &constant) in (0..).zip(constants) {
            let place = Place::Element { array, index, offset };
            self.frames[0].statements.push(Statement::Store(place, constant, Access::Plain));
        }
        array
    }

    /// Declares a variable of the thread's.
    pub fn variable(&mut self, ty: Type) -> Place {
        let (array, index) = (self.array(Space::Thread, ty, 1), self.constant(Type::I32, 0));
        self.element(array, index)
    }

    /// The element at an `I32` index.
    pub fn element(&mut self, array: ArrayId, index: Value) -> Place {
        let len = self.kernel.arrays[array.0 as usize].len;
        if let Some(position) = self.kernel.constant(index) {
            // A constant that is out of range follows a check that has failed.
            let offset = if position < len.into() { position as i32 } else { 0 };
            return Place::Element { array, index: self.constant(Type::I32, 0), offset };
        }
        match self.split_index(index, 1) {
            Some((index, offset)) => Place::Element { array, index, offset },
            None => Place::Element { array, index, offset: 0 },
        }
    }

    /// The same address, with the constant part of its index in its offset.
    pub fn address(&mut self, address: Address) -> Place {
        Place::Buffer(match self.split_index(address.index, address.scale) {
            Some((index, bytes)) if address.offset.unsigned_abs() <= MAX_OFFSET as u32 => {
                Address { index, offset: address.offset + bytes, ..address }
            }
            _ => address,
        })
    }

    fn split_index(&mut self, index: Value, scale: u32) -> Option<(Value, i32)> {
        let ty = self.kernel.type_of(index);
        let (rest, term) = match self.kernel.constant(index) {
            Some(term) => (self.constant(ty, 0), term),
            None => self.terms(index),
        };
        let offset = signed(ty, term).checked_mul(scale.into())?;
        (offset.unsigned_abs() <= MAX_OFFSET).then_some((rest, offset as i32))
    }

    /// What a place holds.
    pub fn load(&mut self, ty: Type, place: Place, access: Access) -> Value {
        let (expr, depth) = (Expr::Load(place, access), self.frames.len() - 1);
        if let Place::Buffer(Address { buffer, width, .. }) = place {
            let at_most = match width {
                Width::Byte => 0xff,
                Width::Half => 0xffff,
                Width::Whole => mask(ty),
            };
            return match self.kernel.parameters[buffer as usize] {
                Parameter::Buffer { is_written: false, .. } => self.share(depth, ty, expr, at_most),
                _ => self.define(depth, ty, expr, at_most),
            };
        }
        let Some(slot) = self.exact_slot(place) else { return self.evaluate(ty, expr) };
        let innermost_loop = self.top().innermost_loop;
        if let Some(known) = self.contents[slot]
            && known.innermost_loop == innermost_loop
            && self.is_visible(known.value)
        {
            return known.value;
        }
        let value = self.evaluate(ty, expr);
        self.contents[slot] = Some(Content { value, innermost_loop });
        value
    }

    /// What a variable holds.
    pub fn get(&mut self, variable: Place) -> Value {
        let Place::Element { array, .. } = variable else { unreachable!("a variable is an array") };
        self.load(self.kernel.arrays[array.0 as usize].element, variable, Access::Plain)
    }

    /// Writes a place that no other thread touches meanwhile.
    pub fn set(&mut self, place: Place, value: Value) {
        self.store(place, value, Access::Plain);
    }

    /// Writes a place.
    pub fn store(&mut self, place: Place, value: Value, access: Access) {
        let innermost_loop = self.top().innermost_loop;
        let content = self.exact_slot(place).map(|_| Content { value, innermost_loop });
        for slot in self.slots(place) {
            self.writes.push((slot, self.contents[slot]));
            self.contents[slot] = content;
        }
        self.push(Statement::Store(place, value, access));
    }

    /// Changes a place atomically, and gives its old value.
    pub fn atomic(&mut self, op: Atomic, place: Place, operand: Value) -> Value {
        self.evaluate(self.kernel.type_of(operand), Expr::Atomic(op, place, operand))
    }

    /// Stores `new` if the place holds `expected`, and gives its old value.
    pub fn compare_exchange(&mut self, place: Place, expected: Value, new: Value) -> Value {
        self.evaluate(self.kernel.type_of(new), Expr::CompareExchange(place, expected, new))
    }

    /// Orders this thread's accesses to buffers, for all threads of the device.
    pub fn fence(&mut self) {
        self.push(Statement::Fence);
    }

    /// The entries of `contents` that the place may be.
    fn slots(&self, place: Place) -> Range<usize> {
        let Place::Element { array, index, offset } = place else { return 0..0 };
        let Array { space, len, .. } = self.kernel.arrays[array.0 as usize];
        let first = self.first_content[array.0 as usize];
        match (space, self.kernel.constant(index)) {
            (Space::Block, _) => 0..0,
            (Space::Thread, None) => first..first + len as usize,
            (Space::Thread, Some(_)) => first + offset as usize..first + offset as usize + 1,
        }
    }

    fn exact_slot(&self, place: Place) -> Option<usize> {
        self.kernel.constant(place.index()).and(self.slots(place).next())
    }

    /// Forgets what was stored by these entries of `writes`.
    pub(super) fn forget_writes(&mut self, writes: Range<usize>) {
        for &(slot, _) in &self.writes[writes] {
            self.contents[slot] = None;
        }
    }

    /// Goes back to what was known before these entries of `writes`.
    pub(super) fn undo_writes(&mut self, writes: Range<usize>) {
        for &(slot, before) in self.writes[writes].iter().rev() {
            self.contents[slot] = before;
        }
    }
}
