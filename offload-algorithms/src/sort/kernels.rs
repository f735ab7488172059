//! The kernels of one pass. In each, a block has the same `share` of neighbouring keys.
//!
//! The counts are ordered by digit and then by block. Their exclusive scan therefore tells each block
//! where its first key with each digit goes.

use super::key::Key;
use offload_rt::lang::{Atomic, AtomicNumber, BinaryFunction, Block, function, kernel};

/// How many values a digit has on the CPU.
pub(super) const CPU_RADIX: usize = 256;
/// How many it has on a GPU. With few, a tile has long runs of each, whose writes coalesce.
pub(super) const GPU_RADIX: usize = 16;
/// How many keys a GPU's block ranks at once.
pub(super) const GPU_TILE: usize = 1024;
/// The words of a digit's bitmap. The spare one puts different digits in different banks.
const WORDS: usize = GPU_TILE / 32 + 1;
const ALL_WORDS: usize = GPU_RADIX * WORDS;

#[function]
fn digit<K: Key>(key: K, shift: u32, radix: usize) -> usize {
    (<K as Key>::Bits::apply(key, shift) & (radix as u32 - 1)) as usize
}

/// Counts each digit in `COUNTERS / RADIX` counters. Neighbouring keys use different ones, so that
/// equal digits do not wait for each other.
#[kernel]
pub(super) fn count_digits<K: Key, const RADIX: usize, const COUNTERS: usize>(
    block: Block,
    shift: u32,
    share: u32,
    counts: &[Atomic<u32>],
    keys: &[K],
) {
    let (index, blocks, copies) = (block.index(), block.count(), COUNTERS / RADIX);
    let first = index * share as usize;
    let keys = &keys[first..keys.len().min(first + share as usize)];
    let counters = block.atomics::<u32, COUNTERS>();
    block.for_range(keys.len(), |i| {
        counters[digit(keys[i], shift, RADIX) * copies + i % copies].fetch_add(1);
    });
    block.for_range(RADIX, |digit| {
        let mut count = 0;
        for copy in 0..copies {
            count += counters[digit * copies + copy].load();
        }
        counts[digit * blocks + index].store(count);
    });
}

/// For the CPU, where a block is one thread. `values` may be empty.
///
/// Keys wait in a batch for each digit, since single writes to so many places would miss the caches.
#[kernel]
pub(super) fn move_in_batches<K: Key, V: AtomicNumber, const BATCH: usize>(
    block: Block,
    shift: u32,
    share: u32,
    starts: &[u32],
    to_keys: &[Atomic<K>],
    to_values: &[Atomic<V>],
    keys: &[K],
    values: &[V],
) {
    let (index, blocks, has_values) = (block.index(), block.count(), !values.is_empty());
    let first = index * share as usize;
    let end = keys.len().min(first + share as usize);
    let (all, keys) = (keys.len() as u32, &keys[first..end]);
    let values = &values[first.min(values.len())..end.min(values.len())];

    // Small keys all have the same high digits, and need only be copied.
    let entry = digit(keys[0], shift, CPU_RADIX) * blocks + index;
    let (start, past) =
        (starts[entry], if entry + 1 < starts.len() { starts[entry + 1] } else { all });
    if (past - start) as usize == keys.len() {
        write(to_keys, start, keys.len(), |i| keys[i]);
        if has_values {
            write(to_values, start, values.len(), |i| values[i]);
        }
        return;
    }

    let mut next = block.array::<u32, CPU_RADIX>(|digit| starts[digit * blocks + index]);
    let mut waiting = block.array::<u32, CPU_RADIX>(|_| 0);
    let mut key_batches = block.array2::<K, BATCH, CPU_RADIX>(|_| K::ZERO);
    let mut value_batches = block.array2::<V, BATCH, CPU_RADIX>(|_| V::ZERO);
    for i in 0..keys.len() {
        let key = keys[i];
        let digit = digit(key, shift, CPU_RADIX);
        let slot = waiting[digit] as usize % BATCH;
        waiting[digit] = slot as u32 + 1;
        key_batches[[slot, digit]] = key;
        if i < values.len() {
            value_batches[[slot, digit]] = values[i];
        }
        if slot == BATCH - 1 {
            write(to_keys, next[digit], BATCH, |slot| key_batches[[slot, digit]]);
            if has_values {
                write(to_values, next[digit], BATCH, |slot| value_batches[[slot, digit]]);
            }
            next[digit] += BATCH as u32;
        }
    }
    for digit in 0..CPU_RADIX {
        let left = waiting[digit] as usize % BATCH;
        write(to_keys, next[digit], left, |slot| key_batches[[slot, digit]]);
        if has_values {
            write(to_values, next[digit], left, |slot| value_batches[[slot, digit]]);
        }
    }
}

#[function]
fn write<T: AtomicNumber>(to: &[Atomic<T>], first: u32, len: usize, value: impl Fn(usize) -> T) {
    let to = &to[first as usize..first as usize + len];
    for i in 0..len {
        to[i].store(value(i));
    }
}

/// For a GPU. `values` may be empty.
///
/// Each key of a tile sets its bit in the bitmap of its digit. With the bitmaps laid end to end, the
/// bits that are set before a key's own are its rank in the sorted tile. The tile is then written in
/// that order, so that neighbouring threads write neighbouring elements.
#[kernel]
pub(super) fn move_by_tiles<K: Key, V: AtomicNumber>(
    block: Block,
    shift: u32,
    share: u32,
    starts: &[u32],
    to_keys: &[Atomic<K>],
    to_values: &[Atomic<V>],
    keys: &[K],
    values: &[V],
) {
    let (index, blocks) = (block.index(), block.count());
    let mut next = block.array::<u32, GPU_RADIX>(|digit| starts[digit * blocks + index]);
    let mut ranks = block.array::<u32, ALL_WORDS>(|_| 0);
    let sources = block.atomics::<u32, GPU_TILE>();
    let own = index * share as usize;
    for first in (own..keys.len().min(own + share as usize)).step_by(GPU_TILE) {
        let len = (keys.len() - first).min(GPU_TILE);
        let tile = &keys[first..first + len];
        let word_of = |i: usize| digit(tile[i], shift, GPU_RADIX) * WORDS + i / 32;

        let bitmaps = block.atomics::<u32, ALL_WORDS>();
        block.for_range(len, |i| _ = bitmaps[word_of(i)].fetch_or(1 << (i % 32)));
        block.exclusive_scan(&mut ranks, 0, |word| bitmaps[word].load().count_ones(), |a, b| a + b);
        block.for_range(len, |i| {
            let word = word_of(i);
            let earlier = bitmaps[word].load() & ((1 << (i % 32)) - 1);
            sources[(ranks[word] + earlier.count_ones()) as usize % GPU_TILE].store(i as u32);
        });

        block.for_range(len, |rank| {
            let source = sources[rank].load() as usize;
            let key = tile[source];
            let digit = digit(key, shift, GPU_RADIX);
            let place = (next[digit] + (rank as u32 - ranks[digit * WORDS])) as usize;
            to_keys[place].store(key);
            if !values.is_empty() {
                to_values[place].store(values[first + source]);
            }
        });
        // A bitmap's spare word is empty, so its rank is where the next digit starts.
        block.for_each(&mut next, |digit, next| {
            *next += ranks[digit * WORDS + WORDS - 1] - ranks[digit * WORDS];
        });
    }
}
