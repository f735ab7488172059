//! `Sort`.

use crate::rig::{Rig, cases, expect_refusal, noise, noise_as};
use anyhow::Result;
use offload_algorithms::{Key, Sort};
use offload_rt::MemoryKind;
use offload_rt::lang::AtomicNumber;
use std::cmp::Ordering;
use std::fmt::Debug;

cases! {
    a_sort_orders_its_slice_and_frees_its_temporaries,
    equal_keys_keep_their_order,
    negative_keys_come_first,
    floats_are_in_their_total_order,
}

/// Sorts the keys with their indices, and compares both with the standard library's stable sort.
fn check<K: Key + Debug, V: AtomicNumber + From<u32> + Debug>(
    rig: &Rig,
    sort: &Sort<K, V>,
    keys: &[K],
    compare: fn(&K, &K) -> Ordering,
) -> Result<()> {
    let mut order = Vec::from_iter(0..keys.len() as u32);
    let values = |order: &[u32]| Vec::from_iter(order.iter().map(|index| V::from(*index)));
    let (mut sorted, mut moved) = (rig.queue.upload(keys)?, rig.queue.upload(&values(&order))?);
    sort.run_with_values(&rig.queue, &mut sorted, &mut moved)?;
    order.sort_by(|a, b| compare(&keys[*a as usize], &keys[*b as usize]));
    rig.expect(&sorted, &Vec::from_iter(order.iter().map(|index| keys[*index as usize])))?;
    rig.expect(&moved, &values(&order))
}

fn a_sort_orders_its_slice_and_frees_its_temporaries(rig: &Rig) -> Result<()> {
    let sort = Sort::<u32>::new(&rig.device)?;
    rig.expect_kernel(&sort, "move_in_batches", "move_by_tiles");
    for len in [0, 1, 33, 1024, 2049] {
        let mut expected = noise(len + 2);
        let mut keys = rig.queue.upload(&expected)?;
        sort.run(&rig.device.queue()?, keys.slice_mut(1..len + 1)?)?;
        expected[1..len + 1].sort();
        rig.expect(&keys, &expected)?;
    }
    rig.device.synchronize()?;
    assert_eq!(rig.device.stats(MemoryKind::Device).live_bytes, 0);
    Ok(())
}

fn equal_keys_keep_their_order(rig: &Rig) -> Result<()> {
    let sort = Sort::<u32>::new(&rig.device)?;
    // It is enough for three blocks. Some digits are the same in all keys.
    let len = if rig.is_host() { 70_001 } else { 4500 };
    check(rig, &sort, &noise_as(len, |word| word & 0x8100_0181), Ord::cmp)?;
    check(rig, &sort, &[u32::MAX; 1100], Ord::cmp)?;
    let (mut keys, mut values) = (rig.queue.zeros(2)?, rig.queue.zeros(0)?);
    let outcome = sort.run_with_values(&rig.queue, &mut keys, &mut values);
    expect_refusal(outcome, "`keys` has 2 elements and `values` has 0");
    Ok(())
}

/// Words whose halves differ.
fn long_noise(count: usize) -> Vec<u64> {
    noise_as(count, |word| u64::from(word).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn negative_keys_come_first(rig: &Rig) -> Result<()> {
    let mut keys = noise_as(300, |word| word as i32 >> (word % 32));
    keys.extend([i32::MAX, 0, -1, i32::MIN]);
    check(rig, &Sort::<i32, u64>::new(&rig.device)?, &keys, Ord::cmp)?;

    let mut keys = Vec::from_iter(long_noise(300).into_iter().map(|it| it as i64 >> (it % 64)));
    keys.extend([i64::MAX, 0, -1, i64::MIN]);
    check(rig, &Sort::<i64>::new(&rig.device)?, &keys, Ord::cmp)?;
    let keys = Vec::from_iter(keys.into_iter().map(i64::cast_unsigned));
    check(rig, &Sort::<u64>::new(&rig.device)?, &keys, Ord::cmp)
}

fn floats_are_in_their_total_order(rig: &Rig) -> Result<()> {
    let edges = [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e-45, -1e-45];
    let mut keys = noise_as(300, f32::from_bits);
    keys.extend(edges);
    check(rig, &Sort::<f32>::new(&rig.device)?, &keys, f32::total_cmp)?;

    let mut keys = Vec::from_iter(long_noise(300).into_iter().map(f64::from_bits));
    keys.extend(edges.map(f64::from));
    check(rig, &Sort::<f64, f64>::new(&rig.device)?, &keys, f64::total_cmp)
}
