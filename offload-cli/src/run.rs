//! `offloadctl run`.

use crate::failure::Failure;
use crate::libraries::{self, SEARCH_PATH};
use crate::output::print_message;
use crate::same_file::is_same_file;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

pub const FILE_VARIABLES: [&str; 4] =
    ["OFFLOAD_TIMELINE", "OFFLOAD_MEMORY_REPORT", "OFFLOAD_ALLOCATIONS", "OFFLOAD_RECORD"];

/// Runs a program on offload's replacements for LLVM's libraries, with diagnostics if asked
///
/// The program takes this process's place, so it gets the signals, and its exit status is the
/// command's. The status is 127 if it is not found, and 126 if it cannot be started. The
/// diagnostics also work for Rust programs on offload-rt.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offloadctl run -- ./solver --size 100
  offloadctl run --trace out.json --memory out.html -- ./solver
  mpirun -n 4 offloadctl run --device-by-rank -- ./solver
  offloadctl run --record dot.rec --record-kernel dot --record-launches 3 -- ./solver")]
pub struct Options {
    /// Writes a timeline for ui.perfetto.dev
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
    /// Writes a page on the use of memory
    #[arg(long, value_name = "FILE.html")]
    memory: Option<PathBuf>,
    /// Writes the allocations, for `offloadctl simulate`
    #[arg(long, value_name = "FILE.csv")]
    allocations: Option<PathBuf>,
    /// Shows call stacks for bad frees, leaks and faults
    #[arg(long)]
    misuse: bool,
    /// Records a launch, for `offloadctl replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Counts only the launches of kernels whose names contain this
    #[arg(long, value_name = "TEXT", requires = "record")]
    record_kernel: Option<String>,
    /// Which launches to record, from 1; several get a numbered file each [default: 1]
    #[arg(long, value_name = "N[-M]", requires = "record", value_parser = parse_launches)]
    record_launches: Option<String>,
    /// Gives each MPI rank on a node an OpenMP default device of its own
    #[arg(long)]
    device_by_rank: bool,
    /// The folder of the libraries [default: lib, beside this program's folder]
    #[arg(long, value_name = "DIR")]
    libraries: Option<PathBuf>,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn parse_launches(text: &str) -> Result<String, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match [first, last].map(|number| number.trim().parse::<u64>()) {
        [Ok(first), Ok(last)] if (1..=last).contains(&first) => Ok(format!("{first}-{last}")),
        _ => Err("write a number from 1, or a range such as 3-5"),
    }
}

/// Finds out now, not after a long run, that a file cannot be written. It leaves the file as it is.
fn writable(path: &Path) -> io::Result<OsString> {
    match File::create_new(path) {
        Ok(_) => fs::remove_file(path)?,
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        Err(_) if path.is_file() || path.is_dir() => drop(File::options().append(true).open(path)?),
        Err(_) => {}
    }
    Ok(std::path::absolute(path)?.into())
}

/// Refuses an output that is also another, or a file that the command names or reads as its input.
fn check_apart(outputs: &[&PathBuf], command: &[OsString]) -> Result<(), Failure> {
    let inputs = command.iter().map(Path::new).chain([Path::new("/dev/stdin")]);
    for (index, output) in outputs.iter().enumerate() {
        let why = if outputs[..index].iter().any(|earlier| is_same_file(earlier, output)) {
            "two options name it"
        } else if inputs.clone().any(|input| input.exists() && is_same_file(input, output)) {
            "it is also the program, an argument or the input"
        } else {
            continue;
        };
        return Err(Failure::BadInput(format!("cannot write {}: {why}", output.display())));
    }
    Ok(())
}

fn diagnostics(options: &Options) -> Result<Vec<(&'static str, OsString)>, Failure> {
    let paths = [&options.trace, &options.memory, &options.allocations, &options.record];
    check_apart(&Vec::from_iter(paths.into_iter().flatten()), &options.command)?;
    let files = FILE_VARIABLES
        .into_iter()
        .zip(paths)
        .filter_map(|(name, path)| Some((name, path.as_ref()?)));
    let files = files.map(|(name, path)| match writable(path) {
        Ok(path) => Ok((name, path)),
        Err(why) => Err(Failure::BadInput(format!("cannot write {}: {why}", path.display()))),
    });
    let texts = [
        ("OFFLOAD_TRACK_ALLOCATION_TRACES", options.misuse.then_some("1")),
        ("OFFLOAD_RECORD_KERNEL", options.record_kernel.as_deref()),
        ("OFFLOAD_RECORD_LAUNCHES", options.record_launches.as_deref()),
    ];
    files
        .chain(texts.into_iter().filter_map(|(name, text)| Some(Ok((name, text?.into())))))
        .collect()
}

pub fn run(options: &Options) -> Result<(), Failure> {
    let (program, arguments) = (&options.command[0], &options.command[1..]);
    let mut variables = diagnostics(options)?;
    let folder = libraries::folder(options.libraries.as_deref());
    match folder.and_then(|folder| libraries::search_path(&folder)) {
        Ok(path) => variables.push((SEARCH_PATH, path)),
        // `cargo install` brings no libraries, but Rust programs can still be watched.
        Err(why) if options.libraries.is_none() && !variables.is_empty() => {
            print_message(format_args!("only Rust programs will be watched: {why}"));
        }
        Err(why) => return Err(Failure::BadInput(why)),
    }
    if options.device_by_rank {
        variables.push(("OFFLOAD_DEVICE_BY_RANK", "1".into()));
    }
    // So that one process of the run does not overwrite another's files.
    let began = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    variables.push(("OFFLOAD_RUN_BEGAN", began.to_string().into()));
    let error = Command::new(program).args(arguments).envs(variables).exec();
    let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
    Err(Failure::NotStarted(status, format!("cannot run {}: {error}", program.display())))
}
