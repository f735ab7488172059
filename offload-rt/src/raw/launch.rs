//! Running a kernel: in a queue, or as a plain call on the calling thread.

use super::capture::Capture;
use super::{Kernel, Queue};
use crate::diagnostics::{DeviceWatch, event};
use offload_hal::{ArgumentPack, Arguments, Command, Geometry, Result, Seq};
use offload_queue::{Operation, Pace};
use smallvec::SmallVec;
use std::time::Instant;

/// Kernels.
impl Queue {
    /// Launches a kernel.
    ///
    /// # Safety
    /// The geometry and arguments meet the kernel's own conditions, and nothing races with it.
    #[inline]
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the geometry and the arguments.
        unsafe { self.launch_at(Pace::RunAhead, kernel, geometry, arguments) }.map(drop)
    }

    /// Launches a kernel and waits for it. On the CPU it runs on the calling thread.
    ///
    /// # Safety
    /// As [`launch`](Self::launch).
    #[inline]
    pub unsafe fn run(
        &self,
        kernel: &Kernel,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the geometry and the arguments.
        let seq = unsafe { self.launch_at(Pace::Wait, kernel, geometry, arguments) }?;
        self.timeline.wait_as_promised(seq)
    }

    /// # Safety
    /// As [`launch`](Self::launch).
    #[inline]
    pub(crate) unsafe fn launch_at(
        &self,
        pace: Pace,
        kernel: &Kernel,
        geometry: &Geometry,
        arguments: Arguments<'_>,
    ) -> Result<Seq> {
        kernel.check_launch(self.device(), geometry, arguments)?;
        if pace == Pace::Wait {
            // Checked this late, so that it sees the queue's waits for the buffers' other users.
            self.timeline.check_can_wait("run")?;
        }
        if geometry.grid.contains(&0) {
            return Ok(Seq(0));
        }
        event!(
            queue = self.id().number(),
            kernel = kernel.name(),
            blocks = geometry.blocks(),
            "launch"
        );
        let capture =
            self.device().is_watched().then(|| Capture::begin(kernel, geometry, arguments, false));
        let command = Command::Launch { kernel: kernel.info().handle, geometry, arguments };
        // SAFETY: the launch is within the limits, the caller vouches for its arguments, and the
        // module outlives submitted work.
        let seq = unsafe { self.timeline.submit(&command, Some(&kernel.name), pace) };
        if let Some(Some(capture)) = capture {
            capture.end(|| self.timeline.wait(seq.clone()?));
        }
        seq
    }
}

impl Kernel {
    /// Runs a [plain call](offload_hal::Convention::PlainCall) on the calling thread, outside any queue.
    ///
    /// # Safety
    /// The kernel takes these words, nothing races with it, and no shutdown begins meanwhile.
    #[inline]
    pub unsafe fn call(&self, words: &[u64]) -> Result<()> {
        // SAFETY: the caller's guarantees are those of `call_as`.
        unsafe { self.call_as(words, None) }
    }

    /// Like [`call`](Self::call), for a function whose one parameter is an array with the address
    /// of each word.
    ///
    /// # Safety
    /// As [`call`](Self::call). The kernel only reads the words.
    #[inline]
    pub unsafe fn call_with_array(&self, words: &[u64]) -> Result<()> {
        let addresses = SmallVec::<[&u64; 24]>::from_iter(words);
        // SAFETY: the array leads to the words, and the caller guarantees the rest.
        unsafe { self.call_as(words, Some(addresses.as_ptr().expose_provenance() as u64)) }
    }

    /// # Safety
    /// The kernel takes the words, or else `array`. Nothing races with it, and no shutdown begins.
    #[inline(always)]
    unsafe fn call_as(&self, words: &[u64], array: Option<u64>) -> Result<()> {
        self.device().backend().guards.acquire.check("call")?;
        event!(kernel = &*self.name, device = %self.device(), "call");
        let passed = array.as_ref().map_or(words, std::slice::from_ref);
        // SAFETY: the module is loaded, and the caller guarantees that the kernel takes these words.
        let call = || unsafe { self.device().state.hal().call(self.info().handle, passed) };
        match &self.device().state.watch {
            Some(watch) => self.call_watched(watch, words, array.is_some(), &call),
            None => call(),
        }
    }

    #[cold]
    fn call_watched(
        &self,
        watch: &DeviceWatch,
        words: &[u64],
        takes_array: bool,
        call: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let (mut pack, geometry) = (ArgumentPack::new(), Geometry::linear(1, 1));
        for word in words {
            pack.push_word(*word);
        }
        let capture = Capture::begin(self, &geometry, pack.arguments(), takes_array);
        let (since, result) = (Instant::now(), call());
        let (kernel, arguments) = (self.info().handle, pack.arguments());
        let launch = Command::Launch { kernel, geometry: &geometry, arguments };
        watch.note_direct_work(|| Operation::Command(&launch, Some(&self.name)).summary(), since);
        if let Some(capture) = capture {
            capture.end(|| result.clone());
        }
        result
    }
}
