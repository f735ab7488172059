//! `offloadctl`. Results go to stdout and messages to stderr.

mod byte_size;
mod check;
mod devices;
mod replay;
mod run;
mod same_file;
mod simulate;
mod trace;

use clap::{CommandFactory, Parser};
use offload_rt::ErrorKind;
use std::fmt::Display;
use std::io::{self, Write};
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

/// How a command ended, other than well.
enum Failure {
    /// It ran, and the answer is no.
    Negative(String),
    /// It could not run.
    BadInput(String),
    /// Another program could not be started, with the status that a shell would give.
    NotStarted(u8, String),
}

impl From<offload_rt::Error> for Failure {
    fn from(error: offload_rt::Error) -> Self {
        match error.kind() {
            ErrorKind::Fault | ErrorKind::DeviceLost | ErrorKind::Driver => {
                Self::Negative(error.to_string())
            }
            _ => Self::BadInput(error.to_string()),
        }
    }
}

/// Writes a result. A reader that has gone away is no failure.
fn print(text: impl Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::BadInput(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "offloadctl: {message}");
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "offloadctl", &mut script);
    print(String::from_utf8_lossy(&script))
}

fn main() -> ExitCode {
    let command = Command::parse();
    if !matches!(command, Command::Run(_)) {
        // Left set after a run, they would have this program overwrite that one's files.
        for name in run::FILE_VARIABLES {
            // SAFETY: there is no other thread yet.
            unsafe { std::env::remove_var(name) };
        }
    }
    let result = match command {
        Command::Devices(options) => devices::run(&options),
        Command::Check(options) => check::run(&options),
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
    say(message);
    ExitCode::from(code)
}
