//! A finished graph, and its replays.

use super::handles::{GraphId, Region};
use super::slot::{Slot, Source};
use super::step::{Binding, Values};
use super::variants::Variants;
use super::{GraphBuffer, GraphScalar, Loan};
use crate::storage::Storage;
use crate::{
    Buffer, BufferUse, Error, ErrorKind, Kind, Mailbox, Pod, Queue, Result, Slice, SliceMut, raw,
};
use offload_queue::{Access, Fence};
use std::{fmt, sync::Arc};

/// Copies, fills and launches that a queue [replays](Queue::replay) as one operation.
///
/// It keeps its kernels, its temporaries and the buffers that it was given. Dropping it does not
/// wait, and frees nothing that a replay still uses.
///
/// ```
/// use offload_rt::{Device, Kernel, Reads, Scalar, Writes};
///
/// type Saxpy = Kernel<(Scalar<f32>, Reads<f32>, Writes<f32>)>;
///
/// let device = Device::open("host")?;
/// let saxpy = Saxpy::per_item(&device, "saxpy", |(a, x, y)| {
///     y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
/// })?;
/// let queue = device.queue()?;
///
/// let mut builder = device.graph();
/// let a = builder.scalar(2.0);
/// let x = builder.keep(queue.upload(&[1.0, 2.0])?)?;
/// let y = builder.parameter(2)?;
/// builder.launch(&saxpy, 2, (a, x, y))?;
/// let mut graph = builder.finish()?;
///
/// let mut sum = queue.zeros(2)?;
/// queue.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
/// graph.set(a, 10.0)?;
/// queue.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
/// assert_eq!(queue.download(&sum)?.wait()?, [12.0, 24.0]);
/// # Ok::<(), offload_rt::Error>(())
/// ```
pub struct Graph {
    pub(super) id: GraphId,
    pub(super) label: Option<Arc<str>>,
    pub(super) variants: Variants,
    pub(super) values: Values,
    pub(super) slots: Vec<Slot>,
    /// The slots that steps use, temporaries aside. Each comes with the index of its loan in the
    /// current replay.
    pub(super) tracked: Vec<(usize, Option<usize>)>,
    pub(super) temporaries: Option<Storage>,
    pub(super) mailboxes: Vec<Mailbox>,
    /// One of its kernels may write to the queue's fault report.
    pub(super) reports_faults: bool,
    /// Replays share the temporaries and the back end's graph, so each follows the one before.
    pub(super) last_replay: Option<Fence>,
    pub(super) device: raw::Device,
}

impl Graph {
    /// Gives a scalar the value that later replays use.
    #[inline]
    pub fn set<T: Pod>(&mut self, scalar: GraphScalar<T>, value: T) -> Result<()> {
        self.id.check_owns("set", scalar.cell.graph)?;
        self.values.scalars[scalar.cell.offset..][..scalar.cell.size]
            .copy_from_slice(bytemuck::bytes_of(&value));
        Ok(())
    }

    /// Keeps `new` in place of `buffer`, for all later replays. It drops the one that it held, and
    /// a parameter needs no more loans.
    pub fn replace<T: Pod, K: Kind>(
        &mut self,
        buffer: GraphBuffer<T>,
        new: Buffer<T, K>,
    ) -> Result<()> {
        new.storage.check_device("replace", &self.device)?;
        self.check_fits("replace", buffer.region, new.storage.size)?;
        self.slots[buffer.region.slot].source = Source::Kept(new.storage);
        Ok(())
    }

