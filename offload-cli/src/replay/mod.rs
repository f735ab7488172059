//! `offloadctl replay`.

mod addresses;
mod launch;

use crate::failure::Failure;
use crate::output::print;
use launch::{Difference, Replay};
use offload_diagnostics::{ByteSize, Recording};
use offload_ir::stored::Stored;
use offload_rt::{Geometry, raw};
use serde_json::json;
use std::path::PathBuf;

/// Runs a recorded launch again, checks its output and times it
///
/// This runs the code in the file, so replay only what you would run as a program.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offloadctl run --record saxpy.rec --record-kernel saxpy -- ./solver
  offloadctl replay saxpy.rec
  offloadctl replay saxpy.rec --grid 512 --block 128 --repeat 100

Exit status: 0 if the output is as recorded, 1 if it differs or the kernel fails, 2 if it cannot be replayed.")]
pub struct Options {
    /// A file from `offloadctl run --record`
    recording: PathBuf,
    /// BACKEND or BACKEND:INDEX [default: the recorded back end's best]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    /// Blocks, in place of the recorded ones
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_shape)]
    grid: Option<[u32; 3]>,
    /// Threads of a block, in place of the recorded ones
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_shape)]
    block: Option<[u32; 3]>,
    /// Bytes of dynamic block memory, in place of the recorded ones
    #[arg(long, value_name = "BYTES")]
    block_memory: Option<u32>,
    /// How many runs are timed, after the one that is checked
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    repeat: u32,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

fn parse_shape(text: &str) -> Result<[u32; 3], &'static str> {
    const FORM: &str = "write one to three numbers above zero, such as 256 or 16,16";
    let mut shape = [1; 3];
    for (axis, count) in text.split([',', 'x']).enumerate() {
        *shape.get_mut(axis).ok_or(FORM)? =
            count.trim().parse().ok().filter(|it| *it > 0).ok_or(FORM)?;
    }
    Ok(shape)
}

fn describe(difference: Option<&Difference>) -> String {
    match difference {
        None => "not checked: the recorded launch failed or never ended".into(),
        Some(Difference { first: None, .. }) => "as recorded".into(),
        Some(Difference { bytes, first: Some(first) }) => {
            format!("differs in {bytes} byte(s), first at {first:#x}")
        }
    }
}

pub fn run(options: &Options) -> Result<(), Failure> {
    let refuse = |why: String| Failure::BadInput(format!("{}: {why}", options.recording.display()));
    let it = Recording::open(&options.recording).map_err(|why| refuse(why.to_string()))?;
    let recorded = Geometry::new(it.grid, it.block).with_block_memory(it.block_memory);
    let geometry =
        Geometry::new(options.grid.unwrap_or(it.grid), options.block.unwrap_or(it.block))
            .with_block_memory(options.block_memory.unwrap_or(it.block_memory));
    if it.is_plain_call && geometry != recorded {
        return Err(refuse("its kernel is one call on the CPU, so it has no geometry".into()));
    }
    let is_interpreted = Stored::is_in(&it.image);
    if is_interpreted && geometry != recorded {
        return Err(refuse("its kernel is written in Rust, which fixes its geometry".into()));
    }
    let backend = it.device.split(':').next().unwrap_or_default();
    let device = raw::Context::new().device(options.device.as_deref().unwrap_or(backend))?;
    // SAFETY: the user has asked for the file's code to be run.
    let replay = unsafe { Replay::new(&device, &it, geometry) }.map_err(|why| {
        refuse(format!(
            "it is from {:?} ({:?}), and {device} cannot replay it: {why}",
            it.device, it.architecture
        ))
    })?;

    replay.run()?;
    let difference = it.has_output.then(|| replay.compare()).transpose()?;
    let mut times = (0..options.repeat).map(|_| replay.run()).collect::<Result<Vec<_>, _>>()?;
    times.sort_unstable();
    let (least, median) = (times[0], times[times.len() / 2]);
    let bytes: u64 = it.regions.iter().map(|region| region.before.len() as u64).sum();
    print(if options.json {
        let report = json!({
            "version": 1,
            "kernel": it.kernel,
            "device": device.to_string(),
            "grid": geometry.grid,
            "block": geometry.block,
            "block_memory": geometry.block_memory,
            "memory_bytes": bytes,
            "differing_bytes": difference.as_ref().map(|difference| difference.bytes),
            "interpreted": is_interpreted,
            "runs": options.repeat,
            "median_seconds": median.as_secs_f64(),
            "least_seconds": least.as_secs_f64(),
        });
        format!("{report:#}")
    } else {
        format!(
            "kernel    {} on {device}\ngeometry  {:?} blocks of {:?}\nmemory    {} in {} block(s)\n\
             output    {}\ntime      {median:.1?}, the median of {}; {least:.1?} at best{}",
            it.kernel.escape_debug(),
            geometry.grid,
            geometry.block,
            ByteSize(bytes),
            it.regions.len(),
            describe(difference.as_ref()),
            options.repeat,
            if is_interpreted { "; interpreted, so far slower than in its program" } else { "" }
        )
    })?;
    match difference.filter(|difference| difference.bytes > 0) {
        Some(difference) => {
            Err(Failure::Negative(format!("the output {}", describe(Some(&difference)))))
        }
        None => Ok(()),
    }
}
