//! Sizes as people type and read them.

const UNITS: [(&str, u64); 13] = [
    ("", 1),
    ("b", 1),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("tb", 1_000_000_000_000),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("tib", 1 << 40),
    ("k", 1 << 10),
    ("m", 1 << 20),
    ("g", 1 << 30),
];

/// Reads `1048576`, `512MiB` or `1.5 GB`, rounding down to a byte.
pub fn parse(text: &str) -> Result<u64, String> {
    let text = text.trim().replace('_', "");
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (whole, fraction) = number.trim().split_once('.').unwrap_or((number.trim(), ""));
    let bytes = || {
        let (_, unit) = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let scaled = digits.checked_mul((*unit).into())?;
        u64::try_from(scaled / 10u128.checked_pow(fraction.len() as u32)?).ok()
    };
    bytes().ok_or_else(|| {
        "write a number of bytes below 2^64, or a size such as 512MiB or 1.5GB".into()
    })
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
}
