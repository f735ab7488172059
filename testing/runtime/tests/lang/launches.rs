//! Loading kernels, checking their launches, and using them with the rest of the runtime.

use crate::rig::{Rig, cases};
use anyhow::Result;
use offload_rt::lang::*;
use offload_rt::{ErrorKind, Geometry, Launch, MemoryKind};

cases! {
    a_launch_touches_only_its_slices,
    a_launch_that_does_not_fit_is_refused,
    what_no_device_can_run_is_refused_at_load,
    a_graph_replays_kernels_with_totals,
    a_queues_report_goes_back_to_the_pool,
    generated_code_can_be_printed,
}

#[kernel]
fn saxpy(a: f32, x: &f32, y: &mut f32) {
    *y += a * *x;
}

#[kernel]
fn dot(at: Item, x: &[f32], y: &f32, total: &mut Sum<f32>) {
    total.include(x[at.index] * *y);
}

fn a_launch_touches_only_its_slices(rig: &Rig) -> Result<()> {
    let (x, mut y) = (rig.upload((0..200).map(|it| it as f32))?, rig.upload([1.0; 200])?);
    let saxpy = saxpy(&rig.device)?;
    rig.queue.launch(&saxpy, 130, (2.0, x.slice(1..)?, y.slice_mut(3..)?))?;
    rig.queue.launch(&saxpy, 0, (2.0, &x, &mut y))?;
    let expected = (0..200).map(|i| if (3..133).contains(&i) { 2.0 * i as f32 - 3.0 } else { 1.0 });
    assert_eq!(rig.read(&y)?, Vec::from_iter(expected));
    Ok(())
}

fn a_launch_that_does_not_fit_is_refused(rig: &Rig) -> Result<()> {
    let (saxpy, dot) = (saxpy(&rig.device)?, dot(&rig.device)?);
    let (x, mut y) = (rig.queue.zeros(6)?, rig.queue.zeros(5)?);
    let mut refused =
        |launch: Launch<'_>| rig.queue.launch(&saxpy, launch, (1.0, &x, &mut y)).unwrap_err();
    let short = refused([2, 3].into());
    assert_eq!(short.kind(), ErrorKind::OutOfRange);
    assert!(short.to_string().contains("argument 2 has 5 elements, and 6 items need 6"), "{short}");
    assert_eq!(refused([usize::MAX, 2].into()).kind(), ErrorKind::InvalidGeometry);
    assert_eq!(refused(usize::MAX.into()).kind(), ErrorKind::InvalidGeometry);
    assert_eq!(refused(Launch::new(5, Geometry::linear(1, 8))).kind(), ErrorKind::InvalidGeometry);
    for items in [5, usize::MAX] {
        assert!(rig.queue.launch(&dot, items, (&x, &x, y.slice_mut(..0)?)).is_err());
    }
    Ok(rig.queue.synchronize()?)
}

fn what_no_device_can_run_is_refused_at_load(rig: &Rig) -> Result<()> {
    #[function]
    fn is_even(x: u32) -> bool {
        x == 0 || is_odd(x - 1)
    }
    #[function]
    fn is_odd(x: u32) -> bool {
        x != 0 && is_even(x - 1)
    }
    #[kernel]
    fn recursive(x: &mut u32) {
        *x = is_even(*x) as u32;
    }
    #[kernel]
    fn greedy(block: Block, y: &mut u32) {
        let cells = block.array::<u32, 100_000>(|i| i as u32);
        *y = cells[*y as usize];
    }
    let errors = [recursive(&rig.device).unwrap_err(), greedy(&rig.device).unwrap_err()];
    for (error, why) in
        errors.iter().zip(["in place of recursion", "needs 400000 bytes of block memory"])
    {
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains(why), "{error}");
    }
    Ok(())
}

fn a_graph_replays_kernels_with_totals(rig: &Rig) -> Result<()> {
    let mut builder = rig.device.graph();
    let (a, x) = (builder.scalar(1.0), builder.keep(rig.upload([1.0; 3000])?)?);
    let (y, total) = (builder.keep(rig.queue.zeros(3000)?)?, builder.parameter(1)?);
    builder.launch(&saxpy(&rig.device)?, 3000, (a, x, y))?;
    builder.launch(&dot(&rig.device)?, 3000, (x, y, total))?;
    let (mut graph, mut totals) = (builder.finish()?, rig.queue.zeros(3)?);
    for (replay, scale) in [1.0, 1.0, 5.0].into_iter().enumerate() {
        graph.set(a, scale)?;
        rig.queue.replay(&mut graph, &[total.lend_mut(totals.slice_mut(replay..=replay)?)])?;
    }
    assert_eq!(rig.read(&totals)?, [3000.0, 6000.0, 21_000.0]);
    Ok(())
}

fn a_queues_report_goes_back_to_the_pool(rig: &Rig) -> Result<()> {
    let (dot, x, mut total) = (dot(&rig.device)?, rig.queue.zeros(9)?, rig.queue.zeros(1)?);
    for _ in 0..3 {
        rig.device.queue()?.launch(&dot, 9, (&x, &x, &mut total))?;
    }
    drop((x, total));
    rig.device.synchronize()?;
    assert_eq!(MemoryKind::ALL.map(|kind| rig.device.stats(kind).live_bytes), [0; 3]);
    Ok(())
}

fn generated_code_can_be_printed(rig: &Rig) -> Result<()> {
    let saxpy = saxpy(&rig.device)?;
    for (target, words) in [
        (Target::Ptx, ".entry saxpy"),
        (Target::Hip, "saxpy"),
        (Target::Vulkan, "OpEntryPoint GLCompute"),
        (Target::LevelZero, "OpEntryPoint Kernel"),
    ] {
        let text = saxpy.generate(target)?.to_string();
        assert!(text.contains(words), "{text}");
    }
    match saxpy.code() {
        Err(error) if rig.is_on("host") => assert_eq!(error.kind(), ErrorKind::Unsupported),
        code => assert!(code?.to_string().contains("saxpy")),
    }
    Ok(())
}
