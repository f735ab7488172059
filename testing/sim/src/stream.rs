//! Streams: queues of work that run in order, and late.

use crate::memory::Lease;
use crate::model::{sleep_until, unknown};
use crate::worker::{self, HostFunction, Work};
use crate::{Handle, Model, Result, State};
use std::collections::VecDeque;
use std::sync::{Arc, Condvar};
use std::time::{Duration, Instant};

/// How long work lies in a stream at which nobody looks.
const LATENESS: Duration = Duration::from_micros(300);

/// How a stream is ordered against the others of its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamKind {
    /// Not at all.
    Independent,
    /// Not at all, and it is no handle of the client's: a face keeps it beside another.
    Helper,
    /// It takes turns with the default stream.
    Blocking,
    /// The default stream, which the model makes itself.
    Default,
}

/// The moment when a stream has finished some number of operations.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub(crate) device: usize,
    pub(crate) stream: Handle,
    count: u64,
}

#[derive(Debug)]
pub(crate) struct Operation {
    pub(crate) work: Work,
    pub(crate) after: Vec<Point>,
    pub(crate) due: Instant,
}

#[derive(Debug)]
pub(crate) struct Stream {
    pub(crate) device: usize,
    kind: StreamKind,
    pub(crate) queue: VecDeque<Operation>,
    submitted: u64,
    pub(crate) completed: u64,
    /// Somebody has looked for this many operations, so they need be late no longer.
    pub(crate) wanted: u64,
    pub(crate) running: bool,
    pub(crate) has_worker: bool,
    pub(crate) closed: bool,
    /// Wakes the worker.
    pub(crate) wake: Arc<Condvar>,
    /// Wakes those who wait for a point in this stream.
    pub(crate) progress: Arc<Condvar>,
}

impl Stream {
    pub(crate) fn is_counted(&self) -> bool {
        !self.closed && !matches!(self.kind, StreamKind::Default | StreamKind::Helper)
    }

    /// Says whether the entry must stay, for its worker to drain and remove.
    pub(crate) fn close(&mut self) -> bool {
        self.closed = true;
        self.wake.notify_one();
        self.has_worker
    }

    fn tail(&self, stream: Handle) -> Point {
        Point { device: self.device, stream, count: self.submitted }
    }
}

impl State {
    /// Makes a stream. It has a thread only while it is in use.
    pub fn create_stream(&mut self, device: usize, kind: StreamKind) -> Handle {
        let handle = self.new_handle();
        let stream = Stream {
            device,
            kind,
            queue: VecDeque::new(),
            submitted: 0,
            completed: 0,
            wanted: 0,
            running: false,
            has_worker: false,
            closed: false,
            wake: Arc::default(),
            progress: Arc::default(),
        };
        self.streams.insert(handle, stream);
        handle
    }

    /// The stream that a null handle means.
    pub fn default_stream(&mut self, device: usize) -> Handle {
        let known = self.devices[device].default_stream;
        let stream = known.unwrap_or_else(|| self.create_stream(device, StreamKind::Default));
        *self.devices[device].default_stream.insert(stream)
    }

    /// Checks a handle, and says whose it is.
    pub fn stream_device(&self, handle: Handle) -> Result<usize> {
        let stream = self.streams.get(&handle).filter(|stream| !stream.closed);
        stream.map(|stream| stream.device).ok_or_else(|| unknown("stream", handle))
    }

    /// Returns at once. Queued work still runs.
    pub fn destroy_stream(&mut self, handle: Handle) -> Result {
        self.stream_device(handle)?;
        if !self.stream_mut(handle).close() {
            self.streams.remove(&handle);
        }
        Ok(())
    }

    pub(crate) fn stream_mut(&mut self, handle: Handle) -> &mut Stream {
        self.streams.get_mut(&handle).expect("the handle was checked under this lock")
    }

    fn tails(&self, device: usize, of: impl Fn(StreamKind) -> bool) -> Vec<Point> {
        let busy = |it: &Stream| it.device == device && it.completed < it.submitted && of(it.kind);
        self.streams.iter().filter(|(_, it)| busy(it)).map(|(&at, it)| it.tail(at)).collect()
    }

    /// The ends of all work now queued on a device.
    pub fn device_tails(&self, device: usize) -> Vec<Point> {
        self.tails(device, |_| true)
    }

    /// All that an operation would follow, were it queued on this stream now.
    pub fn stream_tails(&self, handle: Handle) -> Result<Vec<Point>> {
        let mut points = self.turns_before(handle)?;
        points.push(self.streams[&handle].tail(handle));
        Ok(points)
    }

