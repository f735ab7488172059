//! Selects the instructions for addresses, loads, stores and atomics.

use super::arithmetic::Product;
use super::instruction::{Kind, Location, Operand, Register, signed, unsigned, untyped};
use super::selector::{Pointer, Region, Selector};
use crate::{
    Access, Address, Array, Atomic, Binary, Conversion, Expr, Parameter, Place, Space, Statement,
    Type, Value, Width,
};

/// How many operations deep [`Selector::zeros`] looks.
const SEARCH_DEPTH: u32 = 6;

/// An array is aligned for vectors unless that would need more padding than the kernel counts.
pub(super) fn alignment(array: &Array) -> u32 {
    if array.len.wrapping_mul(array.element.size()).is_multiple_of(16) { 16 } else { 8 }
}

impl Selector<'_> {
    pub(super) fn load_parameter(&mut self, to: Register, position: u32) {
        let instruction = self.push(Kind::Compute, &["ld.param", untyped(self.registers[to.0])]);
        instruction.targets = vec![to];
        instruction.location =
            Some(Location { base: Operand::Parameter(position), offset: 0, align: 1 });
    }

    pub(super) fn load(&mut self, to: Register, place: Place, access: Access) {
        let (bytes, suffix) = extent(place, self.registers[to.0]);
        let (order, mut space) = self.qualifiers(place, access);
        let kind = if order.is_empty() { Kind::Load(bytes) } else { Kind::Ordered };
        if let (Place::Buffer(Address { buffer, .. }), Access::Plain) = (place, access)
            && let Parameter::Buffer { is_written: false, .. } =
                self.kernel.parameters[buffer as usize]
        {
            space = "global.nc";
        }
        self.access(kind, ["ld", order, space, suffix], Some(to), place, &[]);
    }

    pub(super) fn store(&mut self, place: Place, value: Value, access: Access) {
        let (bytes, suffix) = extent(place, self.kernel.type_of(value));
        let (order, space) = self.qualifiers(place, access);
        let kind = if order.is_empty() { Kind::Store(bytes) } else { Kind::Ordered };
        self.access(kind, ["st", order, space, suffix], None, place, &[value]);
    }

    pub(super) fn atomic(&mut self, to: Register, operation: Atomic, place: Place, value: Value) {
        let of = self.kernel.type_of(value);
        let (name, suffix) = match operation {
            Atomic::Exchange => ("exch", untyped(of)),
            Atomic::Add | Atomic::AddFloat => ("add", unsigned(of)),
            Atomic::Min => ("min", unsigned(of)),
            Atomic::MinSigned => ("min", signed(of)),
            Atomic::Max => ("max", unsigned(of)),
            Atomic::MaxSigned => ("max", signed(of)),
            Atomic::And => ("and", untyped(of)),
            Atomic::Or => ("or", untyped(of)),
            Atomic::Xor => ("xor", untyped(of)),
        };
        let to = (self.uses[to.0] > 0 || operation == Atomic::Exchange).then_some(to);
        let opcode = if to.is_some() { "atom" } else { "red" };
        self.access(
            Kind::Ordered,
            [opcode, atomic_space(place), name, suffix],
            to,
            place,
            &[value],
        );
    }

    pub(super) fn compare_exchange(&mut self, to: Register, place: Place, values: [Value; 2]) {
        let opcode = ["atom", atomic_space(place), "cas", untyped(self.registers[to.0])];
        self.access(Kind::Ordered, opcode, Some(to), place, &values);
    }

    /// The memory order, which is empty for a plain access, and the state space.
    fn qualifiers(&self, place: Place, access: Access) -> (&'static str, &'static str) {
        match (place, access) {
            (Place::Buffer(_), Access::Plain) => ("", "global"),
            (Place::Buffer(_), Access::Atomic) => ("relaxed.gpu", "global"),
            (Place::Buffer(_), Access::Volatile) => ("relaxed.sys", "global"),
            (Place::Element { array, .. }, _) => match self.kernel.arrays[array.0 as usize].space {
                Space::Thread => ("", "local"),
                Space::Block if access == Access::Plain => ("", "shared"),
                Space::Block => ("relaxed.cta", "shared"),
            },
        }
    }

    fn access(
        &mut self,
        kind: Kind,
        opcode: [&'static str; 4],
        to: Option<Register>,
        place: Place,
        values: &[Value],
    ) {
        let (pointer, offset) = self.split(place);
        let base = match pointer {
            (Region::Array(array), None) => Operand::Array(array),
            _ => Operand::Register(self.pointer(pointer)),
        };
        let location = Location { base, offset, align: self.align(pointer) };
        let sources = values.iter().map(|value| self.operand(*value)).collect();
        let instruction = self.push(kind, &opcode);
        instruction.targets.extend(to);
        (instruction.location, instruction.sources) = (Some(location), sources);
    }

    /// Parts a place into a pointer that its neighbours share, and a constant number of bytes.
    fn split(&self, place: Place) -> (Pointer, i32) {
        let (region, scale, mut offset) = match place {
            Place::Buffer(at) => (Region::Buffer(at.buffer), at.scale, at.offset),
            Place::Element { array, offset, .. } => {
                let size = self.kernel.arrays[array.0 as usize].element.size();
                (Region::Array(array.0), size, offset.wrapping_mul(size as i32))
            }
        };
        let moved = |offset: i32, count: Value| {
            let bytes = self.kernel.constant(count)?.wrapping_mul(scale.into()) as i64;
            let sum = bytes.wrapping_add(offset.into());
            match region {
                Region::Buffer(_) => i32::try_from(sum).ok(),
                Region::Array(_) => Some(sum as i32),
            }
        };
        let mut index = place.index();
        while let Expr::Binary(Binary::Add, rest, count) = self.kernel.expr(index)
            && let Some(sum) = moved(offset, count)
        {
            (index, offset) = (rest, sum);
        }
        match moved(offset, index) {
            Some(offset) => ((region, None), offset),
            None => ((region, Some((index, scale))), offset),
        }
    }

    /// The register that holds a pointer, which is computed here unless it already is.
    fn pointer(&mut self, pointer: Pointer) -> Register {
        if let Some(register) = self.pointers.get(&pointer) {
            return *register;
        }
        let of = if matches!(pointer.0, Region::Buffer(_)) { Type::I64 } else { Type::I32 };
        let to = self.temporary(of);
        match pointer {
            (Region::Buffer(position), None) => self.load_parameter(to, position),
            (Region::Array(array), None) => {
                self.compute(&["mov.u32"], to, &[Operand::Array(array)])
            }
            (region, Some((index, scale))) => {
                let nearer = self.terms(index).find_map(|[known, rest]| {
                    Some((*self.pointers.get(&(region, Some((known, scale))))?, rest))
                });
                let (start, index) =
                    nearer.unwrap_or_else(|| (self.pointer((region, None)), index));
                let start = Operand::Register(start);
                let Product { mode: [part, of], factors: [a, b] } =
                    self.product(index, Operand::Constant(of, scale.into()));
                self.compute(&["mad", part, of], to, &[a, b, start]);
            }
        }
        self.pointers.insert(pointer, to);
        self.pointer_order.push(pointer);
        to
    }

    /// Finds where each array starts once, for all steps.
    pub(super) fn point_to_arrays(&mut self) {
        for array in 0..self.kernel.arrays.len() as u32 {
            self.pointer((Region::Array(array), None));
        }
    }

    /// Computes as much of the address of a statement in a loop as is the same in every round.
    pub(super) fn hoist_pointer(&mut self, statement: &Statement) {
        let Some(place) = self.kernel.place_of(statement) else { return };
        let ((region, index), _) = self.split(place);
        let steady = index.and_then(|(index, scale)| {
            let mut parts = [index].into_iter().chain(self.terms(index).map(|[term, _]| term));
            Some((parts.find(|part| self.depths[part.0 as usize].is_some())?, scale))
        });
        self.pointer((region, steady));
    }

    /// The terms of a sum that only addresses need, in both orders.
    fn terms(&self, value: Value) -> impl Iterator<Item = [Value; 2]> + use<> {
        let is_only_index = self.uses[value.0 as usize] == self.uses_as_index[value.0 as usize];
        let orders = match self.kernel.expr(value) {
            Expr::Binary(Binary::Add, a, b) if is_only_index => Some([[a, b], [b, a]]),
            _ => None,
        };
        orders.into_iter().flatten()
    }

    fn align(&self, (region, index): Pointer) -> u32 {
        let start = match region {
            Region::Array(array) => alignment(&self.kernel.arrays[array as usize]),
            Region::Buffer(position) => match self.kernel.parameters[position as usize] {
                Parameter::Buffer { align, .. } => align,
                Parameter::Scalar(_) => 1,
            },
        };
        let zeros =
            |(index, scale): (Value, u32)| self.zeros(index, SEARCH_DEPTH) + scale.trailing_zeros();
        1 << index.map_or(u32::MAX, zeros).min(start.trailing_zeros()).min(4)
    }

    /// How many of an integer's low bits are known to be zero.
    fn zeros(&self, value: Value, depth: u32) -> u32 {
        let zeros = |value| self.zeros(value, depth - 1);
        match self.kernel.expr(value) {
            Expr::Constant(bits) => bits.trailing_zeros(),
            _ if depth == 0 => 0,
            Expr::Binary(Binary::Add | Binary::Sub | Binary::Or, a, b) => zeros(a).min(zeros(b)),
            Expr::Binary(Binary::And, a, b) => zeros(a).max(zeros(b)),
            Expr::Binary(Binary::Mul, a, b) => zeros(a) + zeros(b),
            Expr::Binary(Binary::ShiftLeft, a, count) => {
                zeros(a) + self.kernel.constant(count).map_or(0, |count| count.min(64) as u32)
            }
            Expr::Convert(
                Conversion::ZeroExtend | Conversion::SignExtend | Conversion::Truncate,
                a,
            ) => zeros(a),
            _ => 0,
        }
    }
}

/// How many bytes an access moves, and the suffix that says so.
fn extent(place: Place, of: Type) -> (u32, &'static str) {
    match place {
        Place::Buffer(Address { width: Width::Byte, .. }) => (1, "u8"),
        Place::Buffer(Address { width: Width::Half, .. }) => (2, "u16"),
        _ => (of.size(), untyped(of)),
    }
}

fn atomic_space(place: Place) -> &'static str {
    match place {
        Place::Buffer(_) => "relaxed.gpu.global",
        Place::Element { .. } => "relaxed.cta.shared",
    }
}
