//! `offloadctl run`.

use crate::Failure;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, iter};

const LIBRARY: &str = "libomptarget.so.22.1";
const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// Runs a program on offload's replacements for LLVM's libraries
///
/// The program takes this process's place, so it gets the signals, and its exit status is the
/// command's. The status is 127 if it is not found, and 126 if it cannot be started.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  offloadctl run -- ./solver --size 100")]
pub struct Options {
    /// The folder of the libraries [default: lib, beside this program's folder]
    #[arg(long, value_name = "DIR")]
    libraries: Option<PathBuf>,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

fn search_path(options: &Options) -> Result<OsString, Failure> {
    let installed = || Some(env::current_exe().ok()?.parent()?.parent()?.join("lib"));
    let folder = options.libraries.clone().or_else(installed).unwrap_or_default();
    let folder = std::path::absolute(&folder).unwrap_or(folder);
    let refuse = |why: &str| Failure::BadInput(format!("{} {why}", folder.display()));
    if !folder.join(LIBRARY).exists() {
        return Err(refuse(&format!(
            "has no {LIBRARY}; `cargo xtask dist` builds it, and --libraries names its folder"
        )));
    }
    // An empty entry would mean the working directory.
    let earlier = env::var_os(SEARCH_PATH).filter(|path| !path.is_empty());
    let all = iter::once(folder.clone()).chain(earlier.iter().flat_map(env::split_paths));
    env::join_paths(all).map_err(|_| refuse("holds a colon, so the loader cannot search it"))
}

pub fn run(options: &Options) -> Result<(), Failure> {
    let (program, arguments) = (&options.command[0], &options.command[1..]);
    let error =
        Command::new(program).args(arguments).env(SEARCH_PATH, search_path(options)?).exec();
    let status = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
    Err(Failure::NotStarted(status, format!("cannot run {}: {error}", program.display())))
}
