//! Blocks that a queue of another back end is copying. The runtime defers a free only behind the
//! queues of the block's own back end.

use offload_rt::hal::lock;
use offload_rt::raw::{DevicePtr, Event};
use offload_rt::{Error, ErrorKind, Result};
use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct ForeignCopies {
    /// Relaxed: whatever orders a free after a copy's submission orders this too.
    are_pending: AtomicBool,
    /// By each block's base, the end of its newest copy on each queue.
    by_block: Mutex<HashMap<DevicePtr, Vec<Event>>>,
}

fn is_over(end: &Event) -> bool {
    match end.poll() {
        Ok(progress) => progress.is_complete(),
        Err(error) => matches!(error.kind(), ErrorKind::Fault | ErrorKind::DeviceLost),
    }
}

impl ForeignCopies {
    pub(crate) fn add(&self, base: DevicePtr, end: Event) {
        let (mut all, new) = (lock(&self.by_block), end.sync_point());
        let ends = all.entry(base).or_default();
        ends.retain(|old| match old.sync_point() {
            old if old.queue == new.queue => old.seq > new.seq,
            _ => !is_over(old),
        });
        ends.push(end);
        self.are_pending.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn are_pending(&self) -> bool {
        self.are_pending.load(Relaxed)
    }

    /// Waits for the block's copies. A fault is no error here, since their queue reports it.
    #[inline]
    pub(crate) fn wait_for(&self, base: DevicePtr) -> Result<()> {
        if !self.are_pending() {
            return Ok(());
        }
        let mut all = lock(&self.by_block);
        let ends = all.remove(&base).unwrap_or_default();
        self.are_pending.store(!all.is_empty(), Relaxed);
        drop(all);
        let (mut errors, mut running) = (Vec::new(), Vec::new());
        for end in ends {
            if let Err(error) = end.wait()
                && !is_over(&end)
            {
                errors.push(Err(error));
                running.push(end);
            }
        }
        // A failed wait leaves its copy running, so the next free must wait for it again.
        for end in running {
            self.add(base, end);
        }
        Error::collect(errors)
    }
}
