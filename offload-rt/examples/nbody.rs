//! Bodies that attract each other, on the best device. Each thread gathers from all of them, a
//! struct is the element of a buffer, and the energy is a sum over the launch.
//!
//! `cargo run --release -p offload-rt --example nbody`

#![forbid(unsafe_code)]

use bytemuck::{Pod, Zeroable};
use offload_rt::Device;
use offload_rt::lang::*;
use std::error::Error;
use std::time::Instant;

const BODIES: usize = 1024;
const STEPS: usize = 20;
const TIME_STEP: f32 = 0.005;
/// Added to each squared distance, so that close bodies feel no huge force, and none from themselves.
const SOFTENING: f32 = 0.01;

#[derive(Clone, Copy, Value, Pod, Zeroable)]
#[repr(C)]
struct Body {
    position: [f32; 3],
    mass: f32,
    velocity: [f32; 3],
}

#[function]
fn squared_length([x, y, z]: [f32; 3]) -> f32 {
    x * x + y * y + z * z
}

/// The way from one body to another, and one over its softened length.
#[function]
fn separation(from: &Body, to: &Body) -> ([f32; 3], f32) {
    let mut way = to.position;
    for axis in 0..3 {
        way[axis] -= from.position[axis];
    }
    (way, 1.0 / (squared_length(way) + SOFTENING).sqrt())
}

/// A helper is also an ordinary function, so `main` can check the device with it.
#[function]
fn moved(mut body: Body, all: &[Body]) -> Body {
    let mut pull = [0.0; 3];
    for other in all {
        let (way, nearness) = separation(&body, other);
        for axis in 0..3 {
            pull[axis] += way[axis] * (other.mass * nearness * nearness * nearness);
        }
    }
    for axis in 0..3 {
        body.velocity[axis] += TIME_STEP * pull[axis];
        body.position[axis] += TIME_STEP * body.velocity[axis];
    }
    body
}

#[kernel]
fn advance(at: Item, old: &[Body], new: &mut Body) {
    *new = moved(old[at.index], old);
}

#[kernel]
fn measure(at: Item, all: &[Body], energy: &mut Sum<f32>) {
    let body = all[at.index];
    energy.include(0.5 * body.mass * squared_length(body.velocity));
    for other in &all[..at.index] {
        energy.include(-body.mass * other.mass * separation(&body, other).1);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::best()?;
    let (queue, advance, measure) = (device.queue()?, advance(&device)?, measure(&device)?);
    let mut expected = Vec::from_iter((0..BODIES).map(|i| {
        let position @ [x, y, _] = [1.0, 1.7, 2.3].map(|turn| (turn * i as f32).sin());
        Body { position, mass: 1.0 / BODIES as f32, velocity: [-0.4 * y, 0.4 * x, 0.0] }
    }));
    let (mut old, mut new) = (queue.upload(&expected)?, queue.zeros(BODIES)?);
    let mut energies = queue.zeros(2)?;

    let start = Instant::now();
    queue.launch(&measure, BODIES, (&old, energies.slice_mut(..1)?))?;
    for _ in 0..STEPS {
        queue.launch(&advance, BODIES, (&old, &mut new))?;
        std::mem::swap(&mut old, &mut new);
    }
    queue.launch(&measure, BODIES, (&old, energies.slice_mut(1..)?))?;
    let (bodies, energies) = (queue.download(&old)?.wait()?, queue.download(&energies)?.wait()?);
    let time = start.elapsed();

    for _ in 0..STEPS {
        expected = Vec::from_iter(expected.iter().map(|body| moved(*body, &expected)));
    }
    let is_close = |(a, b): (&Body, &Body)| {
        a.position.iter().zip(b.position).all(|(a, b)| (a - b).abs() < 1e-4)
    };
    let drift = (energies[1] / energies[0] - 1.0).abs();
    let keeps_energy = drift < 0.01;
    if !bodies.iter().zip(&expected).all(is_close) || !keeps_energy {
        return Err(format!("the bodies from {device} differ from a plain loop's").into());
    }
    println!("device  {device} ({})", device.properties().name);
    println!("result  {BODIES} bodies after {STEPS} steps, equal to a plain loop's within 0.0001");
    println!("energy  {:.5}, which has drifted by {:.3}%", energies[1], 100.0 * drift);
    println!("time    {time:.2?}");
    Ok(())
}
