//! The values at which arithmetic tends to go wrong, as their bits.

use crate::random::Random;

/// How a number is laid out.
#[derive(Clone, Copy, Debug)]
pub enum Format {
    /// With its number of bits. The edges are those of both signs.
    Integer(u32),
    /// With the bits of its exponent, and those of its fraction.
    Float(u32, u32),
}

/// The format of `f16`.
pub const F16: Format = Format::Float(5, 10);
/// The format of `bf16`.
pub const BF16: Format = Format::Float(8, 7);
/// The format of `f32`.
pub const F32: Format = Format::Float(8, 23);
/// The format of `f64`.
pub const F64: Format = Format::Float(11, 52);

impl Format {
    /// Its edge values. Its only NaN is a quiet one.
    pub fn edges(self) -> Vec<u64> {
        let mut edges = match self {
            Self::Integer(bits) => integer_edges(bits),
            Self::Float(exponent, fraction) => float_edges(exponent, fraction),
        };
        edges.sort_unstable();
        edges.dedup();
        edges
    }

    /// An edge value, a small one or any other.
    pub fn sample(self, random: &mut Random) -> u64 {
        match (self, random.below(4)) {
            (Self::Integer(_), 0) => random.below(16),
            (Self::Integer(bits), 1) => random.word() >> (64 - bits),
            (Self::Float(exponent, fraction), 0 | 1) => {
                let power = (1 << (exponent - 1)) - 4 + random.below(12);
                let upper = random.below(2) << exponent | power;
                upper << fraction | random.word() >> (64 - fraction)
            }
            _ => random.pick(&self.edges()),
        }
    }
}

fn integer_edges(bits: u32) -> Vec<u64> {
    let mut edges = vec![0, 1, 2, 3, 7, 10, bits.into(), (bits - 1).into(), 0x1234_5678_9abc_def1];
    edges.extend([-1i64, -2, -7].map(|it| it as u64));
    for power in [7, 8, 15, 16, 31, 32, 63] {
        edges.extend([(1 << power) - 1, 1 << power]);
    }
    edges.push((1 << (bits - 1)) + 1);
    // A conversion to a float meets a tie, or lies just past one that a second rounding would meet.
    edges.extend([2049, 65_519, 65_520, (1 << 24) + 1, (1 << 53) + 1]);
    edges.extend([(0x101 << 22) + 1, (0x101 << 54) + 1, (0x100_0001 << 38) + 1]);
    edges.iter().map(|edge| edge & u64::MAX >> (64 - bits)).collect()
}

fn float_edges(exponent: u32, fraction: u32) -> Vec<u64> {
    let (bias, unit) = ((1 << (exponent - 1)) - 1, 1u64 << fraction);
    let infinity = (2 * bias + 1) as u64 * unit;
    let power = |power: i64| ((bias + power).max(0) as u64 * unit).min(infinity);
    let mut sizes = vec![0, 1, unit - 1, unit, infinity - 1, infinity];
    // These are 0.5 and its neighbour, 1, 1.5, 2.5 and about a third.
    sizes.extend([power(-1) - 1, power(-1), power(0), power(0) + unit / 2, power(1) + unit / 4]);
    sizes.push(power(-2) + unit / 3);
    // The integers' ranges end here, and so do the numbers that have a fraction.
    for end in [7, 31, 63, fraction.into()] {
        sizes.extend([power(end) - 1, power(end)]);
    }
    let negatives = Vec::from_iter(sizes.iter().map(|size| size | unit << exponent));
    sizes.extend([8, 15, 16, 32, 64].map(power));
    // Rounding to a narrower float meets a tie, or just misses one.
    for narrower in [7, 10, 23].into_iter().filter(|narrower| *narrower < fraction) {
        let tie = power(0) + (unit >> (narrower + 1));
        sizes.extend([tie, tie + 1]);
    }
    sizes.extend([power(-25), power(-25) + 1, power(16).saturating_sub(unit >> 11)]);
    let finite = sizes.into_iter().map(|size| size.min(infinity));
    finite.chain(negatives).chain([infinity + unit / 2]).collect()
}
