//! A graph's steps as commands, and as the back end's graphs for the last few sets of values.

use super::step::{Step, Values};
use crate::Result;
use crate::raw::{self, CompiledGraph, KeepLoaded};
use offload_hal::{CommandList, Seq};
use std::sync::Arc;

/// Enough for buffers that take turns, and for a few replays with new scalars to be in flight.
const MOST_VARIANTS: usize = 4;

pub(super) struct Variants {
    steps: Vec<Step>,
    /// In the order of their last replays, which is also the order in which those end.
    compiled: Vec<(Values, CompiledGraph)>,
    /// The back end has said that it has no form of its own for these steps.
    is_plain: bool,
    list: CommandList,
    /// What `list` was made for. It counts only while the list is not empty.
    listed: Values,
    /// The list before it, for its storage.
    spare_list: CommandList,
    modules: Arc<[KeepLoaded]>,
}

impl Variants {
    /// `modules` holds the kernels of the steps.
    pub(super) fn new(steps: Vec<Step>, modules: Vec<KeepLoaded>) -> Self {
        let (compiled, list, listed, spare_list) = Default::default();
        Self { steps, compiled, is_plain: false, list, listed, spare_list, modules: modules.into() }
    }

    #[inline]
    pub(super) fn steps(&self) -> usize {
        self.steps.len()
    }

    /// Submits the steps as one operation.
    ///
    /// # Safety
    /// - There are steps, and `values` binds each slot that they use to live memory of its size.
    /// - The queue is ordered after the graph's earlier replays, and nothing races with this one.
    #[inline]
    pub(super) unsafe fn replay(
        &mut self,
        queue: &raw::Queue,
        values: &Values,
        label: Option<&Arc<str>>,
    ) -> Result<Seq> {
        if let Some(index) = self.compiled.iter().rposition(|(known, _)| known == values) {
            self.compiled[index..].rotate_left(1);
        } else {
            self.make_list(values)?;
            // SAFETY: the steps were checked when they were recorded, and the caller vouches for `values`.
            if !unsafe { self.compile(queue.device(), values) }? {
                // SAFETY: checked steps make valid commands, and the caller rules races out.
                return unsafe { queue.replay_list(&self.list, label) };
            }
        }
        let (_, graph) = self.compiled.last_mut().expect("one was found or made");
        // SAFETY: the graph was made for these values, and the caller has ordered the queue.
        let replayed = unsafe { queue.replay(graph, label) };
        if replayed.is_err() {
            // It would be out of order otherwise, and its back end may have refused it for good.
            self.compiled.pop();
        }
        replayed
    }

    /// Only the steps whose values have changed are checked and laid out again.
    fn make_list(&mut self, values: &Values) -> Result<()> {
        if !self.list.is_empty() && self.listed == *values {
            return Ok(());
        }
        self.spare_list.clear();
        for (index, step) in self.steps.iter().enumerate() {
            match self.list.get(index).filter(|_| !step.differs(&self.listed, values)) {
                Some(unchanged) => self.spare_list.push(unchanged),
                None => (step.emit)(&step.operands, values, &mut self.spare_list)?,
            }
        }
        std::mem::swap(&mut self.list, &mut self.spare_list);
        self.listed.copy_from(values);
        Ok(())
    }

    /// Puts a graph of the list last in `compiled`, and says whether it could. It never waits: while
    /// all variants are in flight, the list does the job.
    ///
    /// # Safety
    /// The list was made for `values`, and its commands are valid.
    #[inline(never)]
    unsafe fn compile(&mut self, device: &raw::Device, values: &Values) -> Result<bool> {
        let is_full = self.compiled.len() == MOST_VARIANTS;
        if self.is_plain || is_full && !self.compiled[0].1.is_idle() {
            return Ok(false);
        }
        let mut known = Values::default();
        if is_full {
            let mut oldest;
            (known, oldest) = self.compiled.remove(0);
            let commands = self.list.iter().enumerate();
            let changes = commands.filter(|(index, _)| self.steps[*index].differs(&known, values));
            // SAFETY: it is idle, and other values change only a step's places and bytes.
            if unsafe { oldest.update(changes) }? {
                known.copy_from(values);
                self.compiled.push((known, oldest));
                return Ok(true);
            }
        }
        // SAFETY: the caller guarantees that the commands are valid, and steps make no other kinds
        // than a back end compiles.
        let graph = unsafe { CompiledGraph::new(device, &self.list, &self.modules) }?;
        self.is_plain = graph.is_none();
        known.copy_from(values);
        self.compiled.extend(graph.map(|graph| (known, graph)));
        Ok(!self.is_plain)
    }
}
