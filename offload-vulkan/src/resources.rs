//! What commands need that a driver may refuse: pipelines, and scratch memory.

use crate::gpu::Gpu;
use crate::scratch::{Scratch, ScratchSlice};
use ash::vk;
use offload_hal::Result;
use std::collections::VecDeque;

/// Preparing a command adds to these lists, and encoding it takes the same entries in the same order.
#[derive(Default)]
pub(crate) struct Resources {
    pipelines: VecDeque<vk::Pipeline>,
    slices: VecDeque<ScratchSlice>,
    pub(crate) scratch: Scratch,
}

impl Resources {
    /// Runs `prepare`, and takes back the entries that it added if it fails.
    #[inline]
    pub(crate) fn all_or_none(
        &mut self,
        prepare: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (pipelines, slices) = (self.pipelines.len(), self.slices.len());
        let prepared = prepare(self);
        if prepared.is_err() {
            self.pipelines.truncate(pipelines);
            self.slices.truncate(slices);
        }
        prepared
    }

    #[inline]
    pub(crate) fn add_pipeline(&mut self, pipeline: vk::Pipeline) {
        self.pipelines.push_back(pipeline);
    }

    /// Adds a slice of up to a page, for the caller to fill.
    pub(crate) fn add_slice(&mut self, gpu: &Gpu, size: usize) -> Result<&mut [u8]> {
        let (slice, bytes) = self.scratch.allocate(gpu, size)?;
        self.slices.push_back(slice);
        Ok(bytes)
    }

    pub(crate) fn next_pipeline(&mut self) -> vk::Pipeline {
        self.pipelines.pop_front().expect("the command was prepared")
    }

    pub(crate) fn next_slice(&mut self) -> ScratchSlice {
        self.slices.pop_front().expect("the command was prepared")
    }

    /// # Safety
    /// No unfinished work reads the scratch memory.
    pub(crate) unsafe fn clear(&mut self) {
        self.pipelines.clear();
        self.slices.clear();
        // SAFETY: the caller guarantees that nothing reads it any more.
        unsafe { self.scratch.clear() };
    }
}