    /// The elements of a buffer that it keeps or shares, for other work to read.
    pub fn buffer<T: Pod>(&self, buffer: GraphBuffer<T>) -> Result<Slice<'_, T>> {
        let Region { graph, slot, bytes, .. } = buffer.region;
        self.id.check_owns("buffer", graph)?;
        match self.slots[slot].storage() {
            Some(storage) => Ok(Slice::of(storage, bytes)),
            None => self.slots[slot]
                .refuse("buffer", "is a parameter or a temporary, and exists only in a replay"),
        }
    }

    /// The elements of a buffer that it keeps, for other work to write.
    pub fn buffer_mut<T: Pod>(&mut self, buffer: GraphBuffer<T>) -> Result<SliceMut<'_, T>> {
        let elements = self.buffer(buffer)?;
        match self.slots[buffer.region.slot].source {
            Source::Kept(_) => Ok(SliceMut(elements)),
            _ => self.slots[buffer.region.slot]
                .refuse("buffer_mut", "is shared, so it can only be read"),
        }
    }

    /// The size of the block that holds all its temporaries.
    pub fn temporary_bytes(&self) -> u64 {
        self.temporaries.as_ref().map_or(0, |block| block.size)
    }

    /// Checks that memory of `size` bytes can take the place of `region`.
    #[inline]
    fn check_fits(&self, call: &'static str, region: Region, size: u64) -> Result<()> {
        self.id.check_owns(call, region.graph)?;
        let slot = &self.slots[region.slot];
        if let Source::Temporary { .. } = slot.source {
            slot.refuse(call, "is a temporary, which nothing can replace")
        } else if region.bytes.size() != slot.size {
            slot.refuse(call, "can be replaced only as a whole, not by way of a slice")
        } else if size != slot.size {
            let [wanted, given] = [slot.size, size].map(|bytes| bytes / region.element_size);
            let why = format!("has {wanted} elements, and its replacement {given}");
            Err(slot.error(ErrorKind::OutOfRange, call, &why))
        } else {
            Ok(())
        }
    }

    /// Binds each slot to its loan, or else to the buffer that the graph holds.
    #[inline]
    fn bind(&mut self, loans: &[Loan<'_>]) -> Result<()> {
        const CALL: &str = "replay";
        self.tracked.iter_mut().for_each(|(_, loan)| *loan = None);
        for (index, Loan { region, lent }) in loans.iter().enumerate() {
            lent.storage.check_device(CALL, &self.device)?;
            self.check_fits(CALL, *region, lent.bytes.size())?;
            let Some(used) = &self.slots[region.slot].used else { continue };
            if used.access == Access::Write && lent.access == Access::Read {
                return self.slots[region.slot].refuse(CALL, "is written; lend it with `lend_mut`");
            }
            let position = self.tracked.partition_point(|(slot, _)| *slot < region.slot);
            if self.tracked[position].1.replace(index).is_some() {
                return self.slots[region.slot].refuse(CALL, "is lent twice");
            }
        }
        for &(slot, loan) in &self.tracked {
            let Some(memory) = memory_of(&self.slots[slot], loan, loans) else {
                return self.slots[slot]
                    .refuse(CALL, "is a parameter, so each replay must lend it a buffer");
            };
            self.values.bindings[slot] =
                Binding { start: memory.place(), buffer: memory.storage.identity() };
        }
        Ok(())
    }
}

/// All the memory behind a slot.
#[inline]
fn memory_of<'a>(slot: &'a Slot, loan: Option<usize>, loans: &[Loan<'a>]) -> Option<BufferUse<'a>> {
    match loan {
        Some(index) => Some(loans[index].lent),
        None => Some(slot.storage()?.whole(Access::Read)),
    }
}

/// Graphs.
impl Queue {
    /// Submits all the steps of a graph of this device, as one operation. It is ordered with other
    /// work on its buffers as a launch is, and after the graph's earlier replays.
    ///
    /// `loans` has a buffer for each of the graph's parameters. It may also have one to use, this
    /// once, in place of a buffer that the graph holds.
    pub fn replay(&self, graph: &mut Graph, loans: &[Loan<'_>]) -> Result<()> {
        let (own, timeline) = (self.0.device(), &self.0.timeline);
        if graph.device != *own {
            let message = format!(
                "the graph belongs to {} and the queue to another device, {own}",
                graph.device
            );
            return Err(Error::new(ErrorKind::WrongDevice, "replay", message));
        }
        self.0.check_usable("replay")?;
        graph.bind(loans)?;
        if graph.reports_faults {
            graph.values.fault_report = Some(self.0.fault_report()?);
        }
        let Graph {
            variants,
            values,
            slots,
            tracked,
            temporaries,
            mailboxes,
            last_replay,
            label,
            ..
        } = graph;
        if variants.steps() == 0 {
            return Ok(());
        }
        if let Some(earlier) = last_replay {
            timeline.order_after(earlier)?;
        }
        let buffers = tracked.iter().filter_map(|&(slot, loan)| {
            let used = slots[slot].used.as_ref()?;
            Some(BufferUse {
                access: used.access,
                ..memory_of(&slots[slot], loan, loans)?.part(used.bytes)
            })
        });
        // Noted as a read, so that a replay which fails leaves the graph usable with other buffers.
        let uses = buffers.chain(temporaries.iter().map(|block| block.whole(Access::Read)));
        let before = timeline.submitted();
        let replayed = self.0.serving(mailboxes, || {
            // SAFETY: `bind` has checked every slot, their uses are tracked, and the queue is
            // ordered after the last replay. A written buffer is the graph's own or lent exclusively.
            self.track(uses, || unsafe { variants.replay(&self.0, values, label.as_ref()) })
        });
        // A replay that fails half way counts too.
        let last = replayed.as_ref().map_or_else(|_| timeline.submitted(), |seq| *seq);
        if last > before {
            *last_replay = Some(Fence::new(timeline, last));
        }
        replayed.map(drop)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} steps on {})", self.variants.steps(), self.device)
    }
}
