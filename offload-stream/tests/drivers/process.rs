//! What needs a process of its own, with the driver installed only under its versioned name.

use offload_rt::{Buffer, Device, ErrorKind, Queue, Result};
use offload_sim::Face;
use offload_testkit::bench::Bench;
use std::process::Command;
use std::sync::Mutex;

on_each_face!(
    a_child_works_if_forked_before_first_use_and_gets_errors_later;
    exit_with_live_handles_after_the_driver_has_shut_down_is_silent,
);

/// Runs the calling test again in a new process, where it does `work` with the back end's name.
fn in_own_process(face: Face, work: fn(&str) -> Result<()>) -> Result<()> {
    if let Ok(backend) = std::env::var("BACKEND_UNDER_TEST") {
        return work(&backend);
    }
    let (bench, folder) = (Bench::new(face), tempfile::tempdir().unwrap());
    let name = ["libcuda.so.1", "libamdhip64.so.7", "libze_loader.so.1"][face as usize];
    std::fs::copy(bench.driver.path(), folder.path().join(name)).unwrap();
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]);
    again.env("BACKEND_UNDER_TEST", bench.name()).env("LD_LIBRARY_PATH", folder.path());
    again.env("OFFLOAD_SIM_STRICT", "1").env("OFFLOAD_SIM_DEINITIALIZE_AT_EXIT", "1");
    let output = again.output().unwrap();
    let passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(passed && output.status.success() && output.stderr.is_empty(), "{output:?}");
    Ok(())
}

fn exit_with_live_handles_after_the_driver_has_shut_down_is_silent(face: Face) -> Result<()> {
    static LIVE: Mutex<Vec<(Queue, Buffer<u8>)>> = Mutex::new(Vec::new());
    extern "C" fn drop_one() {
        LIVE.lock().unwrap().pop();
    }
    in_own_process(face, |backend| {
        // SAFETY: it does not unwind. Being first, it runs after the driver's own hook.
        unsafe { libc::atexit(drop_one) };
        for device in [Device::open(backend)?, offload_rt::Context::new().device(backend)?] {
            let queue = device.queue()?;
            let buffer = queue.zeros(1000)?;
            LIVE.lock().unwrap().push((queue, buffer));
        }
        Ok(())
    })
}

fn succeeds_in_a_child(work: impl FnOnce() -> bool) -> bool {
    let mut status = 0;
    // SAFETY: the child leaves through `_exit`, and the alarm turns a hang into a failure.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(60);
            libc::_exit((!work()).into());
        }
        libc::waitpid(child, &raw mut status, 0) == child && status == 0
    }
}

fn a_child_works_if_forked_before_first_use_and_gets_errors_later(face: Face) -> Result<()> {
    in_own_process(face, |backend| {
        let context = offload_rt::Context::new();
        let round_trip = |queue: &Queue| queue.download(&queue.upload(&[1u8])?)?.wait();
        let fresh = |device: Result<Device>| round_trip(&device?.queue()?);
        assert!(succeeds_in_a_child(|| fresh(context.device(backend)).is_ok()));
        let queue = context.device(backend)?.queue()?;
        round_trip(&queue)?;
        assert!(succeeds_in_a_child(|| {
            round_trip(&queue).is_err_and(|error| error.kind() == ErrorKind::Forked)
                && fresh(Device::open(backend))
                    .is_err_and(|error| error.to_string().contains("fork"))
                && fresh(Device::best()).is_ok()
        }));
        Ok(())
    })
}
