//! How a GPU's kernel tells its queue that a check has failed.
//!
//! A queue has three words of pinned memory. The first thread to fail writes the number of its fault,
//! that of its kernel, and its launch's position in the queue. The timeline reads them whenever it sees
//! work end. So a launch that succeeds costs no copy, no event and no wait.

use super::{Lease, Queue};
use offload_hal::{DevicePtr, Error, ErrorKind, HostPtr, MemoryKind, Result, Seq, lock};
use offload_mem::Holder;
use offload_queue::Fences;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

type Words = [u32; 3];

/// A position is written modulo this, and plus one, so that it is neither zero nor `UNKNOWN`.
const POSITIONS: u64 = 1 << 31;
/// The position of a launch in a graph, whose arguments are the same for every replay.
const UNKNOWN: u32 = u32::MAX;

/// The messages of each kernel's faults. A report may be read after its kernel has been dropped, so
/// they stay. Loading a kernel again adds nothing.
static KERNELS: Mutex<BTreeMap<Arc<[String]>, u32>> = Mutex::new(BTreeMap::new());

/// Where a launch reports, and what it writes there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FaultReport {
    pub(crate) address: DevicePtr,
    pub(crate) position: u32,
}

/// Gives the number, not zero, under which a kernel reports. Its faults count from one.
pub(crate) fn register_faults(messages: Arc<[String]>) -> u32 {
    let mut kernels = lock(&KERNELS);
    let next = kernels.len() as u32 + 1;
    *kernels.entry(messages).or_insert(next)
}

impl FaultReport {
    /// The same, for a launch that is about to be submitted. Earlier work then does not fail with it.
    #[inline]
    pub(crate) fn for_next_operation(self, queue: &Queue) -> Self {
        Self { position: ((queue.timeline.submitted().0 + 1) % POSITIONS) as u32 + 1, ..self }
    }
}

impl Queue {
    /// Where this queue's kernels report. The first call allocates it.
    #[inline]
    pub(crate) fn fault_report(&self) -> Result<FaultReport> {
        let place = match self.fault_report.get() {
            Some(place) => place,
            None => self.add_fault_report()?,
        };
        Ok(FaultReport { address: place.address, position: UNKNOWN })
    }

    #[cold]
    fn add_fault_report(&self) -> Result<&offload_hal::Place> {
        let (device, size) = (self.device(), size_of::<Words>() as u64);
        let _lease = Lease::new(device)?;
        let (new, _) =
            device.allocate_tracked(Holder::Runtime, None, MemoryKind::Host, size, 64)?;
        let host = new.host.expect("host memory is mapped");
        // SAFETY: the block is new, aligned and large enough, and the lease keeps it mapped.
        unsafe { host.as_ptr().cast::<Words>().write([0; 3]) };
        let kept = self.fault_report.get_or_init(|| {
            // SAFETY: the block is freed only once all the queue's work has passed, and from then on
            // the timeline calls no probe.
            self.timeline.set_fault_probe(Box::new(move |oldest| unsafe { read(host, oldest) }));
            new
        });
        if *kept != new {
            device.free_tracked(Holder::Runtime, &new, Fences::default());
        }
        Ok(kept)
    }
}

/// The launch that has failed, which is no older than `oldest`, and why.
///
/// # Safety
/// `report` is a queue's report, and has not been freed.
unsafe fn read(report: HostPtr, oldest: Seq) -> Option<(Seq, Error)> {
    // SAFETY: the caller guarantees that the words are there. A device may be writing them.
    let [fault, kernel, position] = unsafe { report.as_ptr().cast::<Words>().read_volatile() };
    // While a word is still zero, the launch that writes it has not ended.
    if fault == 0 || kernel == 0 || position == 0 {
        return None;
    }
    let ahead = u64::from(position - 1).wrapping_sub(oldest.0) % POSITIONS;
    // Another thread's operation may have taken the position, and may have passed already.
    let is_known = position != UNKNOWN && ahead < POSITIONS / 2;
    let kernels = lock(&KERNELS);
    let messages = kernels.iter().find(|(_, number)| **number == kernel).map(|(all, _)| all);
    let message = messages.and_then(|all| all.get(fault as usize - 1)).cloned();
    let message = message.unwrap_or_else(|| "a kernel's check has failed".into());
    let from = if is_known { Seq(oldest.0 + ahead) } else { oldest };
    Some((from, Error::new(ErrorKind::Fault, "kernel", message)))
}
