//! `Reduce`.

use crate::rig::{Rig, cases, expect_refusal, fractions, noise_as};
use anyhow::Result;
use offload_algorithms::Reduce;
use offload_rt::lang::{Value, function};
use offload_rt::{ErrorKind, Pod};

cases! {
    a_reduction_covers_every_element,
    the_least_and_the_greatest_leave_nan_out,
    a_reduction_takes_any_operator,
    a_sum_of_floats_is_the_cpus_to_the_last_bit,
}

/// Reduces a slice that has other elements on both sides.
fn total<T: Value + Pod>(rig: &Rig, reduce: &Reduce<T>, values: &[T], other: T) -> Result<T> {
    let from = rig.queue.upload(&[&[other], values, &[other]].concat())?;
    let mut to = rig.queue.upload(&[other; 2])?;
    reduce.run(&rig.queue, to.slice_mut(1..)?, from.slice(1..values.len() + 1)?)?;
    Ok(rig.read(&to)?[1])
}

fn a_reduction_covers_every_element(rig: &Rig) -> Result<()> {
    let sum = Reduce::<u32>::sum(&rig.device)?;
    for len in [0, 1, 127, 8192, 8193, 20_001] {
        let values = noise_as(len, |word| word | 1);
        let expected = values.iter().copied().fold(0, u32::wrapping_add);
        assert_eq!(total(rig, &sum, &values, 7)?, expected, "of {len}");
    }
    for len in [0, 2] {
        let outcome = sum.run(&rig.queue, &mut rig.queue.zeros(len)?, &rig.queue.zeros(2)?);
        expect_refusal(outcome, "give it one");
    }
    Ok(())
}

fn the_least_and_the_greatest_leave_nan_out(rig: &Rig) -> Result<()> {
    let (min, max) = (Reduce::min(&rig.device)?, Reduce::max(&rig.device)?);
    let mut values = fractions(9000);
    (values[0], values[300], values[8999]) = (f32::NAN, 2.0, -3.0);
    assert_eq!([total(rig, &min, &values, -9.0)?, total(rig, &max, &values, 9.0)?], [-3.0, 2.0]);
    assert_eq!(total(rig, &min, &[], 0.0)?, f32::INFINITY);
    assert_eq!(total(rig, &max, &[f32::NAN], 0.0)?, f32::NEG_INFINITY);
    Ok(())
}

fn a_reduction_takes_any_operator(rig: &Rig) -> Result<()> {
    #[function]
    fn hull(a: [i16; 2], b: [i16; 2]) -> [i16; 2] {
        [a[0].min(b[0]), a[1].max(b[1])]
    }
    let reduce = Reduce::new::<hull>(&rig.device, [i16::MAX, i16::MIN])?;
    let mut spans = noise_as(8500, |word| [(word % 900) as i16 + 100, 1000]);
    (spans[8499][0], spans[17][1]) = (5, 1001);
    assert_eq!(total(rig, &reduce, &spans, [0, 2000])?, [5, 1001]);
    Ok(())
}

fn a_sum_of_floats_is_the_cpus_to_the_last_bit(rig: &Rig) -> Result<()> {
    let (values, cpu) = (fractions(30_001), Rig::on("host")?);
    let (own, cpus) = (Reduce::sum(&rig.device)?, Reduce::sum(&cpu.device)?);
    let sum = total(rig, &own, &values, 1.0)?;
    let exact: f64 = values.iter().copied().map(f64::from).sum();
    assert!((f64::from(sum) - exact).abs() < 1e-3, "{sum}, not {exact}");
    assert_eq!(sum, total(&cpu, &cpus, &values, 1.0)?);

    let elsewhere = own.run(&cpu.queue, &mut cpu.queue.zeros(1)?, &cpu.queue.zeros(5)?);
    assert_eq!(elsewhere.unwrap_err().kind(), ErrorKind::WrongDevice);
    Ok(())
}
