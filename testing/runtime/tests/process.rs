//! Behaviour that needs a process of its own: fork, exit, the environment, and counts of heap
//! allocations and wake-ups.

mod own_process;

use offload_rt::{Buffer, Context, Device, ErrorKind, Kernel, Queue, Result, Writes};
use own_process::{cases, other_threads, settles};
use std::alloc::{GlobalAlloc, Layout, System};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

struct CountingHeap;

static HEAP_ALLOCATIONS: AtomicU64 = AtomicU64::new(0);

// SAFETY: it only forwards to the system's allocator.
unsafe impl GlobalAlloc for CountingHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP_ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller guarantees that the size is not zero.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller guarantees that the block came from here, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static HEAP: CountingHeap = CountingHeap;

cases!(
    a_child_forked_before_first_use_works,
    a_child_forked_later_gets_errors_and_fresh_devices,
    exit_with_live_handles_and_running_work_is_silent,
    a_steady_loop_allocates_nothing_on_the_heap,
    steady_replays_allocate_nothing_on_the_heap,
    steady_launches_of_a_rust_kernel_allocate_nothing_on_the_heap,
    idle_workers_sleep,
    a_rayon_pool_smaller_than_the_device_cannot_starve_its_kernels,
    without_a_vulkan_driver_there_is_a_reason_and_the_cpu,
    teardown_joins_every_thread,
    ranks_take_turns_among_devices_unless_one_is_named,
    the_environment_picks_the_default_device with " Host:0 ",
    a_default_device_that_does_not_exist_is_an_error with "quantum:1",
);

fn main() -> ExitCode {
    own_process::run(CASES)
}

fn increment(device: &Device) -> Result<Kernel<(Writes<u32>,)>> {
    Kernel::<(Writes<u32>,)>::per_item(device, "increment", |(out,)| {
        out.iter_mut().for_each(|n| *n += 1)
    })
}

/// Enough work to start a queue's worker, the helpers and the waiter thread.
fn exercise(device: &Device) -> Result<(Queue, Buffer<u32>)> {
    let queue = device.queue()?;
    let mut buffer = queue.zeros(1 << 20)?;
    queue.launch(&increment(device)?, 1 << 20, (&mut buffer,))?;
    assert!(pollster::block_on(queue.download(&buffer)?)? == vec![1; 1 << 20]);
    Ok((queue, buffer))
}

fn in_a_child(child: impl FnOnce() -> Result<()>) {
    let mut status = -1;
    // SAFETY: the child runs only the code under test, and leaves without unwinding.
    unsafe {
        let process = libc::fork();
        if process == 0 {
            libc::alarm(60);
            child().unwrap();
            libc::_exit(0);
        }
        libc::waitpid(process, &raw mut status, 0);
    }
    assert_eq!(status, 0);
}

fn a_child_forked_before_first_use_works() -> Result<()> {
    let context = Context::new();
    in_a_child(|| exercise(&context.device("host")?).map(drop));
    exercise(&context.device("host")?).map(drop)
}

fn a_child_forked_later_gets_errors_and_fresh_devices() -> Result<()> {
    let context = Context::new();
    let (device, default) = (context.device("host")?, Device::open("host")?);
    let ((queue, buffer), kernel) = (exercise(&device)?, increment(&device)?);
    let mut builder = device.graph();
    let temporary = builder.temporary(1)?;
    builder.launch(&kernel, 1, (temporary,))?;
    let mut graph = builder.finish()?;
    queue.replay(&mut graph, &[])?;
    let (release, blocked) = std::sync::mpsc::channel::<()>();
    queue.callback(move || _ = blocked.recv())?;
    let (download, event) = (queue.download(&buffer)?, queue.event()?);
    // The standard library takes a lock while a thread starts or ends, and the child would inherit it.
    assert!(settles(|| {
        let is_settled = |it: &String| it.contains("sleeping") && !it.contains("offload-waiter");
        other_threads().iter().all(is_settled)
    }));
    let mut handles = Some((graph, download, buffer, kernel, queue, device, context));
    in_a_child(|| {
        let (mut graph, download, mut buffer, kernel, queue, device, context) =
            handles.take().unwrap();
        let results = [
            queue.launch(&kernel, 1, (&mut buffer,)),
            queue.replay(&mut graph, &[]),
            queue.synchronize(),
            download.progress().map(drop),
            device.pinned::<u8>(1).map(drop),
            default.queue().map(drop),
            Device::open("host")?.queue()?.wait_for(&event),
            context.shutdown(),
        ];
        assert_eq!(results.map(|result| result.unwrap_err().kind()), [ErrorKind::Forked; 8]);
        drop((graph, download, buffer, kernel, queue, device, context));
        exercise(&Device::open("host")?).map(drop)
    });
    drop(release);
    Ok(())
}

fn exit_with_live_handles_and_running_work_is_silent() -> Result<()> {
    static KEPT: OnceLock<(Queue, Buffer<u32>)> = OnceLock::new();
    let handles = exercise(&Device::open("host")?)?;
    KEPT.get_or_init(|| handles).0.callback(|| std::thread::sleep(Duration::MAX))
}

fn a_steady_loop_allocates_nothing_on_the_heap() -> Result<()> {
    let device = Device::open("host")?;
    let (queue, kernel) = (device.queue()?, increment(&device)?);
    let mut kept = queue.zeros(64)?;
    let mut batch = |size| {
        for _ in 0..size {
            queue.launch(&kernel, 64, (&mut kept,))?;
            queue.launch(&kernel, 64, (&mut queue.zeros(64)?,))?;
        }
        queue.synchronize()
    };
    until_it_allocates_nothing(|| {
        [1000, 1, 300].into_iter().cycle().take(90).try_for_each(&mut batch)
    })
}

