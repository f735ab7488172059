//! The CSV file of one pool's blocks, which is whole whenever the program is killed.
//!
//! A block's row is written when it is allocated, as one that is never freed. Its free overwrites
//! the `upper` field, which has leading zeros to keep its width. A finished file has none.

use crate::{Lifetime, OutputFile, write_atomically};
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};

const HEADER: &str = "lower,upper,size\n";
const UPPER_DIGITS: usize = 12;
const NEVER: u64 = 10u64.pow(UPPER_DIGITS as u32) - 1;
/// A signal can cut a write short only between pages, so no row crosses from one to the next.
const PAGE_BYTES: u64 = 4096;
const LONGEST_ROW: u64 = 64;

/// Rows in a pipe cannot be changed, so there a block gets its row only when it is freed. This
/// comment then follows the header, and [`FINISHED`] comes last.
pub const UNFINISHED: &str = "# live blocks follow at the end";
/// See [`UNFINISHED`].
pub const FINISHED: &str = "# the end";

/// An allocation trace that is being written. After a failure nothing more is.
#[derive(Debug)]
pub struct AllocationFile {
    file: io::Result<OutputFile>,
    /// Where the `upper` field of each live block is, by its `lower`.
    open_rows: HashMap<u64, u64>,
}

impl AllocationFile {
    /// Empties the file, and writes the header.
    pub fn new(file: io::Result<OutputFile>) -> Self {
        let mut trace = Self { file, open_rows: HashMap::new() };
        trace.write(|file| {
            file.clear()?;
            file.write_all(HEADER.as_bytes())?;
            if file.length().is_none() { writeln!(file, "{UNFINISHED}") } else { Ok(()) }
        });
        trace
    }

    /// Notes a block that has just been allocated.
    pub fn begin(&mut self, Lifetime { lower, size, .. }: Lifetime) {
        let Some(start) = self.file.as_ref().ok().and_then(OutputFile::length) else { return };
        let (mut lower_text, rest) = (lower.to_string(), format!(",{NEVER},{size}\n"));
        let left = PAGE_BYTES - start % PAGE_BYTES - (lower_text.len() + rest.len()) as u64;
        if left < LONGEST_ROW {
            lower_text.insert_str(0, &"0".repeat(left as usize));
        }
        self.open_rows.insert(lower, start + lower_text.len() as u64 + 1);
        self.write(|file| file.write_all((lower_text + &rest).as_bytes()));
    }

    /// Notes the end of a block's life.
    pub fn end(&mut self, Lifetime { lower, upper, size }: Lifetime) {
        let field = self.open_rows.remove(&lower);
        self.write(|file| match field {
            Some(at) => {
                file.overwrite(at, format!("{:0UPPER_DIGITS$}", upper.min(NEVER)).as_bytes())
            }
            None if file.length().is_some() => Ok(()),
            None => file.write_all(format!("{lower},{upper},{size}\n").as_bytes()),
        });
    }

    /// Completes the file, and reports the first write that failed.
    pub fn finish(self) -> io::Result<()> {
        let mut file = self.file?;
        if file.length().is_none() {
            return writeln!(file, "{FINISHED}");
        }
        // The file is right as it is, so a failure to tidy it is not an error.
        let _ = remove_leading_zeros(&file);
        Ok(())
    }

    fn write(&mut self, write: impl FnOnce(&mut OutputFile) -> io::Result<()>) {
        if let Ok(file) = &mut self.file
            && let Err(error) = write(file)
        {
            self.file = Err(error);
        }
    }
}

fn remove_leading_zeros(file: &OutputFile) -> io::Result<()> {
    let lines = BufReader::new(file.reopen()?).lines();
    write_atomically(file.path(), |tidy| {
        for line in lines {
            let line = line?;
            let digits = line.split(',').map(|field| field.trim_start_matches('0'));
            let fields = Vec::from_iter(digits.map(|it| if it.is_empty() { "0" } else { it }));
            writeln!(tidy, "{}", fields.join(","))?;
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::SystemTime;

    #[test]
    fn the_file_has_every_block_at_every_moment_and_is_plain_at_the_end() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.csv");
        let mut trace = AllocationFile::new(OutputFile::claim(&path, SystemTime::now()));
        let block = |lower: u64| Lifetime { lower, upper: lower + 1, size: lower.pow(3) };
        let mut expected = String::from(HEADER);
        for lower in 1..1000 {
            trace.begin(block(lower));
            let upper = if lower % 7 == 0 { NEVER } else { lower + 1 };
            if upper != NEVER {
                trace.end(block(lower));
            }
            expected += &format!("{lower},{upper},{}\n", block(lower).size);
        }

        let unfinished = std::fs::read_to_string(&path).unwrap();
        let numbers = |text: &str| {
            Vec::from_iter(text[HEADER.len()..].split([',', '\n']).map(str::parse::<u64>))
        };
        assert_eq!(numbers(&unfinished), numbers(&expected));
        assert!(unfinished.as_bytes().chunks(PAGE_BYTES as usize).all(|it| it.ends_with(b"\n")));
        trace.finish().unwrap();
        assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
    }
}