    /// The end of the work now queued on one stream.
    pub fn stream_tail(&self, handle: Handle) -> Result<Point> {
        self.stream_device(handle)?;
        Ok(self.streams[&handle].tail(handle))
    }

    /// Runs `queue`, and takes back all that it put on the stream if it fails.
    pub fn all_or_nothing<T>(
        &mut self,
        handle: Handle,
        queue: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let before = self.stream_tail(handle)?;
        let outcome = queue(self);
        if outcome.is_err() {
            let stream = self.stream_mut(handle);
            while stream.submitted > before.count && stream.queue.pop_back().is_some() {
                stream.submitted -= 1;
            }
        }
        outcome
    }

    fn turns_before(&self, handle: Handle) -> Result<Vec<Point>> {
        let device = self.stream_device(handle)?;
        Ok(match self.streams[&handle].kind {
            StreamKind::Independent | StreamKind::Helper => Vec::new(),
            StreamKind::Default => self.tails(device, |kind| kind == StreamKind::Blocking),
            StreamKind::Blocking => {
                let default = self.devices[device].default_stream;
                default.iter().map(|&at| self.streams[&at].tail(at)).collect()
            }
        })
    }

    pub(crate) fn enqueue(&mut self, handle: Handle, work: Work) -> Result<Point> {
        self.enqueue_after(handle, work, None)
    }

    pub(crate) fn enqueue_after(
        &mut self,
        handle: Handle,
        mut work: Work,
        point: Option<Point>,
    ) -> Result<Point> {
        let mut after = self.turns_before(handle)?;
        after.extend(point);
        if self.check_health(self.streams[&handle].device).is_err() {
            work.cancel();
        }
        let stream = self.stream_mut(handle);
        if !stream.has_worker {
            worker::start(handle)?;
            stream.has_worker = true;
        } else if stream.completed == stream.submitted {
            stream.wake.notify_one();
        }
        stream.queue.push_back(Operation { work, after, due: Instant::now() + LATENESS });
        stream.submitted += 1;
        Ok(stream.tail(handle))
    }

    /// Queues a call into the client.
    pub fn call_host(&mut self, stream: Handle, function: HostFunction) -> Result {
        self.enqueue(stream, Work::Host(function)).map(drop)
    }

    /// Whether a point has passed or never will, without hurrying its stream.
    pub fn has_passed(&self, point: Point) -> bool {
        self.check_health(point.device).is_err()
            || self.streams.get(&point.stream).is_none_or(|it| it.completed >= point.count)
    }

    /// Whether a point has passed. Looking hurries its stream, for the next look.
    pub fn poll(&mut self, point: Point) -> bool {
        let passed = self.has_passed(point);
        let Some(stream) = self.streams.get_mut(&point.stream) else { return true };
        if !passed && stream.wanted < point.count {
            stream.wanted = point.count;
            stream.wake.notify_one();
        }
        passed
    }

    pub(crate) fn drop_queued_work(&mut self, device: usize) {
        for stream in self.streams.values_mut().filter(|stream| stream.device == device) {
            for operation in &mut stream.queue {
                operation.work.cancel();
                operation.after.clear();
            }
        }
        self.wake_everyone();
    }

    pub(crate) fn drop_work_using(&mut self, lease: &Lease) {
        let queued = self.streams.values_mut().flat_map(|stream| &mut stream.queue);
        queued.filter(|it| it.work.uses(lease)).for_each(|it| it.work.cancel());
    }

    pub(crate) fn wake_everyone(&self) {
        for stream in self.streams.values() {
            stream.wake.notify_one();
            stream.progress.notify_all();
        }
        self.signals.values().for_each(|signal| signal.changed.notify_all());
    }
}

impl Model {
    /// Blocks until the points have passed, or their device is lost.
    pub fn wait(&self, points: impl IntoIterator<Item = Point>) -> Result {
        self.wait_until(points, None)
    }

    /// Like `wait`, but not ready once the deadline has passed.
    pub fn wait_until(
        &self,
        points: impl IntoIterator<Item = Point>,
        deadline: Option<Instant>,
    ) -> Result {
        let mut state = self.lock();
        for point in points {
            while !state.poll(point) {
                state =
                    sleep_until(&state.streams[&point.stream].progress.clone(), state, deadline)?;
            }
            state.check_health(point.device)?;
        }
        Ok(())
    }
}
