//! The ready-made algorithms: on the CPU beside rayon, and alone on a GPU.
//!
//! Rayon works on the same memory as ours, so that it has huge pages too. It allocates nothing while it
//! is timed, and its inner loops get the widest vectors that the machine has.

use crate::report::Report;
use crate::timing::{medians, per_operation};
use anyhow::{Result, ensure};
use offload_algorithms::{Map, Reduce, Scan, Sort, Transpose};
use offload_rt::lang::function;
use offload_rt::{Device, DeviceClass, Queue, Slice, SliceMut};
use rayon::prelude::*;
use std::cell::RefCell;

/// The side of the matrix that is transposed.
const SIDE: usize = 4096;
const LEN: usize = SIDE * SIDE;
/// The elements of one of rayon's jobs.
const CHUNK: usize = 1 << 16;

/// Each writes the first buffer, and may read the second.
type Ours<'a, T> = &'a dyn Fn(&Queue, SliceMut<'_, T>, Slice<'_, T>) -> offload_rt::Result<()>;
type Theirs<'a, T> = &'a mut dyn FnMut(&mut [T], &[T]);

#[function]
fn polynomial(x: f32) -> f32 {
    (x * 0.5 + 2.0) * x + 1.0
}

/// Measures one back end, or else the CPU and the best GPU.
pub fn run(report: &mut Report, backend: Option<&str>) -> Result<()> {
    if backend.is_none_or(|only| only == "host") {
        on_device(report, &Device::open("host")?)?;
    }
    match backend.map_or_else(Device::best, Device::open) {
        Ok(gpu) if gpu.properties().class > DeviceClass::Cpu => {
            report.name_device(&gpu);
            return on_device(report, &gpu);
        }
        Ok(other) => report.skip("the algorithms on a GPU", format!("{other} is not one")),
        Err(error) => report.skip("the algorithms on a GPU", error),
    }
    Ok(())
}

fn on_device(report: &mut Report, device: &Device) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let words = Vec::from_iter((0..LEN).map(|_| random.u32(..)));
    // Small whole numbers of both signs add exactly in any order, so results can be compared.
    let floats = Vec::from_iter(words.iter().map(|word| (word % 15) as f32 - 7.0));
    let mut totals = vec![0.0; LEN / CHUNK];
    let mut bench = Bench { report, queue: device.queue()? };

    let map = Map::new::<polynomial>(device)?;
    let ours: Ours<'_, f32> = &|queue, to, from| map.run(queue, to, from);
    bench.row("map of 2²⁴ f32", &floats, ours, &mut rayon_map)?;

    let sum = Reduce::sum(device)?;
    let ours: Ours<'_, f32> = &|queue, to, from| sum.run(queue, to.slice(..1)?, from);
    bench.row("sum of 2²⁴ f32", &floats, ours, &mut |to, from| {
        to[0] = from.par_chunks(CHUNK).map(sum_in_lanes).sum();
    })?;

    let scan = Scan::sum(device)?;
    let ours: Ours<'_, f32> = &|queue, to, from| scan.inclusive(queue, to, from);
    bench.row("scan of 2²⁴ f32", &floats, ours, &mut |to, from| {
        rayon_scan(to, from, &mut totals)
    })?;

    let sort = Sort::<u32>::new(device)?;
    let ours: Ours<'_, u32> = &|queue, keys, _| sort.run(queue, keys);
    bench.row("sort of 2²⁴ u32", &words, ours, &mut |keys, _| keys.par_sort_unstable())?;

    let transpose = Transpose::new(device)?;
    let ours: Ours<'_, u32> = &|queue, to, from| transpose.run(queue, to, from, [SIDE; 2]);
    bench.row("transpose of 4096² u32", &words, ours, &mut rayon_transpose)
}

struct Bench<'a> {
    report: &'a mut Report,
    queue: Queue,
}

