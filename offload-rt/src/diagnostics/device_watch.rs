//! Following one device's work, for the timeline and for reports of faults.

use super::Observatory;
use offload_diagnostics::{Site, Track};
use offload_hal::{Command, Properties, QueueId, Summary, SyncPoint, lock};
use offload_queue::{Clock, Operation, Watcher};
use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

const REMEMBERED_LAUNCHES: usize = 8;

#[derive(Debug)]
pub(crate) struct DeviceWatch {
    pub(crate) all: Arc<Observatory>,
    name: String,
    clock: Option<Clock>,
    unfinished: Mutex<HashMap<SyncPoint, (Summary, Instant)>>,
    /// Newest last.
    launches: Mutex<VecDeque<Launch>>,
}

/// A kernel's name, and where it was launched.
type Launch = (Arc<str>, QueueId, Option<Site>);

/// The name of an operation that may run kernels.
fn kernels_in(operation: Operation<'_>) -> Option<Arc<str>> {
    match operation {
        Operation::Command(Command::Launch { .. } | Command::Replay { .. }, label)
        | Operation::List(_, label) => Some(label.map_or_else(|| "a graph".into(), Arc::clone)),
        _ => None,
    }
}

fn own_track() -> Track {
    // Only a count, hence Relaxed.
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local! {
        static NUMBER: Cell<u64> = const { Cell::new(0) };
    }
    if NUMBER.get() == 0 {
        NUMBER.set(THREADS.fetch_add(1, Relaxed) + 1);
    }
    Track::Thread(NUMBER.get())
}

impl DeviceWatch {
    pub(crate) fn new(all: &Arc<Observatory>, name: &str, properties: &Properties) -> Arc<Self> {
        let best = if properties.timing { Clock::Device } else { Clock::Host };
        let watch = Arc::new(Self {
            all: Arc::clone(all),
            name: name.into(),
            clock: all.timeline.as_ref().map(|_| best),
            unfinished: Mutex::default(),
            launches: Mutex::default(),
        });
        let mut devices = lock(&all.devices);
        devices.retain(|device| device.strong_count() > 0);
        devices.push(Arc::downgrade(&watch));
        watch
    }

    /// For an operation that the calling thread has just done itself.
    #[cold]
    pub(crate) fn did(&self, summary: impl FnOnce() -> Summary, since: Instant) {
        if self.clock.is_some() {
            let during = since..Instant::now();
            self.show(own_track(), &summary(), during);
        }
    }

    pub(super) fn note_unfinished(&self) {
        let unfinished = std::mem::take(&mut *lock(&self.unfinished));
        for (sync_point, (mut work, submitted)) in unfinished {
            work.sizes.push(("unfinished", 1));
            self.show(Track::Queue(sync_point.queue.number()), &work, submitted..submitted);
        }
    }

    fn show(&self, track: Track, work: &Summary, during: Range<Instant>) {
        let (row, what) = ((&*self.name, track), (work.category, &*work.name));
        self.all.trace(|trace| trace.span(row, what, during, &work.sizes));
    }
}

impl Watcher for DeviceWatch {
    fn clock(&self) -> Option<Clock> {
        self.clock
    }

    fn submitted(&self, sync_point: SyncPoint, operation: Operation<'_>) {
        if !self.all.is_active() {
            return;
        }
        if self.clock.is_some() {
            lock(&self.unfinished).insert(sync_point, (operation.summary(), Instant::now()));
        }
        if let Some(name) = kernels_in(operation).filter(|_| self.all.reports_misuse) {
            let launch = (name, sync_point.queue, self.all.site());
            let mut launches = lock(&self.launches);
            if launches.len() == REMEMBERED_LAUNCHES {
                launches.pop_front();
            }
            launches.push_back(launch);
        }
    }

    fn ran(&self, sync_point: SyncPoint, during: Range<Instant>, clock: Clock) {
        let Some((mut work, _)) = lock(&self.unfinished).remove(&sync_point) else { return };
        work.sizes.extend((clock == Clock::Host).then_some(("estimated", 1)));
        self.show(Track::Queue(sync_point.queue.number()), &work, during);
    }

    fn waited(&self, queue: QueueId, during: Range<Instant>) {
        if self.clock.is_some() {
            let work =
                Summary { category: "wait", name: format!("wait for {queue}"), sizes: vec![] };
            self.show(own_track(), &work, during);
        }
    }

    fn fault_report(&self) -> Option<String> {
        let launches = Some(lock(&self.launches).clone()).filter(|all| !all.is_empty())?;
        let mut text = format!("  the last kernels launched on {}, newest first:", self.name);
        for (name, queue, site) in launches.iter().rev() {
            let _ = write!(text, "\n  {name:?} on {queue}");
            let _ = site.as_ref().map(|site| write!(text, ", at\n{site}"));
        }
        Some(text)
    }
}
