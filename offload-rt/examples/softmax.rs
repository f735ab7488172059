//! The softmax of each row of a matrix, on the best device. A block reduces its row twice, and then
//! writes it.
//!
//! `cargo run --release -p offload-rt --example softmax`

#![forbid(unsafe_code)]

use offload_rt::Device;
use offload_rt::lang::*;
use std::error::Error;
use std::time::Instant;

const WIDTH: usize = 1000;
const ROWS: usize = 2048;

#[kernel]
fn softmax(block: Block, x: Row<&f32>, y: Row<&mut f32>) {
    // Without the greatest value taken off, `exp` would overflow.
    let top = block.max(x.len(), |i| x[i]);
    let total = block.sum(x.len(), |i| (x[i] - top).exp());
    block.for_each(y, |i, y| *y = (x[i] - top).exp() / total);
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::best()?;
    let (queue, softmax) = (device.queue()?, softmax(&device)?);
    let scores = Vec::from_iter((0..WIDTH * ROWS).map(|i| 100.0 + 20.0 * (i as f32).sin()));
    let (x, mut y) = (queue.upload(&scores)?, queue.zeros(scores.len())?);

    // A driver may finish compiling at the first launch, so the second is timed.
    queue.run(&softmax, [WIDTH, ROWS], (&x, &mut y))?;
    let start = Instant::now();
    queue.run(&softmax, [WIDTH, ROWS], (&x, &mut y))?;
    let time = start.elapsed();

    let results = queue.download(&y)?.wait()?;
    for (row, (scores, results)) in scores.chunks(WIDTH).zip(results.chunks(WIDTH)).enumerate() {
        let total: f64 = scores.iter().map(|score| f64::from(*score).exp()).sum();
        let is_close = |(score, result): (&f32, &f32)| {
            (f64::from(*result) * total / f64::from(*score).exp() - 1.0).abs() < 1e-5
        };
        if !scores.iter().zip(results).all(is_close) {
            return Err(format!("row {row} from {device} differs from a plain loop's").into());
        }
    }
    println!("device  {device} ({})", device.properties().name);
    println!("result  {ROWS} rows of {WIDTH}, equal to a plain loop's within 0.001%");
    println!("time    {time:.2?}");
    Ok(())
}
