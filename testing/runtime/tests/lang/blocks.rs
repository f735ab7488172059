//! Items in several dimensions, blocks and their steps, atomics, reductions and scans.

use crate::rig::{Rig, cases, fractions, noise};
use anyhow::Result;
use offload_rt::lang::*;
use offload_rt::{Context, Result as Outcome};

cases! {
    items_know_their_position,
    a_stencil_knows_its_border,
    rows_are_reduced_and_written,
    tiles_cover_three_axes_and_are_clipped,
    a_tiled_product_is_exact,
    steps_in_a_loop_see_each_other,
    code_outside_steps_acts_once_for_the_block,
    chunks_share_a_table_of_atomics,
    every_atomic_operation_is_indivisible,
    scans_keep_their_order,
    totals_cover_every_item_and_replace_the_old_value,
    sums_of_floats_are_the_cpus_to_the_last_bit,
}

fn items_know_their_position(rig: &Rig) -> Result<()> {
    #[kernel]
    fn locate(at: Item, out: &mut [usize; 7]) {
        *out = [at.index, at.x, at.y, at.z, at.width, at.height, at.depth];
    }
    let locate = locate(&rig.device)?;
    for [width, height, depth] in [[300, 1, 1], [1, 300, 1], [1, 1, 7], [37, 11, 1], [13, 5, 9]] {
        let mut out = rig.queue.zeros(width * height * depth)?;
        rig.queue.launch(&locate, [width, height, depth], (&mut out,))?;
        let at = |i| [i, i % width, i / width % height, i / width / height, width, height, depth];
        assert_eq!(rig.read(&out)?, Vec::from_iter((0..out.len()).map(at)));
    }
    Ok(())
}

fn a_stencil_knows_its_border(rig: &Rig) -> Result<()> {
    #[kernel]
    fn corners(at: Item, x: &[u32], y: &mut u32, total: &mut Sum<u32>) {
        let is_inside = at.x > 0 && at.y > 0 && at.x + 1 < at.width && at.y < at.height - 1;
        *y += if is_inside { x[at.index - at.width - 1] ^ x[at.index + at.width + 1] } else { 1 };
        total.include(*y);
    }
    let corners = corners(&rig.device)?;
    for [width, height] in [[1, 5], [2, 3], [3, 3], [300, 1], [131, 40]] {
        let values = Vec::from_iter(noise(width * height));
        let (mut y, mut total) = (rig.queue.zeros(values.len())?, rig.queue.zeros(1)?);
        let arguments = (&rig.queue.upload(&values)?, &mut y, &mut total);
        rig.queue.launch(&corners, [width, height], arguments)?;
        let expected = Vec::from_iter((0..values.len()).map(|i| {
            let is_inside =
                (1..width - 1).contains(&(i % width)) && (1..height - 1).contains(&(i / width));
            if is_inside { values[i - width - 1] ^ values[i + width + 1] } else { 1 }
        }));
        assert_eq!(rig.read(&y)?, expected);
        assert_eq!(rig.read(&total)?, [expected.into_iter().fold(0, u32::wrapping_add)]);
    }
    Ok(())
}

fn rows_are_reduced_and_written(rig: &Rig) -> Result<()> {
    #[kernel]
    fn describe(block: Block<32>, x: Row<&i32>, y: Row<&mut i32>, place: &mut [i32; 2]) {
        let least = block.min(x.len(), |i| x[i]);
        let spread = block.max(x.len(), |i| x[i]) - least;
        let later =
            |a: (i32, i32), b: (i32, i32)| if a.0 > b.0 || a.0 == b.0 && a.1 > b.1 { a } else { b };
        let best = block.reduce(x.len(), (i32::MIN, -1), |i| (x[i], i as i32), later);
        *place = [best.1, block.sum(x.len(), |i| x[i])];
        block.for_each(y, |i, y| *y = x[i] - least + spread);
    }
    let describe = describe(&rig.device)?;
    for width in [1, 31, 32, 200] {
        let values = Vec::from_iter(noise(width * 3).map(|word| (word % 100) as i32 - 50));
        let (x, mut y) = (rig.queue.upload(&values)?, rig.queue.zeros(values.len())?);
        let mut places = rig.queue.zeros(3)?;
        rig.queue.launch(&describe, [width, 3], (&x, &mut y, &mut places))?;
        let (y, places) = (rig.read(&y)?, rig.read(&places)?);
        for ((x, y), place) in values.chunks(width).zip(y.chunks(width)).zip(places) {
            let (least, (most, at)) = (x.iter().min().unwrap(), x.iter().zip(0..).max().unwrap());
            assert_eq!(y, Vec::from_iter(x.iter().map(|it| it + most - 2 * least)));
            assert_eq!(place, [at, x.iter().sum()]);
        }
    }
    Ok(())
}

