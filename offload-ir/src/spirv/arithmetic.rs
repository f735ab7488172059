//! Operations on values.

use super::emitter::Emitter;
use super::module::{Id, Shape};
use crate::{Binary, Conversion, Type, Unary, Value, Width};
use spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op, OpenclStd100Op as Cl, StorageClass};

impl Emitter<'_> {
    fn call(&mut self, function: u32, of: Id, operands: &[Id]) -> Id {
        let id = self.module.id();
        self.code.push_parts(Op::ExtInst, &[of, id, self.library, function], operands);
        id
    }

    /// Calls whichever of the two functions the dialect has.
    fn extended(&mut self, glsl: Glsl, opencl: Cl, of: Type, operands: &[Id]) -> Id {
        let function = if self.dialect.is_vulkan() { glsl as u32 } else { opencl as u32 };
        let of = self.module.scalar(of);
        self.call(function, of, operands)
    }

    /// Keeps a float operation from being fused or reordered. OpenCL has one mode for that instead.
    fn exact(&mut self, id: Id) -> Id {
        if self.dialect.is_vulkan() {
            self.module.decorate(id, Decoration::NoContraction, &[]);
        }
        id
    }

    pub(super) fn unary(&mut self, operation: Unary, of: Type, a: Value) -> Id {
        let a = self.value(a);
        let (glsl, opencl) = match operation {
            // Intel's compiler of 2022 ends the process at an `OpLogicalNot`.
            Unary::Not if of == Type::Bool => {
                let truth = self.module.constant(of, 1);
                return self.op(Op::LogicalNotEqual, of, &[a, truth]);
            }
            Unary::Not => return self.op(Op::Not, of, &[a]),
            Unary::Negate => {
                let negated = self.op(Op::FNegate, of, &[a]);
                return self.exact(negated);
            }
            Unary::CountOnes => return self.op(Op::BitCount, of, &[a]),
            Unary::ReverseBits => return self.reverse_bits(a),
            Unary::LeadingZeros => return self.leading_zeros(a),
            Unary::Abs if self.dialect.is_vulkan() => return self.clear_sign(of, a),
            Unary::Abs => (Glsl::FAbs, Cl::fabs),
            Unary::Sqrt => (Glsl::Sqrt, Cl::sqrt),
            Unary::Floor => (Glsl::Floor, Cl::floor),
            Unary::Ceil => (Glsl::Ceil, Cl::ceil),
            Unary::Trunc => (Glsl::Trunc, Cl::trunc),
            Unary::RoundEven => (Glsl::RoundEven, Cl::rint),
        };
        self.extended(glsl, opencl, of, &[a])
    }

    /// Mesa drops the `FAbs` of what it takes to be not negative, such as the root of minus zero.
    fn clear_sign(&mut self, of: Type, a: Id) -> Id {
        let word = if of == Type::F32 { Type::I32 } else { Type::I64 };
        let mask = self.module.constant(word, u64::MAX >> (65 - 8 * of.size()));
        let bits = self.op(Op::Bitcast, word, &[a]);
        let size = self.op(Op::BitwiseAnd, word, &[bits, mask]);
        self.op(Op::Bitcast, of, &[size])
    }

    fn leading_zeros(&mut self, a: Id) -> Id {
        let found = self.extended(Glsl::FindUMsb, Cl::clz, Type::I32, &[a]);
        if !self.dialect.is_vulkan() {
            return found;
        }
        // The highest set bit of zero is at -1.
        let top = self.module.word(31);
        self.op(Op::ISub, Type::I32, &[top, found])
    }

    fn reverse_bits(&mut self, mut bits: Id) -> Id {
        if self.dialect.is_vulkan() {
            return self.op(Op::BitReverse, Type::I32, &[bits]);
        }
        // OpenCL has the instruction only in an extension. So swap ever larger neighbouring groups.
        for group in [1, 2, 4, 8, 16] {
            let (distance, mask) = (self.module.word(group), u32::MAX / ((1 << group) + 1));
            let mask = self.module.word(mask);
            let low = self.op(Op::BitwiseAnd, Type::I32, &[bits, mask]);
            let raised = self.op(Op::ShiftLeftLogical, Type::I32, &[low, distance]);
            let high = self.op(Op::ShiftRightLogical, Type::I32, &[bits, distance]);
            let lowered = self.op(Op::BitwiseAnd, Type::I32, &[high, mask]);
            bits = self.op(Op::BitwiseOr, Type::I32, &[raised, lowered]);
        }
        bits
    }

    pub(super) fn binary(&mut self, operation: Binary, result: Type, a: Value, b: Value) -> Id {
        let of = self.kernel.type_of(a);
        let operands = [self.value(a), self.value(b)];
        match of {
            Type::Bool => self.op(logical_opcode(operation), result, &operands),
            Type::F32 | Type::F64 => self.float_binary(operation, of, operands),
            Type::I32 | Type::I64 => self.integer_binary(operation, of, result, operands),
        }
    }

    fn float_binary(&mut self, operation: Binary, of: Type, operands: [Id; 2]) -> Id {
        let opcode = match operation {
            Binary::Add => Op::FAdd,
            Binary::Sub => Op::FSub,
            Binary::Mul => Op::FMul,
            Binary::Div => Op::FDiv,
            Binary::Equal => Op::FOrdEqual,
            Binary::NotEqual => Op::FUnordNotEqual,
            Binary::Less => Op::FOrdLessThan,
            Binary::LessOrEqual => Op::FOrdLessThanEqual,
            Binary::Min => return self.extended(Glsl::NMin, Cl::fmin, of, &operands),
            Binary::Max => return self.extended(Glsl::NMax, Cl::fmax, of, &operands),
            _ => unreachable!("floats have no {operation:?}"),
        };
        if operation.is_comparison() {
            return self.op(opcode, Type::Bool, &operands);
        }
        let id = self.op(opcode, of, &operands);
        self.exact(id)
    }

    fn integer_binary(&mut self, operation: Binary, of: Type, result: Type, pair: [Id; 2]) -> Id {
        let [a, mut b] = pair;
        let opcode = match operation {
            Binary::Add => Op::IAdd,
            Binary::Sub => Op::ISub,
            Binary::Mul => Op::IMul,
            Binary::Div => Op::UDiv,
            Binary::DivSigned => Op::SDiv,
            Binary::Rem => Op::UMod,
            // Vulkan leaves the remainder of a negative operand undefined, but not the quotient.
            Binary::RemSigned if self.dialect.is_vulkan() => {
                let quotient = self.op(Op::SDiv, of, &pair);
                b = self.op(Op::IMul, of, &[quotient, b]);
                Op::ISub
            }
            Binary::RemSigned => Op::SRem,
            Binary::Min => return self.extended(Glsl::UMin, Cl::u_min, of, &pair),
            Binary::MinSigned => return self.extended(Glsl::SMin, Cl::s_min, of, &pair),
            Binary::Max => return self.extended(Glsl::UMax, Cl::u_max, of, &pair),
            Binary::MaxSigned => return self.extended(Glsl::SMax, Cl::s_max, of, &pair),
            Binary::And => Op::BitwiseAnd,
            Binary::Or => Op::BitwiseOr,
            Binary::Xor => Op::BitwiseXor,
            Binary::ShiftLeft => Op::ShiftLeftLogical,
            Binary::ShiftRight => Op::ShiftRightLogical,
            Binary::ShiftRightSigned => Op::ShiftRightArithmetic,
            Binary::Equal => Op::IEqual,
            Binary::NotEqual => Op::INotEqual,
            Binary::Less => Op::ULessThan,
            Binary::LessSigned => Op::SLessThan,
            Binary::LessOrEqual => Op::ULessThanEqual,
            Binary::LessOrEqualSigned => Op::SLessThanEqual,
        };
        // OpenCL's compilers translate to LLVM, whose shifts take two operands of one type.
        let is_shift = (Op::ShiftRightLogical..=Op::ShiftLeftLogical).contains(&opcode);
        if is_shift && of == Type::I64 && !self.dialect.is_vulkan() {
            b = self.op(Op::UConvert, of, &[b]);
        }
        self.op(opcode, result, &[a, b])
    }

    pub(super) fn mul_add(&mut self, of: Type, operands: [Value; 3]) -> Id {
        let operands = operands.map(|operand| self.value(operand));
        let id = self.extended(Glsl::Fma, Cl::fma, of, &operands);
        self.exact(id)
    }

    pub(super) fn convert(&mut self, conversion: Conversion, to: Type, a: Value) -> Id {
        let a = self.value(a);
        let opcode = match conversion {
            Conversion::Bits => Op::Bitcast,
            Conversion::ZeroExtend | Conversion::Truncate => Op::UConvert,
            Conversion::SignExtend if self.dialect.is_vulkan() => return self.extend_sign(a),
            Conversion::SignExtend => Op::SConvert,
            Conversion::UnsignedToFloat => Op::ConvertUToF,
            Conversion::SignedToFloat => Op::ConvertSToF,
            Conversion::FloatToUnsigned => Op::ConvertFToU,
            Conversion::FloatToSigned => Op::ConvertFToS,
            Conversion::Float => Op::FConvert,
            Conversion::FromHalf | Conversion::ToHalf => return self.convert_half(conversion, a),
        };
        let converted = self.op(opcode, to, &[a]);
        if !self.dialect.is_lavapipe() || !matches!(opcode, Op::ConvertUToF | Op::ConvertSToF) {
            return converted;
        }
        // The driver may find that the integer is zero, and lavapipe must see no constant float zero.
        let zero = self.opaque_zero(to);
        self.float_binary(Binary::Add, to, [converted, zero])
    }

    /// Mesa 22 gets the comparison of an `OpSConvert` with a constant wrong.
    fn extend_sign(&mut self, a: Id) -> Id {
        let (wide, distance) = (self.op(Op::UConvert, Type::I64, &[a]), self.module.word(32));
        let raised = self.op(Op::ShiftLeftLogical, Type::I64, &[wide, distance]);
        self.op(Op::ShiftRightArithmetic, Type::I64, &[raised, distance])
    }

    /// Every OpenCL device converts halves on their way to or from memory, though not every one has
    /// them as values. So they pass through a variable, which the compiler removes.
    fn convert_half(&mut self, conversion: Conversion, a: Id) -> Id {
        assert!(!self.dialect.is_vulkan(), "a kernel for Vulkan has no {conversion:?}");
        self.module.require(Capability::Float16Buffer);
        let (short, half) =
            (self.stored_type(Type::I32, Width::Half), self.module.shape(Shape::Half));
        let (variable, first) = (self.local(short), self.module.constant(Type::I64, 0));
        let to_half = self.module.pointer(StorageClass::Function, half);
        let pointer = self.result(Op::Bitcast, to_half, &[variable]);
        if conversion == Conversion::FromHalf {
            let bits = self.result(Op::UConvert, short, &[a]);
            self.code.push(Op::Store, &[variable, bits]);
            let float = self.module.scalar(Type::F32);
            return self.call(Cl::vload_half as u32, float, &[first, pointer]);
        }
        let void = self.module.shape(Shape::Void);
        self.call(Cl::vstore_half as u32, void, &[a, first, pointer]);
        let bits = self.result(Op::Load, short, &[variable]);
        self.op(Op::UConvert, Type::I32, &[bits])
    }
}

fn logical_opcode(operation: Binary) -> Op {
    match operation {
        Binary::And => Op::LogicalAnd,
        Binary::Or => Op::LogicalOr,
        Binary::Xor | Binary::NotEqual => Op::LogicalNotEqual,
        Binary::Equal => Op::LogicalEqual,
        _ => unreachable!("truth values have no {operation:?}"),
    }
}
