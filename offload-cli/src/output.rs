//! Results go to stdout, and messages to stderr.

use crate::failure::Failure;
use std::fmt::Display;
use std::io::{self, Write};

/// Writes a result. A reader that has gone away is no failure.
pub fn print(text: impl Display) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::BadInput(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn print_message(message: impl Display) {
    let _ = writeln!(io::stderr(), "offloadctl: {message}");
}
