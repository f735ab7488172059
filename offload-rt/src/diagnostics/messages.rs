//! Telling the user what went wrong with diagnostics, or what they found.

use offload_hal::{Error, ErrorKind};
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

pub(super) fn cannot_write(path: &Path, cause: io::Error) -> Error {
    Error::caused_by(ErrorKind::Io, "write", cause).with_note(format_args!("the file is {path:?}"))
}

/// Writes a line to standard error, for a problem that has no caller to be returned to.
#[cold]
pub fn say(message: impl Display) {
    // One write, so that threads' lines do not mix.
    let _ = io::stderr().write_all(format!("offload: {message}\n").as_bytes());
}
