//! Measuring the time between two places in a device's queues.

use crate::marker::Marker;
use crate::{Fence, Timeline};
use offload_hal::{Error, ErrorKind, Result};
use std::time::Duration;
use std::{fmt, sync::Arc};

/// The moment at which a queue reaches some point, on its device's clock.
#[derive(Clone)]
pub struct Timestamp {
    fence: Fence,
    marker: Marker,
}

impl Timeline {
    /// Notes the time at which the queue gets here.
    pub fn timestamp(self: &Arc<Self>) -> Result<Timestamp> {
        let (seq, marker) = self.submit_timed_marker()?;
        Ok(Timestamp { fence: Fence::new(self, seq), marker })
    }
}

impl Timestamp {
    /// Waits for both timestamps, and gives the time from `start` to this one.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        let device = self.fence.timeline().device();
        if !Arc::ptr_eq(device, start.fence.timeline().device()) {
            let message = "the timestamps are from different devices";
            return Err(Error::new(ErrorKind::WrongDevice, "elapsed_since", message));
        }
        start.fence.wait()?;
        self.fence.wait()?;
        if self.marker.is(&start.marker) {
            return Ok(Duration::ZERO);
        }
        self.marker.with(|end| start.marker.with(|start| end.elapsed_since(start)))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Timestamp").field(&self.fence).finish()
    }
}
