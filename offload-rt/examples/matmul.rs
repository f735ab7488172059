//! A tiled matrix product, on the best device. Each block has a tile of the result, and brings the
//! tiles that it needs of both factors into its own memory.
//!
//! `cargo run --release -p offload-rt --example matmul`

#![forbid(unsafe_code)]

use offload_rt::Device;
use offload_rt::lang::*;
use std::error::Error;
use std::time::Instant;

const TILE: usize = 16;

/// An element of a matrix, or zero past its edges.
#[function]
fn element(matrix: &[f32], [width, height]: [usize; 2], [x, y]: [usize; 2]) -> f32 {
    if x < width && y < height { matrix[y * width + x] } else { 0.0 }
}

/// `c = a × b`, where `a` has `inner` columns and `b` as many rows.
#[kernel]
fn matmul(block: Block, inner: usize, a: &[f32], b: &[f32], c: Tile2<&mut f32, TILE, TILE>) {
    let ([left, top], [width, height, _]) = (c.origin(), block.extent());
    let mut sums = block.array2::<f32, TILE, TILE>(|_| 0.0);
    for k in (0..inner).step_by(TILE) {
        let a =
            block.array2::<f32, TILE, TILE>(|[x, y]| element(a, [inner, height], [k + x, top + y]));
        let b =
            block.array2::<f32, TILE, TILE>(|[x, y]| element(b, [width, inner], [left + x, k + y]));
        block.for_each(&mut sums, |[x, y], sum| {
            for i in 0..TILE {
                *sum = a[[i, y]].mul_add(b[[x, i]], *sum);
            }
        });
    }
    block.for_each(c, |at, c| *c = sums[at]);
}

fn main() -> Result<(), Box<dyn Error>> {
    // No size is a multiple of the tile's. Small whole numbers make every sum exact.
    let [width, height, inner] = [300, 250, 200];
    let numbers = |len: usize| Vec::from_iter((0..len).map(|i| (i * i % 17) as f32 - 8.0));
    let (a, b) = (numbers(height * inner), numbers(inner * width));

    let device = Device::best()?;
    let (queue, matmul) = (device.queue()?, matmul(&device)?);
    let (left, right, mut c) = (queue.upload(&a)?, queue.upload(&b)?, queue.zeros(width * height)?);
    // A driver may finish compiling at the first launch, so the second is timed.
    queue.run(&matmul, [width, height], (inner, &left, &right, &mut c))?;
    let start = Instant::now();
    queue.run(&matmul, [width, height], (inner, &left, &right, &mut c))?;
    let time = start.elapsed();

    let product =
        |i: usize| (0..inner).map(|k| a[i / width * inner + k] * b[k * width + i % width]).sum();
    if queue.download(&c)?.wait()? != Vec::<f32>::from_iter((0..c.len()).map(product)) {
        return Err(format!("the product from {device} differs from a plain loop's").into());
    }
    println!("device  {device} ({})", device.properties().name);
    println!("result  {height} × {inner} times {inner} × {width}, equal to a plain loop's");
    println!(
        "time    {time:.2?}, or {:.1} GFLOP/s",
        (2 * width * height * inner) as f64 / time.as_nanos() as f64
    );
    Ok(())
}
