//! Sizes as people type and read them.

use bytesize::ByteSize;

const EXPECTED: &str = "write a number of bytes below 2^64, or a size such as 512MiB or 1.5GB";

/// Reads `1048576`, `512MiB` or `1.5 GB`, rounding down to a byte.
pub fn parse(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().replace('_', "").to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number = number.strip_prefix('+').unwrap_or(number).trim_end();
    let unit = match unit {
        "" => "b",
        // The library would take these for powers of 1,000.
        "k" => "kib",
        "m" => "mib",
        "g" => "gib",
        "b" | "kb" | "mb" | "gb" | "tb" | "kib" | "mib" | "gib" | "tib" => unit,
        _ => return Err(EXPECTED),
    };
    let ByteSize(bytes) = format!("{number}{unit}").parse().map_err(|_| EXPECTED)?;
    // The library gives the largest number for any that is too large.
    if bytes == u64::MAX && (number.parse(), unit) != (Ok(u64::MAX), "b") {
        return Err(EXPECTED);
    }
    Ok(bytes)
}

/// `1572864 bytes (1.50 MiB)`.
pub fn describe(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} bytes"),
        _ => format!("{bytes} bytes ({})", offload_diagnostics::ByteSize(bytes)),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn units_and_fractions_are_exact() {
        let sizes = ["18446744073709551615", "1.5 GB", "80gib", "2M", "1_000", "99.9"].map(parse);
        assert_eq!(sizes, [u64::MAX, 1_500_000_000, 80 << 30, 2 << 20, 1000, 99].map(Ok));
        for wrong in ["", "-1", "1e9", "GiB", "1.2.3", "1,5GB", "16777216TiB"] {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn only_the_manuals_units_are_read_and_a_single_letter_is_binary() {
        let sizes = ["3k", "3 G", "+3kB", "3TB", "3TiB", "3B", ".5KiB"].map(parse);
        assert_eq!(sizes, [3 << 10, 3 << 30, 3000, 3_000_000_000_000, 3 << 40, 3, 512].map(Ok));
        for wrong in ["1T", "1Ki", "1PB", "1 000", "18446744073709551616", "18446744073709551615K"]
        {
            assert!(parse(wrong).is_err(), "{wrong}");
        }
    }
}
