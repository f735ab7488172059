//! Declaring a graph's buffers and scalars, and recording its copies and fills.

use super::handles::{Cell, GraphId, Operand, Region};
use super::slot::{Slot, Source};
use super::step::{Binding, Emit, Step, Values};
use super::temporaries;
use super::variants::Variants;
use super::{Graph, GraphArgument, GraphBuffer, GraphScalar};
use crate::pitched::{Located, extent_of};
use crate::raw::{self, KeepLoaded};
use crate::storage::Storage;
use crate::transfer::same_len;
use crate::{
    Buffer, Device, Error, ErrorKind, Kind, Mailbox, MemoryKind, Pitch, Pod, Queue, Result, Scalar,
};
use offload_hal::{Command, CommandList, Extent, PitchedCopy, PitchedFill};
use offload_queue::{Access, ByteRange};
use std::alloc::Layout;
use std::panic::Location;
use std::{fmt, sync::Arc};

/// Records the steps of a [`Graph`]. Nothing runs until the graph is replayed.
///
/// Each step is checked as a queue would check it. A step that is refused leaves no trace.
#[must_use]
pub struct GraphBuilder {
    pub(super) device: raw::Device,
    id: GraphId,
    label: Option<Arc<str>>,
    slots: Vec<Slot>,
    values: Values,
    steps: Vec<Step>,
    pub(super) modules: Vec<KeepLoaded>,
    pub(super) mailboxes: Vec<Mailbox>,
    pub(super) reports_faults: bool,
}

impl Device {
    /// Starts recording a graph, for any queue of this device to replay.
    pub fn graph(&self) -> GraphBuilder {
        GraphBuilder {
            device: self.raw().clone(),
            id: GraphId::fresh(),
            label: None,
            slots: Vec::new(),
            values: Values::default(),
            steps: Vec::new(),
            modules: Vec::new(),
            mailboxes: Vec::new(),
            reports_faults: false,
        }
    }
}

/// Buffers and scalars.
impl GraphBuilder {
    /// Gives the graph a buffer to read and write. [`Graph::buffer`] and [`Graph::buffer_mut`] lend
    /// it to other work.
    #[track_caller]
    pub fn keep<T: Pod, K: Kind>(&mut self, buffer: Buffer<T, K>) -> Result<GraphBuffer<T>> {
        buffer.storage.check_device("keep", &self.device)?;
        Ok(GraphBuffer::new(self.add_slot::<T>(buffer.storage.size, Source::Kept(buffer.storage))))
    }

    /// Has the graph keep a buffer alive that it only reads, and that others may read too.
    #[track_caller]
    pub fn share<T: Pod, K: Kind>(&mut self, buffer: &Arc<Buffer<T, K>>) -> Result<GraphBuffer<T>> {
        buffer.storage.check_device("share", &self.device)?;
        Ok(GraphBuffer::new(
            self.add_slot::<T>(buffer.storage.size, Source::Shared(buffer.clone())),
        ))
    }

    /// Declares `len` elements that each replay [lends](GraphBuffer::lend) the graph.
    #[track_caller]
    pub fn parameter<T: Pod>(&mut self, len: usize) -> Result<GraphBuffer<T>> {
        Ok(GraphBuffer::new(
            self.add_slot::<T>(size_of_array::<T>("parameter", len)?, Source::Parameter),
        ))
    }

    /// Declares `len` elements of device memory that last from the first step that uses them to the
    /// last. Before and after, other temporaries may use that memory, so the elements hold arbitrary
    /// values until a step writes them. A step that only reads cannot be the first.
    #[track_caller]
    pub fn temporary<T: Pod>(&mut self, len: usize) -> Result<GraphBuffer<T>> {
        let size = size_of_array::<T>("temporary", len)?;
        Ok(GraphBuffer::new(
            self.add_slot::<T>(size, Source::Temporary { align: align_of::<T>() as u64 }),
        ))
    }

    /// Declares a value that can be [set](Graph::set) between replays.
    pub fn scalar<T: Pod>(&mut self, value: T) -> GraphScalar<T> {
        let cell = Cell { graph: self.id, offset: self.values.scalars.len(), size: size_of::<T>() };
        self.values.scalars.extend_from_slice(bytemuck::bytes_of(&value));
        GraphScalar::new(cell)
    }

