//! The environment's settings. They are read once.

use crate::report::say;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Longer values are refused unread.
const MAX_VALUE_BYTES: usize = 64;

/// Only a switch for messages, hence Relaxed.
static TOPICS: AtomicU32 = AtomicU32::new(0);

pub(crate) struct Settings {
    pub(crate) cpu_devices: usize,
    pub(crate) trim_on_free_above: u64,
    /// A map attaches its base pointer even if neither it nor its target is new.
    pub(crate) always_attaches: bool,
    pub(crate) most_teams: u32,
    pub(crate) most_team_threads: u32,
    pub(crate) block_memory: u32,
    pub(crate) device_debug_bits: u32,
}

/// Decimal, or hexadecimal after `0x`.
pub(crate) fn parse(text: &str) -> Option<i64> {
    let text = Some(text).filter(|text| text.len() <= MAX_VALUE_BYTES)?.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn number(name: &str, range: std::ops::RangeInclusive<i64>) -> Option<i64> {
    let text = std::env::var_os(name).filter(|text| !text.is_empty())?;
    let value = text.to_str().and_then(parse).filter(|value| range.contains(value));
    if value.is_none() {
        say(format_args!(
            "{name} is ignored: it must be a number from {} to {}",
            range.start(),
            range.end()
        ));
    }
    value
}

fn flag(name: &str) -> bool {
    let Some(text) = std::env::var_os(name).filter(|text| !text.is_empty()) else { return false };
    text.to_str().map(str::trim).and_then(offload_rt::parse_switch).unwrap_or_else(|| {
        say(format_args!("{name} is ignored: it must be true or false"));
        false
    })
}

pub(crate) fn get() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| {
        let count = |name| number(name, 0..=i32::MAX.into()).unwrap_or(0) as u32;
        let limit = |name| Some(count(name)).filter(|limit| *limit > 0).unwrap_or(u32::MAX);
        let topics = number("LIBOMPTARGET_INFO", i32::MIN.into()..=u32::MAX.into());
        TOPICS.store(topics.unwrap_or(0) as u32, Relaxed);
        let trim_on_free_above = number("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", 0..=i64::MAX);
        Settings {
            cpu_devices: number("OFFLOAD_CPU_DEVICES", 1..=64).unwrap_or(4) as usize,
            trim_on_free_above: trim_on_free_above.map_or(u64::MAX, |bytes| bytes as u64),
            always_attaches: flag("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS"),
            most_teams: limit("OMP_NUM_TEAMS"),
            most_team_threads: limit("OMP_TEAMS_THREAD_LIMIT"),
            block_memory: count("LIBOMPTARGET_SHARED_MEMORY_SIZE"),
            device_debug_bits: count("LIBOMPTARGET_DEVICE_RTL_DEBUG"),
        }
    })
}

#[inline]
pub(crate) fn informs(topics: u32) -> bool {
    TOPICS.load(Relaxed) & topics != 0
}

pub(crate) fn set_topics(topics: u32) {
    get();
    TOPICS.store(topics, Relaxed);
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn numbers_are_read_as_people_type_them() {
        assert_eq!([" 8192\r", "0x2F", "-1"].map(parse), [8192, 47, -1].map(Some));
        assert_eq!(["8k", "", "1e3", &"0".repeat(65)].map(parse), [None; 4]);
    }
}
