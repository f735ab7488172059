//! `offloadctl` lists and tests devices, runs programs with diagnostics, replays recorded launches
//! and simulates the pool. Each [`Command`] has a module with its `Options` and its `run`.

mod byte_size;
mod check;
mod devices;
mod failure;
mod libraries;
mod output;
mod replay;
mod run;
mod same_file;
mod simulate;
mod trace;

use clap::{CommandFactory, Parser};
use failure::Failure;
use output::{print, print_message};
use std::process::ExitCode;

/// Tools of the offload runtime
#[derive(Parser)]
#[command(name = "offloadctl", version)]
#[command(after_help = "Examples:
  offloadctl devices
  offloadctl check --device cuda:0
  offloadctl run --trace out.json --memory out.html -- ./solver

Exit status: 0 for success, 1 if a command ran and the answer is no, 2 if it could not run.")]
enum Command {
    Devices(devices::Options),
    Check(check::Options),
    #[command(hide = true)]
    OpenmpRegion(check::region::Options),
    Run(run::Options),
    Replay(replay::Options),
    Simulate(simulate::Options),
    /// Prints a script that completes offloadctl's arguments
    #[command(after_help = "Example:\n  source <(offloadctl completions bash)")]
    Completions {
        /// The shell that it is for
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "offloadctl", &mut script);
    print(String::from_utf8_lossy(&script))
}

fn main() -> ExitCode {
    let command = Command::parse();
    if !matches!(command, Command::Run(_)) {
        // If they were inherited from `offloadctl run`, this process would overwrite that run's files.
        for name in run::FILE_VARIABLES {
            // SAFETY: there is no other thread yet.
            unsafe { std::env::remove_var(name) };
        }
    }
    let result = match command {
        Command::Devices(options) => devices::run(&options),
        Command::Check(options) => check::run(&options),
        Command::OpenmpRegion(options) => check::region::run(&options),
        Command::Run(options) => run::run(&options),
        Command::Replay(options) => replay::run(&options),
        Command::Simulate(options) => simulate::run(&options),
        Command::Completions { shell } => completions(shell),
    };
    let (code, message) = match result {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Negative(message)) => (1, message),
        Err(Failure::BadInput(message)) => (2, message),
        Err(Failure::NotStarted(status, message)) => (status, message),
    };
    print_message(message);
    ExitCode::from(code)
}
