//! Call stacks. One seen before costs an unwind and a lookup; names are found only for a report.

use std::backtrace::Backtrace;
use std::collections::HashMap;
use std::ffi::{c_int, c_void};
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

const MAX_DEPTH: usize = 64;
/// Later ones are not captured, so that memory stays bounded.
const MAX_SITES: usize = 1 << 16;
const SHOWN_FRAMES: usize = 8;

const OWN_CRATES: [&str; 4] = ["diagnostics", "mem", "queue", "rt"];
const OWN_ROOTS: [&str; 5] = ["std", "core", "alloc", "omptarget", "llvm_offload"];
const OWN_NAMES: [&str; 4] = ["omp_target_", "llvm_omp_", "__tgt_", "__rust"];

/// A call stack. It displays as the caller's frames, one to a line.
#[derive(Clone, Debug)]
pub struct Site(Arc<(Backtrace, OnceLock<Vec<String>>)>);

/// The call stacks seen so far.
#[derive(Debug, Default)]
pub struct Sites(Mutex<HashMap<Vec<usize>, Site>>);

fn return_addresses() -> Vec<usize> {
    type Visitor = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    // The standard library links these, but does not show a trace's addresses.
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visitor, found: *mut c_void) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }
    unsafe extern "C" fn visit(frame: *mut c_void, found: *mut c_void) -> c_int {
        const END_OF_STACK: c_int = 5;
        // SAFETY: the unwinder passes a frame, and the list that it was given.
        let (address, found) = unsafe { (_Unwind_GetIP(frame), &mut *found.cast::<Vec<usize>>()) };
        found.push(address);
        if found.len() < MAX_DEPTH { 0 } else { END_OF_STACK }
    }
    let mut found = Vec::with_capacity(MAX_DEPTH);
    // SAFETY: `visit` takes this list, and does not unwind.
    unsafe { _Unwind_Backtrace(visit, (&raw mut found).cast()) };
    found
}

impl Sites {
    /// The caller's stack, unless there have been 65,536 others.
    pub fn here(&self) -> Option<Site> {
        let addresses = return_addresses();
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let known = known()
            && (known.len() >= MAX_SITES || known.contains_key(&addresses))
        {
            return known.get(&addresses).cloned();
        }
        // Outside the lock, since unwinding may take the loader's.
        let site = Site(Arc::new((Backtrace::force_capture(), OnceLock::new())));
        Some(known().entry(addresses).or_insert(site).clone())
    }
}

struct Frame<'a> {
    address: &'a str,
    name: &'a str,
    place: &'a str,
}

impl Frame<'_> {
    /// An inlined frame may have only a short name, so its file counts too.
    fn is_the_runtimes(&self) -> bool {
        let name = self.name.trim_start_matches('<');
        let mut folders = self.place.split('/').zip(self.place.split('/').skip(1));
        let is_own = |text: &str, prefix| {
            let rest = text.strip_prefix(prefix).unwrap_or("");
            OWN_CRATES.contains(&rest.split([':', '-', '[']).next().unwrap_or(""))
        };
        // A crate's name may be followed by a hash in brackets.
        let root = name.split_once([':', '[']).map_or("", |(root, _)| root);
        is_own(name, "offload_")
            || OWN_ROOTS.contains(&root)
            || folders.any(|(folder, inner)| is_own(folder, "offload-") && inner == "src")
            || self.place.starts_with("/rustc/")
            || OWN_NAMES.iter().any(|prefix| name.starts_with(prefix))
            || name.strip_prefix("ol").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    }

    fn describe(&self) -> String {
        let is_hash = |part: &str| part.len() == 16 && u64::from_str_radix(part, 16).is_ok();
        let hashed = self.name.rsplit_once("::h").filter(|(_, hash)| is_hash(hash));
        match (hashed.map_or(self.name, |(name, _)| name), self.place) {
            ("<unknown>", _) => self.address.into(),
            (name, "") => name.into(),
            (name, place) => format!("{name} at {place}"),
        }
    }
}

/// Reads the long form of a `Backtrace`.
fn callers(text: &str) -> Vec<String> {
    let mut frames = Vec::<Frame<'_>>::new();
    for line in text.lines().map(str::trim) {
        match (line.strip_prefix("at "), frames.last_mut()) {
            (Some(place), Some(frame)) => frame.place = place,
            _ => {
                let (before, name) = line.split_once(" - ").unwrap_or(("", line));
                let address = before.rsplit(' ').next().unwrap_or("");
                frames.push(Frame { address, name, place: "" });
            }
        }
    }
    let is_start = |frame: &Frame<'_>| {
        ["__rust_begin_short_backtrace", "__libc_start"].iter().any(|it| frame.name.contains(it))
    };
    let own = frames.iter().take_while(|frame| !is_start(frame));
    let callers = own.filter(|frame| !frame.is_the_runtimes());
    callers.take(SHOWN_FRAMES).map(Frame::describe).collect()
}

impl Site {
    fn frames(&self) -> &[String] {
        let (trace, frames) = &*self.0;
        frames.get_or_init(|| callers(&format!("{trace:#}")))
    }

    /// The innermost frame that is not the runtime's.
    pub fn caller(&self) -> &str {
        self.frames().first().map_or("the runtime", String::as_str)
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "    {}", self.caller())?;
        self.frames().iter().skip(1).try_for_each(|frame| write!(f, "\n    {frame}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_callers_frames_are_shown() {
        let trace = "\
   0:     0x10 - offload_rt::raw::Device::free::h0123456789abcdef
   1:     0x20 - allocate<u8>
                     at /registry/offload-rt-0.1.0/src/buffer.rs:3:1
   2:     0x28 - <std[e28293b1aa0f68bd]::backtrace::Backtrace>::create
   2:     0x30 - olMemAlloc
   3:     0x40 - older::step::h0123456789abcdef
                     at /app/offload-rt/tests/step.rs:7:5
   4:     0x50 - <unknown>
   5:     0x60 - __libc_start_main
   6:     0x70 - _start";
        assert_eq!(callers(trace), ["older::step at /app/offload-rt/tests/step.rs:7:5", "0x50"]);
    }

    #[test]
    fn a_stack_is_captured_once() {
        let sites = Sites::default();
        (0..std::hint::black_box(100)).for_each(|_| drop(sites.here()));
        assert!(sites.0.lock().unwrap().len() < 10);
    }
}
