//! The environment's settings. They are read once.

use crate::report::say;
use std::ffi::OsString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// Longer values are refused unread.
const MAX_VALUE_BYTES: usize = 64;

/// Only a switch for messages, hence Relaxed.
static TOPICS: AtomicU32 = AtomicU32::new(0);

/// It is set before the first mapping is made, and orders nothing. Hence Relaxed.
static ARE_MAPPINGS_WATCHED: AtomicBool = AtomicBool::new(false);

const TEAMS_PER_UNIT: &str = "LIBOMPTARGET_AMDGPU_TEAMS_PER_CU";

/// The starts of the names of LLVM's variables that have no effect here, each with the reason.
const UNSUPPORTED: [(&str, &str); 11] = [
    ("LIBOMPTARGET_JIT_", "images are not compiled at run time"),
    ("LIBOMPTARGET_RECORD", "use `offloadctl run --record`"),
    ("LIBOMPTARGET_RR_", "use `offloadctl run --record`"),
    ("LIBOMPTARGET_DEBUG", "use LIBOMPTARGET_INFO"),
    ("LIBOMPTARGET_PROFILE_GRANULARITY", "a profile has every operation"),
    ("LIBOMPTARGET_NUM_INITIAL_", "streams and events are made as they are needed"),
    ("LIBOMPTARGET_AMDGPU_", "AMD's GPUs are driven through HIP, and not HSA"),
    ("LIBOMPTARGET_LEVEL_ZERO_", "Intel's images are not loaded"),
    ("OMPTARGET_QUERY_COUNT_", "a nowait region never blocks its thread for long"),
    ("OMPTARGET_DUMP_OFFLOAD_ENTRIES", "use LIBOMPTARGET_INFO"),
    ("OMP_TEAM_LIMIT", "use OMP_NUM_TEAMS"),
];

/// Whether the host's side of each mapping is pinned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pinning {
    Off,
    IfPossible,
    Mandatory,
}

pub(crate) struct Settings {
    pub(crate) cpu_devices: usize,
    pub(crate) trim_on_free_above: u64,
    /// A map attaches its base pointer even if neither it nor its target is new.
    pub(crate) always_attaches: bool,
    pub(crate) most_teams: u32,
    pub(crate) most_team_threads: u32,
    pub(crate) block_memory: u32,
    pub(crate) device_debug_bits: u32,
    pub(crate) stack_bytes: Option<u64>,
    pub(crate) heap_bytes: Option<u64>,
    /// A long loop gets the usual number of blocks, which each take several rounds of it.
    pub(crate) reuses_blocks: bool,
    /// A short loop is spread over more blocks, down to this many threads each.
    pub(crate) fewest_threads: u32,
    /// The usual number of blocks for each compute unit of an AMD GPU.
    pub(crate) teams_per_unit: u32,
    /// Any AMD GPU that can use the host's memory does so in place of copies, as an APU does.
    pub(crate) maps_like_an_apu: bool,
    pub(crate) pinning: Pinning,
    /// The file of a timeline.
    pub(crate) profile: Option<OsString>,
}

/// Decimal, or hexadecimal after `0x`.
pub(crate) fn parse(text: &str) -> Option<i64> {
    let text = Some(text).filter(|text| text.len() <= MAX_VALUE_BYTES)?.trim();
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|text| !text.is_empty())
}

fn number(name: &str, range: std::ops::RangeInclusive<i64>) -> Option<i64> {
    let text = variable(name)?;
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

fn flag(name: &str) -> Option<bool> {
    let value = variable(name)?.to_str().and_then(offload_rt::parse_switch);
    if value.is_none() {
        say(format_args!("{name} is ignored: it must be true or false"));
    }
    value
}

fn pinning() -> Pinning {
    const NAME: &str = "LIBOMPTARGET_LOCK_MAPPED_HOST_BUFFERS";
    let pinning = match variable(NAME) {
        Some(text) if text.eq_ignore_ascii_case("mandatory") => Pinning::Mandatory,
        _ if flag(NAME) == Some(true) => Pinning::IfPossible,
        _ => return Pinning::Off,
    };
    watch_mappings();
    pinning
}

fn name_unsupported_variables() {
    for (name, value) in std::env::vars_os() {
        let is_named = |start: &str| name.as_encoded_bytes().starts_with(start.as_bytes());
        if let Some((_, why)) = UNSUPPORTED.iter().find(|(start, _)| is_named(start))
            && !value.is_empty()
            && name != TEAMS_PER_UNIT
        {
            say(format_args!("{} is not supported: {why}", name.display()));
        }
    }
}

/// It is read apart from the rest, before `main`.
pub(crate) fn chooses_device_by_rank() -> bool {
    static IS_ON: OnceLock<bool> = OnceLock::new();
    *IS_ON.get_or_init(|| flag("OFFLOAD_DEVICE_BY_RANK") == Some(true))
}

pub(crate) fn get() -> &'static Settings {
    static SETTINGS: OnceLock<Settings> = OnceLock::new();
    SETTINGS.get_or_init(|| {
        let count = |name| number(name, 0..=i32::MAX.into()).unwrap_or(0) as u32;
        let limit = |name| Some(count(name)).filter(|limit| *limit > 0).unwrap_or(u32::MAX);
        let topics = number("LIBOMPTARGET_INFO", i32::MIN.into()..=u32::MAX.into());
        TOPICS.store(topics.unwrap_or(0) as u32, Relaxed);
        let trim_on_free_above = number("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", 0..=i64::MAX);
        let bytes = |name| number(name, 1..=i64::MAX).map(|bytes| bytes as u64);
        let positive = |name, usual| number(name, 1..=u16::MAX.into()).unwrap_or(usual) as u32;
        name_unsupported_variables();
        Settings {
            cpu_devices: number("OFFLOAD_CPU_DEVICES", 1..=64).unwrap_or(4) as usize,
            trim_on_free_above: trim_on_free_above.map_or(u64::MAX, |bytes| bytes as u64),
            always_attaches: flag("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS") == Some(true),
            most_teams: limit("OMP_NUM_TEAMS"),
            most_team_threads: limit("OMP_TEAMS_THREAD_LIMIT"),
            block_memory: count("LIBOMPTARGET_SHARED_MEMORY_SIZE"),
            device_debug_bits: count("LIBOMPTARGET_DEVICE_RTL_DEBUG"),
            stack_bytes: bytes("LIBOMPTARGET_STACK_SIZE"),
            heap_bytes: bytes("LIBOMPTARGET_HEAP_SIZE"),
            reuses_blocks: flag("LIBOMPTARGET_REUSE_BLOCKS_FOR_HIGH_TRIP_COUNT") != Some(false),
            fewest_threads: positive("LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT", 32),
            teams_per_unit: positive(TEAMS_PER_UNIT, 4),
            maps_like_an_apu: flag("OMPX_APU_MAPS") == Some(true),
            pinning: pinning(),
            profile: variable("LIBOMPTARGET_PROFILE"),
        }
    })
}

#[inline]
pub(crate) fn informs(topics: u32) -> bool {
    TOPICS.load(Relaxed) & topics != 0
}

/// Whether making and removing a mapping has steps of its own, for a tool or for pinning.
#[inline]
pub(crate) fn are_mappings_watched() -> bool {
    ARE_MAPPINGS_WATCHED.load(Relaxed)
}

pub(crate) fn watch_mappings() {
    ARE_MAPPINGS_WATCHED.store(true, Relaxed);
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
