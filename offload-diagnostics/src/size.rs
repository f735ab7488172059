//! Sizes as people read them.

use std::fmt;

/// Displays as `812 B` or `1.50 MiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)];
        f.pad(&match units.into_iter().find(|(_, bits)| self.0 >> bits > 0) {
            Some((name, bits)) => format!("{:.2} {name}", self.0 as f64 / (1u64 << bits) as f64),
            None => format!("{} B", self.0),
        })
    }
}
