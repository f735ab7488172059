//! Making a queue wait for another, and passing a fault on to the queues that use what the failed
//! work should have produced.
//!
//! A wait on the device only orders work, and passes no fault on, since the pool also uses such
//! waits to reuse memory.

use super::Timeline;
use super::release::release_after;
use crate::pending::Retained;
use crate::{Fence, Fences, Operation};
use offload_hal::{Error, ErrorKind, Result, Seq, lock};
use std::sync::Arc;

/// Whether a queue's device took a wait for another queue.
#[derive(PartialEq, Eq)]
enum DeviceWait {
    Taken,
    Refused,
}

impl Timeline {
    /// Holds later work back until `fence` passes, and fails it if the work of `fence` fails. It
    /// does not wait for that work.
    pub fn depend_on(self: &Arc<Self>, fence: &Fence) -> Result<()> {
        let other = fence.timeline();
        if other.id != self.id && !fence.has_passed() && !other.is_inherited() {
            // The marker is older than every dependant, so two queues never settle each other in a ring.
            other.marker_for(fence.seq())?;
        }
        let first_dependant = Seq(self.submitted().0 + 1);
        if self.wait_on_device(fence)? == DeviceWait::Refused {
            self.wait_in_callback(fence)?;
        }
        if other.id != self.id && !fence.has_passed() {
            let mut dependencies = self.dependencies.lock();
            let is_implied = |(_, known): &(Seq, Fence)| {
                known.timeline().id == other.id && known.seq() >= fence.seq()
            };
            if !dependencies.iter().rev().take(4).any(is_implied) {
                let position = dependencies.partition_point(|(from, _)| *from <= first_dependant);
                dependencies.insert(position, (first_dependant, fence.clone()));
            }
        }
        other.outcome(fence.seq())
    }

    /// Holds later work back until `fence` passes, well or badly, even after a fault of this queue.
    /// Where the device cannot wait for that queue, the caller does.
    pub fn order_after(self: &Arc<Self>, fence: &Fence) -> Result<()> {
        match self.wait_on_device(fence)? {
            DeviceWait::Taken => Ok(()),
            DeviceWait::Refused => fence.timeline().wait_until_passed(fence.seq(), None),
        }
    }

    fn wait_on_device(self: &Arc<Self>, fence: &Fence) -> Result<DeviceWait> {
        let other = fence.timeline();
        self.process.check("wait_for").and(other.process.check("wait_for"))?;
        if self.follows(other, fence.seq()) {
            return Ok(DeviceWait::Taken);
        }
        // Another set destroys its events without regard to this queue.
        if !Arc::ptr_eq(&self.watchlist, &other.watchlist) {
            return Ok(DeviceWait::Refused);
        }
        // The other queue's marker comes first, so that no thread holds two submit locks.
        let Some((covered, marker)) = other.marker_for(fence.seq())? else {
            // Only a callback on a lost device is neither over nor marked.
            return Ok(if fence.has_passed() { DeviceWait::Taken } else { DeviceWait::Refused });
        };
        let awaited = Fence::new(other, covered);
        let waited = self.submit_blocker(Operation::Wait, Some(&awaited), |queue, _| {
            // SAFETY: the marker is recorded, and is kept from reuse below.
            marker.with(|event| unsafe { queue.wait_for(event) })
        });
        match waited {
            Ok(seq) => {
                release_after(Fences::from_iter([Fence::new(self, seq)]), Retained::Marker(marker))
            }
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(DeviceWait::Refused),
            Err(error) => return Err(error),
        }
        let mut ordered_after = self.ordered_after.lock();
        ordered_after.retain(|known| known.timeline().id != other.id && !known.has_passed());
        ordered_after.push(awaited);
        Ok(DeviceWait::Taken)
    }

    /// A fault of this queue skips the callback, so no memory may be reused behind it.
    fn wait_in_callback(self: &Arc<Self>, fence: &Fence) -> Result<()> {
        if fence.poll()?.is_complete() {
            return Ok(());
        }
        let (own, awaited) = (Arc::clone(self), fence.clone());
        let wait = move || {
            // The wait is among `waits`, so a callback that closes a ring is the one to be refused.
            let wait = || awaited.timeline().block_until(awaited.seq(), None);
            // A failed wait says nothing of the work, so it gets a second try.
            if let Err(cause) = wait().or_else(|_| wait()) {
                let seq = lock(&own.running_callback).expect("this is the running callback");
                own.note_fault(seq, Error::caused_by(ErrorKind::Fault, "wait_for", cause));
            }
        };
        self.submit_callback(Box::new(wait), Some(fence)).map(drop)
    }
}
