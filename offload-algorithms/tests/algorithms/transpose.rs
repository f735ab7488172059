//! `Transpose`.

use crate::rig::{Rig, cases, expect_refusal, noise_as};
use anyhow::Result;
use offload_algorithms::Transpose;
use offload_rt::Pod;
use offload_rt::lang::Value;
use std::fmt::Debug;

cases! {
    a_transpose_takes_any_width_and_height,
    a_transpose_takes_narrow_and_wide_elements,
}

/// Transposes a slice of such elements, and sees that the elements beside it stay.
pub fn check<T: Value + Pod + Debug>(
    rig: &Rig,
    transpose: &Transpose<T>,
    [width, height]: [usize; 2],
    element: impl Fn(u32) -> T,
) -> Result<()> {
    let len = width * height;
    let values = noise_as(len + 2, element);
    let (from, mut to) = (rig.queue.upload(&values)?, rig.queue.upload(&values)?);
    transpose.run(
        &rig.queue,
        to.slice_mut(1..len + 1)?,
        from.slice(1..len + 1)?,
        [width, height],
    )?;
    let mut expected = values.clone();
    for x in 0..width {
        for y in 0..height {
            expected[1 + x * height + y] = values[1 + y * width + x];
        }
    }
    rig.expect(&to, &expected)
}

fn a_transpose_takes_any_width_and_height(rig: &Rig) -> Result<()> {
    let transpose = Transpose::<u32>::new(&rig.device)?;
    rig.expect_kernel(&transpose, "transpose_in_cache", "transpose_in_block_memory");
    for size in [[0, 0], [0, 5], [1, 9], [9, 1], [2, 300], [300, 3], [64, 64], [131, 270]] {
        check(rig, &transpose, size, |word| word)?;
    }
    let (from, mut to) = (rig.queue.zeros(6)?, rig.queue.zeros(7)?);
    let mut run = |size| transpose.run(&rig.queue, &mut to, &from, size);
    expect_refusal(run([2, 4]), "`from` has 6 elements, not 4 rows of 2");
    expect_refusal(run([usize::MAX, 2]), "`from` has 6 elements, not 2 rows");
    expect_refusal(run([2, 3]), "`to` has 7 elements and `from` has 6");
    Ok(())
}

fn a_transpose_takes_narrow_and_wide_elements(rig: &Rig) -> Result<()> {
    check(rig, &Transpose::new(&rig.device)?, [70, 45], |word| word as u8)?;
    check(rig, &Transpose::new(&rig.device)?, [35, 18], |word| [word.to_le_bytes(); 3])?;
    check(rig, &Transpose::new(&rig.device)?, [11, 19], |word| [u64::from(word) << 9; 8])
}