fn tiles_cover_three_axes_and_are_clipped(rig: &Rig) -> Result<()> {
    #[kernel]
    fn mirror(block: Block<16>, from: Tile3<&u32, 4, 3, 2>, to: Tile3<&mut u32, 4, 3, 2>) {
        let ([width, height, depth], [left, ..]) = (from.size(), from.origin());
        block.for_each(to, |[x, y, z], to| {
            *to += from[[width - 1 - x, height - 1 - y, depth - 1 - z]] + 10_000 * left as u32;
        });
    }
    let extent @ [width, height, depth] = [9, 7, 3];
    let from = rig.upload(0..(width * height * depth) as u32)?;
    let mut to = rig.queue.zeros(from.len())?;
    rig.queue.launch(&mirror(&rig.device)?, extent, (&from, &mut to))?;
    let opposite = |at: usize, tile: usize, len: usize| {
        let first = at / tile * tile;
        first + (first + tile).min(len) - 1 - at
    };
    let expected = (0..from.len()).map(|i| {
        let [x, y, z] = [i % width, i / width % height, i / width / height];
        let row = opposite(y, 3, height) + height * opposite(z, 2, depth);
        (opposite(x, 4, width) + width * row + 10_000 * (x / 4 * 4)) as u32
    });
    assert_eq!(rig.read(&to)?, Vec::from_iter(expected));
    Ok(())
}

fn a_tiled_product_is_exact(rig: &Rig) -> Result<()> {
    #[kernel]
    fn matmul(block: Block<64>, n: usize, a: &[i32], b: &[i32], c: Tile2<&mut i32, 8, 8>) {
        let ([left, top], [width, height, _]) = (c.origin(), block.extent());
        let mut sum = block.array2::<i32, 8, 8>(|_| 0);
        for k in (0..n).step_by(8) {
            let a = block.array2::<i32, 8, 8>(|[x, y]| {
                if top + y < height && k + x < n { a[(top + y) * n + k + x] } else { 0 }
            });
            let b = block.array2::<i32, 8, 8>(|[x, y]| {
                if k + y < n && left + x < width { b[(k + y) * width + left + x] } else { 0 }
            });
            block.for_each(&mut sum, |[x, y], sum| {
                for i in 0..8 {
                    *sum += a[[i, y]] * b[[x, i]];
                }
            });
        }
        block.for_each(c, |at, c| *c = sum[at]);
    }
    let [width, height, n] = [19, 10, 21];
    let a = Vec::from_iter(noise(height * n).map(|word| (word % 19) as i32 - 9));
    let b = Vec::from_iter(noise(n * width).map(|word| (word % 23) as i32 - 11));
    let (left, right) = (rig.queue.upload(&a)?, rig.queue.upload(&b)?);
    let mut c = rig.queue.zeros(width * height)?;
    rig.queue.launch(&matmul(&rig.device)?, [width, height], (n, &left, &right, &mut c))?;
    let product =
        |i: usize| (0..n).map(|k| a[i / width * n + k] * b[k * width + i % width]).sum::<i32>();
    assert_eq!(rig.read(&c)?, Vec::from_iter((0..c.len()).map(product)));
    Ok(())
}

fn steps_in_a_loop_see_each_other(rig: &Rig) -> Result<()> {
    #[function]
    fn rotated(block: Block, cells: &Row<&mut u32>) -> u32 {
        block.sum(cells.len(), |i| cells[(i + 1) % cells.len()] * i as u32)
    }
    #[kernel]
    fn stir(block: Block, rounds: u32, mut cells: Row<&mut u32>) {
        for round in 0..rounds {
            let copy = block.array::<u32, 200>(|i| cells[199 - i]);
            if round == 1 {
                continue;
            }
            let weight = rotated(block, &cells);
            block.for_each(&mut cells, |i, cell| *cell = copy[(i + 7) % 200] ^ weight);
        }
    }
    let mut expected = Vec::from_iter(noise(400));
    let mut cells = rig.queue.upload(&expected)?;
    rig.queue.launch(&stir(&rig.device)?, [200, 2], (4, &mut cells))?;
    for row in expected.chunks_mut(200) {
        for _ in 0..3 {
            let weighted = (0..200).map(|i| row[(i + 1) % 200].wrapping_mul(i as u32));
            let (weight, old) = (weighted.fold(0, u32::wrapping_add), row.to_vec());
            row.iter_mut().zip(0..).for_each(|(it, i)| *it = old[199 - (i + 7) % 200] ^ weight);
        }
    }
    assert_eq!(rig.read(&cells)?, expected);
    Ok(())
}

