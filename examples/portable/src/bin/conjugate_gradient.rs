//! Solves a 3-D Poisson problem on the best device, and checks the result with a plain loop.

use offload_rt::{Device, MemoryKind, Result};
use portable::{Poisson, Solver};

const SIDE: u32 = 32;
const TOLERANCE: f32 = 1e-5;

fn main() -> Result<()> {
    let (device, problem) = (Device::best()?, Poisson::on_cube(SIDE));
    let solver = Solver::new(&device, &problem)?;
    let driver_calls = || MemoryKind::ALL.map(|kind| device.stats(kind).backing_calls);
    let mut after_the_first = None;
    let solution =
        solver.solve(TOLERANCE, 1000, || _ = after_the_first.get_or_insert(driver_calls()))?;
    assert_eq!(
        after_the_first,
        Some(driver_calls()),
        "a later iteration allocated from the driver"
    );

    let residual = problem.relative_residual(&solver.queue.download(&solution.x)?.wait()?);
    assert!(residual < 2.0 * f64::from(TOLERANCE), "the residual is {residual:e}");
    let iterations = solution.iterations;
    println!(
        "{device}: {SIDE}³ unknowns in {iterations} iterations, with a residual of {residual:.1e}"
    );
    Ok(())
}
