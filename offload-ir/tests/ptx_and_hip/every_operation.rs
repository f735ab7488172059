//! A kernel with each operation on each type that it takes, for compilers to judge.

use crate::sketch::Sketch;
use offload_ir::Type::*;
use offload_ir::*;

const INTEGERS: &[Type] = &[I32, I64];
const FLOATS: &[Type] = &[F32, F64];
const NUMBERS: &[Type] = &[I32, I64, F32, F64];

struct Catalogue {
    sketch: Sketch,
    offset: i32,
}

/// Some operations are only for PTX.
pub fn kernel(name: &str, is_for_ptx: bool) -> Kernel {
    let mut catalogue = Catalogue { sketch: Sketch::new(name), offset: 0 };
    catalogue.sketch.kernel.threads = 256;
    for &of in NUMBERS {
        let position = catalogue.sketch.kernel.parameters.len() as u32;
        catalogue.sketch.kernel.parameters.push(Parameter::Scalar(of));
        catalogue.keep(of, Expr::Parameter(position));
    }
    catalogue.keep(I32, Expr::Block);
    catalogue.unary();
    catalogue.binary();
    catalogue.conversions();
    catalogue.memory(is_for_ptx);
    if is_for_ptx {
        for vote in catalogue.operands(Bool) {
            catalogue.keep(Bool, Expr::AnyInBlock(vote));
        }
    }
    catalogue.sketch.kernel
}

impl Catalogue {
    /// A value that is not known, and a constant.
    fn operands(&mut self, of: Type) -> [Value; 2] {
        let unknown = match of {
            Bool => {
                let word = self.sketch.input(I32, self.offset);
                self.sketch.with_constant(Binary::Less, word, 9)
            }
            _ => self.sketch.input(of, self.offset),
        };
        [unknown, self.sketch.constant(of, if of == I64 { 1 << 63 } else { 1 })]
    }

    /// Stores a value, so that it is not dead.
    fn keep(&mut self, of: Type, expr: Expr) {
        let mut value = self.sketch.define(of, expr);
        if of == Bool {
            let [a, b] = self.operands(I32);
            value = self.sketch.define(I32, Expr::Select(value, a, b));
        }
        self.sketch.output(self.offset, value);
        self.offset += 8;
    }

    fn unary(&mut self) {
        use Unary::*;
        let table: [(&[Unary], &[Type]); 3] = [
            (&[Not], &[Bool, I32, I64]),
            (&[Negate, Abs, Sqrt, Floor, Ceil, Trunc, RoundEven], FLOATS),
            (&[CountOnes, LeadingZeros, ReverseBits], &[I32]),
        ];
        for (operation, of) in pairs(&table) {
            for a in self.operands(of) {
                self.keep(of, Expr::Unary(operation, a));
            }
        }
        for of in [Bool, I32, I64, F32, F64] {
            let [a, b] = self.operands(of);
            for condition in self.operands(Bool) {
                self.keep(of, Expr::Select(condition, a, b));
            }
            if of.is_float() {
                self.keep(of, Expr::MulAdd(a, b, a));
            }
        }
    }

    fn binary(&mut self) {
        use Binary::*;
        let table: [(&[Binary], &[Type]); 4] = [
            (&[Add, Sub, Mul, Div, Min, Max, Equal, NotEqual, Less, LessOrEqual], NUMBERS),
            (&[DivSigned, Rem, RemSigned, MinSigned, MaxSigned], INTEGERS),
            (&[LessSigned, LessOrEqualSigned], INTEGERS),
            (&[And, Or, Xor], &[Bool, I32, I64]),
        ];
        for (operation, of) in pairs(&table) {
            let ([a, b], result) =
                (self.operands(of), if operation.is_comparison() { Bool } else { of });
            self.keep(result, Expr::Binary(operation, a, b));
            let [a, b] = self.operands(of);
            self.keep(result, Expr::Binary(operation, b, a));
        }
        for (operation, of) in pairs(&[(&[ShiftLeft, ShiftRight, ShiftRightSigned], INTEGERS)]) {
            for (a, count) in self.operands(of).into_iter().rev().zip(self.operands(I32)) {
                self.keep(of, Expr::Binary(operation, a, count));
            }
        }
    }

    fn conversions(&mut self) {
        use Conversion::*;
        let mut table = vec![
            (ZeroExtend, I32, I64),
            (SignExtend, I32, I64),
            (Truncate, I64, I32),
            (Float, F32, F64),
            (Float, F64, F32),
            (FromHalf, I32, F32),
            (ToHalf, F32, I32),
        ];
        for (integer, float) in pairs(&[(INTEGERS, FLOATS)]) {
            table.extend([UnsignedToFloat, SignedToFloat].map(|how| (how, integer, float)));
            table.extend([FloatToUnsigned, FloatToSigned].map(|how| (how, float, integer)));
            if integer.size() == float.size() {
                table.extend([(Bits, integer, float), (Bits, float, integer)]);
            }
        }
        for (conversion, from, to) in table {
            for a in self.operands(from) {
                self.keep(to, Expr::Convert(conversion, a));
            }
        }
    }

    fn memory(&mut self, adds_floats: bool) {
        use Atomic::*;
        let index = self.sketch.define(I32, Expr::Thread);
        let Place::Buffer(address) = self.sketch.place(0, index, 8, -8) else { unreachable!() };
        for width in [Width::Byte, Width::Half] {
            self.load_and_store(I32, Place::Buffer(Address { width, ..address }), Access::Plain);
        }
        self.load_and_store(I32, Place::Buffer(address), Access::Volatile);
        for &of in NUMBERS {
            let [own, shared] = [Space::Thread, Space::Block].map(|space| {
                let arrays = &mut self.sketch.kernel.arrays;
                arrays.push(Array { space, element: of, len: 3 });
                Place::Element { array: ArrayId(arrays.len() as u32 - 1), index, offset: -1 }
            });
            self.load_and_store(of, own, Access::Plain);
            for place in [shared, Place::Buffer(address)] {
                self.load_and_store(of, place, Access::Plain);
                let [a, b] = self.operands(of);
                let mut operations = Vec::from_iter(adds_floats.then_some(AddFloat));
                if !of.is_float() {
                    operations = vec![Exchange, Add, Min, MinSigned, Max, MaxSigned, And, Or, Xor];
                    self.load_and_store(of, place, Access::Atomic);
                    self.keep(of, Expr::CompareExchange(place, a, b));
                }
                for operation in operations {
                    self.keep(of, Expr::Atomic(operation, place, a));
                    self.sketch.define(of, Expr::Atomic(operation, place, b));
                }
            }
        }
        self.sketch.push(Statement::Fence);
    }

    fn load_and_store(&mut self, of: Type, place: Place, access: Access) {
        for value in self.operands(of) {
            self.sketch.push(Statement::Store(place, value, access));
        }
        self.sketch.push(Statement::Barrier { orders_buffers: true });
        self.keep(of, Expr::Load(place, access));
    }
}

fn pairs<T: Copy>(table: &[(&[T], &[Type])]) -> Vec<(T, Type)> {
    let mut pairs = Vec::new();
    for &(operations, types) in table {
        for &operation in operations {
            pairs.extend(types.iter().map(|of| (operation, *of)));
        }
    }
    pairs
}
