//! The test's side: a private copy of a face, and the means to steer it.

use crate::library::{Library, temporary_file};
use object::{Object, ObjectSegment};
use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{CStr, CString, c_char};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Which vendor's driver is simulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Face {
    /// `libcuda.so`.
    Cuda,
    /// `libamdhip64.so`.
    Hip,
    /// `libze_loader.so.1`, or a driver under it.
    LevelZero,
}

impl Face {
    fn find_library(self) -> Result<PathBuf, String> {
        let name = match self {
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::LevelZero => "ze",
        };
        let file = format!("liboffload_sim_{name}.so");
        let program = std::env::current_exe().map_err(|cause| cause.to_string())?;
        let places = ["", "deps", ".."].map(|at| program.with_file_name(at).join(&file));
        let found = places.into_iter().find(|path| path.exists());
        let advice = format!("run `cargo build -p offload-sim-{name}` with the same profile");
        found.ok_or(format!("{file} is not near {}: {advice}", program.display()))
    }
}

/// Leaves out the debugging sections, which are most of the file, as copies are never unloaded.
fn loadable_part(file: &[u8]) -> Result<&[u8], Box<dyn Error>> {
    let parsed = object::File::parse(file).map_err(|cause| cause.to_string())?;
    let ends = parsed.segments().map(|it| it.file_range()).map(|(start, bytes)| start + bytes);
    Ok(file.get(..ends.max().unwrap_or(0) as usize).ok_or("the file is cut short")?)
}

#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
struct Control(unsafe extern "C" fn(*const c_char) -> *mut c_char);

impl Control {
    fn send(self, command: &str) -> String {
        let text = CString::new(command).expect("a command holds no NUL");
        // SAFETY: a face stays loaded for good, and replies with a C string from `malloc`.
        let reply = unsafe {
            let raw = self.0(text.as_ptr());
            let reply = CStr::from_ptr(raw).to_string_lossy().into_owned();
            libc::free(raw.cast());
            reply
        };
        assert!(!reply.starts_with("error:"), "{command}: {reply}");
        reply
    }
}

/// Undoes [`Simulator::block`] or [`Simulator::hold_streams`] when dropped.
#[derive(Debug)]
#[must_use = "dropping the guard ends its effect"]
pub struct Guard {
    control: Control,
    command: String,
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.control.send(&format!("un{}", self.command));
    }
}

/// A simulated driver with state of its own. Its methods panic on a name that the face does not
/// export, or a device that it does not have.
#[derive(Debug)]
pub struct Simulator {
    control: Control,
    library: Library,
    path: TempPath,
}

impl Simulator {
    /// Loads a private copy of the face's library, which ignores the environment. The built
    /// library must be in the current executable's folder, its `deps`, or its parent.
    pub fn private(face: Face) -> Result<Self, String> {
        let built = face.find_library()?;
        Self::load(&built).map_err(|cause| format!("cannot load {}: {cause}", built.display()))
    }

    fn load(built: &Path) -> Result<Self, Box<dyn Error>> {
        let file = std::fs::read(built)?;
        // SAFETY: the library is one of this workspace's faces.
        let (library, path) = unsafe { Library::open(loadable_part(&file)?) }?;
        let entry = library.find("offload_sim_control").ok_or("it is no simulated driver")?;
        // SAFETY: every face exports the function with this signature.
        let control = unsafe { std::mem::transmute::<u64, Control>(entry) };
        control.send("private");
        Ok(Self { control, library, path })
    }