    /// Names the graph in errors and in the timeline.
    pub fn set_label(&mut self, label: &str) {
        self.label = Some(label.into());
    }

    /// Memory for a launch's environment.
    pub(super) fn add_temporary(&mut self, size: u64, align: u64) -> Region {
        self.add_slot::<u8>(size, Source::Temporary { align })
    }

    #[track_caller]
    fn add_slot<T>(&mut self, size: u64, source: Source) -> Region {
        self.slots.push(Slot { source, size, declared_at: Location::caller(), used: None });
        self.values.bindings.push(Binding::none());
        Region {
            graph: self.id,
            slot: self.slots.len() - 1,
            bytes: ByteRange::new(0, size),
            element_size: size_of::<T>() as u64,
        }
    }
}

fn size_of_array<T>(call: &'static str, len: usize) -> Result<u64> {
    let why = match Layout::array::<T>(len) {
        Ok(layout) if size_of::<T>() > 0 => return Ok(layout.size() as u64),
        Ok(_) => "a buffer's elements cannot be zero-sized".into(),
        Err(_) => format!("{len} elements are more than any buffer holds"),
    };
    Err(Error::new(ErrorKind::InvalidArgument, call, why))
}

/// Steps.
impl GraphBuilder {
    /// Records a [copy](Queue::copy). The two may be parts of one buffer that do not overlap.
    pub fn copy<T: Pod>(&mut self, to: GraphBuffer<T>, from: GraphBuffer<T>) -> Result<()> {
        same_len("copy", to.len(), from.len())?;
        self.copy_pitched(to, Pitch::PACKED, from, Pitch::PACKED, [to.len()])
    }

    /// Records a [copy of a box](Queue::copy_pitched). The boxes may lie in one buffer, if they
    /// share no element.
    pub fn copy_pitched<T: Pod, const N: usize>(
        &mut self,
        to: GraphBuffer<T>,
        to_pitch: Pitch,
        from: GraphBuffer<T>,
        from_pitch: Pitch,
        extent: [usize; N],
    ) -> Result<()> {
        let (to, to_pitch) = locate(("copy", "target"), to, to_pitch, extent)?;
        let (from, from_pitch) = locate(("copy", "source"), from, from_pitch, extent)?;
        let extent = extent_of::<T, N>(extent);
        let operands =
            vec![Operand::Buffer(to, Access::Write, 0), Operand::Buffer(from, Access::Read, 0)];
        self.check_operands("copy", &operands)?;
        if to.slot == from.slot {
            raw::check_apart(
                "copy",
                (to.bytes.start, to_pitch),
                (from.bytes.start, from_pitch),
                extent,
            )?;
        }
        if !extent.is_empty() {
            self.add_step(operands, move |_, values, list| {
                let (to, from) = (values.place(to).into(), values.place(from).into());
                let copy = PitchedCopy::new((to, to_pitch), (from, from_pitch), extent);
                list.push(Command::copy_rows(&copy.simplified()));
                Ok(())
            });
        }
        Ok(())
    }

    /// Records a [fill](Queue::fill) with a value, or with a scalar of the graph.
    pub fn fill<T: Pod>(
        &mut self,
        to: GraphBuffer<T>,
        value: impl GraphArgument<Scalar<T>>,
    ) -> Result<()> {
        self.fill_pitched(to, Pitch::PACKED, [to.len()], value)
    }

    /// Records a [fill of a box](Queue::fill_pitched) with a value, or with a scalar of the graph.
    pub fn fill_pitched<T: Pod, const N: usize>(
        &mut self,
        to: GraphBuffer<T>,
        pitch: Pitch,
        extent: [usize; N],
        value: impl GraphArgument<Scalar<T>>,
    ) -> Result<()> {
        let (to, pitch) = locate(("fill", "target"), to, pitch, extent)?;
        self.fill_rows((to, pitch), extent_of::<T, N>(extent), value.to_operand())
    }

    pub(super) fn fill_rows(
        &mut self,
        (to, pitch): (Region, raw::Pitch),
        extent: Extent,
        value: Operand,
    ) -> Result<()> {
        let operands = vec![value, Operand::Buffer(to, Access::Write, 0)];
        self.check_operands("fill", &operands)?;
        if !extent.is_empty() {
            self.add_step(operands, move |operands, values, list| {
                let rows = PitchedFill { to: values.place(to), pitch, extent };
                list.push(Command::fill_rows(&rows.simplified(), values.bytes(&operands[0])));
                Ok(())
            });
        }
        Ok(())
    }

