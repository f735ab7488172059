//! A `target` region: map, pass arguments, run, and unmap.

mod arguments;

use crate::abi::KernelArguments;
use crate::devices::{Code, Device, DeviceQueue, QueueIndex, RegionKernel, State, storage};
use crate::map::decide::Decision;
use crate::map::decode::{Clauses, decode};
use crate::map::transfer::{Plan, Wait};
use crate::map::{Action, Entries};
use crate::report::{Failure, Result, inform};
use crate::table::PendingTransfers;
use crate::{loader, registry};
use arguments::{Resources, Words};
use offload_rt::raw::{Event, Holder};
use std::sync::Arc;

/// The first argument of a kernel that needs no launch environment.
const NO_ENVIRONMENT: u64 = u64::MAX;

/// One execution of a region.
#[derive(Default)]
struct Execution {
    resources: Resources,
    uploads: Option<Arc<PendingTransfers>>,
}

/// A `nowait` region on a GPU, whose kernel may be running.
pub(crate) struct NowaitRegion {
    queue: DeviceQueue<'static>,
    execution: Execution,
    pub(crate) event: Event,
}

impl Execution {
    /// Maps the region's data and launches it. On a CPU the kernel is over on return.
    ///
    /// # Safety
    /// The arguments come unchanged from the compiler, for the region at `key`.
    #[inline]
    unsafe fn start(
        &mut self,
        queue: DeviceQueue<'_>,
        key: usize,
        arguments: &KernelArguments,
    ) -> Result<()> {
        let device = queue.device;
        // SAFETY: the caller guarantees that the lists come unchanged from the compiler.
        let entries = unsafe { Entries::new(arguments.count, arguments.lists) };
        let mut words = Words::new();
        if arguments.version >= KernelArguments::VERSION {
            words.push(NO_ENVIRONMENT);
        }
        let kernel = if entries.is_empty() {
            find_kernel(device, &*loader::ready_state(device)?, key)?
        } else {
            self.map(queue, key, &entries, &mut words)?
        };
        // SAFETY: the words are what the compiler has listed as this kernel's parameters.
        unsafe {
            match &kernel.code {
                Code::Cpu(kernel) => {
                    inform!(LAUNCHES, "device {} calls {}", device.number, kernel.name());
                    kernel.call(&words, arguments)
                }
                Code::Gpu(kernel) => {
                    let reduction_bytes = kernel.reduction_bytes();
                    if reduction_bytes > 0 && arguments.version >= KernelArguments::VERSION {
                        words[0] =
                            self.resources.make_launch_environment(queue, reduction_bytes)?;
                    }
                    let gpu = queue.raw.expect("a GPU has queues");
                    kernel.launch(gpu, device.family, device.number, arguments, &words)
                }
            }
        }
    }

    /// The three steps of [`crate::map`], with the kernel's arguments decided beside the maps.
    #[inline]
    fn map(
        &mut self,
        queue: DeviceQueue<'_>,
        key: usize,
        entries: &Entries,
        words: &mut Words,
    ) -> Result<Arc<RegionKernel>> {
        let mut clauses = Clauses::default();
        decode(Action::Enter, queue.device, entries, &mut clauses)?;

        let mut state = loader::ready_state(queue.device)?;
        let mut plan = Plan::default();
        let kernel = find_kernel(queue.device, &state, key)?;
        let mut decision = Decision::new(queue.device, &mut state.table, &mut plan);
        decision.enter(&clauses, &mut self.resources.claims)?;
        self.resources.pass_arguments(&mut decision, entries, words)?;

        // SAFETY: the plan's host ranges are the region's list items, which the program keeps valid.
        self.uploads = unsafe { plan.carry_out(queue, state, Wait::Later) }?;
        Ok(kernel)
    }

    /// # Safety
    /// The kernel is over, and the host's storage that the region mapped is still there.
    #[inline]
    unsafe fn end(&mut self, queue: DeviceQueue<'_>) -> Result<()> {
        if let Some(uploads) = self.uploads.take() {
            uploads.end();
        }
        let Resources { claims, blocks } = &self.resources;
        if !claims.is_empty() {
            let mut state = queue.device.state();
            let mut plan = Plan::default();
            Decision::new(queue.device, &mut state.table, &mut plan).exit(claims);
            // SAFETY: the caller guarantees that the host's storage is still there.
            unsafe { plan.carry_out(queue, state, Wait::ForTransfers) }?;
        }
        blocks.iter().try_for_each(|block| storage::free(queue.device, Holder::Runtime, *block))
    }
}

#[inline]
fn find_kernel(device: &Device, state: &State, key: usize) -> Result<Arc<RegionKernel>> {
    state.kernels.get(&key).cloned().ok_or_else(|| no_image(device, key))
}

#[cold]
fn no_image(Device { selector, properties, .. }: &Device, key: usize) -> Failure {
    let architecture = &properties.architecture;
    let kernel = registry::name_at(key).unwrap_or_else(|| "for the region".into());
    Failure::new(format_args!(
        "no image for {selector}, which is {architecture}, has the kernel {kernel}"
    ))
}

/// Runs a region to its end.
///
/// # Safety
/// The arguments come unchanged from the compiler, for the region at `key`.
#[inline]
pub(crate) unsafe fn run(device: &Device, key: usize, arguments: &KernelArguments) -> Result<()> {
    let (queue, mut execution) =
        (DeviceQueue::new(device, QueueIndex::of_thread)?, Execution::default());
    // SAFETY: the caller guarantees that the arguments are the compiler's. The kernel is over before `end`.
    unsafe {
        execution.start(queue, key, arguments)?;
        queue.finish()?;
        execution.end(queue)
    }
}

impl NowaitRegion {
    /// Maps the region's data, and launches its kernel on `device`, which is a GPU.
    ///
    /// # Safety
    /// The arguments come unchanged from the compiler, for the region at `key`.
    pub(crate) unsafe fn start(
        device: &'static Device,
        key: usize,
        arguments: &KernelArguments,
    ) -> Result<Self> {
        let (queue, mut execution) =
            (DeviceQueue::new(device, QueueIndex::next)?, Execution::default());
        // SAFETY: the caller guarantees that the arguments are the compiler's.
        unsafe { execution.start(queue, key, arguments) }?;
        Ok(Self { event: queue.raw.expect("a GPU has queues").event()?, queue, execution })
    }

    /// Waits for the kernel, and then unmaps. Until now its data has stayed mapped for others too.
    ///
    /// # Safety
    /// The host's storage that the region mapped is still there.
    pub(crate) unsafe fn end(mut self) -> Result<()> {
        self.event.wait()?;
        // SAFETY: the kernel is over, and the caller guarantees that the host's storage is still there.
        unsafe { self.execution.end(self.queue) }
    }
}
