//! Reading an allocation trace as people and spreadsheets save it.

mod header;
mod number;
mod rows;
mod table;
mod text;

use std::path::Path;
use std::{fmt, io};

/// `size` bytes that live from `lower` until `upper`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub lower: i64,
    pub upper: i64,
    pub size: u64,
    pub line: u64,
    /// From a column named `label`, `name` or `id`.
    pub label: Option<Box<str>>,
}

#[derive(Debug)]
pub enum Error {
    Unreadable(io::Error),
    TooLarge,
    /// It has NUL characters, and no header.
    NotText,
    NoHeader {
        closest: Option<(u64, Vec<&'static str>)>,
    },
    BadLine(u64, String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(cause) => write!(f, "cannot read it: {cause}"),
            Self::TooLarge => write!(f, "it is past the limit of {} MiB", text::MAX_BYTES >> 20),
            Self::NotText => write!(
                f,
                "it has NUL characters, as UTF-16 without its byte-order mark does; save it as UTF-8"
            ),
            Self::NoHeader { closest: Some((line, missing)) } => {
                write!(f, "line {line}: the header has no column named {}", missing.join(" or "))
            }
            Self::NoHeader { closest: None } => write!(
                f,
                "none of the first {} lines is a header with the columns lower, upper and size",
                header::SEARCH_LINES
            ),
            Self::BadLine(line, cause) => write!(f, "line {line}: {cause}"),
        }
    }
}

pub fn read(path: &Path) -> Result<Vec<Block>, Error> {
    parse(&text::read(path)?)
}

pub fn parse(file: &[u8]) -> Result<Vec<Block>, Error> {
    table::parse(&text::decode(file))
}
