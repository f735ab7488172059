//! Blocks that a queue of another back end is copying. The runtime defers a free only behind the
//! queues of the block's own back end.

use offload_rt::hal::lock;
use offload_rt::raw::{DevicePtr, Event};
use offload_rt::{Error, ErrorKind, Result};
use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct Loans {
    /// Relaxed: whatever orders a free after a copy's submission orders this too.
    are_out: AtomicBool,
    /// By each block's base, the end of its newest copy on each queue.
    by_block: Mutex<HashMap<DevicePtr, Vec<Event>>>,
}

fn is_over(end: &Event) -> bool {
    match end.poll() {
        Ok(progress) => progress.is_complete(),
        Err(error) => matches!(error.kind(), ErrorKind::Fault | ErrorKind::DeviceLost),
    }
}

impl Loans {
    pub(crate) fn add(&self, base: DevicePtr, end: Event) {
        let (mut all, new) = (lock(&self.by_block), end.sync_point());
        let ends = all.entry(base).or_default();
        ends.retain(|old| match old.sync_point() {
            old if old.queue == new.queue => old.seq > new.seq,
            _ => !is_over(old),
        });
        ends.push(end);
        self.are_out.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn are_out(&self) -> bool {
        self.are_out.load(Relaxed)
    }

    /// Waits for the block's copies. Their queue reports a fault.
    #[inline]
    pub(crate) fn recall(&self, base: DevicePtr) -> Result<()> {
        if self.are_out() {
            let mut all = lock(&self.by_block);
            let due = all.remove(&base);
            self.are_out.store(!all.is_empty(), Relaxed);
            drop(all);
            let running = |end: Event| Some((end.wait().err().filter(|_| !is_over(&end))?, end));
            let (errors, ends): (Vec<_>, Vec<_>) =
                due.into_iter().flatten().filter_map(running).unzip();
            ends.into_iter().for_each(|end| self.add(base, end));
            return Error::collect(errors.into_iter().map(Err));
        }
        Ok(())
    }
}
