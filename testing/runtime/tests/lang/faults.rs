//! A failed check is a fault that names the kernel and the line, and harms nothing else.

use crate::rig::{Rig, cases};
use anyhow::Result;
use offload_rt::lang::*;
use offload_rt::{DeviceClass, Error, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

cases! {
    each_kind_of_check_names_its_line,
    a_fault_in_a_step_stops_its_block_before_the_next,
    a_fault_spares_earlier_work_and_other_queues_and_skips_callbacks,
    a_fault_in_a_graph_is_the_replaying_queues,
    a_long_loop_is_right_or_a_fault,
}

/// Checks that the error names this file, and the line that ends with the comment `marker`.
#[track_caller]
fn assert_names(error: &Error, kernel: &str, marker: &str, what: &str) {
    let ending = format!("// {marker}");
    let line = include_str!("faults.rs").lines().position(|it| it.ends_with(&ending)).unwrap() + 1;
    let expected = format!("{kernel} stopped at {}:{line}: {what}", file!());
    assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
    assert!(error.to_string().contains(&expected), "{error}\nlacks {expected}");
}

#[function]
fn halve(x: i32) -> i32 {
    assert_eq!(x % 2, 0); // helper
    x / 2
}

#[kernel]
fn risky(at: Item, kind: u32, table: &[i32], y: &mut i32) {
    let bad = (at.index == 150) as usize;
    let local = [1, 2, 3];
    match kind {
        0 => *y = table[2 + bad],                      // gather
        1 => *y = local[2 + bad],                      // local
        2 => *y = 7 / (1 - bad as i32),                // zero
        3 => *y = i32::MIN % -(2 - bad as i32),        // overflow
        4 => assert!(bad == 0, "item 150 is unlucky"), // message
        5 => *y = halve(bad as i32),
        6 => *y = table[1..3 + bad].len() as i32, // range
        7 if bad == 1 => unreachable!(),          // panic
        8 => *y = 5.clamp(bad as i32, 0),         // clamp
        _ => *y = 1,
    }
}

fn each_kind_of_check_names_its_line(rig: &Rig) -> Result<()> {
    let (risky, table) = (risky(&rig.device)?, rig.upload([1, 2, 3])?);
    let expected = [
        ("gather", "an index is out of range"),
        ("local", "an index is out of range"),
        ("zero", "a division is by zero"),
        ("overflow", "a division is by zero, or overflows"),
        ("message", "item 150 is unlucky"),
        ("helper", "assert_eq!(x % 2, 0) failed"),
        ("range", "a slice's range"),
        ("panic", "unreachable! was reached"),
        ("clamp", "the bounds of `clamp`"),
    ];
    for (kind, (marker, what)) in (0..).zip(expected) {
        let queue = rig.device.queue()?;
        let mut y = queue.zeros(200)?;
        queue.run(&risky, 150, (kind, &table, &mut y))?;
        let error = queue.run(&risky, 200, (kind, &table, &mut y)).unwrap_err();
        assert_names(&error, "risky", marker, what);
    }
    Ok(())
}

fn a_fault_in_a_step_stops_its_block_before_the_next(rig: &Rig) -> Result<()> {
    #[kernel]
    fn settle(block: Block, ones: &[u32], rounds: &mut u32) {
        // Were the block to go on with a cell unwritten, it might never leave the loop.
        let cells = block.array::<u32, 128>(|i| ones[i]); // step
        while block.sum(128, |i| cells[i]) != 128 {
            *rounds += 1;
        }
    }
    let (ones, mut rounds) = (rig.upload([1; 127])?, rig.queue.zeros(3)?);
    let error = rig.queue.run(&settle(&rig.device)?, 3, (&ones, &mut rounds)).unwrap_err();
    assert_names(&error, "settle", "step", "an index is out of range");
    Ok(())
}

fn a_fault_spares_earlier_work_and_other_queues_and_skips_callbacks(rig: &Rig) -> Result<()> {
    let (risky, table) = (risky(&rig.device)?, rig.upload([1, 2, 3])?);
    let (mut good, mut bad) = (rig.queue.zeros(200)?, rig.queue.zeros(200)?);
    rig.queue.launch(&risky, 200, (9, &table, &mut good))?;
    let before = rig.queue.event()?;
    rig.queue.launch(&risky, 200, (0, &table, &mut bad))?;
    let has_run = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_run);
    // The queue may already know of the fault, and then refuses the callback.
    let _ = rig.queue.callback(move || flag.store(true, Relaxed));
    drop(risky);
    assert_names(&rig.queue.synchronize().unwrap_err(), "risky", "gather", "an index");
    assert!(!has_run.load(Relaxed));
    before.wait()?;
    let other = rig.device.queue()?;
    assert_eq!(other.download(&good)?.wait()?, [1; 200]);
    let spoiled = other.download(&bad).and_then(|download| download.wait());
    assert_eq!(spoiled.unwrap_err().kind(), ErrorKind::Fault);
    Ok(())
}

fn a_fault_in_a_graph_is_the_replaying_queues(rig: &Rig) -> Result<()> {
    let mut builder = rig.device.graph();
    let (kind, table) = (builder.scalar(9), builder.keep(rig.upload([1, 2, 3])?)?);
    let y = builder.temporary(200)?;
    builder.launch(&risky(&rig.device)?, 200, (kind, table, y))?;
    let (mut graph, other) = (builder.finish()?, rig.device.queue()?);
    rig.queue.replay(&mut graph, &[])?;
    graph.set(kind, 2)?;
    let failed = other.replay(&mut graph, &[]).and_then(|()| other.synchronize());
    assert_names(&failed.unwrap_err(), "risky", "zero", "a division is by zero");
    Ok(rig.queue.synchronize()?)
}

fn a_long_loop_is_right_or_a_fault(rig: &Rig) -> Result<()> {
    #[kernel]
    fn spin(short: u32, long: u32, y: &mut u32) {
        for i in 0..short {
            *y = *y * 3 + i;
        }
        #[rustfmt::skip]
        for i in 0..long { // long
            *y = *y * 5 + i;
        };
        assert!(*y != 0);
        while *y > 1000 {
            *y /= 7;
        }
    }
    let expected = |long: u32| {
        let start = (0..10).fold(0u32, |y, i| y * 3 + i);
        let end = (0..long).fold(start, |y, i| y.wrapping_mul(5).wrapping_add(i));
        std::iter::successors(Some(end), |y| Some(y / 7)).find(|y| *y <= 1000).unwrap()
    };
    let (spin, mut y) = (spin(&rig.device)?, rig.queue.zeros(2)?);
    rig.queue.run(&spin, 1, (10, 60_000, y.slice_mut(..1)?))?;
    assert_eq!(rig.read(&y)?[0], expected(60_000));
    match rig.queue.run(&spin, 1, (10, 70_000, y.slice_mut(1..)?)) {
        Err(error)
            if rig.is_on("vulkan") && rig.device.properties().class == DeviceClass::Emulated =>
        {
            assert_names(&error, "spin", "long", "the driver has cut a loop short");
        }
        outcome => assert_eq!(outcome.and_then(|()| rig.read(&y))?[1], expected(70_000)),
    }
    Ok(())
}