fn code_outside_steps_acts_once_for_the_block(rig: &Rig) -> Result<()> {
    #[kernel]
    fn tickets(block: Block, next: &[Atomic<u32>], seen: &[Atomic<u32>], own: &mut usize) {
        let ticket = next[0].fetch_add(1) as usize;
        let mut notes = block.array::<usize, 3>(|i| i);
        notes[1] += block.count();
        *own += notes[1] + block.index();
        block.for_range(300, |_| _ = seen[ticket].fetch_add(1));
    }
    let (mut next, mut seen) = (rig.queue.zeros(1)?, rig.queue.zeros(5)?);
    let mut own = rig.upload([100; 5])?;
    rig.queue.launch(&tickets(&rig.device)?, 5, (&mut next, &mut seen, &mut own))?;
    assert_eq!((rig.read(&next)?, rig.read(&seen)?), (vec![5], vec![300; 5]));
    assert_eq!(rig.read(&own)?, [106, 107, 108, 109, 110]);
    Ok(())
}

fn chunks_share_a_table_of_atomics(rig: &Rig) -> Result<()> {
    #[kernel]
    fn count(block: Block, bytes: Chunk<&u8>, places: Chunk<&mut u32>, bins: &[Atomic<u32>]) {
        let table = block.atomics::<u32, 256>();
        block.for_range(bytes.len(), |i| _ = table[bytes[i] as usize].fetch_add(1));
        block.for_range(256, |bin| _ = bins[bin].fetch_add(table[bin].load()));
        let first = places.origin();
        block.for_each(places, |i, place| *place = (first + i) as u32);
    }
    let (bytes, mut expected) = (Vec::from_iter(noise(9001).map(|it| (it >> 9) as u8)), [0; 256]);
    bytes.iter().for_each(|byte| expected[usize::from(*byte)] += 1);
    let (mut places, mut bins) = (rig.queue.zeros(bytes.len())?, rig.queue.zeros(256)?);
    let arguments = (&rig.queue.upload(&bytes)?, &mut places, &mut bins);
    rig.queue.launch(&count(&rig.device)?, bytes.len(), arguments)?;
    assert_eq!(rig.read(&bins)?, expected);
    assert_eq!(rig.read(&places)?, Vec::from_iter(0..9001));
    Ok(())
}

fn every_atomic_operation_is_indivisible(rig: &Rig) -> Result<()> {
    #[kernel]
    fn numbers<T: AtomicNumber>(at: Item, cells: &[Atomic<T>], winners: &mut Sum<u32>) {
        let value = at.index.cast::<T>() - 100.cast::<T>();
        cells[0].fetch_add(value);
        cells[1].fetch_sub(T::ONE);
        cells[2].fetch_min(value);
        cells[3].fetch_max(value);
        winners.include((cells[4].swap(T::ONE) == T::ZERO) as u32);
        winners.include((cells[5].compare_exchange(T::ZERO, T::ONE) == T::ZERO) as u32);
        cells[6].store(T::ONE + cells[7].load());
    }
    #[kernel]
    fn bits(at: Item, cells: &[Atomic<u64>]) {
        cells[0].fetch_or(1 << at.index);
        cells[1].fetch_and(!(1 << (at.index / 2)));
        cells[2].fetch_xor(3 << at.index);
    }
    macro_rules! check {
        ($($ty:ty)*) => {$(
            let (mut cells, mut winners) = (rig.queue.zeros::<$ty>(8)?, rig.queue.zeros(1)?);
            rig.queue.launch(&numbers::<$ty>(&rig.device)?, 300, (&mut cells, &mut winners))?;
            let expected = [14_850, -300, -100, 199, 1, 1, 1, 0].map(|it| it as $ty);
            assert_eq!((rig.read(&cells)?, rig.read(&winners)?), (expected.into(), vec![2]));
        )*};
    }
    check!(i32 i64 f32 f64);
    let mut cells = rig.upload([0, u64::MAX, 0])?;
    rig.queue.launch(&bits(&rig.device)?, 40, (&mut cells,))?;
    assert_eq!(rig.read(&cells)?, [(1 << 40) - 1, u64::MAX << 20, 1 << 40 | 1]);
    Ok(())
}

