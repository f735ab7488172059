//! Reading the values of environment variables.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

/// Longer values are refused unread.
pub(crate) const MAX_VALUE_BYTES: usize = 64;

fn trimmed(text: &str) -> Option<&str> {
    (text.len() <= MAX_VALUE_BYTES).then(|| text.trim())
}

/// `1`, `true`, `on` or `yes`, or their opposites, in any case.
pub fn parse_switch(text: &str) -> Option<bool> {
    match &*trimmed(text)?.to_ascii_lowercase() {
        "1" | "true" | "on" | "yes" => Some(true),
        "0" | "false" | "off" | "no" => Some(false),
        _ => None,
    }
}

/// `3` or `3-5`, counting from 1.
pub(crate) fn parse_range(text: &str) -> Option<RangeInclusive<u64>> {
    let text = trimmed(text)?;
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (1..=last).contains(&first).then_some(first..=last)
}

/// Nanoseconds since 1970.
pub(crate) fn parse_time(text: &str) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(trimmed(text)?.parse().ok()?))
}

/// This process's number among its job's on this machine, or else zero.
pub fn local_rank() -> usize {
    // Slurm's comes last: under `mpirun` in an allocation, it is the daemon's.
    let names = [
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "MPI_LOCALRANKID",
        "MV2_COMM_WORLD_LOCAL_RANK",
        "SLURM_LOCALID",
    ];
    let number = |name| trimmed(&std::env::var(name).ok()?)?.parse().ok();
    names.into_iter().find_map(number).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_read_as_people_type_them() {
        assert_eq!([" On\r", "0", "2"].map(parse_switch), [Some(true), Some(false), None]);
        assert_eq!(["3", " 3 - 5 "].map(parse_range), [Some(3..=3), Some(3..=5)]);
        for wrong in ["", "0", "5-3", "-1", "1-", "1-2-3", &format!("{:065}", 1)] {
            assert_eq!(parse_range(wrong), None, "{wrong}");
        }
    }
}
