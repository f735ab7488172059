//! Each algorithm over one element more than 2²⁴.

use crate::map::ones;
use crate::rig::{Rig, cases, noise};
use crate::transpose;
use anyhow::Result;
use offload_algorithms::{Map, Reduce, Scan, Sort, Transpose};

cases! {
    a_map_reaches_the_last_element,
    a_reduction_counts_each_element_once,
    a_scan_carries_to_the_last_element,
    a_sort_is_a_stable_permutation,
    a_transpose_moves_every_element,
}

const LEN: usize = (1 << 24) + 1;

fn a_map_reaches_the_last_element(rig: &Rig) -> Result<()> {
    let (words, mut to) = (noise(LEN), rig.queue.zeros(LEN)?);
    Map::new::<ones>(&rig.device)?.run(&rig.queue, &mut to, &rig.queue.upload(&words)?)?;
    rig.expect(&to, &Vec::from_iter(words.iter().map(|word| word.count_ones() as u8)))
}

fn a_reduction_counts_each_element_once(rig: &Rig) -> Result<()> {
    let (words, mut to) = (noise(LEN), rig.queue.zeros(1)?);
    Reduce::sum(&rig.device)?.run(&rig.queue, &mut to, &rig.queue.upload(&words)?)?;
    rig.expect(&to, &[words.into_iter().fold(0, u32::wrapping_add)])
}

fn a_scan_carries_to_the_last_element(rig: &Rig) -> Result<()> {
    let (mut words, mut to) = (noise(LEN), rig.queue.zeros(LEN)?);
    Scan::sum(&rig.device)?.inclusive(&rig.queue, &mut to, &rig.queue.upload(&words)?)?;
    for at in 1..LEN {
        words[at] = words[at].wrapping_add(words[at - 1]);
    }
    rig.expect(&to, &words)
}

fn a_sort_is_a_stable_permutation(rig: &Rig) -> Result<()> {
    // Every digit varies, and each key comes about four times.
    let words = Vec::from_iter(noise(LEN).into_iter().map(|word| word & 0xd7b7_5bb7));
    let mut keys = rig.queue.upload(&words)?;
    let mut indices = rig.queue.upload(&Vec::from_iter(0..LEN as u32))?;
    Sort::new(&rig.device)?.run_with_values(&rig.queue, &mut keys, &mut indices)?;
    let (keys, indices) = (rig.read(&keys)?, rig.read(&indices)?);
    // Pairs of the input that rise strictly are all different, so none can be missing.
    let pairs = || keys.iter().zip(&indices);
    assert!(pairs().all(|(key, index)| words[*index as usize] == *key));
    assert!(pairs().is_sorted_by(|a, b| a < b));
    Ok(())
}

fn a_transpose_moves_every_element(rig: &Rig) -> Result<()> {
    let size = [673, 24_929];
    assert_eq!(size[0] * size[1], LEN);
    transpose::check(rig, &Transpose::new(&rig.device)?, size, |word| word)
}
