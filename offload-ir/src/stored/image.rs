//! The image that a recording holds.

use super::encoding::{Encode, Reader, structs};
use crate::Kernel;
use std::fmt;

const MAGIC: &[u8] = b"OFFLDKRN";
const VERSION: u32 = 1;

/// A kernel, and what else is needed to run it.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    /// Its code.
    pub kernel: Kernel,
    /// Where each of its parameters starts among a launch's arguments.
    pub offsets: Vec<u32>,
    /// The message of each fault, counted from one.
    pub faults: Vec<String>,
}

structs!(Stored { kernel offsets faults });

/// Why a stored kernel cannot be read or run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoredError {
    /// A later release has written it, in this version.
    Newer(u32),
    /// It is cut short, or its parts do not fit together.
    Damaged,
    /// One of the kernel's own checks has failed, with this message.
    Fault(String),
}

impl Stored {
    /// Whether an image claims to be one.
    pub fn is_in(image: &[u8]) -> bool {
        image.starts_with(MAGIC)
    }

    /// The image.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        VERSION.write(&mut bytes);
        self.write(&mut bytes);
        bytes
    }

    /// Reads an image.
    pub fn from_bytes(image: &[u8]) -> Result<Self, StoredError> {
        let rest = image.strip_prefix(MAGIC).ok_or(StoredError::Damaged)?;
        let mut reader = Reader { rest, depth: 0 };
        match u32::read(&mut reader) {
            Some(newer) if newer > VERSION => Err(StoredError::Newer(newer)),
            Some(VERSION)
                if let Some(stored) = Self::read(&mut reader)
                    && reader.rest.is_empty() =>
            {
                Ok(stored)
            }
            _ => Err(StoredError::Damaged),
        }
    }
}

impl fmt::Display for StoredError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Newer(version) => {
                write!(f, "its kernel has version {version}, and this release reads {VERSION}")
            }
            Self::Damaged => f.write_str("its kernel is damaged"),
            Self::Fault(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for StoredError {}