    /// Opening this path gives this same copy, while `self` lives.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn symbol(&self, call: &str) -> u64 {
        self.library.find(call).unwrap_or_else(|| panic!("{call} is not exported"))
    }

    /// Calls an exported function, each of whose parameters is an integer or a pointer.
    ///
    /// # Safety
    /// The arguments' pointers are valid for that function.
    pub unsafe fn call(&self, name: &str, arguments: &[u64]) -> u32 {
        #[rustfmt::skip]
        type Widest = unsafe extern "C" fn(
            u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64,
        ) -> u32;
        let mut words = [0; 13];
        words[..arguments.len()].copy_from_slice(arguments);
        let [a, b, c, d, e, f, g, h, i, j, k, l, m] = words;
        // SAFETY: the caller guarantees that the pointers are valid. On 64-bit Linux each such
        // parameter has a word to itself, and a callee ignores any further ones.
        unsafe {
            let function = std::mem::transmute::<u64, Widest>(self.symbol(name));
            function(a, b, c, d, e, f, g, h, i, j, k, l, m)
        }
    }

    /// Decides the order in which the threads of later PTX kernels run.
    pub fn set_seed(&self, seed: u64) {
        self.control.send(&format!("seed {seed}"));
    }

    /// From now on, a PTX kernel's atomic on pinned memory is a violation.
    pub fn forbid_host_atomics(&self) {
        self.control.send("no-host-atomics");
    }

    /// The PTX instructions that finished launches have executed, counted for each thread.
    pub fn instructions(&self) -> u64 {
        self.control.send("instructions").parse().expect("the reply is a count")
    }

    /// Registers a CPU build, to stand in for machine code in modules that are loaded from now on.
    pub fn add_kernels(&self, shared_object: &[u8]) {
        let file = temporary_file(shared_object).expect("cannot write a temporary file");
        self.control.send(&format!("kernels {}", file.display()));
    }

    /// Behaves as HIP 5, 6 or 7.
    pub fn set_hip_version(&self, major: u32) {
        self.control.send(&format!("hip-version {major}"));
    }

    /// Behaves as a driver for this version of Level Zero 1.
    pub fn set_level_zero_version(&self, minor: u32) {
        self.control.send(&format!("ze-version {minor}"));
    }

    /// Behaves as this build of Intel's driver.
    pub fn set_intel_build(&self, build: u32) {
        self.control.send(&format!("intel-build {build}"));
    }

    /// Makes the CUDA devices instances of one GPU, as under MIG.
    pub fn partition(&self) {
        self.control.send("partition");
    }

    /// From now on, all devices hand out the same addresses. Level Zero's never do.
    pub fn use_equal_addresses(&self) {
        self.control.send("equal-addresses");
    }

    /// Sets the size of each device's memory.
    pub fn cap_memory(&self, bytes_per_device: u64) {
        self.control.send(&format!("cap {bytes_per_device}"));
    }

    /// Fails the call after `calls` more, whatever it is. A failed call has no effect, except
    /// that one which gives something back still does so. Error queries are passed over.
    pub fn fail_after(&self, calls: u64, code: u32) {
        self.control.send(&format!("fail-after {calls} {code}"));
    }

    /// Fails the next `times` calls of an exported function.
    pub fn fail_next(&self, call: &str, times: u64, code: u32) {
        self.symbol(call);
        self.control.send(&format!("fail-next {call} {times} {code}"));
    }

    /// Cancels the failures to come, and says how many have been injected so far.
    pub fn stop_failing(&self) -> u64 {
        self.control.send("stop-failing").parse().expect("the reply is a count")
    }

    /// Makes calls of an exported function wait. They hold no lock, and have been counted.
    pub fn block(&self, call: &str) -> Guard {
        self.symbol(call);
        self.guard(format!("block {call}"))
    }

    /// Keeps every stream from starting another operation.
    pub fn hold_streams(&self) -> Guard {
        self.guard("hold".into())
    }

    fn guard(&self, command: String) -> Guard {
        self.control.send(&command);
        Guard { control: self.control, command }
    }

    /// Drops the device's queued work and makes `code` sticky. Returns once none of its work runs.
    /// Level Zero loses every device and context with it, and always answers `DEVICE_LOST`.
    /// HIP 7 answers every call with a code of 719 or 999.
    pub fn lose_device(&self, device: usize, code: u32) {
        self.control.send(&format!("lose {device} {code}"));
    }

    /// Makes every later call answer that the driver has shut down.
    pub fn deinitialize(&self) {
        self.control.send("deinitialize");
    }

    /// How often each exported function has been called. `spin` counts the waits in which a
    /// real CUDA or HIP driver would have kept a core busy.
    pub fn calls(&self) -> BTreeMap<String, u64> {
        self.counts("calls")
    }

    /// Objects not given back, by sort: `context`, `stream`, `event`, `module`, `memory`,
    /// `registration`, `range`, `physical`, `mapping`, `graph` and `executable`. Those that a reset
    /// destroyed still count. Level Zero calls its immediate lists `stream` and its regular ones
    /// `list`, and adds `pool`, `kernel` and `log`.
    pub fn handles(&self) -> BTreeMap<String, u64> {
        self.counts("handles")
    }

    fn counts(&self, command: &str) -> BTreeMap<String, u64> {
        let reply = self.control.send(command);
        let rows = reply.lines().filter_map(|line| line.split_once(' '));
        rows.map(|(name, count)| (name.into(), count.parse().expect("it is a count"))).collect()
    }

    /// Each breach of the driver's contract so far, as `call: what was wrong`.
    pub fn violations(&self) -> Vec<String> {
        self.control.send("violations").lines().map(String::from).collect()
    }
}

/// Calls a [`Simulator`]'s function the way C would: `call!(simulator.cuInit(0))`. The arguments
/// are integers or raw pointers, which must be valid for the function.
#[macro_export]
macro_rules! call {
    ($simulator:ident.$name:ident($($argument:expr),*)) => {{
        let arguments = [$($argument as u64),*];
        // SAFETY: the macro's user guarantees that the pointers are valid for the function.
        unsafe { $crate::Simulator::call(&$simulator, stringify!($name), &arguments) }
    }};
}

/// Like [`call!`], for a function that must succeed and whose first parameter, left out here,
/// receives a handle or an address. Gives that value.
#[macro_export]
macro_rules! make {
    ($simulator:ident.$name:ident($($argument:expr),*)) => {{
        let mut made = 0_u64;
        assert_eq!($crate::call!($simulator.$name(&raw mut made $(, $argument)*)), 0);
        made
    }};
}
