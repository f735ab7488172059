//! Blocks that a queue of another back end is copying. The runtime defers a free only behind the
//! queues of the block's own back end.

use offload_rt::hal::lock;
use offload_rt::raw::{DevicePtr, Event};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct Loans {
    /// Relaxed: whatever orders a free after a copy's submission orders this too.
    are_out: AtomicBool,
    /// Each block's base with the end of its copy, oldest first.
    list: Mutex<VecDeque<(DevicePtr, Event)>>,
}

impl Loans {
    pub(crate) fn add(&self, base: DevicePtr, end: Event) {
        let is_over = |(_, end): &mut (_, Event)| end.poll().is_ok_and(|it| it.is_complete());
        let mut list = lock(&self.list);
        while list.pop_front_if(is_over).is_some() {}
        list.push_back((base, end));
        self.are_out.store(true, Relaxed);
    }

    /// Waits for the block's copies. Their queue reports a failure.
    #[inline]
    pub(crate) fn recall(&self, base: DevicePtr) {
        if self.are_out.load(Relaxed) {
            let mut list = lock(&self.list);
            let (due, rest): (VecDeque<_>, _) = list.drain(..).partition(|loan| loan.0 == base);
            *list = rest;
            self.are_out.store(!list.is_empty(), Relaxed);
            drop(list);
            due.into_iter().for_each(|(_, end)| drop(end.wait()));
        }
    }
}
