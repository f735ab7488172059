//! A `target` region: map, pass arguments, run, and unmap.

mod arguments;
mod launch;

use crate::abi::{CallingConvention, KernelArguments};
use crate::devices::{Code, Device, DeviceQueue, QueueIndex, RegionKernel, State, storage};
use crate::map::decide::Decision;
use crate::map::decode::{Clauses, decode};
use crate::map::transfer::{Plan, Wait};
use crate::map::{Action, Entries};
use crate::report::{Failure, Result, inform};
use crate::rpc::ServedLaunch;
use crate::table::PendingTransfers;
use crate::tool::Scope;
use crate::{loader, registry};
use arguments::{Resources, Words};
use launch::Launch;
use offload_rt::raw::Event;
use std::sync::Arc;
use std::time::Duration;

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
    event: Event,
    served: Option<ServedLaunch>,
    scope: Option<Box<Scope>>,
}

impl Execution {
    /// Maps the region's data and launches it. On a CPU the kernel is over on return.
    ///
    /// # Safety
    /// The arguments come unchanged from the compiler, for the region at `key`.
    #[inline(always)]
    unsafe fn start(
        &mut self,
        queue: DeviceQueue<'static>,
        key: usize,
        arguments: &KernelArguments,
        scope: Option<&Scope>,
    ) -> Result<Option<ServedLaunch>> {
        let device = queue.device;
        // SAFETY: the caller guarantees that the arguments come unchanged from the compiler.
        let (convention, entries) = unsafe {
            let convention = CallingConvention::of(arguments)?;
            (convention, Entries::new(convention.entry_count(arguments), arguments.lists))
        };
        let mut words = Words::new();
        let kernel = convention.list_arguments(&mut words, |words| match entries.is_empty() {
            true => find_kernel(device, &*loader::ready_state(device)?, key),
            false => self.map(queue, key, &entries, words, scope),
        })?;
        // SAFETY: the words are what the compiler has listed as this kernel's parameters.
        unsafe {
            match &kernel.code {
                Code::Cpu(kernel) => {
                    inform!(LAUNCHES, "device {} calls {}", device.number, kernel.name());
                    match scope {
                        None => kernel.call(convention, &words, arguments),
                        Some(scope) => report_call(scope, arguments, &|| {
                            kernel.call(convention, &words, arguments)
                        }),
                    }
                    .map(|()| None)
                }
                Code::Gpu(kernel) => Launch { queue, convention, arguments, words: &mut words }
                    .submit(kernel, &mut self.resources, scope),
            }
        }
    }

    /// The three steps of [`crate::map`], with the kernel's arguments decided beside the maps.
    #[inline]
    fn map(
        &mut self,
        queue: DeviceQueue<'static>,
        key: usize,
        entries: &Entries,
        words: &mut Words,
        scope: Option<&Scope>,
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
        self.uploads = unsafe { plan.carry_out(queue, state, Wait::Later, scope) }?;
        Ok(kernel)
    }

    /// # Safety
    /// The kernel is over, and the host's storage that the region mapped is still there.
    #[inline]
    unsafe fn end(&mut self, queue: DeviceQueue<'_>, scope: Option<&Scope>) -> Result<()> {
        if let Some(uploads) = self.uploads.take() {
            uploads.end();
        }
        let Resources { claims, blocks, reported } = &self.resources;
        if !claims.is_empty() {
            let mut state = queue.device.state();
            let mut plan = Plan::default();
            Decision::new(queue.device, &mut state.table, &mut plan).exit(claims);
            // SAFETY: the caller guarantees that the host's storage is still there.
            unsafe { plan.carry_out(queue, state, Wait::ForTransfers, scope) }?;
        }
        if let Some(scope) = scope {
            reported.iter().for_each(|(address, size)| scope.deletion(*address, *size, || ()));
        }
        if blocks.is_empty() {
            Ok(())
        } else {
            storage::free_own(queue.device, blocks.iter().copied())
        }
    }
}

/// libomp makes a CPU kernel's teams, one unless the region asks for more.
#[cold]
fn report_call(
    scope: &Scope,
    arguments: &KernelArguments,
    call: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let teams = arguments.requested_teams();
    scope.launch([teams, teams.max(1)], None, call)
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
pub(crate) unsafe fn run(
    device: &'static Device,
    key: usize,
    arguments: &KernelArguments,
    scope: Option<&Scope>,
) -> Result<()> {
    let (queue, mut execution) =
        (DeviceQueue::new(device, QueueIndex::of_thread)?, Execution::default());
    // SAFETY: the caller guarantees that the arguments are the compiler's. The kernel is over before `end`.
    unsafe {
        match execution.start(queue, key, arguments, scope)?.zip(queue.raw) {
            Some((served, gpu)) => served.wait(&gpu.event()?)?,
            None => queue.finish()?,
        }
        execution.end(queue, scope)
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
        scope: Option<Box<Scope>>,
    ) -> Result<Self> {
        let (queue, mut execution) =
            (DeviceQueue::new(device, QueueIndex::next)?, Execution::default());
        // SAFETY: the caller guarantees that the arguments are the compiler's.
        let served = unsafe { execution.start(queue, key, arguments, scope.as_deref()) }?;
        let event = queue.raw.expect("a GPU has queues").event()?;
        Ok(Self { queue, execution, event, served, scope })
    }

    /// Waits for the kernel for at most `timeout`, and says whether it is over.
    pub(crate) fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        let is_over = self.event.wait_timeout(timeout)?.is_complete();
        self.served.as_ref().filter(|_| !is_over).map_or(Ok(()), ServedLaunch::check)?;
        Ok(is_over)
    }

    /// Waits for the kernel, and then unmaps. Until now its data has stayed mapped for others too.
    ///
    /// # Safety
    /// The host's storage that the region mapped is still there.
    pub(crate) unsafe fn end(mut self) -> Result<()> {
        match self.served {
            Some(served) => served.wait(&self.event)?,
            None => self.event.wait()?,
        }
        // SAFETY: the kernel is over, and the caller guarantees that the host's storage is still there.
        unsafe { self.execution.end(self.queue, self.scope.as_deref()) }
    }
}
