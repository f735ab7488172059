//! Rounds of random work from many threads, under a memory cap, injected faults and shutdowns.
//!
//! A seed fixes each thread's choices, but not how the threads interleave.

mod footprint;
mod worker;

use crate::rig::{RigFactory, eventually};
use crate::{Profile, Subject};
use fastrand::Rng;
use footprint::{Footprint, make_free_return_memory};
use offload_rt::{Diagnostics, MemoryKind, Options, Queue};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use worker::{Counts, Worker, tolerate};

const THREADS: usize = 6;
const STEPS: usize = 250;
/// Of the first half, and of the last quarter, however slow the machine is.
const LEAST_ROUNDS: u64 = 16;
const CAP_BYTES: Range<u64> = 16 << 20..64 << 20;
/// A round that takes longer has hung.
const WATCHDOG: Duration = Duration::from_secs(120);

fn round(subject: Subject, seed: u64, counts: &Counts) {
    let mut rng = Rng::with_seed(seed);
    let variants = subject.variants.iter().map(|&(_, create, profile)| (create, profile));
    let plain = [Profile::Native, Profile::Discrete].map(|profile| (subject.create, profile));
    let (create, profile) = rng.choice(Vec::from_iter(variants.chain(plain))).unwrap();
    let rigs = RigFactory::new(Subject { create, ..subject }, profile);
    {
        let options = Options::new().pending_limit(rng.u64(..CAP_BYTES.end));
        // A timeline puts timed events around every operation.
        let timeline = (rng.u8(..6) == 0)
            .then(|| Diagnostics::builder().timeline("/dev/null").start().unwrap());
        let options = timeline.iter().fold(options, Options::diagnostics);
        let rig = rigs.rig_with(options, |it| it.cap_memory(rng.u64(CAP_BYTES))).unwrap();
        let devices = [rig.device.clone(), rig.second_device().unwrap()];
        let kernels = devices.each_ref().map(|device| rig.saxpy_on(device).unwrap());
        let queues: [[Queue; 3]; 2] =
            devices.each_ref().map(|it| [(); 3].map(|()| it.queue().unwrap()));
        // In a third of the rounds, the shutdown comes while the others are at work.
        let last_step = (rng.u8(..3) == 0).then(|| rng.usize(..STEPS));
        std::thread::scope(|threads| {
            for number in 0..THREADS {
                let mut worker = Worker::new(&rig, &queues, &kernels, rng.fork(), counts);
                let context = &rig.context;
                threads.spawn(move || {
                    for step in 0..STEPS {
                        if number == 0 && last_step == Some(step) {
                            tolerate(context.shutdown(), counts);
                        }
                        worker.step();
                    }
                });
            }
        });
        counts.faults.fetch_add(rig.controls.stop_failing(), Relaxed);
        if last_step.is_none() {
            devices.iter().for_each(|device| _ = tolerate(device.synchronize(), counts));
            // A future's thread may have seen the work end first, and still be reclaiming.
            let pools = || devices.iter().flat_map(|it| MemoryKind::ALL.map(|kind| it.stats(kind)));
            let emptied = eventually(|| pools().all(|it| it.live_bytes + it.pending_bytes == 0));
            assert!(emptied, "memory is still held: {:?}", Vec::from_iter(pools()));
        }
    }
    rigs.check_nothing_is_left();
}

/// Runs rounds for this long, and says what they did. It panics at a wrong byte, a leak or a hang.
pub fn stress(subject: Subject, seed: u64, length: Duration) -> String {
    make_free_return_memory();
    let (began, counts, mut rounds) = (Instant::now(), Counts::default(), 0);
    let (mut early, mut late) = (None::<Footprint>, None::<Footprint>);
    let mut late_rounds = 0;
    while late_rounds < LEAST_ROUNDS || began.elapsed() < length {
        let (seed, (done, watchdog)) =
            (seed.wrapping_add(rounds), std::sync::mpsc::channel::<()>());
        std::thread::scope(|threads| {
            threads.spawn(move || {
                if watchdog.recv_timeout(WATCHDOG)
                    == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
                {
                    eprintln!("the round with seed {seed} has hung");
                    std::process::abort();
                }
            });
            let counts = &counts;
            let outcome = threads.spawn(move || round(subject, seed, counts)).join();
            drop(done);
            assert!(outcome.is_ok(), "the round with seed {seed} failed");
        });
        rounds += 1;
        // Only the extremes are kept, since a list of them all would be growth itself.
        let now = Footprint::now();
        if rounds <= LEAST_ROUNDS || began.elapsed() < length / 2 {
            early = Some(early.unwrap_or(now).combine(now, usize::max));
        } else if began.elapsed() >= length / 4 * 3 {
            late = Some(late.unwrap_or(now).combine(now, usize::min));
            late_rounds += 1;
        }
    }
    let (early, late) = early.zip(late).expect("both parts have had rounds");
    assert!(late.is_flat_since(early), "it grew from {early:?} to {late:?}");
    assert!(counts.checks.load(Relaxed) > 0, "nothing was checked");
    format!(
        "{rounds} rounds, {counts:?}\nat most, in the first half: {early:?}\nat least, in the last quarter: {late:?}"
    )
}
