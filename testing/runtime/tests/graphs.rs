//! What only the host back end can show of graphs and pitched copies. The conformance suite has the rest.

use offload_rt::{
    Context, Device, Diagnostics, ErrorKind, HostKernel, Image, Kernel, Len, MemoryKind, Options,
    Pitch, Result, Scalar, Signature, Writes, raw,
};
use serde_json::{Value, json};
use std::panic::resume_unwind;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

type Output = Kernel<(Writes<u32>,)>;

#[test]
fn a_new_scalar_is_checked_against_the_lengths_that_it_sets() -> Result<()> {
    let device = Device::open("host")?;
    let idle = [HostKernel::new("idle", &[4, 8, 8], |_, _| {})];
    let signature = Signature::new((Scalar::<u32>::new(), Writes::<u8>::new(Len::argument(0))));
    // SAFETY: the kernel touches nothing.
    let kernel = unsafe { device.load(Image::HostFunctions(&idle))?.kernel("idle", signature) }?;
    let (queue, mut builder) = (device.queue()?, device.graph());
    let (count, out) = (builder.scalar(10), builder.temporary(10)?);
    builder.launch(&kernel, 1, (count, out))?;
    let mut graph = builder.finish()?;
    for (value, is_allowed) in [(10, true), (11, false), (11, false), (3, true)] {
        graph.set(count, value)?;
        let refusal = queue.replay(&mut graph, &[]).err().map(|error| error.kind());
        assert_eq!(refusal, (!is_allowed).then_some(ErrorKind::OutOfRange));
    }
    queue.synchronize()
}

#[test]
fn a_panic_ends_the_replay_and_names_its_kernel_and_its_graph() -> Result<()> {
    let (device, (ran, runs)) = (Context::new().device("host")?, channel());
    let explode = Output::per_item(&device, "explode", |_| resume_unwind(Box::new("on purpose")))?;
    let report = Output::per_item(&device, "report", move |_| ran.send(()).unwrap())?;
    let (queue, mut builder) = (device.queue()?, device.graph());
    let out = builder.keep(queue.zeros(1)?)?;
    builder.set_label("the solver");
    [&report, &explode, &report].into_iter().try_for_each(|it| builder.launch(it, 1, (out,)))?;
    let mut graph = builder.finish()?;
    queue.replay(&mut graph, &[])?;
    let error = queue.synchronize().unwrap_err();
    for part in ["on purpose", "the kernel is explode", "#2 replay of the solver"] {
        assert!(error.kind() == ErrorKind::Fault && error.to_string().contains(part), "{error}");
    }
    assert_eq!(runs.try_iter().count(), 1);
    let read = device.queue()?.read(&mut [0], graph.buffer(out)?);
    assert_eq!(read.unwrap_err().kind(), ErrorKind::Fault);
    Ok(())
}

#[test]
fn reusing_a_failed_replays_graph_does_not_swallow_its_fault() -> Result<()> {
    let device = Context::new().device("host")?;
    let fails_on_zero = |(value, _): (u32, &mut [u32])| {
        if value == 0 {
            resume_unwind(Box::new("on purpose"));
        }
    };
    let kernel = Kernel::<(Scalar<u32>, Writes<u32>)>::per_item(&device, "check", fails_on_zero)?;
    let mut builder = device.graph();
    let (value, out) = (builder.scalar(0), builder.temporary(1)?);
    builder.launch(&kernel, 1, (value, out))?;
    let (mut graph, healthy) = (builder.finish()?, device.queue()?);
    device.queue()?.replay(&mut graph, &[])?;
    for other in 1..10 {
        graph.set(value, other)?;
        healthy.replay(&mut graph, &[])?;
        healthy.synchronize()?;
    }
    assert_eq!(device.synchronize().unwrap_err().kind(), ErrorKind::Fault);
    Ok(())
}

#[test]
fn boxes_in_memory_that_was_imported_without_a_mapping_are_filled_and_copied() -> Result<()> {
    let device = raw::Context::new().device("host")?;
    let (queue, mut bytes) = (device.queue()?, [0u8; 8]);
    let address = raw::DevicePtr(bytes.as_mut_ptr().expose_provenance() as u64);
    let (extent, pitch) =
        (raw::Extent { width: 1, height: 2, depth: 1 }, raw::Pitch { row: 4, plane: 8 });
    // SAFETY: the array outlives the wait, and nothing else uses it until then.
    unsafe {
        let start = device.import(raw::Memory::new(address, 8, MemoryKind::Device))?;
        queue.fill_pitched((start, pitch), &[7], extent)?;
        queue.copy_pitched((start.offset(2), pitch), (start, pitch), extent)?;
    }
    assert!(queue.event()?.wait_timeout(Duration::from_secs(60))?.is_complete());
    assert_eq!(bytes, [7, 0, 7, 0, 7, 0, 7, 0]);
    Ok(())
}

#[test]
fn a_closure_in_a_graph_never_runs_on_the_thread_that_waits() -> Result<()> {
    let (device, (ran, threads)) = (Device::open("host")?, channel());
    let report =
        Output::per_item(&device, "report", move |_| ran.send(thread::current().id()).unwrap())?;
    let (queue, mut builder) = (device.queue()?, device.graph());
    let out = builder.temporary(1)?;
    builder.fill(out, 0)?;
    builder.launch(&report, 1, (out,))?;
    let mut graph = builder.finish()?;
    for _ in 0..100 {
        queue.replay(&mut graph, &[])?;
        queue.synchronize()?;
        assert_ne!(threads.try_recv().unwrap(), thread::current().id());
    }
    Ok(())
}

#[test]
fn a_replay_and_a_pitched_copy_are_one_entry_each_in_the_timeline() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let diagnostics = Diagnostics::builder().timeline(file.path()).start()?;
    let device = Context::with_options(Options::new().diagnostics(&diagnostics)).device("host")?;
    let (queue, mut builder, mut array) =
        (device.queue()?, device.graph(), device.shared::<u16>(30)?);
    let out = builder.parameter(30)?;
    (0..3).try_for_each(|value| builder.fill(out, value))?;
    queue.replay(&mut builder.finish()?, &[out.lend_mut(&mut array)])?;
    queue.copy_pitched_within(&mut array, Pitch::rows(6).at([3]), Pitch::rows(6), [2, 5])?;
    queue.synchronize()?;
    diagnostics.finish()?;

    let events: Vec<Value> = serde_json::from_reader(file.reopen().unwrap()).unwrap();
    let own = events.iter().filter(|it| it["ph"] == "X" && it["tid"] == queue.raw().id().number());
    assert_eq!(
        Vec::from_iter(own.map(|it| json!([it["cat"], it["name"], it["args"]]))),
        [
            json!(["graph", "replay", {"commands": 3}]),
            json!(["copy", "pitched copy shared to shared", {"bytes": 20, "rows": 5}]),
        ]
    );
    Ok(())
}