fn scans_keep_their_order(rig: &Rig) -> Result<()> {
    /// Applying one affine map after another is associative, and not commutative.
    #[function]
    fn then([a, b]: [u32; 2], [c, d]: [u32; 2]) -> [u32; 2] {
        [a * c, b * c + d]
    }
    #[kernel]
    fn scans(
        block: Block<32>,
        x: Row<&[u32; 2]>,
        with: Row<&mut [u32; 2]>,
        without: Row<&mut [u32; 2]>,
        totals: &mut [[u32; 2]; 2],
    ) {
        totals[0] = block.inclusive_scan(with, [3, 5], |i| x[i], |a, b| then(a, b));
        totals[1] = block.exclusive_scan(without, [3, 5], |i| x[i], |a, b| then(a, b));
    }
    let scans = scans(&rig.device)?;
    for len in [0, 1, 2, 31, 32, 33, 250] {
        let maps = noise(len).map(|word| [word | 1, word >> 7]);
        let (mut with, mut without) = (rig.queue.zeros(len)?, rig.queue.zeros(len)?);
        let (x, mut totals) = (rig.upload(maps.clone())?, rig.queue.zeros(1)?);
        rig.queue.launch(&scans, [len, 1], (&x, &mut with, &mut without, &mut totals))?;
        let mut expected = vec![[3, 5]];
        maps.for_each(|map| expected.push(then(expected[expected.len() - 1], map)));
        assert_eq!(rig.read(&with)?, expected[1..]);
        assert_eq!(rig.read(&without)?, expected[..len]);
        assert_eq!(rig.read(&totals)?, [[expected[len]; 2]]);
    }
    Ok(())
}

fn totals_cover_every_item_and_replace_the_old_value(rig: &Rig) -> Result<()> {
    #[kernel]
    fn survey(at: Item, x: &i16, sum: &mut Sum<i64>, least: &mut Min<i16>, most: &mut Max<f32>) {
        sum.include(*x as i64 * at.y as i64);
        if *x == 0 {
            return;
        }
        least.include(*x);
        most.include(*x as f32);
    }
    let survey = survey(&rig.device)?;
    for [width, height] in [[0, 1], [1, 1], [129, 2], [77, 100]] {
        let values = Vec::from_iter(noise(width * height).map(|word| (word >> 8) as i16 | 1));
        let (mut sum, mut least, mut most) =
            (rig.upload([9])?, rig.upload([9])?, rig.upload([9.0])?);
        let arguments = (&rig.queue.upload(&values)?, &mut sum, &mut least, &mut most);
        rig.queue.launch(&survey, [width, height], arguments)?;
        let weighted = values.iter().enumerate().map(|(i, x)| i64::from(*x) * (i / width) as i64);
        assert_eq!(rig.read(&sum)?, [weighted.sum::<i64>()]);
        assert_eq!(rig.read(&least)?, [values.iter().copied().min().unwrap_or(i16::MAX)]);
        assert_eq!(
            rig.read(&most)?,
            [values.iter().max().map_or(f32::NEG_INFINITY, |it| f32::from(*it))]
        );
    }
    Ok(())
}

fn sums_of_floats_are_the_cpus_to_the_last_bit(rig: &Rig) -> Result<()> {
    #[kernel]
    fn by_items(x: &f32, total: &mut Sum<f32>) {
        total.include(*x);
    }
    #[kernel]
    fn by_rows(block: Block<16>, x: Row<&f32>, total: &mut Sum<f32>) {
        total.include(block.sum(x.len(), |i| x[i]));
    }
    let sums = |Rig { device, queue }: &Rig| -> Outcome<Vec<f32>> {
        let (x, mut sums) = (queue.upload(&Vec::from_iter(fractions(150 * 70)))?, queue.zeros(2)?);
        queue.launch(&by_items(device)?, x.len(), (&x, sums.slice_mut(..1)?))?;
        queue.launch(&by_rows(device)?, [70, 150], (&x, sums.slice_mut(1..)?))?;
        queue.download(&sums)?.wait()
    };
    let cpu = Context::new().device("host")?;
    let (own, cpus) = (sums(rig)?, sums(&Rig { queue: cpu.queue()?, device: cpu })?);
    let exact: f64 = fractions(150 * 70).map(f64::from).sum();
    assert!(own.iter().all(|sum| (f64::from(*sum) - exact).abs() < 1e-3), "{own:?}, not {exact}");
    assert_eq!(own, cpus);
    Ok(())
}
