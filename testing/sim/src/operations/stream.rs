//! Making streams and queueing work on them. It runs in order, and late.

use super::worker;
use crate::objects::stream::{Operation, Stream};
use crate::objects::work::Work;
use crate::{Handle, HostFunction, Result, State, StreamKind, SyncPoint, unknown_handle};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long work lies in a stream at which nobody looks.
const DELAY: Duration = Duration::from_micros(300);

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
        stream.map(|stream| stream.device).ok_or_else(|| unknown_handle("stream", handle))
    }

    /// Returns at once. Queued work still runs.
    pub fn destroy_stream(&mut self, handle: Handle) -> Result {
        self.stream_device(handle)?;
        if !self.stream_mut(handle).close() {
            self.streams.remove(&handle);
        }
        Ok(())
    }

    fn tails(&self, device: usize, of: impl Fn(StreamKind) -> bool) -> Vec<SyncPoint> {
        let busy = |it: &Stream| it.device == device && it.completed < it.submitted && of(it.kind);
        self.streams.iter().filter(|(_, it)| busy(it)).map(|(&at, it)| it.tail(at)).collect()
    }

    /// The ends of all work now queued on a device.
    pub fn device_tails(&self, device: usize) -> Vec<SyncPoint> {
        self.tails(device, |_| true)
    }

    /// All that an operation would follow, were it queued on this stream now.
    pub fn stream_tails(&self, handle: Handle) -> Result<Vec<SyncPoint>> {
        let mut points = self.implicit_dependencies(handle)?;
        points.push(self.streams[&handle].tail(handle));
        Ok(points)
    }

    /// The end of the work now queued on one stream.
    pub fn stream_tail(&self, handle: Handle) -> Result<SyncPoint> {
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

    fn implicit_dependencies(&self, handle: Handle) -> Result<Vec<SyncPoint>> {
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

    pub(crate) fn enqueue(&mut self, handle: Handle, work: Work) -> Result<SyncPoint> {
        self.enqueue_after(handle, work, None)
    }

    pub(crate) fn enqueue_after(
        &mut self,
        handle: Handle,
        mut work: Work,
        point: Option<SyncPoint>,
    ) -> Result<SyncPoint> {
        let mut after = self.implicit_dependencies(handle)?;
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
        stream.queue.push_back(Operation { work, after, due: Instant::now() + DELAY });
        stream.submitted += 1;
        Ok(stream.tail(handle))
    }

    /// Queues a call into the client.
    pub fn call_host(&mut self, stream: Handle, function: HostFunction) -> Result {
        self.enqueue(stream, Work::Host(function)).map(drop)
    }
}
