//! Each kind of syntax means what it does in Rust.
//!
//! The functions here are written twice by a macro: as a helper, and as plain Rust with no attribute.

use crate::rig::{Rig, cases, noise};
use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use offload_rt::lang::*;

cases! {
    branches_and_matches,
    loops_and_jumps,
    iterator_adapters,
    arrays_and_tables,
    closures_and_references,
    structs_and_tuples,
    a_blocks_items_are_seen_only_within_it,
    operators_take_shared_references,
    variables_can_be_capitalized,
    a_helper_can_have_a_path_like_one_of_std,
    variables_from_a_macro_hide_none_of_its_callers,
    generic_helpers_take_their_types_from_rustc,
    structs_are_arguments_and_elements,
    slices_are_gathered_from_and_cut,
    halves_round_after_each_operation,
}

#[kernel]
fn apply<F: UnaryFunction<u32, u64>>(x: &u32, y: &mut u64) {
    *y = F::apply(*x);
}

macro_rules! like_plain_rust {
    ($(fn $case:ident($x:ident) $body:block)*) => {$(
        fn $case(rig: &Rig) -> Result<()> {
            #[function]
            fn helper($x: u32) -> u64 $body
            fn plain($x: u32) -> u64 $body

            let inputs = (0..40).chain(noise(160)).chain([u32::MAX]);
            let (x, mut y) = (rig.upload(inputs.clone())?, rig.queue.zeros(201)?);
            rig.queue.launch(&apply::<helper>(&rig.device)?, x.len(), (&x, &mut y))?;
            assert_eq!(rig.read(&y)?, Vec::from_iter(inputs.map(plain)));
            Ok(())
        }
    )*};
}

const LIMIT: u32 = 30;
const PRIMES: [u16; 12] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37];
const SIGNS: [[i8; 2]; 9] =
    [[1, -1], [2, -2], [3, -3], [4, -4], [5, -5], [6, -6], [7, -7], [8, -8], [9, -128]];

#[derive(Clone, Copy, Debug, PartialEq, Value, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    kind: u8,
    spin: i8,
    charge: i16,
    id: u64,
}

#[derive(Clone, Copy, Value)]
struct Interval {
    low: u32,
    high: u32,
    is_open: bool,
}

#[derive(Clone, Copy, Value)]
struct Pair<T>(T, T);

#[function]
fn bump(counter: &mut u64, by: u32) {
    *counter += by as u64;
}

#[function]
fn twice(step: impl Fn(u32) -> u32, x: u32) -> u32 {
    step(step(x))
}

#[function]
fn total<T: Number, const N: usize>(values: [T; N]) -> T {
    let mut sum = T::ZERO;
    for value in values {
        sum += value;
    }
    sum
}

#[function]
fn first_above(values: &[u16], bound: u32) -> usize {
    for (index, value) in values.iter().enumerate() {
        if u32::from(*value) > bound {
            return index;
        }
    }
    values.len()
}

