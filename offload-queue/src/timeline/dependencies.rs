//! Passing a fault on to the queues that use what the failed work should have produced.
//!
//! A device's wait only orders, since memory is reused behind such waits too.

use super::Timeline;
use crate::Fence;
use offload_hal::{Progress, Result, Seq, lock};
use std::sync::Arc;

impl Timeline {
    /// Holds later work back until `fence` passes, and fails it if the work of `fence` fails. Where
    /// the device cannot wait for that queue, the caller does.
    pub fn depend_on(self: &Arc<Self>, fence: &Fence) -> Result<()> {
        let other = fence.timeline();
        if other.id != self.id && !fence.has_passed() && !other.is_inherited() {
            // The marker is older than every dependant, so two queues never settle each other in a ring.
            other.marker_for(fence.seq())?;
        }
        let first_dependant = Seq(self.submitted().0 + 1);
        self.order_after(fence)?;
        if other.id != self.id && !fence.has_passed() {
            let mut dependencies = lock(&self.dependencies);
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

    /// Learns the outcome of all that work up to `through`, which is over, has depended on.
    #[inline]
    pub(super) fn settle_dependencies(&self, through: Seq) -> Result<Progress> {
        loop {
            let oldest =
                lock(&self.dependencies).front().filter(|(from, _)| *from <= through).cloned();
            let Some((from, fence)) = oldest else { return Ok(Progress::Complete) };
            let other = fence.timeline();
            // Oldest first, and no further than needed, so the recursion is shallow and ends.
            other.poll_markers(fence.seq())?;
            if !fence.has_passed() {
                return Ok(Progress::Pending);
            }
            if let Some(fault) = other.fault_by(fence.seq()) {
                self.note_fault(from, fault.error.clone());
            }
            let is_settled = |entry: &mut (Seq, Fence)| entry.1.ticket() == fence.ticket();
            let settled = lock(&self.dependencies).pop_front_if(is_settled);
            drop(settled);
        }
    }
}
