//! From a file's bytes to UTF-8 with plain line ends.

use super::Error;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub const MAX_BYTES: u64 = 512 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file = File::open(path).map_err(Error::Unreadable)?;
        if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            return Err(Error::TooLarge);
        }
        Box::new(file)
    };
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(Error::Unreadable)?;
    if bytes.len() as u64 > MAX_BYTES { Err(Error::TooLarge) } else { Ok(bytes) }
}

pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit)))
    };
    let text = match (bytes, std::str::from_utf8(bytes)) {
        ([0xFF, 0xFE, ..] | [1..=255, 0, _, 0, ..], _) => utf16(u16::from_le_bytes),
        ([0xFE, 0xFF, ..] | [0, 1..=255, 0, ..], _) => utf16(u16::from_be_bytes),
        (_, Ok(text)) => text.to_owned(),
        // Only ASCII and the no-break space matter here, and legacy code pages agree on those.
        (_, Err(_)) => bytes
            .strip_prefix(b"\xEF\xBB\xBF")
            .unwrap_or(bytes)
            .iter()
            .copied()
            .map(char::from)
            .collect(),
    };
    let text = text.trim_start_matches('\u{FEFF}').trim_end_matches('\u{1A}');
    text.replace("\r\n", "\n").replace('\r', "\n")
}
