//! Reading and writing a recording's file: its header, its checksum and its limits.

use super::body;
use super::launch::Recording;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::{error, fmt};

const MAGIC: &[u8; 8] = b"OFFLDREC";
const VERSION: u32 = 2;
const HEADER_BYTES: u64 = 24;

/// Why a file is refused.
#[derive(Debug)]
#[non_exhaustive]
pub enum RecordingError {
    /// It could not be read.
    Unreadable(io::Error),
    /// It is some other kind of file.
    NotARecording,
    /// It has this version, from a later release.
    Newer(u32),
    /// It says that it has this many bytes, which is past [`Recording::MAX_BYTES`].
    TooLarge(u64),
    /// It ends early.
    Truncated,
    /// Its contents are wrong in this way.
    Damaged(&'static str),
}

impl fmt::Display for RecordingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(cause) => write!(f, "cannot read it: {cause}"),
            Self::NotARecording => f.write_str("it is not a recording of offload's"),
            Self::Newer(version) => {
                write!(
                    f,
                    "it has version {version}, and this release reads up to {VERSION}; upgrade"
                )
            }
            Self::TooLarge(bytes) => {
                write!(
                    f,
                    "its {bytes} bytes are past the limit of {} GiB",
                    Recording::MAX_BYTES >> 30
                )
            }
            Self::Truncated => f.write_str("it is truncated; copy or record it again"),
            Self::Damaged(why) => write!(f, "it is damaged: {why}"),
        }
    }
}

impl error::Error for RecordingError {}

#[derive(Default)]
struct Measure {
    checksum: crc32fast::Hasher,
    length: u64,
}

impl Write for Measure {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.checksum.update(bytes);
        self.length += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Recording {
    /// The largest file.
    pub const MAX_BYTES: u64 = 16 << 30;

    /// Writes its file [atomically](crate::write_atomically).
    pub fn save(&self, path: &Path) -> io::Result<()> {
        crate::write_atomically(path, |file| self.write_to(file))
    }

    /// Writes the bytes of its file.
    pub fn write_to(&self, to: &mut dyn Write) -> io::Result<()> {
        let mut measure = Measure::default();
        body::write(self, &mut measure)?;
        if HEADER_BYTES + measure.length > Self::MAX_BYTES {
            return Err(io::Error::other(RecordingError::TooLarge(HEADER_BYTES + measure.length)));
        }
        let version = if self.takes_array { 2 } else { 1 };
        let numbers = [version, measure.checksum.finalize()].map(u32::to_le_bytes);
        to.write_all(&[MAGIC, numbers.as_flattened(), &measure.length.to_le_bytes()].concat())?;
        body::write(self, to)
    }

    /// Reads a file.
    pub fn open(path: &Path) -> Result<Self, RecordingError> {
        Self::read_from(&mut File::open(path).map_err(RecordingError::Unreadable)?)
    }

    /// Reads the bytes of a file. It looks past the header only if that is in order.
    pub fn read_from(from: &mut dyn Read) -> Result<Self, RecordingError> {
        let mut read = |most| {
            let mut bytes = Vec::new();
            from.take(most)
                .read_to_end(&mut bytes)
                .map(|_| bytes)
                .map_err(RecordingError::Unreadable)
        };
        let header = read(HEADER_BYTES)?;
        if header.iter().zip(MAGIC).any(|(found, wanted)| found != wanted) {
            return Err(RecordingError::NotARecording);
        }
        let [_, numbers, length] = *header.as_chunks().0 else {
            return Err(RecordingError::Truncated);
        };
        let (numbers, length) = (u64::from_le_bytes(numbers), u64::from_le_bytes(length));
        match numbers as u32 {
            0 => return Err(RecordingError::Damaged("its version is 0")),
            1..=VERSION if length <= Self::MAX_BYTES - HEADER_BYTES => {}
            1..=VERSION => {
                return Err(RecordingError::TooLarge(length.saturating_add(HEADER_BYTES)));
            }
            newer => return Err(RecordingError::Newer(newer)),
        }
        let body = read(length + 1)?;
        match body.len() as u64 {
            found if found < length => Err(RecordingError::Truncated),
            found if found > length => Err(RecordingError::Damaged("other bytes follow its end")),
            _ if u64::from(crc32fast::hash(&body)) != numbers >> 32 => {
                Err(RecordingError::Damaged("its checksum does not match"))
            }
            _ => body::read(&body, numbers as u32).map_err(RecordingError::Damaged),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Argument, Region};

    fn example() -> Recording {
        let changed = Region { after: Some(vec![3, 4]), ..Region::new(4096, None, vec![1, 2]) };
        Recording {
            kernel: "scale".into(),
            image: vec![7; 9],
            arguments: vec![Argument::new(0, &[1; 4]), Argument::new(8, &[2; 8])],
            regions: vec![changed, Region::new(64, Some("bias".into()), vec![5])],
            has_output: true,
            ..Recording::default()
        }
    }

    fn file(recording: &Recording) -> Vec<u8> {
        let mut bytes = Vec::new();
        recording.write_to(&mut bytes).map(|()| bytes).unwrap()
    }

    fn refusal(mut bytes: &[u8]) -> String {
        Recording::read_from(&mut bytes).unwrap_err().to_string()
    }

    #[test]
    fn what_is_written_is_read() {
        assert_eq!(Recording::read_from(&mut &file(&example())[..]).unwrap(), example());
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let whole = file(&example());
        for at in 0..whole.len() {
            assert!(refusal(&whole[..at]).contains("truncated"));
            for bit in 0..8 {
                let mut bytes = whole.clone();
                bytes[at] ^= 1 << bit;
                assert!(refusal(&bytes).contains("checksum") || at < HEADER_BYTES as usize);
            }
        }
    }

    #[test]
    fn an_endless_file_is_refused_by_its_header() {
        let header = [&MAGIC[..], &[1, 0, 0, 0, 0, 0, 0, 0], &(17u64 << 30).to_le_bytes()].concat();
        let refused = Recording::read_from(&mut header.chain(io::repeat(0)));
        assert!(matches!(refused, Err(RecordingError::TooLarge(_))));
    }

    #[test]
    fn contents_that_cannot_be_replayed_are_refused() {
        let spoilers: [fn(&mut Recording); 6] = [
            |it| it.regions[1].address = 4097,
            |it| it.regions[0].address = u64::MAX,
            |it| it.regions[0].after = Some(vec![1]),
            |it| it.regions[1].before.clear(),
            |it| it.arguments[1].offset = 2,
            |it| it.arguments[1].offset = 1 << 40,
        ];
        for spoil in spoilers {
            let mut recording = example();
            spoil(&mut recording);
            assert!(refusal(&file(&recording)).contains("damaged"));
        }
    }
}
