//! A `target` region: map, pass arguments, run, and unmap.

use crate::abi::{KernelArguments, MapType};
use crate::clauses::{Clauses, Item, Items};
use crate::device::{Device, Lane};
use crate::gpu::{self, KernelEnvironment};
use crate::mapping::{Claims, Turn};
use crate::report::{Failure, Result, inform};
use crate::transfer::{Direction, Latch, Plan, Port, Then};
use offload_rt::MemoryKind;
use offload_rt::raw::{Convention, DevicePtr, Event, Kernel, Module};
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock};

/// The first argument of a kernel that needs no launch environment.
const NO_ENVIRONMENT: u64 = u64::MAX;
/// A private copy is as aligned as the original, up to this.
const MAX_ALIGNMENT: usize = 4096;

pub(crate) struct Region {
    pub(crate) unit: u64,
    module: Module,
    name: String,
    /// Looked up at first use, when a driver may also load it.
    kernel: OnceLock<Kernel>,
    environment: Option<KernelEnvironment>,
}

/// What a region has taken, until its kernel is over.
#[derive(Default)]
pub(crate) struct Run {
    claims: Claims,
    blocks: SmallVec<[DevicePtr; 4]>,
    uploads: Option<Arc<Latch>>,
}

/// A `nowait` region on a GPU, whose kernel may be running.
pub(crate) struct Unfinished {
    port: Port<'static>,
    run: Run,
    pub(crate) event: Event,
}

type Words = SmallVec<[u64; 24]>;

impl Region {
    pub(crate) fn new(
        unit: u64,
        module: &Module,
        name: String,
        environment: Option<KernelEnvironment>,
    ) -> Self {
        Self { unit, module: module.clone(), name, kernel: OnceLock::new(), environment }
    }

    #[inline]
    fn kernel(&self, device: &Device) -> Result<&Kernel> {
        if let Some(kernel) = self.kernel.get() {
            return Ok(kernel);
        }
        let convention = if device.is_cpu() { Convention::PlainCall } else { Convention::Grid };
        let kernel = self.module.kernel(&self.name, convention)?;
        Ok(self.kernel.get_or_init(|| kernel))
    }
}

impl Run {
    /// Maps the region's data and launches it. On a CPU the kernel is over on return.
    ///
    /// # Safety
    /// The arguments are a compiler's for the region at `key`.
    #[inline]
    unsafe fn start(
        &mut self,
        port: Port<'_>,
        key: usize,
        arguments: &KernelArguments,
    ) -> Result<()> {
        let (device, mut items) = (port.device, Items::new());
        // SAFETY: the caller's contract.
        let clauses = unsafe { Clauses::new(arguments.count, arguments.lists) };
        clauses.expand(&mut items)?;
        let mut state = device.ready_state()?;
        let region = state.regions.get(&key).cloned().ok_or_else(|| {
            let Device { selector, properties, .. } = device;
            Failure::new(format_args!(
                "the region has no image for {selector}, which is {}",
                properties.architecture
            ))
        })?;
        let mut words = Words::new();
        if arguments.version >= KernelArguments::VERSION {
            words.push(NO_ENVIRONMENT);
        }
        // SAFETY: the caller's contract.
        unsafe {
            if clauses.len() > 0 {
                let mut plan = Plan::default();
                let mut turn = Turn::new(device, &mut state.table, &mut plan);
                turn.enter(&items, &mut self.claims)?;
                self.pass_arguments(&mut turn, &clauses, &mut words)?;
                self.uploads = plan.carry_out(port, state, Then::Launch)?;
            } else {
                drop(state);
            }
            let kernel = region.kernel(device)?;
            if port.queue.is_some() {
                return gpu::launch(
                    port,
                    kernel,
                    region.environment,
                    arguments,
                    &mut words,
                    &mut self.blocks,
                );
            }
            inform!(LAUNCHES, "device {} calls {}", device.number, region.name);
            Ok(kernel.call(&words)?)
        }
    }

