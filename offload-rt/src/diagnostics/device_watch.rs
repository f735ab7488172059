//! Following one device's work, for the timeline and for reports of faults.

use super::collector::{Collector, UnfinishedWork};
use offload_diagnostics::{Site, Track};
use offload_hal::{Command, Properties, QueueId, Summary, SyncPoint, lock};
use offload_queue::{Clock, Operation, Watcher};
use std::cell::Cell;
use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

#[derive(Debug)]
pub(crate) struct DeviceWatch {
    /// Dropped before the collector, whose last act is to list the work of devices that still exist.
    unfinished: Arc<UnfinishedWork>,
    pub(crate) collector: Arc<Collector>,
    clock: Option<Clock>,
    /// Newest last.
    launches: Mutex<VecDeque<RecentLaunch>>,
}

/// A kernel's name, and where it was launched.
type RecentLaunch = (Arc<str>, QueueId, Option<Site>);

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
    pub(crate) fn new(
        collector: &Arc<Collector>,
        name: &str,
        properties: &Properties,
    ) -> Arc<Self> {
        let best = if properties.timing { Clock::Device } else { Clock::Host };
        let watch = Arc::new(Self {
            collector: Arc::clone(collector),
            clock: collector.timeline.as_ref().map(|_| best),
            unfinished: Arc::new(UnfinishedWork {
                device: name.into(),
                operations: Mutex::default(),
            }),
            launches: Mutex::default(),
        });
        let mut devices = lock(&collector.devices);
        devices.retain(|device| device.strong_count() > 0);
        devices.push(Arc::downgrade(&watch.unfinished));
        watch
    }

    /// Shows an operation that the calling thread has just done itself, outside any queue.
    #[cold]
    pub(crate) fn note_direct_work(&self, summary: impl FnOnce() -> Summary, since: Instant) {
        if self.clock.is_some() {
            let during = since..Instant::now();
            self.show(own_track(), &summary(), during);
        }
    }

    fn show(&self, track: Track, work: &Summary, during: Range<Instant>) {
        self.collector.add_span(&self.unfinished.device, track, work, during);
    }
}

impl Watcher for DeviceWatch {
    fn clock(&self) -> Option<Clock> {
        self.clock
    }

    fn submitted(&self, sync_point: SyncPoint, operation: Operation<'_>) {
        if !self.collector.is_active() {
            return;
        }
        if self.clock.is_some() {
            lock(&self.unfinished.operations)
                .insert(sync_point, (operation.summary(), Instant::now()));
        }
        let most = self.collector.remembered_launches;
        if let Some(name) = kernels_in(operation).filter(|_| most > 0) {
            let launch = (name, sync_point.queue, self.collector.site());
            let mut launches = lock(&self.launches);
            if launches.len() == most {
                launches.pop_front();
            }
            launches.push_back(launch);
        }
    }

    fn ran(&self, sync_point: SyncPoint, during: Range<Instant>, clock: Clock) {
        let Some((mut work, _)) = lock(&self.unfinished.operations).remove(&sync_point) else {
            return;
        };
        if clock == Clock::Host {
            work.sizes.push(("estimated", 1));
        }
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
        let launches = lock(&self.launches).clone();
        if launches.is_empty() {
            return None;
        }
        let mut text =
            format!("  the last kernels launched on {}, newest first:", self.unfinished.device);
        for (name, queue, site) in launches.iter().rev() {
            let _ = write!(text, "\n  {name:?} on {queue}");
            if let Some(site) = site {
                let _ = write!(text, ", at\n{site}");
            }
        }
        Some(text)
    }
}
