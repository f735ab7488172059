//! `Map` and `BinaryMap`.

use crate::rig::{Rig, cases, expect_refusal, noise, noise_as};
use anyhow::Result;
use offload_algorithms::operators::{self, max as greater};
use offload_algorithms::{BinaryMap, Map};
use offload_rt::ErrorKind;
use offload_rt::lang::function;

cases! {
    a_map_writes_its_slice_and_nothing_else,
    a_binary_map_pairs_elements_of_different_types,
    a_fault_in_an_operator_names_its_line,
    a_function_calls_helpers_of_another_crate,
}

#[function]
pub fn ones(word: u32) -> u8 {
    word.count_ones() as u8
}

fn a_map_writes_its_slice_and_nothing_else(rig: &Rig) -> Result<()> {
    let map = Map::new::<ones>(&rig.device)?;
    for len in [0, 1, 129, 1000] {
        let words = noise(len + 1);
        let (from, mut to) = (rig.queue.upload(&words)?, rig.queue.upload(&vec![99; len + 4])?);
        map.run(&rig.queue, to.slice_mut(3..len + 3)?, from.slice(1..)?)?;
        let counts = words[1..].iter().map(|word| word.count_ones() as u8);
        rig.expect(&to, &Vec::from_iter([99; 3].into_iter().chain(counts).chain([99])))?;
        expect_refusal(map.run(&rig.queue, &mut to, &from), "slice the longer");
    }
    Ok(())
}

#[function]
fn quotient(a: u32, b: u8) -> u64 {
    (a / b as u32) as u64
}

fn a_binary_map_pairs_elements_of_different_types(rig: &Rig) -> Result<()> {
    let map = BinaryMap::new::<quotient>(&rig.device)?;
    for len in [0, 1, 1000] {
        let (a, b) = (noise(len), noise_as(len, |word| word as u8 | 1));
        let mut to = rig.queue.zeros(len)?;
        map.run(&rig.queue, &mut to, &rig.queue.upload(&a)?, &rig.queue.upload(&b)?)?;
        let quotients = a.iter().zip(b).map(|(a, b)| u64::from(*a) / u64::from(b));
        rig.expect(&to, &Vec::from_iter(quotients))?;
    }
    let (a, b, mut to) = (rig.queue.zeros(3)?, rig.queue.zeros(4)?, rig.queue.zeros(4)?);
    expect_refusal(map.run(&rig.queue, &mut to, &a, &b), "`left` has 3 elements and `right` has 4");
    expect_refusal(map.run(&rig.queue, &mut to, &a, b.slice(1..)?), "`to` has 4 elements");
    Ok(())
}

fn a_fault_in_an_operator_names_its_line(rig: &Rig) -> Result<()> {
    let (a, b, mut to) = (rig.queue.zeros(3)?, rig.queue.zeros(3)?, rig.queue.zeros(3)?);
    let submitted = BinaryMap::new::<quotient>(&rig.device)?.run(&rig.queue, &mut to, &a, &b);
    let error = submitted.and_then(|()| rig.queue.synchronize()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault);
    assert!(error.to_string().contains(concat!(file!(), ":")), "{error}");
    Ok(())
}

fn a_function_calls_helpers_of_another_crate(rig: &Rig) -> Result<()> {
    #[function]
    fn raised(x: i16) -> i16 {
        operators::add(greater(x, -2), 100)
    }
    let (from, mut to) = (rig.queue.upload(&[-9, 0, 7])?, rig.queue.zeros(3)?);
    Map::new::<raised>(&rig.device)?.run(&rig.queue, &mut to, &from)?;
    rig.expect(&to, &[98, 100, 107])
}
