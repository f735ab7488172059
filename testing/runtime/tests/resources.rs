//! What the runtime takes from its process: addresses, descriptors, threads and files.

mod own_process;

use offload_queue::Timeline;
use offload_rt::{Context, Device, Diagnostics, MemoryKind, Options, Result};
use own_process::{cases, other_threads, settles};
use std::alloc::{GlobalAlloc, Layout, System};
use std::fs::{self, File};
use std::io::Write;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

cases!(
    addresses_are_reserved_in_proportion_to_use,
    a_block_gets_the_addresses_of_a_smaller_one_that_was_freed,
    no_operation_touches_an_idle_queue,
    idle_queues_give_their_threads_back,
    a_daemons_files_are_its_own_and_the_diagnostics_whole,
);

const GIB: u64 = 1 << 30;
const IDLE_QUEUES: usize = 300;

/// While it is asked to, it puts each new timeline on a page of its own in `PAGES`.
struct Heap;

#[repr(align(65536))]
struct Pages(std::cell::UnsafeCell<[[u8; 4096]; IDLE_QUEUES + 20]>);

// SAFETY: each page is handed out once.
unsafe impl Sync for Pages {}

static PAGES: Pages = Pages(std::cell::UnsafeCell::new([[0; 4096]; IDLE_QUEUES + 20]));
static PAGES_USED: AtomicUsize = AtomicUsize::new(0);
static SETS_TIMELINES_APART: AtomicBool = AtomicBool::new(false);

// SAFETY: a page is large and aligned enough for a timeline, and all else is the system's.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let with_its_counts = size_of::<Timeline>() + 2 * size_of::<usize>();
        if SETS_TIMELINES_APART.load(Relaxed) && layout.size() == with_its_counts {
            return PAGES
                .0
                .get()
                .cast::<u8>()
                .wrapping_add(4096 * PAGES_USED.fetch_add(1, Relaxed));
        }
        // SAFETY: the caller guarantees that the size is not zero.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        if pointer.addr().wrapping_sub(PAGES.0.get().addr()) >= size_of::<Pages>() {
            // SAFETY: it is not one of the pages, so it came from the system with this layout.
            unsafe { System.dealloc(pointer, layout) }
        }
    }
}

#[global_allocator]
static HEAP: Heap = Heap;

fn main() -> ExitCode {
    own_process::run(CASES)
}

fn address_bytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmSize:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
}

fn addresses_are_reserved_in_proportion_to_use() -> Result<()> {
    let (device, before) = (Device::open("host")?, address_bytes());
    for kind in MemoryKind::ALL {
        device.raw().allocate(kind, 1, 1)?;
    }
    assert!(address_bytes() - before <= GIB / 4);
    for quarters in 1..=6 {
        device.raw().allocate(MemoryKind::Device, GIB / 4, 1)?;
        assert!(address_bytes() - before <= GIB / 4 + 3 * quarters * GIB / 4);
    }
    Ok(())
}

fn a_block_gets_the_addresses_of_a_smaller_one_that_was_freed() -> Result<()> {
    let (device, bytes) = (Device::open("host")?, address_bytes() + GIB);
    // SAFETY: the limit is readable.
    unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes }) };
    for tenths in [2, 4, 6, 9] {
        let block = device.raw().allocate(MemoryKind::Device, tenths * GIB / 10, 1)?;
        // SAFETY: no buffer owns it.
        unsafe { device.raw().free(block) }?;
    }
    Ok(())
}

/// Their memory is made inaccessible, so any visit to one ends the process.
fn no_operation_touches_an_idle_queue() -> Result<()> {
    let device = Device::open("host")?;
    SETS_TIMELINES_APART.store(true, Relaxed);
    let idle = Vec::from_iter((0..IDLE_QUEUES).map(|_| device.queue().unwrap()));
    SETS_TIMELINES_APART.store(false, Relaxed);
    assert_eq!(PAGES_USED.load(Relaxed), IDLE_QUEUES);

    let exercise = || {
        let (queue, (release, blocked)) = (device.queue()?, std::sync::mpsc::channel::<()>());
        queue.callback(move || _ = blocked.recv())?;
        for len in (1..100).map(|step| step << 12) {
            queue.fill(&mut device.pinned::<u8>(len)?, 1)?;
            let block = device.raw().allocate(MemoryKind::Device, len as u64, 1)?;
            // SAFETY: no buffer owns it.
            unsafe { device.raw().free(block) }?;
        }
        drop((queue, release));
        device.synchronize()?;
        device.trim().map(drop)
    };
    // A third have been used and waited for, and a third have been used and never looked at.
    let (report, ran) = std::sync::mpsc::channel();
    for (index, queue) in idle.iter().enumerate().filter(|(index, _)| index % 3 > 0) {
        let report = report.clone();
        queue.callback(move || report.send(()).unwrap())?;
        ran.recv().unwrap();
        if index % 3 == 1 {
            queue.synchronize()?;
        }
    }
    assert!(settles(|| other_threads().is_empty()));
    for _ in 0..40 {
        let block = device.raw().allocate(MemoryKind::Device, 1, 1)?;
        // SAFETY: no buffer owns it.
        unsafe { device.raw().free(block) }?;
    }

    std::mem::forget(idle);
    // SAFETY: the pages hold only the timelines of the forgotten queues.
    let status =
        unsafe { libc::mprotect(PAGES.0.get().cast(), size_of::<Pages>(), libc::PROT_NONE) };
    assert_eq!(status, 0);
    exercise()
}

fn idle_queues_give_their_threads_back() -> Result<()> {
    let device = Device::open("host")?;
    let queues = Vec::from_iter((0..200).map(|_| device.queue().unwrap()));
    for _ in 0..2 {
        for queue in &queues {
            queue.callback(|| {})?;
            pollster::block_on(queue.event()?)?;
        }
        assert!(settles(|| other_threads().is_empty()));
    }
    Ok(())
}

fn a_daemons_files_are_its_own_and_the_diagnostics_whole() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let outputs = Diagnostics::builder().timeline(path("t.json")).memory_report(path("m.html"));
    let diagnostics = outputs.allocations(path("a.csv")).start()?;
    let context = Context::with_options(Options::new().diagnostics(&diagnostics));
    let queue = context.device("host")?.queue()?;
    let _before = queue.upload(&[0u8; 10])?;

    // SAFETY: no Rust value of this case owns a descriptor, and the runtime must put up with it.
    (3..1024).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    let names = Vec::from_iter((0..20).map(|number| path(&format!("results-{number}.txt"))));
    let results = Vec::from_iter(names.iter().map(|name| File::create(name).unwrap()));
    let _after = queue.upload(&[0u8; 20])?;
    diagnostics.finish()?;

    for (mut file, name) in results.into_iter().zip(names) {
        file.write_all(b"mine").unwrap();
        assert_eq!(fs::read_to_string(name).unwrap(), "mine");
    }
    let text = |name| fs::read_to_string(path(name)).unwrap();
    assert_eq!(text("a.csv"), "lower,upper,size\n2,4,10\n3,4,20\n");
    assert!(serde_json::from_str::<serde_json::Value>(&text("t.json")).is_ok());
    assert!(text("m.html").contains("device memory of host:0"));
    Ok(())
}
