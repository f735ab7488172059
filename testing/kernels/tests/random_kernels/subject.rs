//! What the generated source names.

use bytemuck::{Pod, Zeroable};
use offload_random_kernels::edges::{BF16, F16, F32, F64, Format};
use offload_random_kernels::random::Random;
use offload_rt::lang::*;
use offload_rt::{Device, Kernel, Reads, Result, Scalar, Writes};

/// It is odd, so multiplying a hash by it loses nothing.
pub const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Its arguments are a record, the records to gather from, `x`, `y`, the hashes and the atomics.
pub type RandomKernel = Kernel<(
    Scalar<Record>,
    Reads<Record>,
    Reads<Record>,
    Writes<Record>,
    Writes<u64>,
    Writes<u32>,
)>;

pub struct Subject {
    pub seed: u64,
    /// It takes rows, and has a hash for each. Otherwise it takes items.
    pub has_blocks: bool,
    pub load: fn(&Device) -> Result<RandomKernel>,
}

#[derive(Clone, Copy, Debug, Value, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    pub u64: u64,
    pub i64: i64,
    pub f64: f64,
    pub u32: u32,
    pub i32: i32,
    pub f32: f32,
    pub u16: u16,
    pub i16: i16,
    pub f16: f16,
    pub bf16: bf16,
    pub u8: u8,
    pub i8: i8,
    /// No kernel names it, so only a store that is too wide changes it.
    guard: u16,
}

#[derive(Clone, Copy, Value)]
pub struct Mixed {
    pub flag: bool,
    pub steps: [i16; 3],
    pub weight: f32,
}

impl Record {
    pub fn sample(random: &mut Random) -> Self {
        let mut bits = |format: Format| format.sample(random);
        Self {
            u64: bits(Format::Integer(64)),
            i64: bits(Format::Integer(64)) as i64,
            f64: f64::from_bits(bits(F64)),
            u32: bits(Format::Integer(32)) as u32,
            i32: bits(Format::Integer(32)) as i32,
            f32: f32::from_bits(bits(F32) as u32),
            u16: bits(Format::Integer(16)) as u16,
            i16: bits(Format::Integer(16)) as i16,
            f16: f16::from_bits(bits(F16) as u16),
            bf16: bf16::from_bits(bits(BF16) as u16),
            u8: bits(Format::Integer(8)) as u8,
            i8: bits(Format::Integer(8)) as i8,
            guard: 0xa5a5,
        }
    }
}
