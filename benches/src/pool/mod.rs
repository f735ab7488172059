//! The pool beside UMF, offset-allocator, mimalloc and a locked tree. Every free is by address.

mod instructions;
mod pressure;
mod rivals;
mod scaling;
mod umf;
mod workload;

use crate::report::Report;
use crate::timing::{medians, per_operation};
use anyhow::{Result, bail};
use rivals::{Allocator, Mimalloc, OffsetAllocator, our_pool};
use std::collections::BTreeMap;
use std::hint::black_box;
use std::path::Path;
use std::sync::{Barrier, RwLock};
use umf::Umf;
use workload::Churn;

pub fn run(report: &mut Report, umf_folder: &Path) -> Result<()> {
    lookups(report);
    let load = || Umf::load(umf_folder);
    match load() {
        Ok(umf) => {
            let [ours, theirs] = medians([&mut pairs(our_pool()), &mut pairs(umf)]);
            report.add(PAIRS, "ns", ours).beside("UMF", theirs).ratio_at_least(6.0);
            let [ours, theirs] = medians([&mut churn(our_pool(), 1), &mut churn(load()?, 1)]);
            report.add(MIXED, "ns", ours).beside("UMF", theirs).ratio_at_least(3.0);
            let [ours, theirs] = medians([&mut churn(our_pool(), 2), &mut churn(load()?, 2)]);
            report
                .add("the same on each of two threads", "ns", ours)
                .beside("UMF", theirs)
                .ratio_at_least(5.0);
        }
        Err(error) => report.skip("the rows beside UMF", error),
    }
    let [ours, theirs] = medians([&mut pairs(our_pool()), &mut pairs(Mimalloc)]);
    report.add(PAIRS, "ns", ours).beside("mimalloc", theirs).ratio_at_least(0.7);
    let [ours, theirs] =
        medians([&mut churn(our_pool(), 1), &mut churn(OffsetAllocator::new(), 1)]);
    report.add(MIXED, "ns", ours).beside("offset-allocator", theirs).ratio_at_least(1.0);
    scaling::metadata(report);
    if let Err(error) = scaling::instructions(report).and_then(|()| pressure::run(report)) {
        report.skip("instruction counts", error);
    }
    Ok(())
}

/// Plays a workload if this process was started to count its instructions. Says whether it did.
pub fn play_if_asked() -> Result<bool> {
    let Some(request) = instructions::request() else { return Ok(false) };
    match Vec::from_iter(request.split(' '))[..] {
        ["churn", live, steps] => scaling::play(live.parse()?, steps.parse()?),
        ["pressure", work, backing, blocks, steps] => {
            pressure::play(work, backing, blocks.parse()?, steps.parse()?)?
        }
        _ => bail!("`{request}` is not a workload"),
    }
    Ok(true)
}

const PAIRS: &str = "allocate and free 4 KiB";
const MIXED: &str = "256 B to 1 MiB, 10,000 live";

fn pairs(allocator: impl Allocator) -> impl FnMut() -> f64 {
    const COUNT: usize = 200_000;
    // One block stays, so that no allocator spends its time retiring an empty slab.
    allocator.allocate(4096);
    move || {
        let pair = |_| allocator.free(black_box(allocator.allocate(black_box(4096))));
        per_operation(COUNT, || (0..COUNT).for_each(pair))
    }
}

/// The time of one free and one allocation, as each thread sees it.
fn churn(allocator: impl Allocator, threads: usize) -> impl FnMut() -> f64 {
    const STEPS: usize = 200_000;
    let mut workloads =
        Vec::from_iter((0..threads).map(|seed| Churn::new(&allocator, 10_000, seed as u64)));
    move || {
        let (allocator, start) = (&allocator, &Barrier::new(threads));
        std::thread::scope(|scope| {
            let running = Vec::from_iter(workloads.iter_mut().map(|workload| {
                scope.spawn(move || {
                    let steps = workload.draw(STEPS);
                    start.wait();
                    per_operation(STEPS, || workload.play(allocator, &steps))
                })
            }));
            running.into_iter().map(|thread| thread.join().unwrap()).fold(0.0, f64::max)
        })
    }
}

fn lookups(report: &mut Report) {
    const COUNT: usize = 1_000_000;
    let (pool, mut random) = (our_pool(), fastrand::Rng::with_seed(1));
    let sizes = std::iter::repeat_with(|| workload::size(&mut random)).take(100_000);
    let blocks = Vec::from_iter(sizes.map(|size| (Allocator::allocate(&pool, size), size)));
    let tree = RwLock::new(BTreeMap::from_iter(blocks.iter().copied()));
    let probes = Vec::from_iter((0..COUNT).map(|_| {
        let (base, size) = blocks[random.usize(..blocks.len())];
        (base + random.u64(..size), base)
    }));
    let in_pool =
        |address| pool.lookup(offload_mem::Address(address)).map(|block| black_box(block).base.0);
    let in_tree = |address: u64| {
        let tree = tree.read().unwrap();
        let (base, size) = tree.range(..=address).next_back()?;
        (address - base < *size).then_some(*base)
    };
    fn time(probes: &[(u64, u64)], find: impl Fn(u64) -> Option<u64>) -> f64 {
        let all_found = || probes.iter().all(|&(address, base)| find(address) == Some(base));
        per_operation(probes.len(), || assert!(all_found()))
    }
    let [ours, theirs] = medians([&mut || time(&probes, in_pool), &mut || time(&probes, in_tree)]);
    report
        .add("interior lookup, 100,000 live", "ns", ours)
        .beside("RwLock<BTreeMap>", theirs)
        .ratio_at_least(4.0);
}