impl Bench<'_> {
    /// Checks our result against rayon's, and times it. Before each run both buffers hold `input`.
    fn row<T: offload_rt::Pod + PartialEq>(
        &mut self,
        work: &str,
        input: &[T],
        ours: Ours<'_, T>,
        theirs: Theirs<'_, T>,
    ) -> Result<()> {
        let (queue, device) = (&self.queue, self.queue.device());
        let (mut to, from) = (queue.upload(input)?, queue.upload(input)?);
        let mut expected = input.to_vec();
        theirs(&mut expected, input);
        ours(queue, (&mut to).into(), (&from).into())?;
        ensure!(queue.download(&to)?.wait()? == expected, "the {work} is wrong on {device}");

        let reset = |to: SliceMut<'_, T>| {
            queue.copy(to, &from).and_then(|()| queue.synchronize()).unwrap();
        };
        let time_ours = |mut to: SliceMut<'_, T>, from: Slice<'_, T>| {
            reset((&mut to).into());
            per_operation(1, || ours(queue, to, from).and_then(|()| queue.synchronize()).unwrap())
        };
        if device.properties().class != DeviceClass::Cpu {
            let [ours] = medians([&mut || time_ours((&mut to).into(), (&from).into())]);
            let rate = input.len() as f64 / ours;
            self.report.add(
                format!("{work} on {device} ({rate:.1} G elements/s)"),
                "ms",
                ours / 1e6,
            );
            return Ok(());
        }

        let (to, mut from) =
            (RefCell::new(device.shared(input.len())?), device.shared(input.len())?);
        from.write()?.copy_from_slice(input);
        let plain_from = from.read()?;
        let [ours, rayon] = medians([
            &mut || time_ours((&mut *to.borrow_mut()).into(), (&from).into()),
            &mut || {
                let mut to = to.borrow_mut();
                reset((&mut *to).into());
                let to = to.write().unwrap();
                per_operation(1, || theirs(to, plain_from))
            },
        ]);
        let row = self.report.add(format!("{work} on the CPU"), "ms", ours / 1e6);
        row.beside("rayon", rayon / 1e6).ratio_at_least(1.0);
        Ok(())
    }
}

/// Defines a function that is compiled again for AVX2 and AVX-512, and picks one when it is called.
macro_rules! with_wide_vectors {
    ($(#[$doc:meta])* fn $name:ident($($operand:ident: $ty:ty),*) $(-> $result:ty)? $body:block) => {
        $(#[$doc])*
        fn $name($($operand: $ty),*) $(-> $result)? {
            #[cfg(target_arch = "x86_64")]
            {
                #[target_feature(enable = "avx512f")]
                fn widest($($operand: $ty),*) $(-> $result)? $body
                #[target_feature(enable = "avx2")]
                fn wide($($operand: $ty),*) $(-> $result)? $body

                if is_x86_feature_detected!("avx512f") {
                    // SAFETY: the CPU has the function's feature.
                    return unsafe { widest($($operand),*) };
                } else if is_x86_feature_detected!("avx2") {
                    // SAFETY: the CPU has the function's feature.
                    return unsafe { wide($($operand),*) };
                }
            }
            $body
        }
    };
}

with_wide_vectors! {
    fn map_chunk(to: &mut [f32], from: &[f32]) {
        to.iter_mut().zip(from).for_each(|(to, from)| *to = polynomial(*from));
    }
}

fn rayon_map(to: &mut [f32], from: &[f32]) {
    to.par_chunks_mut(CHUNK).zip(from.par_chunks(CHUNK)).for_each(|(to, from)| map_chunk(to, from));
}

with_wide_vectors! {
    fn sum_in_lanes(values: &[f32]) -> f32 {
        let (mut lanes, (rounds, rest)) = ([0.0; 64], values.as_chunks::<64>());
        for round in rounds {
            lanes.iter_mut().zip(round).for_each(|(lane, value)| *lane += value);
        }
        lanes.iter().chain(rest).sum()
    }
}

/// Sums each chunk, scans the sums, and then scans each chunk from its start.
fn rayon_scan(to: &mut [f32], from: &[f32], totals: &mut [f32]) {
    let chunks = || from.par_chunks(CHUNK);
    totals.par_iter_mut().zip(chunks()).for_each(|(total, chunk)| *total = sum_in_lanes(chunk));
    let mut before = 0.0;
    for total in &mut *totals {
        (*total, before) = (before, before + *total);
    }
    (to.par_chunks_mut(CHUNK), chunks(), &*totals).into_par_iter().for_each(|(to, from, start)| {
        let mut sum = *start;
        // Sums within a group do not wait for the running one.
        for (to, &[a, b, c, d]) in to.as_chunks_mut().0.iter_mut().zip(from.as_chunks().0) {
            *to = [a, a + b, a + b + c, a + b + c + d].map(|own| sum + own);
            sum = to[3];
        }
    });
}

const TILE: usize = 64;

with_wide_vectors! {
    /// Fills some rows of the target, tile by tile. A tile is first copied to the stack, since its rows
    /// in the source would all fall into one set of the cache.
    fn transpose_band(band: &mut [u32], from: &[u32]) {
        let mut tile = [[0; TILE]; TILE];
        for left in (0..SIDE).step_by(TILE) {
            for (x, row) in tile.iter_mut().enumerate() {
                row.copy_from_slice(&from[(left + x) * SIDE..][..TILE]);
            }
            for y in 0..TILE {
                let to = &mut band[y * SIDE + left..][..TILE];
                to.iter_mut().zip(&tile).for_each(|(to, row)| *to = row[y]);
            }
        }
    }
}

fn rayon_transpose(to: &mut [u32], from: &[u32]) {
    let bands = to.par_chunks_mut(TILE * SIDE).enumerate();
    bands.for_each(|(index, band)| transpose_band(band, &from[index * TILE..]));
}
