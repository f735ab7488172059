//! `offloadctl simulate`: the real pool, over a backing that only counts.

use crate::trace::{self, Block};
use crate::{Failure, byte_size, print};
use offload_mem::{Address, CountingBacking, MAX_ALLOCATION_BYTES, Pool, PoolOptions};
use serde::Serialize;
use std::path::PathBuf;
use std::sync::Arc;

/// What GPU drivers align allocations to.
const ALIGN: u64 = 256;
/// The pool's lookup map grows with the live bytes.
const MAX_LIVE_BYTES: u128 = 4 * MAX_ALLOCATION_BYTES as u128;

/// Replays an allocation trace through the pool, to size a device for a workload
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offloadctl simulate trace.csv
  offloadctl simulate trace.csv --budget 24GiB --json

Exit status: 0 if the trace ran, 1 if the budget could not be kept, 2 for bad input.")]
pub struct Options {
    /// A CSV file with the columns lower, upper and size, or - for standard input
    trace: PathBuf,
    /// How the pool gets its memory
    #[arg(long, default_value = "virtual")]
    backing: Backing,
    /// The most that the pool may hold: bytes, or a size such as 24GiB
    #[arg(long, value_name = "BYTES", value_parser = byte_size::parse)]
    budget: Option<u64>,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Backing {
    /// Extents mapped into a range of addresses
    Virtual,
    /// Separate chunks
    Chunked,
}

#[derive(Serialize)]
struct Outcome {
    version: u32,
    backing: Backing,
    budget_bytes: Option<u64>,
    allocations: usize,
    /// Of the whole trace, even if the run stopped early.
    peak_live_bytes: u64,
    peak_reserved_bytes: u64,
    backing_calls: u64,
    completed: bool,
    failed_line: Option<u64>,
}

/// In this order at equal times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Action {
    Free,
    Allocate,
}

/// Each step with its block's index, in the order that they happen.
fn schedule(blocks: &[Block]) -> Vec<(Action, usize)> {
    let living = blocks.iter().enumerate().filter(|(_, block)| block.lower < block.upper);
    let mut steps: Vec<_> = living
        .flat_map(|(at, block)| {
            [(block.lower, Action::Allocate, at), (block.upper, Action::Free, at)]
        })
        .collect();
    steps.sort_unstable();
    steps.into_iter().map(|(_, action, index)| (action, index)).collect()
}

fn peak_live(blocks: &[Block], steps: &[(Action, usize)]) -> Result<u64, String> {
    let (mut live, mut peak) = (0, 0);
    for &(action, index) in steps {
        let Block { size, line, .. } = blocks[index];
        live =
            if action == Action::Free { live - u128::from(size) } else { live + u128::from(size) };
        peak = live.max(peak);
        if size > MAX_ALLOCATION_BYTES || live > MAX_LIVE_BYTES {
            return Err(format!(
                "line {line}: past the limits of 4 TiB for a block and 16 TiB in all"
            ));
        }
    }
    Ok(peak as u64)
}

pub fn run(options: &Options) -> Result<(), Failure> {
    let located = |cause: String| format!("{}: {cause}", options.trace.display());
    let blocks = trace::read(&options.trace)
        .map_err(|error| Failure::BadInput(located(error.to_string())))?;
    let steps = schedule(&blocks);
    let peak_live_bytes =
        peak_live(&blocks, &steps).map_err(|cause| Failure::BadInput(located(cause)))?;

    let backing = Arc::new(CountingBacking::new());
    let settings = options.budget.into_iter().fold(PoolOptions::new(), PoolOptions::budget);
    let pool = match options.backing {
        Backing::Virtual => Pool::with_virtual_memory(Arc::clone(&backing), settings),
        Backing::Chunked => Pool::with_chunks(Arc::clone(&backing), settings),
    };
    let mut addresses = vec![Address(0); blocks.len()];
    let failure = steps.into_iter().find_map(|(action, index)| {
        let Block { size, line, .. } = blocks[index];
        let result = match action {
            Action::Allocate => pool
                .allocate(size, ALIGN)
                .map(|at| addresses[index] = at)
                .map_err(|e| e.to_string()),
            Action::Free => pool.free(addresses[index]).map_err(|error| error.to_string()),
        };
        result.err().map(|cause| (line, cause))
    });

    let outcome = Outcome {
        version: 1,
        backing: options.backing,
        budget_bytes: options.budget,
        allocations: blocks.len(),
        peak_live_bytes,
        peak_reserved_bytes: backing.counts().peak_held_bytes,
        backing_calls: backing.counts().calls,
        completed: failure.is_none(),
        failed_line: failure.as_ref().map(|(line, _)| *line),
    };
    print(&match options.json {
        true => serde_json::to_string_pretty(&outcome).expect("it holds only numbers and names"),
        false => outcome.to_text(),
    })?;
    failure.map_or(Ok(()), |(line, cause)| {
        Err(Failure::Negative(located(format!("line {line}: {cause}"))))
    })
}

impl Outcome {
    fn to_text(&self) -> String {
        let (live, reserved) = (self.peak_live_bytes, self.peak_reserved_bytes);
        let remark = match self.failed_line {
            Some(line) => format!(", until line {line} did not fit"),
            None if live > 0 => format!(", {:.3} × live", reserved as f64 / live as f64),
            None => String::new(),
        };
        format!(
            "allocations    {}\npeak live      {}\npeak reserved  {}{remark}\nbacking calls  {}",
            self.allocations,
            byte_size::describe(live),
            byte_size::describe(reserved),
            self.backing_calls
        )
    }
}
