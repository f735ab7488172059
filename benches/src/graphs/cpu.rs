//! On the host back end.

use super::workload::{ARRAY_LEN, LAUNCHES, Launches, SHAPES, Saxpy, Shape};
use crate::report::Report;
use crate::timing::{medians, per_operation, repeat};
use anyhow::{Result, ensure};
use offload_rt::{Context, Pitch};
use std::cell::RefCell;
use std::hint::black_box;

pub fn replays(report: &mut Report) -> Result<()> {
    let device = Context::new().device("host")?;
    let saxpy = Saxpy::per_item(&device, "saxpy", |(a, x, y)| {
        y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
    })?;
    let launches = RefCell::new(Launches::new(&device, saxpy)?);
    launches.borrow_mut().check()?;
    // Few enough that the launches stay under the backlog's limit, which would slow the peer.
    let submit = |work: &mut dyn FnMut(&mut Launches)| {
        let launches = &mut *launches.borrow_mut();
        let time = repeat(100, || work(launches));
        launches.wait();
        time
    };
    let mut a = 1.0;
    let mut with_a_new_scalar = |launches: &mut Launches| {
        a += 1.0;
        launches.set(a);
        launches.replay();
    };
    let [same, changed, theirs] = medians([
        &mut || submit(&mut Launches::replay),
        &mut || submit(&mut with_a_new_scalar),
        &mut || submit(&mut Launches::one_by_one),
    ]);
    let work = format!("replay of {LAUNCHES} small launches on the CPU, caller's time");
    report.add(work, "ns", same).beside("one by one", theirs).ratio_at_least(10.0);
    report
        .add("the same, with a new scalar in every launch", "ns", changed)
        .beside("one by one", theirs);
    Ok(())
}

/// What one would write for each shape: elements for a column, and whole runs otherwise.
fn by_hand(
    to: &mut [f32],
    from: &[f32],
    &Shape { extent: [width, height, _], pitch: [row, plane], .. }: &Shape,
) {
    let step = if height == 1 { plane } else { row };
    if width == 1 {
        to.iter_mut().zip(from.iter().step_by(row)).for_each(|(to, from)| *to = *from);
    } else if width == step {
        to.copy_from_slice(&from[..to.len()]);
    } else {
        for (to, from) in to.chunks_exact_mut(width).zip(from.chunks(step)) {
            to.copy_from_slice(&from[..width]);
        }
    }
}

/// Both sides use the same memory.
pub fn pitched_copies(report: &mut Report) -> Result<()> {
    let device = Context::new().device("host")?;
    let (queue, mut array) = (device.queue()?, device.shared::<f32>(ARRAY_LEN)?);
    array.write()?.iter_mut().enumerate().for_each(|(at, it)| *it = at as f32);
    for shape in &SHAPES {
        let packed = RefCell::new(device.shared::<f32>(shape.floats())?);
        let submit = || {
            let (to, pitch) = (&mut *packed.borrow_mut(), shape.array_pitch());
            queue.copy_pitched(to, Pitch::PACKED, &array, pitch, shape.extent).unwrap();
        };
        let submit_and_wait = || {
            submit();
            queue.synchronize().unwrap();
        };
        submit_and_wait();
        let (plain, mut expected) = (array.read()?, vec![0.0; shape.floats()]);
        by_hand(&mut expected, plain, shape);
        ensure!(packed.borrow().read()? == expected, "{} was copied wrongly", shape.name);

        let times = (1 << 24) / shape.floats().max(shape.extent[1] * shape.extent[2] * 16);
        let mut theirs = || {
            let mut packed = packed.borrow_mut();
            let to = packed.write().unwrap();
            repeat(times, || by_hand(black_box(&mut *to), plain, shape))
        };
        let mut queued = || {
            per_operation(times, || {
                (0..times).for_each(|_| submit());
                queue.synchronize().unwrap();
            })
        };
        let [waited, queued, theirs] =
            medians([&mut || repeat(times, submit_and_wait), &mut queued, &mut theirs]);
        let each_waited = format!("{} on the CPU, waiting for each copy", shape.name);
        for (work, ours) in [(&*each_waited, waited), ("the same, waiting once for many", queued)] {
            report.add(work, "µs", ours / 1e3).beside("a loop", theirs / 1e3).ratio_at_least(0.95);
        }
    }
    Ok(())
}
