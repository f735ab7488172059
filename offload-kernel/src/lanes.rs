//! A block's reduction on the CPU. Each of a GPU's threads is a lane here, so the order is the same.

use std::hint::assert_unchecked;
use std::mem::MaybeUninit;

/// A value for each of `N` lanes.
///
/// A value of several numbers is split into words, and each word has a column of its own. A vector
/// then holds one field of neighbouring lanes, and needs no shuffle.
#[repr(C, align(64))]
struct Lanes<T, const N: usize>(MaybeUninit<[T; N]>);

impl<T: Copy, const N: usize> Lanes<T, N> {
    const WORD: usize = if align_of::<T>() < 8 { align_of::<T>() } else { 8 };
    const COLUMNS: usize = size_of::<T>() / Self::WORD;

    #[inline(always)]
    fn filled(value: T) -> Self {
        let mut lanes = Self(MaybeUninit::uninit());
        for lane in 0..N {
            lanes.set(lane, value);
        }
        lanes
    }

    /// Where a word of a lane's value lies, in bytes.
    #[inline(always)]
    fn offset(column: usize, lane: usize) -> usize {
        assert!(lane < N);
        (column * N + lane) * Self::WORD
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        let (from, to) = (self.0.as_ptr().cast::<u8>(), value.as_mut_ptr().cast::<u8>());
        // SAFETY: the columns fill the array exactly, and `set` has written each of the lane's words.
        unsafe {
            for column in 0..Self::COLUMNS {
                let word = from.add(Self::offset(column, lane));
                word.copy_to_nonoverlapping(to.add(column * Self::WORD), Self::WORD);
            }
            value.assume_init()
        }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, value: T) {
        let (from, to) = ((&raw const value).cast::<u8>(), self.0.as_mut_ptr().cast::<u8>());
        for column in 0..Self::COLUMNS {
            // SAFETY: the columns fill the array exactly, and the words fill the value.
            unsafe {
                let word = to.add(Self::offset(column, lane));
                word.copy_from_nonoverlapping(from.add(column * Self::WORD), Self::WORD);
            }
        }
    }

    /// Combines the lanes in halves, as a GPU's threads do.
    #[inline(always)]
    fn combine(&self, combine: impl Fn(T, T) -> T) -> T {
        // The optimiser gives up on a variable with many uses, and then fears that a buffer overlaps
        // it. Working on a copy here spares the rounds a test for that.
        let mut rest = Self(self.0);
        // The levels are written out, so that each is a loop of a constant length.
        macro_rules! levels {
            ($($half:literal)*) => {$(
                if const { $half < N } {
                    for lane in 0..$half {
                        rest.set(lane, combine(rest.get(lane), rest.get(lane + $half)));
                    }
                }
            )*};
        }
        const { assert!(N.is_power_of_two() && N <= 1024) };
        levels!(512 256 128 64 32 16 8 4 2 1);
        rest.get(0)
    }
}

/// Combines numbers in halves, as a GPU's threads do.
#[inline(always)]
pub(crate) fn combine_lanes<T: Copy, const N: usize>(
    numbers: [T; N],
    combine: impl Fn(T, T) -> T,
) -> T {
    const { assert!(Lanes::<T, N>::COLUMNS == 1, "only one column is laid out as an array is") };
    Lanes(MaybeUninit::new(numbers)).combine(combine)
}

/// Reduces `count` values in the order of a block of `N` threads, each of which takes every `N`th.
#[inline(always)]
pub(crate) fn reduce_in_lanes<T: Copy, const N: usize>(
    count: usize,
    identity: T,
    value: impl Fn(usize) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let (mut lanes, mut first) = (Lanes::<T, N>::filled(identity), 0);
    // A loop of a constant length vectorises best. With two rounds in it, each lane is read and
    // written half as often, and the CPU has two values to work on at once.
    for _ in 0..count / (2 * N) {
        for lane in 0..N {
            let (early, late) = (first + lane, first + lane + N);
            // SAFETY: both rounds end by `count`. Knowing so drops the check of `x[index]`.
            unsafe {
                assert_unchecked(early < count);
                assert_unchecked(late < count);
            }
            let (early, late) = (value(early), value(late));
            lanes.set(lane, combine(combine(lanes.get(lane), early), late));
        }
        first += 2 * N;
    }
    while first < count {
        let len = N.min(count - first);
        for lane in 0..len {
            // SAFETY: the round ends by `count`.
            unsafe { assert_unchecked(first + lane < count) };
            lanes.set(lane, combine(lanes.get(lane), value(first + lane)));
        }
        first += len;
    }
    lanes.combine(combine)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fields of unequal sizes, with padding. The result shows the order of every operand.
    type Mixed = (u8, u64, [u16; 3]);

    fn value(index: usize) -> Mixed {
        (index as u8, index as u64 + 7, [1, index as u16, 3])
    }

    fn combine(a: Mixed, b: Mixed) -> Mixed {
        let word = |at: usize| a.2[at].rotate_left(1).wrapping_add(b.2[at]);
        let hash = (a.1.rotate_left(9) ^ b.1).wrapping_mul(0x9e37_79b9);
        (a.0.wrapping_sub(b.0), hash, [0, 1, 2].map(word))
    }

    fn check<const N: usize>() {
        for count in 0..=5 * N {
            let mut lanes = vec![value(99); N];
            for index in 0..count {
                lanes[index % N] = combine(lanes[index % N], value(index));
            }
            while lanes.len() > 1 {
                let (low, high) = lanes.split_at(lanes.len() / 2);
                lanes = low.iter().zip(high).map(|(low, high)| combine(*low, *high)).collect();
            }
            assert_eq!(reduce_in_lanes::<_, N>(count, value(99), value, combine), lanes[0]);
        }
    }

    #[test]
    fn values_of_several_fields_are_combined_in_the_order_of_a_gpu() {
        check::<1>();
        check::<2>();
        check::<32>();
    }
}