like_plain_rust! {
    fn a_blocks_items_are_seen_only_within_it(x) {
        let inner = {
            let early = LIMIT;
            const LIMIT: u32 = 500;
            early + LIMIT
        };
        let chosen = if (3..17).contains(&x) || (30..=33).contains(&x) {
            const STEP: u32 = 7;
            STEP
        } else {
            use core::f32::consts::E as STEP;
            STEP as u32
        };
        (LIMIT + inner + 10_000 * chosen) as u64
    }

    fn operators_take_shared_references(x) {
        let (small, mut total) = ([x % 7, x % 11, 3], 0);
        for (a, b) in small.iter().zip(&[2, 3, 4]) {
            total += a * b + (a << b) + (100 - a) / b + (!a & b);
            total ^= a;
        }
        total as u64
    }

    fn branches_and_matches(x) {
        let size = if x < 3 { 1 } else if x < 20 && x & 1 == 0 || x == 31 { 2 } else { 3 };
        let kind = match x {
            0 => return 77,
            1 | 2 => 10,
            small @ 3..=9 if small & 1 == 1 => small,
            LIMIT => 11,
            10..20 => 12,
            _ => 13,
        };
        let many = match (x % 13, x > 100) {
            (0, _) => 5,
            (1, true) => 6,
            (1, false) => 7,
            (2, _) => 8,
            (3, _) => return 9,
            (4, _) => 10,
            (5, _) => 11,
            (6, _) => 12,
            (7, _) => 13,
            (rest, _) => rest,
        };
        let sign = match x as i32 {
            ..=-1 => 1,
            0.. => 2,
        };
        let is_listed = matches!(x as u8, b'a'..=b'z' | 7);
        (size + kind * 4 + many * 100 + sign * 10_000) as u64 + ((is_listed as u64) << 40)
    }

    fn loops_and_jumps(x) {
        let (mut n, mut steps) = (x % 1000 + 1, 0u64);
        while n != 1 {
            n = if n & 1 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        let mut found = 0;
        'rows: for row in 0..x % 9 {
            for column in 0..6 {
                if column > row {
                    continue 'rows;
                } else if row * column == 20 {
                    break 'rows;
                } else if column == 2 {
                    continue;
                }
                found += row + column;
            }
        }
        let mut rest = x;
        let digits = loop {
            if rest < 10 {
                break rest;
            }
            rest = rest / 10 + rest % 10;
        };
        let early = 'search: {
            if x % 5 == 4 {
                break 'search 3;
            }
            4
        };
        steps + ((found as u64) << 16) + ((digits as u64) << 32) + (early << 40)
    }

    fn iterator_adapters(x) {
        let mut hash = 0u64;
        for i in (x % 7..x % 23).rev() {
            hash = hash.wrapping_mul(31).wrapping_add(i as u64);
        }
        for (k, i) in (-5..=(x % 16) as i8 - 7).step_by(3).enumerate() {
            hash = hash.wrapping_mul(31).wrapping_add((i as u64).wrapping_mul(k as u64 + 1));
        }
        for i in (250..=255u8).step_by(x as usize % 4 + 1).rev() {
            hash = hash.wrapping_mul(31).wrapping_add(i as u64);
        }
        for (prime, i) in PRIMES.iter().zip(2..x % 20).rev() {
            hash = hash.wrapping_mul(31).wrapping_add(*prime as u64 * i as u64);
        }
        hash
    }

    fn arrays_and_tables(x) {
        let mut counts = [0u8; 16];
        for shift in (0..32).step_by(4) {
            counts[(x >> shift & 15) as usize] += 1;
        }
        let mut grid = [[0i32; 3]; 2];
        grid[x as usize % 2][x as usize % 3] = -7;
        for cell in grid[1].iter_mut() {
            *cell += 2;
        }
        let few = [x, x >> 1, x >> 2];
        let mut flags = [false; 10];
        flags[x as usize % 10] = true;
        let [_, minus] = SIGNS[x as usize % SIGNS.len()];
        counts[x as usize % 16] as u64
            + ((PRIMES[x as usize % 12] as u64) << 8)
            + ((total(grid[1]) as u8 as u64) << 16)
            + ((few[x as usize % 3] as u8 as u64) << 24)
            + ((minus as u16 as u64) << 32)
            + ((flags[3] as u64) << 48)
            + ((first_above(&PRIMES, x) as u64) << 52)
    }

    fn closures_and_references(x) {
        let mut sum = 0;
        bump(&mut sum, x);
        let mut add = |value: u32| {
            if value & 1 == 1 {
                return;
            }
            sum += value as u64;
        };
        add(x >> 1);
        add(x >> 2);
        let offset = x % 5;
        sum + twice(|y| y / 3 + offset, x) as u64
    }

    fn structs_and_tuples(x) {
        let wide = Interval { low: x % 10, high: 50, is_open: x > 20 };
        let mut narrow = Interval { high: 20, ..wide };
        narrow.low += 1;
        let Interval { low, high: top, .. } = if narrow.is_open { narrow } else { wide };
        let (mut a, mut b) = (low, top);
        for _ in 0..x % 4 {
            (a, b) = (b, a + b);
        }
        let Pair(left, right) = Pair(a as u64, b as u64);
        left << 20 | right
    }
}

fn variables_from_a_macro_hide_none_of_its_callers(rig: &Rig) -> Result<()> {
    macro_rules! kernel_of {
        (|$x:ident| $value:expr) => {
            #[kernel]
            fn doubled($x: &u32, y: &mut u32) {
                let x = &2;
                *y = *x * $value;
            }
        };
    }
    kernel_of!(|x| *x + 1);
    let mut y = rig.queue.zeros(1)?;
    rig.queue.launch(&doubled(&rig.device)?, 1, (&rig.upload([20])?, &mut y))?;
    assert_eq!(rig.read(&y)?, [42]);
    Ok(())
}

fn generic_helpers_take_their_types_from_rustc(rig: &Rig) -> Result<()> {
    #[kernel]
    fn sums<T: Number, const N: usize>(x: &[T; N], y: &mut T) {
        *y = total(*x) + total([T::ONE; 2]) + N.cast::<T>();
    }
    let (x, mut y) = (rig.upload([[200u8, 100], [1, 2]])?, rig.queue.zeros(2)?);
    rig.queue.launch(&sums::<u8, 2>(&rig.device)?, 2, (&x, &mut y))?;
    assert_eq!(rig.read(&y)?, [48, 7]);
    let (x, mut y) = (rig.upload([[0.5, 0.25, 1e-12]])?, rig.queue.zeros(1)?);
    rig.queue.launch(&sums::<f64, 3>(&rig.device)?, 1, (&x, &mut y))?;
    assert_eq!(rig.read(&y)?, [0.5 + 0.25 + 1e-12 + 2.0 + 3.0]);
    Ok(())
}

