//! The diagnostics that environment variables ask for, and their end at exit.

use super::{Diagnostics, DiagnosticsBuilder, say};
use crate::settings::{parse_range, parse_switch, parse_time};
use std::ffi::OsString;
use std::sync::OnceLock;
use std::time::SystemTime;

static OF_PROCESS: OnceLock<Option<Diagnostics>> = OnceLock::new();

/// It runs after the program's own exit handlers and static destructors, which may still free memory.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = finish;

extern "C" fn finish() {
    let started = OF_PROCESS.get().and_then(Option::as_ref);
    if let Some(Diagnostics(collector)) = started.filter(|it| it.0.is_active()) {
        if collector.reports_misuse {
            for pool in collector.pools() {
                pool.say_leaks(pool.live_addresses());
            }
        }
        if let Some(recorder) = &collector.recorder {
            recorder.say_if_unused();
        }
        if let Err(error) = collector.finish() {
            say(error);
        }
    }
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn parsed<T>(name: &str, parse: fn(&str) -> Option<T>, form: &str) -> Option<T> {
    let value = variable(name)?.to_str().and_then(parse);
    if value.is_none() {
        say(format_args!("{name} is ignored: it must be {form}"));
    }
    value
}

fn asked_for(mut builder: DiagnosticsBuilder) -> DiagnosticsBuilder {
    type Setter = fn(DiagnosticsBuilder, OsString) -> DiagnosticsBuilder;
    let files: [(&str, Setter); 4] = [
        ("OFFLOAD_TIMELINE", DiagnosticsBuilder::timeline),
        ("OFFLOAD_MEMORY_REPORT", DiagnosticsBuilder::memory_report),
        ("OFFLOAD_ALLOCATIONS", DiagnosticsBuilder::allocations),
        ("OFFLOAD_RECORD", |builder, path| {
            let kernel = variable("OFFLOAD_RECORD_KERNEL").unwrap_or_default();
            let launches = parsed("OFFLOAD_RECORD_LAUNCHES", parse_range, "such as 3 or 3-5");
            // SAFETY: whoever sets the variable answers for it, as for a debugger.
            unsafe { builder.record(path, &kernel.to_string_lossy(), launches.unwrap_or(1..=1)) }
        }),
    ];
    for (name, set) in files {
        if let Some(path) = variable(name) {
            builder = set(builder, path);
        }
    }
    let count = |text: &str| text.trim().parse::<u16>().ok();
    let launches = parsed("OFFLOAD_TRACK_NUM_KERNEL_LAUNCH_TRACES", count, "a number up to 65535");
    if let Some(launches @ 1..) = launches {
        builder = builder.remembered_launches(launches.into());
    }
    match parsed("OFFLOAD_TRACK_ALLOCATION_TRACES", parse_switch, "1 or 0") {
        Some(true) => builder.misuse_reports(),
        _ => builder,
    }
}

fn start(defaults: DiagnosticsBuilder) -> Option<Diagnostics> {
    let builder = asked_for(defaults);
    if builder == Diagnostics::builder() {
        return None;
    }
    let began = parsed("OFFLOAD_RUN_BEGAN", parse_time, "nanoseconds since 1970");
    match builder.start_in_run(began.unwrap_or_else(SystemTime::now)) {
        Ok(diagnostics) => Some(diagnostics),
        Err(error) => {
            say(format_args!("diagnostics are off: {error}"));
            None
        }
    }
}

impl Diagnostics {
    /// What the environment asks for, if anything. It is finished when the process exits.
    pub fn of_process() -> Option<&'static Self> {
        Self::of_process_with(Self::builder())
    }

    /// Like [`of_process`](Self::of_process). If they have not started yet, they also watch what
    /// `defaults` asks for, unless the environment says otherwise.
    pub fn of_process_with(defaults: DiagnosticsBuilder) -> Option<&'static Self> {
        OF_PROCESS.get_or_init(|| start(defaults)).as_ref().filter(|it| it.0.is_active())
    }
}
