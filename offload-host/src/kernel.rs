//! Running one kernel.

use crate::plain_call;
use crate::team::{Effort, Team};
use crossbeam_utils::CachePadded;
use offload_hal::{
    BlockRange, Dependant, Geometry, HostKernel, KernelHandle, Result, holding_up, run_user_code,
};
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Work shorter than this is over before a sleeping helper could join it.
const WORTH_WAKING: Duration = Duration::from_micros(20);
/// Work shorter than this gains less from a helper that is awake than handing it over costs.
const WORTH_SHARING: Duration = Duration::from_micros(3);

pub(crate) type GridFunction = unsafe extern "C" fn(*const BlockRange, *const u8);

pub(crate) enum Code {
    Rust(HostKernel),
    Grid(GridFunction),
    Plain(plain_call::Function),
}

pub(crate) struct Kernel {
    name: String,
    pub(crate) code: Code,
    /// Picoseconds of one core that a block took last time. Only an estimate, hence Relaxed.
    /// Padded, since each launch writes it while a submitter reads `code`.
    block_cost: CachePadded<AtomicU64>,
}

/// The unit of a block's memory, which gives it its alignment.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

thread_local! {
    static BLOCK_MEMORY: Cell<Vec<CacheLine>> = const { Cell::new(Vec::new()) };
}

/// # Safety
/// The handle's module is loaded for as long as the reference is used.
#[inline]
pub(crate) unsafe fn kernel_of<'a>(handle: KernelHandle) -> &'a Kernel {
    // SAFETY: a handle is the address of a kernel that its module owns.
    unsafe { &*std::ptr::with_exposed_provenance(handle.0 as usize) }
}

impl Kernel {
    pub(crate) fn new(name: &str, code: Code) -> Self {
        Self { name: name.into(), code, block_cost: AtomicU64::new(u64::MAX).into() }
    }

    /// Whether a launch is expected to be worth several cores.
    #[inline]
    pub(crate) fn is_long(&self, geometry: &Geometry) -> bool {
        geometry.blocks() > 1 && self.takes_longer_than(geometry, WORTH_WAKING)
    }

    #[inline]
    fn takes_longer_than(&self, geometry: &Geometry, time: Duration) -> bool {
        let picoseconds = self.block_cost.load(Relaxed).saturating_mul(geometry.blocks());
        picoseconds / 1000 > time.as_nanos() as u64
    }

    /// Whether the calling thread may give blocks to helpers.
    #[inline]
    fn may_be_shared(&self) -> bool {
        match self.code {
            Code::Grid(_) => true,
            Code::Plain(_) => false,
            Code::Rust(ref kernel) if kernel.is_self_contained() => true,
            // A closure that used rayon on a helper would wait for a thread of the pool, while all
            // of those may be waiting for this launch.
            Code::Rust(_) => rayon_core::current_thread_index().is_none(),
        }
    }

    /// # Safety
    /// The arguments meet the kernel's own conditions.
    pub(crate) unsafe fn run(
        &self,
        team: &Arc<Team>,
        geometry: &Geometry,
        arguments: &[u8],
        queue: Dependant,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the arguments, and the ranges below cover the grid once.
        let run =
            |blocks| holding_up(queue, || unsafe { self.run_blocks(geometry, blocks, arguments) });
        let blocks = geometry.blocks();
        if blocks == 1 || team.threads() == 1 || !self.may_be_shared() {
            return run(0..blocks);
        }

        let (start, worth) =
            (Instant::now(), if team.is_awake() { WORTH_SHARING } else { WORTH_WAKING });
        // Cost may depend on the data, so a launch that should be short is timed on a sample first.
        let sampled = if self.takes_longer_than(geometry, worth) { 0 } else { blocks.div_ceil(8) };
        let is_short =
            sampled > 0 && run(0..sampled).map(|()| start.elapsed() < WORTH_WAKING / 2)?;
        let Effort { units, time } = match is_short {
            true => {
                run(sampled..blocks).map(|()| Effort { units: blocks, time: start.elapsed() })?
            }
            false => team.spread(sampled..blocks, &run)?,
        };
        if let Some(cost) = (time.as_nanos() as u64).saturating_mul(1000).checked_div(units) {
            self.block_cost.store(cost, Relaxed);
        }
        Ok(())
    }

    /// # Safety
    /// The arguments meet the kernel's own conditions, and no other call of this launch has `blocks`.
    #[inline]
    unsafe fn run_blocks(
        &self,
        geometry: &Geometry,
        blocks: Range<u64>,
        arguments: &[u8],
    ) -> Result<()> {
        let mut scratch = Vec::new();
        if geometry.block_memory > 0 {
            scratch = BLOCK_MEMORY.try_with(Cell::take).unwrap_or_default();
            let lines = (geometry.block_memory as usize).div_ceil(size_of::<CacheLine>());
            scratch.resize(scratch.len().max(lines), CacheLine([0; 64]));
        }
        let range = BlockRange::new(geometry, blocks, scratch.as_mut_ptr().cast());
        let mut outcome = Ok(());
        // SAFETY: the caller vouches for the arguments, and the module for each function's convention.
        let result = run_user_code("kernel", || unsafe {
            match &self.code {
                Code::Rust(kernel) => outcome = kernel.call(&range, arguments),
                Code::Grid(function) => function(&range, arguments.as_ptr()),
                Code::Plain(function) => plain_call::call(*function, arguments),
            }
        });
        if geometry.block_memory > 0 {
            let _ = BLOCK_MEMORY.try_with(|kept| kept.set(scratch));
        }
        result.map_err(|error| error.with_note(format_args!("the kernel is {}", self.name)))?;
        outcome
    }
}