    /// Takes the temporaries from the device's pool, and ends the recording.
    pub fn finish(self) -> Result<Graph> {
        let Self { device, id, label, slots, mut values, steps, modules, mailboxes, .. } = self;
        let placement = temporaries::place(&slots, steps.len())?;
        let temporaries = (placement.size > 0)
            .then(|| zeroed(&device, placement.size, placement.align))
            .transpose()?;
        if let Some(block) = &temporaries {
            for (slot, offset) in placement.offsets {
                values.bindings[slot].start = block.start.advance(offset);
            }
        }
        let is_tracked =
            |slot: &Slot| slot.used.is_some() && !matches!(slot.source, Source::Temporary { .. });
        let tracked = (0..slots.len()).filter(|index| is_tracked(&slots[*index]));
        Ok(Graph {
            id,
            label,
            variants: Variants::new(steps, modules),
            values,
            tracked: tracked.map(|index| (index, None)).collect(),
            slots,
            temporaries,
            mailboxes,
            reports_faults: self.reports_faults,
            last_replay: None,
            device,
        })
    }

    /// Checks that the operands are this graph's, and that their slots allow their access.
    pub(super) fn check_operands(&self, call: &'static str, operands: &[Operand]) -> Result<()> {
        for operand in operands {
            let (region, access) = match *operand {
                Operand::Constant(_) => continue,
                Operand::Scalar(cell) => {
                    self.id.check_owns(call, cell.graph)?;
                    continue;
                }
                Operand::Buffer(region, access, _) => (region, access),
            };
            self.id.check_owns(call, region.graph)?;
            let slot @ Slot { source, used, .. } = &self.slots[region.slot];
            match (source, access) {
                (Source::Shared(_), Access::Write) => {
                    return slot.refuse(call, "is shared, so it can only be read");
                }
                (Source::Temporary { .. }, Access::Read)
                    if used.is_none() && region.bytes.size() > 0 =>
                {
                    return slot.refuse(call, "is a temporary that no step has written yet");
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The values so far. No slot is bound in them.
    pub(super) fn values(&self) -> &Values {
        &self.values
    }

    /// The operands must have been [checked](Self::check_operands).
    pub(super) fn add_step(
        &mut self,
        operands: Vec<Operand>,
        emit: impl Fn(&[Operand], &Values, &mut CommandList) -> Result<()> + Send + Sync + 'static,
    ) {
        for operand in &operands {
            if let Operand::Buffer(Region { slot, bytes, .. }, access, _) = *operand
                && bytes.size() > 0
            {
                self.slots[slot].note_use(self.steps.len(), bytes, access);
            }
        }
        self.steps.push(Step { operands, emit: Box::new(emit) as Box<Emit> });
    }
}

/// The part of a buffer from a box's first byte to its last, and the box's pitch in bytes.
fn locate<T: Pod, const N: usize>(
    names: (&'static str, &str),
    buffer: GraphBuffer<T>,
    pitch: Pitch,
    extent: [usize; N],
) -> Result<(Region, raw::Pitch)> {
    let Located { bytes, pitch } = pitch.locate::<T, N>(names, buffer.len(), extent)?;
    Ok((buffer.region.part(bytes), pitch))
}

/// Zeroed once, so that a step which reads too early sees nothing that another buffer left there.
fn zeroed(device: &raw::Device, size: u64, align: u64) -> Result<Storage> {
    let unit = Layout::from_size_align(1, align as usize).expect("it is the alignment of a type");
    let block = Storage::new(device, None, MemoryKind::Device, unit, size as usize)?;
    match block.start.host.filter(|_| device.properties().unified_memory) {
        // SAFETY: the block is new, idle, mapped and `size` long.
        Some(mapped) => unsafe { mapped.as_ptr().write_bytes(0, size as usize) },
        None => Queue::from(device.queue()?).fill_use(block.whole(Access::Write), &[0])?,
    }
    Ok(block)
}

impl fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GraphBuilder({} steps on {})", self.steps.len(), self.device)
    }
}
