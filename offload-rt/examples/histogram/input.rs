//! The bytes to count: a file, or generated ones.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const GENERATED_BYTES: u64 = 512 << 20;

pub struct Input {
    pub name: String,
    reader: Box<dyn Read>,
}

impl Input {
    pub fn open(path: Option<&Path>) -> Result<Self, String> {
        let Some(path) = path else {
            let reader = Box::new(Noise(1).take(GENERATED_BYTES));
            return Ok(Self { name: "generated".into(), reader });
        };
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| format!("cannot read {name}: {error}"))?;
        Ok(Self { name, reader: Box::new(file) })
    }

    /// Fills `buffer` as far as the input goes, and says how far.
    pub fn fill(&mut self, buffer: &mut [u8]) -> Result<usize, String> {
        let mut filled = 0;
        while filled < buffer.len() {
            match self.reader.read(&mut buffer[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(format!("cannot read {}: {error}", self.name)),
            }
        }
        Ok(filled)
    }
}

struct Noise(u64);

impl Read for Noise {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        for word in buffer.as_chunks_mut().0 {
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            *word = (self.0 ^ self.0 >> 32).to_le_bytes();
        }
        Ok(buffer.len())
    }
}
