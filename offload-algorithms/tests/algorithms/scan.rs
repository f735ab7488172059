//! `Scan`.

use crate::rig::{Rig, cases, expect_refusal, fractions, noise, noise_as};
use anyhow::Result;
use offload_algorithms::Scan;
use offload_rt::Pod;
use offload_rt::lang::{Value, function};
use std::fmt::Debug;

cases! {
    a_scan_carries_across_tiles,
    scans_keep_the_least_and_the_greatest_so_far,
    a_scan_keeps_its_operands_in_order,
    a_scan_of_floats_repeats_on_another_queue,
}

/// Compares both scans of a slice with a loop, and sees that the elements beside it stay.
fn check<T: Value + Pod + Debug>(
    rig: &Rig,
    scan: &Scan<T>,
    values: &[T],
    identity: T,
    combine: fn(T, T) -> T,
) -> Result<()> {
    let (len, mut totals) = (values.len(), vec![identity]);
    for value in values {
        totals.push(combine(totals[totals.len() - 1], *value));
    }
    let other = bytemuck::pod_read_unaligned(&vec![7; size_of::<T>()]);
    let framed = |inner: &[T]| [&[other], inner, &[other]].concat();
    let (from, mut to) = (rig.queue.upload(&framed(values))?, rig.queue.upload(&framed(values))?);
    scan.inclusive(&rig.queue, to.slice_mut(1..len + 1)?, from.slice(1..len + 1)?)?;
    rig.expect(&to, &framed(&totals[1..]))?;
    scan.exclusive(&rig.queue, to.slice_mut(1..len + 1)?, from.slice(1..len + 1)?)?;
    rig.expect(&to, &framed(&totals[..len]))
}

fn a_scan_carries_across_tiles(rig: &Rig) -> Result<()> {
    let sum = Scan::sum(&rig.device)?;
    rig.expect_kernel(&sum, "scan_in_groups", "scan_in_block_memory");
    for len in [0, 1, 130, 1408, 1409, 8192, 17_001] {
        check(rig, &sum, &noise(len), 0, u32::wrapping_add)?;
    }
    let outcome = sum.inclusive(&rig.queue, &mut rig.queue.zeros(2)?, &rig.queue.zeros(3)?);
    expect_refusal(outcome, "`to` has 2 elements and `from` has 3");
    Ok(())
}

fn scans_keep_the_least_and_the_greatest_so_far(rig: &Rig) -> Result<()> {
    let rising = Vec::from_iter(noise(9000).into_iter().zip(0..).map(|(it, i)| it % 500 + i));
    let values = Vec::from_iter(rising.iter().map(|it| *it as i16 - 4000));
    check(rig, &Scan::max(&rig.device)?, &values, i16::MIN, i16::max)?;
    let values = Vec::from_iter(rising.iter().map(|it| 4000.5 - f64::from(*it)));
    check(rig, &Scan::min(&rig.device)?, &values, f64::INFINITY, f64::min)
}

fn a_scan_keeps_its_operands_in_order(rig: &Rig) -> Result<()> {
    /// One affine map after another.
    #[function]
    fn then([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
        [a * c, b * c + d]
    }
    /// The same in bytes, for four offsets that share a factor.
    #[function]
    fn then_all(x: [u8; 5], y: [u8; 5]) -> [u8; 5] {
        let c = y[0];
        [x[0] * c, x[1] * c + y[1], x[2] * c + y[2], x[3] * c + y[3], x[4] * c + y[4]]
    }
    let scan = Scan::new::<then>(&rig.device, [1, 0])?;
    for len in [3, 641, 9000] {
        check(rig, &scan, &noise_as(len, |word| [word | 1, word >> 7]), [1, 0], then)?;
    }
    // On a GPU elements of so many numbers have tiles of 128, so the totals have several tiles too.
    let identity = [1, 0, 0, 0, 0];
    let maps = noise_as(128 * 128 + 1, |word| {
        [word | 1, word >> 3, word >> 8, word >> 16, word >> 24].map(|it| it as u8)
    });
    check(rig, &Scan::new::<then_all>(&rig.device, identity)?, &maps, identity, then_all)
}

fn a_scan_of_floats_repeats_on_another_queue(rig: &Rig) -> Result<()> {
    let (sum, values) = (Scan::sum(&rig.device)?, fractions(17_001));
    let from = rig.queue.upload(&values)?;
    let (mut first, mut second) = (rig.queue.zeros(from.len())?, rig.queue.zeros(from.len())?);
    sum.inclusive(&rig.queue, &mut first, &from)?;
    sum.inclusive(&rig.device.queue()?, &mut second, &from)?;
    let (first, mut exact) = (rig.read(&first)?, 0.0);
    for (value, found) in values.into_iter().zip(&first) {
        exact += f64::from(value);
        assert!((f64::from(*found) - exact).abs() < 1e-2, "{found}, not {exact}");
    }
    rig.expect(&second, &first)
}
