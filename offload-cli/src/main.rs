//! `offloadctl`. Results go to stdout and messages to stderr.

mod byte_size;
mod run;
mod simulate;
mod trace;

use clap::Parser;
use std::io::{self, Write};
use std::process::ExitCode;

/// Tools of the offload runtime.
#[derive(Parser)]
#[command(name = "offloadctl", version)]
enum Command {
    Run(run::Options),
    Simulate(simulate::Options),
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

/// Writes a result. A reader that has gone away is no failure.
fn print(text: &str) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::BadInput(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Run(options) => run::run(&options),
        Command::Simulate(options) => simulate::run(&options),
    };
    let (code, message) = match result {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Negative(message)) => (1, message),
        Err(Failure::BadInput(message)) => (2, message),
        Err(Failure::NotStarted(status, message)) => (status, message),
    };
    let _ = writeln!(io::stderr(), "offloadctl: {message}");
    ExitCode::from(code)
}
