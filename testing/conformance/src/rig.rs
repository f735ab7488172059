//! What a case works with.

use crate::{Controls, Hold, Hostile, Profile, QueueControls, Subject};
use offload_rt::{Context, Device, ErrorKind, MemoryKind, Options, Queue, Result, Stats};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub(crate) const MIB: usize = 1 << 20;

/// Makes rigs for one run of a case, and checks afterwards what they left behind.
pub(crate) struct RigFactory {
    pub(crate) subject: Subject,
    profile: Profile,
    made: Mutex<Vec<Arc<Controls>>>,
}

/// A fresh context on the wrapped back end, with its first device open.
pub(crate) struct Rig<'a> {
    pub(crate) rigs: &'a RigFactory,
    pub(crate) context: Context,
    pub(crate) device: Device,
    pub(crate) controls: Arc<Controls>,
}

/// A queue that can be held without the runtime's knowledge.
pub(crate) struct RigQueue {
    queue: Queue,
    controls: QueueControls,
}

impl RigFactory {
    pub(crate) fn new(subject: Subject, profile: Profile) -> Self {
        Self { subject, profile, made: Mutex::default() }
    }

    /// How long a loop that looks for slow leaks is. It has its whole length once on each back end:
    /// in the native profile, unless `CONFORMANCE_BRIEF` says that this run is a further one.
    pub(crate) fn long_loop(&self, rounds: usize) -> usize {
        let is_brief = std::env::var_os("CONFORMANCE_BRIEF").is_some();
        if matches!(self.profile, Profile::Native) && !is_brief { rounds } else { rounds / 10 }
    }

    pub(crate) fn rig(&self) -> Result<Rig<'_>> {
        self.rig_with(Options::new(), |_| {})
    }

    /// A rig whose devices together have `bytes` of memory.
    pub(crate) fn capped_rig(&self, bytes: usize) -> Result<Rig<'_>> {
        self.rig_with(Options::new(), |controls| controls.cap_memory(bytes as u64))
    }

    pub(crate) fn rig_with(
        &self,
        options: Options,
        set: impl FnOnce(&Controls),
    ) -> Result<Rig<'_>> {
        let (context, controls) = self.context(options);
        set(&controls);
        let device = context.device(&format!("{}:0", self.subject.name))?;
        Ok(Rig { rigs: self, context, device, controls })
    }

    pub(crate) fn context(&self, options: Options) -> (Context, Arc<Controls>) {
        let (backend, controls) = Hostile::wrap((self.subject.create)(), self.profile);
        self.made.lock().unwrap().push(Arc::clone(&controls));
        (Context::with_options(options.backend(backend)), controls)
    }

    pub(crate) fn check_nothing_is_left(&self) {
        for controls in self.made.lock().unwrap().iter() {
            // A teardown that began in a callback runs on a thread of its own.
            let balanced = eventually(|| controls.handles() == 0);
            assert!(balanced, "driver objects were left behind: {controls:?}");
            assert_eq!(controls.violations(), [""; 0]);
        }
    }
}

impl Rig<'_> {
    pub(crate) fn queue(&self) -> Result<RigQueue> {
        self.queue_on(&self.device)
    }

    pub(crate) fn queue_on(&self, device: &Device) -> Result<RigQueue> {
        Ok(RigQueue { queue: device.queue()?, controls: self.controls.newest_queue() })
    }

    pub(crate) fn second_device(&self) -> Result<Device> {
        self.context.device(&format!("{}:1", self.rigs.subject.name))
    }

    pub(crate) fn stats(&self) -> Stats {
        self.device.stats(MemoryKind::Device)
    }

    /// A count, summed over the three kinds.
    pub(crate) fn total(&self, count: impl Fn(Stats) -> u64) -> u64 {
        MemoryKind::ALL.into_iter().map(|kind| count(self.device.stats(kind))).sum()
    }
}

impl RigQueue {
    /// Work submitted from now on does not start until the hold is dropped.
    pub(crate) fn hold(&self) -> Hold {
        self.controls.hold()
    }

    /// See [`QueueControls::hold_next_command`].
    pub(crate) fn hold_next_command(&self) -> Hold {
        self.controls.hold_next_command()
    }
}

impl std::ops::Deref for RigQueue {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.queue
    }
}

/// Whether `condition` comes true within ten seconds.
pub(crate) fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(10) {
        if condition() {
            return true;
        }
        std::thread::sleep(Duration::from_micros(200));
    }
    false
}

/// Runs `blocked`, which must not return before `hold` is dropped, and drops it meanwhile.
pub(crate) fn blocks_on_hold<T: Send>(hold: impl Sized, blocked: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|threads| {
        let waiter = threads.spawn(blocked);
        std::thread::sleep(Duration::from_millis(30));
        let returned_early = waiter.is_finished();
        drop(hold);
        assert!(!returned_early, "it returned while the queue was still held");
        waiter.join().unwrap()
    })
}

#[track_caller]
pub(crate) fn kind_of<T>(result: Result<T>) -> ErrorKind {
    result.map(drop).expect_err("it should have been refused").kind()
}
