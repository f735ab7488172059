//! The times of operations, in nanoseconds. They come from the timers that a timeline uses: timed
//! events on a GPU's queue, and the host's steady clock for all else.

use crate::host::libomp;
use offload_rt::Timestamp;
use offload_rt::raw::Queue;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Instant;

/// When device time was zero, by the steady clock and by `omp_get_wtime`.
static ORIGIN: LazyLock<(Instant, f64)> =
    LazyLock::new(|| (Instant::now(), (libomp::get().wall_time)()));

/// Zero means "no time" to a tool, so it starts at one.
pub(super) fn now() -> u64 {
    ORIGIN.0.elapsed().as_nanos() as u64 + 1
}

/// The same moment by `omp_get_wtime`.
pub(super) fn as_wall_time(time: u64) -> f64 {
    ORIGIN.1 + time as f64 * 1e-9
}

/// When an operation ran, or what will tell that once it is over.
pub(super) struct Timing {
    on_host: Range<u64>,
    on_gpu: Option<Range<Timestamp>>,
}

/// Times `work`, which is done on the calling thread unless it is submitted to `queue`.
pub(super) fn measure<T>(queue: Option<&Queue>, work: impl FnOnce() -> T) -> (T, Timing) {
    let timestamp = || queue?.timestamp().ok();
    let (began, start) = (now(), timestamp());
    let result = work();
    let on_gpu = start.and_then(|start| Some(start..timestamp()?));
    (result, Timing { on_host: began..now(), on_gpu })
}

/// Puts one queue's operations on the host's clock, in their order.
#[derive(Default)]
pub(super) struct Sequence {
    /// The end of the last one. A GPU's clock drifts, so only the gap since then is taken from it.
    last: Option<(u64, Timestamp)>,
}

impl Sequence {
    /// It waits for the operation.
    pub(super) fn place(&mut self, Timing { on_host, on_gpu }: Timing) -> Range<u64> {
        let between = |start: &Timestamp, end: &Timestamp| {
            Some(end.elapsed_since(start).ok()?.as_nanos() as u64)
        };
        let Some(Range { start, end }) = on_gpu else { return on_host };
        let Some(length) = between(&start, &end) else { return on_host };
        let (last_end, gap) = match &self.last {
            Some((time, timestamp)) => (*time, between(timestamp, &start).unwrap_or(0)),
            None => (0, 0),
        };
        // It cannot have begun before it was submitted, nor ended after now.
        let (earliest, latest) = (on_host.start.max(last_end), now());
        let length = length.min(latest - earliest);
        let began = (last_end + gap).clamp(earliest, latest - length);
        self.last = Some((began + length, end));
        began..began + length
    }
}
