//! Kernels that tempt the optimiser, and that random ones would seldom hit upon.

use anyhow::Result;
use offload_random_kernels::backends::add_case;
use offload_rt::lang::*;
use offload_rt::{Device, ErrorKind};
use offload_testkit::harness::Tests;

pub fn add(tests: &mut Tests) {
    macro_rules! cases {
        ($($name:ident)*) => { $(add_case(tests, concat!("cases::", stringify!($name)), $name);)* };
    }
    cases! {
        a_borrowed_array_of_constants_is_fresh_each_time
        changing_a_number_beside_a_reference_is_refused
        a_bound_that_holds_in_one_branch_stays_there
        a_zero_that_only_the_driver_finds_keeps_the_signs_right
        a_value_outlives_its_loop_while_other_threads_go_on
        a_huge_constant_index_is_a_fault
        a_fault_stops_its_block_even_if_another_is_sure_to_follow
        the_least_integer_of_each_width_has_no_quotient_by_minus_one
    }
}

fn a_borrowed_array_of_constants_is_fresh_each_time(device: &Device) -> Result<()> {
    #[function]
    fn count(counts: &mut [u32], index: usize) -> u32 {
        counts[index] += 1;
        counts[index]
    }
    #[kernel]
    fn twice(at: Item, y: &mut u32) {
        *y = count(&mut [0; 12][..], at.index) + count(&mut [0; 12][..], at.index);
    }
    let queue = device.queue()?;
    let mut y = queue.zeros(3)?;
    queue.launch(&twice(device)?, 3, (&mut y,))?;
    assert_eq!(queue.download(&y)?.wait()?, [2; 3]);
    Ok(())
}

fn changing_a_number_beside_a_reference_is_refused(device: &Device) -> Result<()> {
    #[function]
    fn advance(position: &mut usize) {
        *position += 1;
    }
    #[kernel]
    fn second(x: &[u32], y: &mut u32) {
        let mut cursor = (x, 0);
        advance(&mut cursor.1);
        *y = cursor.0[cursor.1];
    }
    let error = second(device).unwrap_err();
    assert!(error.to_string().contains("holds a reference cannot change"), "{error}");
    Ok(())
}

fn a_bound_that_holds_in_one_branch_stays_there(device: &Device) -> Result<()> {
    #[kernel]
    fn convert(x: &f32, y: &mut [u32; 2]) {
        if 0.0 < *x && !(4_294_967_296.0 <= *x) {
            let whole = *x as u32;
            if !(256.0 <= *x) {
                let mut byte = *x as u8;
                byte += 1;
                y[0] = byte as u32;
            }
            y[1] = whole >> 8;
        }
    }
    let queue = device.queue()?;
    let (x, mut y) = (queue.upload(&[7.0, 1024.0])?, queue.zeros(2)?);
    queue.launch(&convert(device)?, 2, (&x, &mut y))?;
    assert_eq!(queue.download(&y)?.wait()?, [[8, 0], [0, 4]]);
    Ok(())
}

fn a_zero_that_only_the_driver_finds_keeps_the_signs_right(device: &Device) -> Result<()> {
    #[kernel]
    fn with_zero(n: u32, x: &f32, y: &mut [u32; 3]) {
        let zero = (n & !n) as f32;
        *y = [(*x * zero).to_bits(), (*x + zero).to_bits(), (*x * f16::ZERO.to_f32()).to_bits()];
    }
    let queue = device.queue()?;
    let (x, mut y) = (queue.upload(&[-0.0])?, queue.zeros(1)?);
    queue.launch(&with_zero(device)?, 1, (5, &x, &mut y))?;
    assert_eq!(queue.download(&y)?.wait()?, [[-0.0, 0.0, -0.0].map(f32::to_bits)]);
    Ok(())
}

fn a_value_outlives_its_loop_while_other_threads_go_on(device: &Device) -> Result<()> {
    // Nothing here can fault, so each loop has a single way out.
    #[function]
    fn last_seen(steps: u32, table: &[u32; 8]) -> [u32; 4] {
        let mut at_the_breaks = 0;
        for round in 0..=steps % 2 {
            let mut count = 0;
            at_the_breaks += loop {
                let seen = table[(count + round) as usize % 8];
                if count >= steps {
                    break seen;
                }
                count += 1;
            };
        }
        let (mut last, mut pair) = (0, [0, 1]);
        for i in 0..=steps {
            last = table[i as usize % 8];
            pair = [pair[1], pair[0] + pair[1] + last];
        }
        [at_the_breaks, last, pair[0], pair[1]]
    }
    #[kernel]
    fn each(at: Item, table: &[u32; 8], seen: &mut [u32; 4]) {
        *seen = last_seen(at.index as u32 % 7, table);
    }
    let (queue, table) = (device.queue()?, [3, 14, 15, 92, 65, 35, 89, 79]);
    let (tables, mut seen) = (queue.upload(&[table; 20])?, queue.zeros(20)?);
    queue.launch(&each(device)?, 20, (&tables, &mut seen))?;
    let expected = Vec::from_iter((0..20).map(|index| last_seen(index % 7, &table)));
    assert_eq!(queue.download(&seen)?.wait()?, expected);
    Ok(())
}

fn a_huge_constant_index_is_a_fault(device: &Device) -> Result<()> {
    #[kernel]
    fn far(x: &[u8], y: &mut u8) {
        *y = x[3..][usize::MAX - 2];
    }
    let queue = device.queue()?;
    let (x, mut y) = (queue.upload(&[1; 8])?, queue.zeros(1)?);
    assert_eq!(queue.run(&far(device)?, 1, (&x, &mut y)).unwrap_err().kind(), ErrorKind::Fault);
    Ok(())
}

fn a_fault_stops_its_block_even_if_another_is_sure_to_follow(device: &Device) -> Result<()> {
    #[kernel]
    fn doomed(block: Block<4>, x: &[u8], seen: &[Atomic<u32>]) {
        let bytes = block.array::<u8, 4>(|i| x[i]);
        block.for_range(4, |i| _ = seen[0].fetch_add(bytes[i] as u32));
        panic!("the end");
    }
    let queue = device.queue()?;
    let (x, mut seen) = (queue.upload(&[1; 3])?, queue.zeros(1)?);
    let error = queue.run(&doomed(device)?, 1, (&x, &mut seen)).unwrap_err();
    assert!(error.to_string().contains("an index is out of range"), "{error}");
    Ok(())
}

fn the_least_integer_of_each_width_has_no_quotient_by_minus_one(device: &Device) -> Result<()> {
    #[kernel]
    fn divide(kind: u32, by: i8, y: &mut i64) {
        *y = match kind {
            0 => (i8::MIN / by) as i64,
            1 => (i16::MIN % by as i16) as i64,
            2 => i32::MIN.div_euclid(by as i32) as i64,
            _ => i64::MIN.rem_euclid(by as i64),
        };
    }
    let divide = divide(device)?;
    for kind in 0..4 {
        let queue = device.queue()?;
        let mut y = queue.zeros(1)?;
        queue.run(&divide, 1, (kind, -2, &mut y))?;
        assert_eq!(queue.run(&divide, 1, (kind, -1, &mut y)).unwrap_err().kind(), ErrorKind::Fault);
    }
    Ok(())
}
