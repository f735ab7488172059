//! Rounds of random work from many threads, under a memory cap, injected faults and shutdowns.
//!
//! A seed fixes each thread's choices, but not how the threads interleave.

mod worker;

use crate::rig::{MIB, Workshop};
use crate::{Profile, Subject};
use fastrand::Rng;
use offload_rt::{Diagnostics, Options, Queue};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use worker::{Tally, Worker, tolerate};

const THREADS: usize = 6;
const STEPS: usize = 250;
const CAP_BYTES: Range<u64> = 16 << 20..64 << 20;
/// A round that takes longer has hung.
const WATCHDOG: Duration = Duration::from_secs(120);

/// What the process holds between rounds.
#[derive(Clone, Copy, Debug, Default)]
struct Footprint {
    resident_mib: usize,
    threads: usize,
    descriptors: usize,
    mappings: usize,
}

impl Footprint {
    fn now() -> Self {
        unsafe extern "C" {
            /// Gives back what the C library keeps of freed memory.
            safe fn malloc_trim(keep: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
        let read = |name| std::fs::read_to_string(format!("/proc/self/{name}")).unwrap();
        let entries = |name| std::fs::read_dir(format!("/proc/self/{name}")).unwrap().count();
        let pages: usize = read("statm").split(' ').nth(1).unwrap().parse().unwrap();
        Self {
            resident_mib: pages * 4096 / MIB,
            threads: entries("task"),
            descriptors: entries("fd"),
            mappings: read("maps").lines().count(),
        }
    }

    fn combine(self, other: Self, pick: fn(usize, usize) -> usize) -> Self {
        Self {
            resident_mib: pick(self.resident_mib, other.resident_mib),
            threads: pick(self.threads, other.threads),
            descriptors: pick(self.descriptors, other.descriptors),
            mappings: pick(self.mappings, other.mappings),
        }
    }

    /// The C library keeps some freed memory and stacks, and a timeline's thread lingers a moment.
    fn is_flat_since(self, early: Self) -> bool {
        self.resident_mib <= early.resident_mib + 32
            && self.threads <= early.threads + 2
            && self.descriptors <= early.descriptors
            && self.mappings <= early.mappings + 64
    }
}

fn round(subject: Subject, seed: u64, tally: &Tally) {
    let mut rng = Rng::with_seed(seed);
    let variants = subject.variants.iter().map(|&(_, create, profile)| (create, profile));
    let plain = [Profile::Native, Profile::Discrete].map(|profile| (subject.create, profile));
    let (create, profile) = rng.choice(Vec::from_iter(variants.chain(plain))).unwrap();
    let workshop = Workshop::new(Subject { create, ..subject }, profile);
    {
        let options = Options::new().pending_limit(rng.u64(..CAP_BYTES.end));
        // A timeline puts timed events around every operation.
        let timeline = (rng.u8(..6) == 0)
            .then(|| Diagnostics::builder().timeline("/dev/null").start().unwrap());
        let options = timeline.iter().fold(options, Options::diagnostics);
        let rig = workshop.rig_with(options, |it| it.cap_memory(rng.u64(CAP_BYTES))).unwrap();
        let devices = [rig.device.clone(), rig.second_device().unwrap()];
        let kernels = devices.each_ref().map(|device| rig.saxpy_on(device).unwrap());
        let queues: [[Queue; 3]; 2] =
            devices.each_ref().map(|it| [(); 3].map(|()| it.queue().unwrap()));
        // In a third of the rounds, the shutdown comes while the others are at work.
        let last_step = (rng.u8(..3) == 0).then(|| rng.usize(..STEPS));
        std::thread::scope(|threads| {
            for number in 0..THREADS {
                let mut worker = Worker::new(&rig, &queues, &kernels, rng.fork(), tally);
                let context = &rig.context;
                threads.spawn(move || {
                    for step in 0..STEPS {
                        if number == 0 && last_step == Some(step) {
                            tolerate(context.shutdown(), tally);
                        }
                        worker.step();
                    }
                });
            }
        });
        tally.faults.fetch_add(rig.controls.stop_failing(), Relaxed);
        if last_step.is_none() {
            devices.iter().for_each(|device| _ = tolerate(device.synchronize(), tally));
            assert_eq!(rig.total(|stats| stats.live_bytes + stats.pending_bytes), 0);
        }
    }
    workshop.check_nothing_is_left();
}

/// Runs rounds for this long, and says what they did. It panics at a wrong byte, a leak or a hang.
pub fn stress(subject: Subject, seed: u64, length: Duration) -> String {
    let (began, tally, mut footprints) = (Instant::now(), Tally::default(), Vec::new());
    while footprints.len() < 4 || began.elapsed() < length {
        let (seed, (done, watchdog)) =
            (seed + footprints.len() as u64, std::sync::mpsc::channel::<()>());
        std::thread::scope(|threads| {
            threads.spawn(move || {
                if watchdog.recv_timeout(WATCHDOG)
                    == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
                {
                    eprintln!("the round with seed {seed} has hung");
                    std::process::abort();
                }
            });
            let tally = &tally;
            let outcome = threads.spawn(move || round(subject, seed, tally)).join();
            drop(done);
            assert!(outcome.is_ok(), "the round with seed {seed} failed");
        });
        footprints.push(Footprint::now());
    }
    let quarter = footprints.len() / 4;
    let over =
        |part: &[Footprint], pick| part.iter().copied().reduce(|a, b| a.combine(b, pick)).unwrap();
    let early = over(&footprints[..2 * quarter], usize::max);
    let late = over(&footprints[3 * quarter..], usize::min);
    assert!(late.is_flat_since(early), "it grew from {early:?} to {late:?}");
    assert!(tally.checks.load(Relaxed) > 0, "nothing was checked");
    format!(
        "{} rounds, {tally:?}\nat most, in the first half: {early:?}\nat least, in the last quarter: {late:?}",
        footprints.len()
    )
}
