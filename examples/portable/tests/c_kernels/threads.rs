//! Indices, warps, sums and atomics, with real blocks of threads.

use crate::rig::{Outcome, Rig};
use libtest_mimic::Completion::Completed;
use offload_build::Target;
use offload_rt::Geometry;

pub const SOURCE: &str = include_str!("threads.c");

pub fn random_words(count: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    Vec::from_iter((0..count).map(|_| random.u64(..)))
}

/// Whole warps, short ones, and blocks along every axis. On the CPU a block is one thread.
fn geometries(rig: &Rig) -> Vec<Geometry> {
    let blocks = match rig.target() {
        Some(Target::Host) => &[[1, 1, 1]][..],
        _ => &[[256, 1, 1], [45, 1, 1], [2, 7, 5]],
    };
    Vec::from_iter(blocks.iter().map(|block| Geometry::new([3, 2, 5], *block)))
}

fn thread_count(geometry: Geometry) -> usize {
    (geometry.blocks() * geometry.block_threads()) as usize
}

pub fn each_thread_has_its_own_place_along_three_axes(rig: &Rig) -> Outcome {
    let module = rig.load(SOURCE, &[])?;
    for geometry in geometries(rig) {
        let results = 12 * thread_count(geometry);
        let places = rig.run((&module, "places"), Some(geometry), &[0], results)?;
        let sizes = [geometry.block, geometry.grid].concat();
        for (number, place) in places.chunks(12).enumerate() {
            let mut rest = number as u64;
            for (axis, size) in sizes.iter().map(|size| u64::from(*size)).enumerate() {
                assert_eq!((place[axis], place[6 + axis]), (rest % size, size), "{geometry:?}");
                rest /= size;
            }
        }
    }
    Ok(Completed)
}

pub fn shuffles_give_the_value_of_the_lane_that_they_name(rig: &Rig) -> Outcome {
    let module = rig.load(SOURCE, &[])?;
    let mut widest = 0;
    for geometry in geometries(rig) {
        let values = random_words(thread_count(geometry));
        let found = rig.run((&module, "shuffles"), Some(geometry), &values, 8 * values.len())?;
        for (number, found) in found.chunks(8).enumerate() {
            let (lane, lanes) = (found[0] as usize, found[1] as usize);
            let warp = &values[number - lane..][..lanes];
            let of = |other: usize| *warp.get(other).unwrap_or(&warp[lane]);
            let expected = [
                of(lanes - 1 - lane),
                of(lane + 3) & 0xffff_ffff,
                of(lane.wrapping_sub(17)) & 0xff,
                of(lane ^ 5) & 0xffff,
                of(0) >> 12,
                of(5000),
            ];
            assert_eq!(found[2..], expected, "lane {lane} of {lanes} in {geometry:?}");
            widest = widest.max(lanes);
        }
    }
    assert!(widest >= 8 || rig.target() == Some(Target::Host), "warps have {widest} lanes");
    Ok(Completed)
}

pub fn a_block_sum_reaches_every_thread(rig: &Rig) -> Outcome {
    let module = rig.load(SOURCE, &[])?;
    for geometry in geometries(rig) {
        let values = random_words(thread_count(geometry));
        let found = rig.run((&module, "sums"), Some(geometry), &values, 5 * values.len())?;
        let threads = geometry.block_threads() as usize;
        for (block, found) in values.chunks(threads).zip(found.chunks(5 * threads)) {
            let sum =
                |part: fn(u64) -> u64| block.iter().map(|it| part(*it)).fold(0, u64::wrapping_add);
            let expected = [
                sum(|value| value),
                sum(|value| value as i8 as u64),
                sum(|value| value & 0xff),
                sum(|value| value & 0xffff_ffff),
                sum(|value| !value),
            ];
            for (thread, found) in found.chunks(5).enumerate() {
                assert_eq!(found, expected, "thread {thread} in {geometry:?}");
            }
        }
    }
    Ok(Completed)
}

pub fn atomics_count_every_thread(rig: &Rig) -> Outcome {
    let values = random_words(10_001);
    let found = rig.run((&rig.load(SOURCE, &[])?, "atomics"), None, &values, 9)?;
    let each = || values.iter().copied();
    let bits = |number: f32| u64::from(number.to_bits());
    let expected = [
        10_001,
        each().fold(0, u64::wrapping_add),
        each().max().unwrap(),
        each().min_by_key(|value| *value as i64).unwrap(),
        bits(5000.5),
        bits(each().map(|value| value as u16).max().unwrap().into()),
        1,
        2,
        1,
    ];
    assert_eq!(found, expected);
    Ok(Completed)
}

/// The reference is the CPU's baseline build, which rounds in software.
pub fn halves_are_rounded_once(rig: &Rig) -> Outcome {
    let cpu = Rig::on_the_cpu()?;
    let flags: &[&str] = if cfg!(target_arch = "x86_64") { &["-march=x86-64"] } else { &[] };
    let mut values = random_words(20_000);
    // 1 + 2^-11 is a tie, which goes to 1. 2^-24 is the least subnormal number.
    values[0] = u64::from(2f32.powi(-24).to_bits()) << 32 | 0x1000_3c00;
    let expected =
        cpu.run((&cpu.load(SOURCE, flags)?, "halves"), None, &values, 4 * values.len())?;
    assert_eq!(expected[..4], [0x3c00, 0x1000, 1, 0x9000]);
    let found = rig.run((&rig.load(SOURCE, &[])?, "halves"), None, &values, 4 * values.len())?;
    for ((value, found), expected) in values.iter().zip(found.chunks(4)).zip(expected.chunks(4)) {
        assert_eq!(found, expected, "for {value:#x}");
    }
    Ok(Completed)
}
