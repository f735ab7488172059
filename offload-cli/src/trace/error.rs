//! Why a trace is refused.

use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    Unreadable(io::Error),
    TooLarge {
        limit_bytes: u64,
    },
    /// It has NUL characters, and no header.
    NotText,
    NoHeader {
        searched_lines: usize,
        /// The last line that has some of the columns, with those that it lacks.
        closest: Option<(u64, Vec<&'static str>)>,
    },
    BadLine(u64, String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(cause) => write!(f, "cannot read it: {cause}"),
            Self::TooLarge { limit_bytes } => {
                write!(f, "it is past the limit of {} MiB", limit_bytes >> 20)
            }
            Self::NotText => write!(
                f,
                "it has NUL characters, as UTF-16 without its byte-order mark does; save it as UTF-8"
            ),
            Self::NoHeader { closest: Some((line, missing)), .. } => {
                write!(f, "line {line}: the header has no column named {}", missing.join(" or "))
            }
            Self::NoHeader { searched_lines, closest: None } => write!(
                f,
                "none of the first {searched_lines} lines is a header with the columns lower, upper and size"
            ),
            Self::BadLine(line, cause) => write!(f, "line {line}: {cause}"),
        }
    }
}