fn steady_launches_of_a_rust_kernel_allocate_nothing_on_the_heap() -> Result<()> {
    use offload_rt::lang::{Item, Sum, kernel};
    #[kernel]
    fn gather(at: Item, x: &[u32], total: &mut Sum<u32>) {
        total.include(x[at.y]);
    }
    let device = Device::open("host")?;
    let (queue, gather) = (device.queue()?, gather(&device)?);
    let (x, mut total) = (queue.zeros(8)?, queue.zeros(1)?);
    until_it_allocates_nothing(|| {
        (0..1000).try_for_each(|_| queue.launch(&gather, [8, 8], (&x, &mut total)))?;
        queue.synchronize()
    })
}

fn steady_replays_allocate_nothing_on_the_heap() -> Result<()> {
    let device = Device::open("host")?;
    let (queue, mut builder) = (device.queue()?, device.graph());
    let out = builder.parameter(1)?;
    builder.launch(&increment(&device)?, 1, (out,))?;
    let (mut graph, mut small) = (builder.finish()?, queue.zeros(2)?);
    until_it_allocates_nothing(|| {
        for at in 0..1000 {
            queue.replay(&mut graph, &[out.lend_mut(small.slice_mut(at % 2..=at % 2)?)])?;
        }
        queue.synchronize()
    })
}

/// Warming up ends when the threads have started and the backlog has had its greatest length.
fn until_it_allocates_nothing(mut run: impl FnMut() -> Result<()>) -> Result<()> {
    for _ in 0..50 {
        let before = HEAP_ALLOCATIONS.load(Relaxed);
        run()?;
        if HEAP_ALLOCATIONS.load(Relaxed) == before {
            return Ok(());
        }
    }
    panic!("each of 50 runs allocated");
}

fn idle_workers_sleep() -> Result<()> {
    let _kept = exercise(&Device::open("host")?)?;
    let (mut earlier, mut quiet_rounds) = (Vec::new(), 0);
    assert!(settles(|| {
        // The status counts context switches, so a thread that wakes changes it.
        let is_schedule = |line: &&str| line.contains("ctxt_switches") || line.starts_with("State");
        let now =
            Vec::from_iter(other_threads().concat().lines().filter(is_schedule).map(String::from));
        let asleep = !now.concat().contains("running");
        quiet_rounds = if asleep && now == earlier { quiet_rounds + 1 } else { 0 };
        earlier = now;
        quiet_rounds == 5
    }));
    Ok(())
}

fn a_rayon_pool_smaller_than_the_device_cannot_starve_its_kernels() -> Result<()> {
    use rayon::prelude::*;
    rayon::ThreadPoolBuilder::new().num_threads(2).build_global().unwrap();
    let eight = std::sync::Arc::new(offload_rt::HostBackend::new().with_threads(8));
    let device = Context::with_options(offload_rt::Options::new().backend(eight)).device("host")?;
    let kernel = Kernel::<(Writes<u32>,)>::per_item(&device, "nested", |(out,)| {
        // Long enough for helpers to join.
        std::thread::sleep(Duration::from_micros(200));
        rayon::scope(|_| out.fill(2));
    })?;
    (0..50).into_par_iter().try_for_each(|_| {
        let mut out = device.shared(16)?;
        device.queue()?.run(&kernel, 16, (&mut out,))?;
        device.synchronize()?;
        out.read().map(|out| assert_eq!(out, [2; 16]))
    })
}

fn teardown_joins_every_thread() -> Result<()> {
    let handles = exercise(&Context::new().device("host")?)?;
    assert!(!other_threads().is_empty());
    drop(handles);
    assert!(settles(|| other_threads().is_empty()));
    Ok(())
}

fn ranks_take_turns_among_devices_unless_one_is_named() -> Result<()> {
    let three = std::sync::Arc::new(offload_rt::HostBackend::new().with_devices(3));
    let context = offload_rt::Context::with_options(offload_rt::Options::new().backend(three));
    for (name, value, expected) in [
        ("SLURM_LOCALID", "1", "host:1"),
        ("MPI_LOCALRANKID", "5", "host:2"),
        ("OMPI_COMM_WORLD_LOCAL_RANK", "nonsense", "host:2"),
        ("OMPI_COMM_WORLD_LOCAL_RANK", "4", "host:1"),
        ("OFFLOAD_DEVICE", "host", "host:1"),
        ("OFFLOAD_DEVICE", "host:0", "host:0"),
    ] {
        // SAFETY: the case has a process of its own, in which no thread has started.
        unsafe { std::env::set_var(name, value) };
        assert_eq!(context.best_device()?.to_string(), expected, "{name}={value}");
    }
    Ok(())
}

fn the_environment_picks_the_default_device() -> Result<()> {
    assert_eq!(Device::best()?, Device::open("host")?);
    Ok(())
}

fn a_default_device_that_does_not_exist_is_an_error() -> Result<()> {
    let error = Device::best().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert!(
        ["quantum", "host", "OFFLOAD_DEVICE"].iter().all(|part| error.to_string().contains(part))
    );
    Ok(())
}

fn without_a_vulkan_driver_there_is_a_reason_and_the_cpu() -> Result<()> {
    for (name, value) in [
        ("VK_ICD_FILENAMES", "absent.json"),
        ("VK_DRIVER_FILES", "absent.json"),
        ("VK_LOADER_DEBUG", "none"),
    ] {
        // SAFETY: this is still the only thread.
        unsafe { std::env::set_var(name, value) };
    }
    assert!(Device::open("vulkan").unwrap_err().cause::<offload_rt::Unavailable>().is_some());
    assert_eq!(Device::best()?, Device::open("host")?);
    Ok(())
}
