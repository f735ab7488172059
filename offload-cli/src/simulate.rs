//! `offloadctl simulate`: the real pool, over a backing that only counts.

use crate::byte_size;
use crate::failure::Failure;
use crate::output::print;
use crate::same_file::is_same_file;
use crate::trace::{self, Block};
use offload_diagnostics::{Axis, ExtentChange, Ledger, Observed, memory_page, write_atomically};
use offload_mem::{Address, CountingBacking, MAX_ALLOCATION_BYTES, Pool, PoolOptions};
use offload_rt::hal::lock;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// What GPU drivers align allocations to.
const ALIGN: u64 = 256;
/// The pool's lookup map grows with the live bytes.
const MAX_LIVE_BYTES: u128 = 4 * MAX_ALLOCATION_BYTES as u128;

const MAX_PASSES: i64 = 10_000;

/// Replays an allocation trace through the pool, to size a device for a workload
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offloadctl simulate trace.csv
  offloadctl simulate trace.csv --passes 30
  offloadctl simulate trace.csv --budget 24GiB --json
  offloadctl simulate trace.csv --html memory.html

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
    /// How many times to replay the trace on one pool
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=MAX_PASSES))]
    passes: u32,
    /// Also writes a page on the use of memory
    #[arg(long, value_name = "FILE.html")]
    html: Option<PathBuf>,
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
    passes: u32,
    allocations: usize,
    /// Of the whole trace, even if the run stopped early.
    peak_live_bytes: u64,
    peak_reserved_bytes: u64,
    backing_calls: u64,
    last_pass_calls: u64,
    completed: bool,
    failed_line: Option<u64>,
    failed_pass: Option<u32>,
}

/// At equal times, frees come before allocations.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Action {
    Free,
    Allocate,
}

/// The pool's history and the number of steps so far, if a page is wanted.
#[derive(Clone)]
struct History(Option<Arc<Mutex<(Ledger, u64)>>>);

impl History {
    fn into_observer(self) -> impl Fn(ExtentChange) {
        move |extent| {
            let Some(history) = &self.0 else { return };
            let (ledger, step) = &mut *lock(history);
            ledger.note_extent(*step, extent);
        }
    }

    fn note(&self, action: Action, block: &Block, Address(address): Address) {
        let Some(history) = &self.0 else { return };
        let (ledger, step) = &mut *lock(history);
        if action == Action::Free {
            ledger.free(*step, address, None);
        } else {
            ledger.issue(*step, address, block.size, None);
            let label =
                block.label.as_deref().map_or_else(|| format!("line {}", block.line), Into::into);
            ledger.set_label(address, &label);
        }
        *step += 1;
    }

    fn write_page(&self, trace: &Path, path: &Path) -> Result<(), Failure> {
        let pools = Vec::from_iter(
            self.0.iter().map(|history| lock(history).0.summarise("the simulated pool")),
        );
        let page = memory_page(
            &trace.file_name().unwrap_or_default().to_string_lossy(),
            Axis::Steps,
            &pools,
        );
        write_atomically(path, |file| file.write_all(page.as_bytes()))
            .map_err(|why| Failure::BadInput(format!("cannot write {}: {why}", path.display())))
    }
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
    let source =
        if options.trace == Path::new("-") { Path::new("/dev/stdin") } else { &options.trace };
    if let Some(page) =
        options.html.as_ref().filter(|page| source.exists() && is_same_file(source, page))
    {
        let cause =
            format!("--html {} would overwrite the trace; name another file", page.display());
        return Err(Failure::BadInput(located(cause)));
    }
    let blocks = trace::read(&options.trace)
        .map_err(|error| Failure::BadInput(located(error.to_string())))?;
    let steps = schedule(&blocks);
    let peak_live_bytes =
        peak_live(&blocks, &steps).map_err(|cause| Failure::BadInput(located(cause)))?;

    let backing = Arc::new(CountingBacking::new());
    let history = History(options.html.as_ref().map(|_| Arc::default()));
    let observed = Observed::new(Arc::clone(&backing), history.clone().into_observer());
    let mut settings = PoolOptions::new();
    if let Some(budget) = options.budget {
        settings = settings.budget(budget);
    }
    let pool = match options.backing {
        Backing::Virtual => Pool::with_virtual_memory(observed, settings),
        Backing::Chunked => Pool::with_chunks(observed, settings),
    };
    let mut addresses = vec![Address(0); blocks.len()];
    let mut take_step = |&(action, index): &(Action, usize)| {
        let (block, address) = (&blocks[index], &mut addresses[index]);
        let result = match action {
            Action::Allocate => {
                pool.allocate(block.size, ALIGN).map(|at| *address = at).map_err(|e| e.to_string())
            }
            Action::Free => pool.free(*address).map_err(|error| error.to_string()),
        };
        result
            .map(|()| history.note(action, block, *address))
            .err()
            .map(|cause| (block.line, cause))
    };
    let (mut pass, mut earlier_calls, mut failure) = (0, 0, None);
    while pass < options.passes && failure.is_none() {
        pass += 1;
        earlier_calls = backing.counts().calls;
        failure = steps.iter().find_map(&mut take_step);
    }
    if let Some(path) = &options.html {
        history.write_page(&options.trace, path)?;
    }

    let outcome = Outcome {
        version: 1,
        backing: options.backing,
        budget_bytes: options.budget,
        passes: options.passes,
        allocations: blocks.len(),
        peak_live_bytes,
        peak_reserved_bytes: backing.counts().peak_held_bytes,
        backing_calls: backing.counts().calls,
        last_pass_calls: backing.counts().calls - earlier_calls,
        completed: failure.is_none(),
        failed_line: failure.as_ref().map(|(line, _)| *line),
        failed_pass: failure.as_ref().map(|_| pass),
    };
    print(match options.json {
        true => serde_json::to_string_pretty(&outcome).expect("it holds only numbers and names"),
        false => outcome.to_text(),
    })?;
    match failure {
        Some((line, cause)) => Err(Failure::Negative(located(format!("line {line}: {cause}")))),
        None => Ok(()),
    }
}

impl Outcome {
    fn to_text(&self) -> String {
        let (live, reserved) = (self.peak_live_bytes, self.peak_reserved_bytes);
        let remark = match self.failed_line.zip(self.failed_pass) {
            Some((line, 1)) => format!(", until line {line} did not fit"),
            Some((line, pass)) => format!(", until line {line} did not fit in pass {pass}"),
            None if live > 0 => format!(", {:.3} × live", reserved as f64 / live as f64),
            None => String::new(),
        };
        let lately = match self.passes {
            1 => String::new(),
            _ => format!(", {} in the last pass", self.last_pass_calls),
        };
        format!(
            "allocations    {}\npeak live      {}\npeak reserved  {}{remark}\nbacking calls  {}{lately}",
            self.allocations,
            byte_size::describe(live),
            byte_size::describe(reserved),
            self.backing_calls
        )
    }
}