    /// # Safety
    /// The clauses are a compiler's.
    #[inline]
    unsafe fn pass_arguments(
        &mut self,
        turn: &mut Turn<'_>,
        clauses: &Clauses,
        words: &mut Words,
    ) -> Result<()> {
        // The last parameter and its index, for the captures that follow a lambda.
        let mut lambda = None;
        for (index, item) in clauses.iter().enumerate() {
            if !item.kind.has(MapType::PARAMETER) {
                if item.kind.is_capture() {
                    let parent = lambda.filter(|(at, _, _)| item.kind.parent() == Some(*at));
                    parent
                        .into_iter()
                        .for_each(|(_, parent, word)| redirect_capture(turn, &item, &parent, word));
                }
                continue;
            }
            // SAFETY: the caller's contract.
            let word = unsafe {
                match item.kind {
                    kind if kind.has(MapType::LITERAL) => item.base as u64,
                    kind if kind.has(MapType::PRIVATE) => self.make_private(turn, &item)?,
                    _ => turn.translate(item.origin(), &item.range()),
                }
            };
            lambda = Some((index, item, word));
            words.push(word);
        }
        Ok(())
    }

    /// # Safety
    /// The item is a compiler's.
    unsafe fn make_private(&mut self, turn: &mut Turn<'_>, item: &Item) -> Result<u64> {
        let is_pointer = item.kind.has(MapType::ATTACH);
        let start = if is_pointer { item.base } else { item.begin };
        let align = 1 << (start | MAX_ALIGNMENT).trailing_zeros();
        let block = turn.device.open()?.allocate(MemoryKind::Device, item.size as u64, align);
        let block =
            block.map_err(|why| item.refuse(format_args!("cannot be made private: {why}")))?;
        self.blocks.push(block);
        if is_pointer || item.kind.has(MapType::TO) {
            turn.plan.copy_bytes(Direction::ToDevice, start..start + item.size, block.0);
        }
        if is_pointer && item.size >= 8 {
            // SAFETY: the caller's contract.
            let value = turn.translate(unsafe { item.origin() }, &(item.begin..item.begin));
            turn.plan.write_word(block.0, value);
        }
        Ok(block.0.wrapping_add(item.base.wrapping_sub(start) as u64))
    }

    /// # Safety
    /// The kernel is over, and the host's storage that the region mapped is still there.
    #[inline]
    unsafe fn end(&mut self, port: Port<'_>) -> Result<()> {
        self.uploads.take().inspect(|uploads| uploads.end());
        // SAFETY: the caller's contract, and no buffer owns the blocks.
        unsafe {
            if !self.claims.is_empty() {
                let (mut state, mut plan) = (port.device.state(), Plan::default());
                Turn::new(port.device, &mut state.table, &mut plan).exit(&self.claims);
                plan.carry_out(port, state, Then::Return)?;
            }
            self.blocks.iter().try_for_each(|block| Ok(port.device.open()?.free(*block)?))
        }
    }
}

/// Makes the device's copy of a lambda, at `word`, refer to the device's copy of what it captured.
fn redirect_capture(turn: &mut Turn<'_>, capture: &Item, lambda: &Item, word: u64) {
    let Some(target) = turn.table.matching(&capture.range()) else { return };
    let (value, field) =
        (turn.table[target].translate(capture.begin), capture.base..capture.base + 8);
    if lambda.kind.has(MapType::PRIVATE) {
        turn.plan
            .write_word(word.wrapping_add(capture.base.wrapping_sub(lambda.base) as u64), value);
    } else if let Some(holder) = turn.table.containing(&field) {
        turn.attach(holder, field, value);
    }
}

/// Runs a region to its end.
///
/// # Safety
/// The arguments are a compiler's for the region at `key`.
#[inline]
pub(crate) unsafe fn run(device: &Device, key: usize, arguments: &KernelArguments) -> Result<()> {
    let (port, mut run) = (Port::new(device, Lane::of_thread)?, Run::default());
    // SAFETY: the caller's contract, and the kernel is waited for in between.
    unsafe {
        run.start(port, key, arguments)?;
        port.finish()?;
        run.end(port)
    }
}

impl Unfinished {
    /// # Safety
    /// As [`run`], on a GPU.
    pub(crate) unsafe fn start(
        device: &'static Device,
        key: usize,
        arguments: &KernelArguments,
    ) -> Result<Self> {
        let (port, mut run) = (Port::new(device, Lane::next)?, Run::default());
        // SAFETY: the caller's contract.
        unsafe { run.start(port, key, arguments) }?;
        Ok(Self { event: port.queue.expect("a GPU has queues").event()?, port, run })
    }

    /// Waits for the kernel, and then unmaps. Until now its data has stayed mapped for others too.
    ///
    /// # Safety
    /// The host's storage that the region mapped is still there.
    pub(crate) unsafe fn end(mut self) -> Result<()> {
        self.event.wait()?;
        // SAFETY: the caller's contract, and the kernel is over.
        unsafe { self.run.end(self.port) }
    }
}
