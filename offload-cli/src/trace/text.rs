//! From a file's bytes to UTF-8 with plain line ends.

use super::error::Error;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_BYTES: u64 = 512 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file = File::open(path).map_err(Error::Unreadable)?;
        if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            return Err(Error::TooLarge { limit_bytes: MAX_BYTES });
        }
        Box::new(file)
    };
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(Error::Unreadable)?;
    if bytes.len() as u64 > MAX_BYTES {
        Err(Error::TooLarge { limit_bytes: MAX_BYTES })
    } else {
        Ok(bytes)
    }
}

/// UTF-8, or what a byte-order mark says. Bytes that are not text show as U+FFFD, so they spoil a
/// number and leave a label readable.
pub fn decode(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    // Some Windows tools end a file with Ctrl-Z.
    text.trim_end_matches('\u{1A}').replace("\r\n", "\n").replace('\r', "\n")
}