fn a_helper_can_have_a_path_like_one_of_std(rig: &Rig) -> Result<()> {
    mod cmp {
        #[offload_rt::lang::function]
        pub fn max(a: u32, b: u32) -> u32 {
            10 * a + b
        }
    }
    #[kernel]
    fn joined(y: &mut u32) {
        *y = cmp::max(*y, 2);
    }
    let mut y = rig.upload([4])?;
    rig.queue.launch(&joined(&rig.device)?, 1, (&mut y,))?;
    assert_eq!(rig.read(&y)?, [42]);
    Ok(())
}

fn variables_can_be_capitalized(rig: &Rig) -> Result<()> {
    #[kernel]
    #[allow(non_snake_case)]
    fn trace(N: usize, A: &[u32], total: &mut u32) {
        let Pitch = N + 1;
        for I in 0..N {
            *total += A[I * Pitch];
        }
    }
    let (matrix, mut total) = (rig.upload([1, 20, 300, 4000])?, rig.queue.zeros(1)?);
    rig.queue.launch(&trace(&rig.device)?, 1, (2, &matrix, &mut total))?;
    assert_eq!(rig.read(&total)?, [4001]);
    Ok(())
}

fn structs_are_arguments_and_elements(rig: &Rig) -> Result<()> {
    #[kernel]
    fn push(flag: u8, by: Particle, axis: i16, particle: &mut Particle) {
        particle.position[axis as usize] += by.position[axis as usize];
        if particle.spin < 0 {
            particle.charge = by.charge * by.spin as i16;
        }
        particle.kind += by.kind + flag;
        particle.id ^= by.id;
    }
    let particle = |position, kind, spin, charge, id| Particle { position, kind, spin, charge, id };
    let by = particle([1.0, 2.0, 3.0], 250, -3, -100, 1 << 40);
    let mut all = rig.upload([particle([0.5; 3], 10, -1, 9, 1), particle([0.0; 3], 0, 1, 9, 2)])?;
    rig.queue.launch(&push(&rig.device)?, 2, (1, by, 2, &mut all))?;
    let expected = [
        particle([0.5, 0.5, 3.5], 5, -1, 300, 1 << 40 | 1),
        particle([0.0, 0.0, 3.0], 251, 1, 9, 1 << 40 | 2),
    ];
    assert_eq!(rig.read(&all)?, expected);
    Ok(())
}

fn slices_are_gathered_from_and_cut(rig: &Rig) -> Result<()> {
    #[kernel]
    fn sparse(at: Item, starts: &[u32], columns: &[u16], x: &[i64], y: &mut i64) {
        let row = &columns[starts[at.index] as usize..starts[at.index + 1] as usize];
        for &column in row {
            *y += x[column as usize];
        }
        *y += 1000 * (row.len() + x[1..].len()) as i64;
    }
    let (starts, columns) = (rig.upload([0, 2, 2, 5])?, rig.upload([3, 0, 1, 1, 2])?);
    let (x, mut y) = (rig.upload([1, -20, 300, 4])?, rig.queue.zeros(3)?);
    rig.queue.launch(&sparse(&rig.device)?, 3, (&starts, &columns, &x, &mut y))?;
    assert_eq!(rig.read(&y)?, [5005, 3000, 6260]);
    Ok(())
}

fn halves_round_after_each_operation(rig: &Rig) -> Result<()> {
    #[kernel]
    fn axpy<T: Float>(a: T, x: &T, y: &mut T) {
        *y = (a * *x + *y).max(-T::from_f32(2.5));
    }
    let inputs = Vec::from_iter(noise(300).map(|word| (word % 2001) as f32 / 333.0 - 3.0));
    macro_rules! check {
        ($half:ident) => {
            let (a, x) = ($half::from_f32(1.7), inputs.iter().map(|it| $half::from_f32(*it)));
            let (on_device, mut y) = (rig.upload(x.clone())?, rig.upload(x.clone().rev())?);
            rig.queue.launch(&axpy::<$half>(&rig.device)?, y.len(), (a, &on_device, &mut y))?;
            let pairs = x.clone().zip(x.rev());
            let expected = pairs.map(|(x, y)| (a * x + y).max($half::from_f32(-2.5)));
            assert_eq!(rig.read(&y)?, Vec::from_iter(expected));
        };
    }
    check!(f16);
    check!(bf16);
    Ok(())
}
