//! Launching kernels on buffers.

use crate::kernel::{Bound, Declaration, UntypedSignature};
#[cfg(feature = "kernels")]
use crate::kernel::{Generated, Surroundings};
use crate::{Arguments, BufferUse, Geometry, Kernel, Launch, Parameters, Queue, Result, raw};
use offload_hal::{ArgumentPack, Seq};
use offload_queue::Pace;

/// Kernels.
impl Queue {
    /// Launches `kernel` over a number of items, or a [`Launch`] with a geometry of your own. It
    /// checks the buffers' lengths and the geometry against the kernel's signature.
    #[inline]
    pub fn launch<'a, P: Parameters>(
        &self,
        kernel: &Kernel<P>,
        launch: impl Into<Launch<'a>>,
        arguments: impl Arguments<P>,
    ) -> Result<()> {
        submit_typed(self, Pace::RunAhead, kernel, launch.into(), arguments).map(drop)
    }

    /// Launches and waits. On the CPU the kernel runs on the calling thread, and on its stack.
    #[inline]
    pub fn run<'a, P: Parameters>(
        &self,
        kernel: &Kernel<P>,
        launch: impl Into<Launch<'a>>,
        arguments: impl Arguments<P>,
    ) -> Result<()> {
        let seq = submit_typed(self, Pace::Wait, kernel, launch.into(), arguments)?;
        self.0.timeline.wait_as_promised(seq)
    }

    /// Launches a kernel that has no signature, such as one that follows stored pointers.
    ///
    /// # Safety
    /// The geometry and arguments meet the kernel's own conditions, and `uses` names every buffer
    /// that it reads or writes.
    pub unsafe fn launch_raw(
        &self,
        kernel: &raw::Kernel,
        geometry: &Geometry,
        arguments: raw::Arguments<'_>,
        uses: &[BufferUse<'_>],
    ) -> Result<()> {
        uses.iter().try_for_each(|used| self.check_owner("launch", *used))?;
        // SAFETY: the caller vouches for the geometry and the arguments, and the uses are tracked.
        let submit = || unsafe { self.0.launch_at(Pace::RunAhead, kernel, geometry, arguments) };
        self.track(uses.iter().copied(), submit).map(drop)
    }
}

#[inline]
fn submit_typed<P: Parameters>(
    queue: &Queue,
    pace: Pace,
    kernel: &Kernel<P>,
    launch: Launch<'_>,
    arguments: impl Arguments<P>,
) -> Result<Seq> {
    let (raw, arguments) = (kernel.raw(), arguments.bind_all());
    match kernel.declaration() {
        Declaration::Signature(it) => submit(queue, pace, raw, it, launch, arguments.as_ref()),
        #[cfg(feature = "kernels")]
        Declaration::Generated(it) => {
            submit_generated(queue, pace, raw, it, launch, arguments.as_ref())
        }
    }
}

/// The buffers among the arguments, once they are known to be the device's.
#[inline(always)]
fn own_buffers<'a>(
    queue: &Queue,
    arguments: &[Bound<'a>],
) -> Result<impl Iterator<Item = BufferUse<'a>> + Clone> {
    let uses = arguments.iter().filter_map(|argument| match argument {
        Bound::Buffer { used, .. } => Some(*used),
        Bound::Scalar(_) => None,
    });
    uses.clone().try_for_each(|used| queue.check_owner("launch", used)).map(|()| uses)
}

/// Checks a launch against its signature, and submits it. It is not generic, so that all kernels
/// share its code.
fn submit(
    queue: &Queue,
    pace: Pace,
    kernel: &raw::Kernel,
    signature: &UntypedSignature,
    launch: Launch<'_>,
    arguments: &[Bound<'_>],
) -> Result<Seq> {
    let uses = own_buffers(queue, arguments)?;
    let mut pack = ArgumentPack::new();
    signature.check_lengths(kernel, launch.items, arguments)?;
    let mut geometry = signature.geometry(kernel, &launch)?;
    let mut provisions = None;
    if let Some(asked) = signature.environment(kernel, &launch, &mut geometry)? {
        provisions.insert(queue.0.provide(kernel, &mut geometry, asked)?).push_to(&mut pack);
    }
    signature.pack(launch.items, arguments, &mut pack);
    // SAFETY: the signature allows this launch, and its buffers are tracked.
    queue.track(uses, || unsafe { queue.0.launch_at(pace, kernel, &geometry, pack.arguments()) })
}

/// Like [`submit`], for a kernel that is written in Rust.
#[cfg(feature = "kernels")]
fn submit_generated(
    queue: &Queue,
    pace: Pace,
    kernel: &raw::Kernel,
    generated: &Generated,
    launch: Launch<'_>,
    arguments: &[Bound<'_>],
) -> Result<Seq> {
    let uses = own_buffers(queue, arguments)?;
    let (grid, mut geometry) = generated.plan(kernel, &launch)?;
    generated.check_lengths(kernel, &grid, arguments)?;
    let provide = |asked| queue.0.provide(kernel, &mut geometry, asked);
    let provisions = generated.environment().map(provide).transpose()?;
    let reduction = provisions.as_ref().map_or(raw::DevicePtr::NULL, raw::Provisions::reduction);
    let report = generated.reports_faults().then(|| queue.0.fault_report()).transpose()?;
    queue.track(uses, || {
        // Made only now, since the queue's waits for other queues take numbers too.
        let report = report.map(|report| report.for_next_operation(&queue.0));
        let mut pack = ArgumentPack::new();
        generated.pack(grid, Surroundings { reduction, report }, arguments, &mut pack);
        // SAFETY: the buffers cover the grid and are tracked, and the kernel checks all else itself.
        unsafe { queue.0.launch_at(pace, kernel, &geometry, pack.arguments()) }
    })
}
