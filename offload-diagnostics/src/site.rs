//! Call stacks. Capturing one costs an unwind and a lookup; names are found only for a report.

use std::collections::HashMap;
use std::ffi::c_void;
use std::fmt::{self, Write};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

const MAX_DEPTH: usize = 64;
/// Further stacks are not kept, so that memory stays bounded.
const MAX_SITES: usize = 1 << 16;
const SHOWN_FRAMES: usize = 8;

/// A report leaves out the frames of these crates, named without their `offload-`.
const OWN_CRATES: [&str; 4] = ["diagnostics", "mem", "queue", "rt"];
/// It also leaves out those whose paths start with one of these crates.
const OWN_ROOTS: [&str; 6] = ["std", "core", "alloc", "backtrace", "omptarget", "llvm_offload"];
/// It also leaves out the C functions with these prefixes.
const OWN_NAMES: [&str; 4] = ["omp_target_", "llvm_omp_", "__tgt_", "__rust"];

/// A call stack. It displays as the caller's frames, one to a line.
#[derive(Clone, Debug)]
pub struct Site(Arc<Stack>);

#[derive(Debug)]
struct Stack {
    return_addresses: Arc<[usize]>,
    /// The lines that a report shows, once one has asked for them.
    callers: OnceLock<Vec<String>>,
}

/// The call stacks seen so far.
#[derive(Debug, Default)]
pub struct Sites(Mutex<HashMap<Arc<[usize]>, Site>>);

/// It avoids `backtrace::trace`, which holds one lock for the whole process. Threads would then
/// unwind one at a time, and wait while a report finds its names.
fn return_addresses() -> Vec<usize> {
    let mut found = Vec::with_capacity(MAX_DEPTH);
    let note = |frame: &backtrace::Frame| {
        found.push(frame.ip().addr());
        found.len() < MAX_DEPTH
    };
    // SAFETY: only Windows' unwinder needs that lock, and this crate is for Unix, where the call is
    // the thread-safe `_Unwind_Backtrace`. `note` does not panic.
    unsafe { backtrace::trace_unsynchronized(note) };
    found
}

impl Sites {
    /// The caller's stack, unless there have been 65,536 others.
    pub fn here(&self) -> Option<Site> {
        // Before the lock, since unwinding may take the loader's.
        let addresses = return_addresses();
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(site) = known.get(&addresses[..]) {
            return Some(site.clone());
        }
        if known.len() >= MAX_SITES {
            return None;
        }
        let key = Arc::from(addresses);
        let stack = Stack { return_addresses: Arc::clone(&key), callers: OnceLock::new() };
        Some(known.entry(key).or_insert(Site(Arc::new(stack))).clone())
    }
}

/// One call of a function. `name` and `place` are empty where the program does not tell them.
#[derive(Default)]
struct Frame {
    address: usize,
    name: String,
    /// The file, line and column.
    place: String,
}

impl Frame {
    /// The frames at a return address, innermost first. Each inlined call has one.
    fn all_at(address: usize) -> Vec<Self> {
        let mut frames = Vec::new();
        backtrace::resolve(std::ptr::without_provenance_mut::<c_void>(address), |symbol| {
            // The alternate form leaves out the hashes in Rust's names.
            let name = symbol.name().map(|name| format!("{name:#}")).unwrap_or_default();
            let mut place = String::new();
            if let (Some(file), Some(line)) = (symbol.filename(), symbol.lineno()) {
                place = format!("{}:{line}", file.display());
                if let Some(column) = symbol.colno() {
                    let _ = write!(place, ":{column}");
                }
            }
            frames.push(Self { address, name, place });
        });
        if frames.is_empty() {
            frames.push(Self { address, ..Self::default() });
        }
        frames
    }

    /// An inlined frame may have only a short name, so its file counts too.
    fn is_the_runtimes(&self) -> bool {
        let name = self.name.trim_start_matches('<');
        let mut folders = self.place.split('/').zip(self.place.split('/').skip(1));
        let is_own = |text: &str, prefix| {
            let rest = text.strip_prefix(prefix).unwrap_or("");
            OWN_CRATES.contains(&rest.split([':', '-']).next().unwrap_or(""))
        };
        let is_own_folder =
            |folder: &str| is_own(folder, "offload-") || folder.starts_with("backtrace-0.");
        let root = name.split_once(':').map_or("", |(root, _)| root);
        is_own(name, "offload_")
            || OWN_ROOTS.contains(&root)
            || folders.any(|(folder, inner)| is_own_folder(folder) && inner == "src")
            || self.place.starts_with("/rustc/")
            || OWN_NAMES.iter().any(|prefix| name.starts_with(prefix))
            || name.strip_prefix("ol").is_some_and(|rest| rest.starts_with(char::is_uppercase))
    }

    /// Whether this frame and those beyond it only start the program or its thread.
    fn is_start_up(&self) -> bool {
        ["__rust_begin_short_backtrace", "__libc_start"].iter().any(|it| self.name.contains(it))
    }

    fn describe(self) -> String {
        match (&*self.name, &*self.place) {
            ("", _) => format!("{:#x}", self.address),
            (_, "") => self.name,
            (name, place) => format!("{name} at {place}"),
        }
    }
}

/// Describes the innermost frames that are the program's own.
fn callers(frames: impl Iterator<Item = Frame>) -> Vec<String> {
    let frames = frames.take_while(|frame| !frame.is_start_up());
    let callers = frames.filter(|frame| !frame.is_the_runtimes());
    callers.take(SHOWN_FRAMES).map(Frame::describe).collect()
}

impl Site {
    fn frames(&self) -> &[String] {
        self.0.callers.get_or_init(|| {
            // The unwinder ends a thread's stack with a null address.
            let addresses = self.0.return_addresses.iter().copied().filter(|address| *address != 0);
            callers(addresses.flat_map(Frame::all_at))
        })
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
        let frames = [
            (0x08, "backtrace::backtrace::trace_unsynchronized", ""),
            (0x08, "trace", "/registry/backtrace-0.3.77/src/backtrace/libunwind.rs:117:9"),
            (0x10, "offload_rt::raw::Device::free", ""),
            (0x20, "allocate<u8>", "/registry/offload-rt-0.1.0/src/buffer.rs:3:1"),
            (0x28, "<std::sync::Once>::call_once", ""),
            (0x30, "olMemAlloc", ""),
            (0x40, "older::step", "/app/offload-rt/tests/step.rs:7:5"),
            (0x50, "", ""),
            (0x60, "__libc_start_main", ""),
            (0x70, "_start", ""),
        ];
        let frames = frames.map(|(address, name, place)| Frame {
            address,
            name: name.into(),
            place: place.into(),
        });
        assert_eq!(
            callers(frames.into_iter()),
            ["older::step at /app/offload-rt/tests/step.rs:7:5", "0x50"]
        );
    }

    #[test]
    fn a_stack_is_captured_once() {
        let sites = Sites::default();
        (0..std::hint::black_box(100)).for_each(|_| drop(sites.here()));
        assert!(sites.0.lock().unwrap().len() < 10);
    }
}
