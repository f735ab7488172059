//! Sizes as people read them.

use std::fmt;

/// Displays as `812 B` or `1.50 MiB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteSize(pub u64);

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2}", bytesize::ByteSize(self.0).display().iec())
    }
}

#[cfg(test)]
mod tests {
    use super::ByteSize;

    #[test]
    fn sizes_have_binary_units_and_two_decimals() {
        let shown = [0, 1023, 1024, 3 << 19, 1 << 30, 5 << 40].map(|n| ByteSize(n).to_string());
        assert_eq!(shown, ["0 B", "1023 B", "1.00 KiB", "1.50 MiB", "1.00 GiB", "5.00 TiB"]);
    }
}
