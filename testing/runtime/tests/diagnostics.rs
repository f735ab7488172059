//! Diagnostics through the Rust API.

use offload_rt::raw::DevicePtr;
use offload_rt::{
    Context, Device, Diagnostics, DiagnosticsBuilder, ErrorKind, Kernel, MemoryKind, Options,
    Result, Writes,
};
use serde_json::Value;
use std::path::Path;
use std::sync::mpsc::channel;

fn watched(builder: DiagnosticsBuilder) -> Result<(Diagnostics, Context, Device)> {
    let diagnostics = builder.start()?;
    let context = Context::with_options(Options::new().diagnostics(&diagnostics));
    context.device("host").map(|device| (diagnostics, context, device))
}

fn text(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn events(path: &Path, phase: &str) -> Vec<Value> {
    let all: Vec<Value> = serde_json::from_str(&text(path)).unwrap();
    all.into_iter().filter(|event| event["ph"] == phase).collect()
}

fn span(event: &Value) -> std::ops::Range<f64> {
    let start = event["ts"].as_f64().unwrap();
    start..start + event["dur"].as_f64().unwrap()
}

#[test]
fn a_timeline_has_a_track_for_each_queue_and_counts_memory() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (diagnostics, _, device) = watched(Diagnostics::builder().timeline(file.path()))?;
    let nap = |_: (&mut [u8],)| std::thread::sleep(std::time::Duration::from_millis(2));
    let nap = Kernel::<(Writes<u8>,)>::per_item(&device, "a \"nap\"", nap)?;
    let (first, second, (go, held)) = (device.queue()?, device.queue()?, channel::<()>());
    first.callback(move || _ = held.recv())?;
    let (mut from, mut to) = (first.zeros::<u8>(1)?, device.pinned(1)?);
    first.launch(&nap, 1, (&mut from,))?;
    second.copy(&mut to, &from)?;
    drop((from, go));
    second.synchronize().and(first.synchronize())?;
    diagnostics.finish()?;

    let spans = events(file.path(), "X");
    let track = |queue: &offload_rt::Queue| {
        Vec::from_iter(spans.iter().filter(|event| event["tid"] == queue.raw().id().number()))
    };
    let names = |queue| Vec::from_iter(track(queue).iter().map(|it| it["name"].as_str().unwrap()));
    assert_eq!(names(&first), ["callback", "fill", "a \"nap\""]);
    assert_eq!(names(&second), ["wait for another queue", "copy device to host"]);
    assert!(track(&first).is_sorted_by(|a, b| span(a).end <= span(b).start + 0.002));
    assert!(span(track(&first)[2]).end - span(track(&first)[2]).start >= 2000.0);
    assert!(spans.iter().any(|it| it["name"] == format!("wait for {}", second.raw().id())));

    let counts = events(file.path(), "C").into_iter().filter(|it| it["name"] == "device memory");
    let level =
        |it: Value| ["live", "pending", "reserved"].map(|name| it["args"][name].as_u64().unwrap());
    let slab = 2 << 20;
    assert_eq!(
        Vec::from_iter(counts.map(level)),
        [[0, 0, slab], [1, 0, slab], [0, 1, slab], [0, 0, slab]]
    );
    Ok(())
}

#[test]
fn every_operation_of_a_long_backlog_is_shown_once() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (diagnostics, _, device) = watched(Diagnostics::builder().timeline(file.path()))?;
    let (queue, (go, held)) = (device.queue()?, channel::<()>());
    let mut buffer = device.shared::<u8>(1)?;
    queue.callback(move || _ = held.recv())?;
    (0..5000).try_for_each(|_| queue.fill(&mut buffer, 1))?;
    diagnostics.finish()?;
    drop(go);
    let fills =
        Vec::from_iter(events(file.path(), "X").into_iter().filter(|it| it["cat"] == "fill"));
    let marked = |mark| fills.iter().filter(|fill| fill["args"][mark] == 1).count();
    assert_eq!((fills.len(), marked("unfinished"), marked("estimated")), (5000, 4095, 905));
    Ok(())
}

#[inline(never)]
fn the_allocator(device: &Device) -> DevicePtr {
    std::hint::black_box(device.raw().allocate(MemoryKind::Shared, 100, 1).unwrap())
}

#[inline(never)]
fn the_first_free(context: &Context, pointer: DevicePtr) {
    // SAFETY: no buffer owns it.
    std::hint::black_box(unsafe { context.raw().free(pointer) }).unwrap();
}

#[test]
fn a_bad_free_shows_where_the_block_was_allocated_and_freed() -> Result<()> {
    let (_, context, device) = watched(Diagnostics::builder().misuse_reports())?;
    let expect = |pointer, parts: &[&str]| {
        // SAFETY: no buffer owns it.
        for refusal in unsafe { [context.raw().free(pointer), device.raw().free(pointer)] } {
            let whole = refusal.unwrap_err().to_string();
            let rest = parts.iter().try_fold(&*whole, |rest, part| Some(rest.split_once(part)?.1));
            assert!(rest.is_some() && !whole.contains("src/raw"), "{whole}");
        }
    };
    let (pointer, here) = (the_allocator(&device), "tests/diagnostics.rs");
    device.raw().set_label(pointer, "table");
    expect(
        pointer.offset(8),
        &["8 bytes into", "\"table\"", "is live", "the_allocator", "this free", here],
    );
    the_first_free(&context, pointer);
    expect(
        pointer,
        &["allocated at", "the_allocator", "freed at", "the_first_free", "this free", here],
    );
    expect(DevicePtr(8), &["lies in no block", "this free", here]);
    Ok(())
}

#[test]
fn a_fault_lists_the_last_kernels() -> Result<()> {
    let (_, _, device) = watched(Diagnostics::builder().misuse_reports())?;
    let (queue, mut byte) = (device.queue()?, device.shared::<u8>(1)?);
    for name in ["forgotten"; 3].into_iter().chain(["sound"; 7]).chain(["broken"]) {
        let body = move |_: (&mut [u8],)| assert_ne!(name, "broken");
        queue.launch(&Kernel::<(Writes<u8>,)>::per_item(&device, name, body)?, 1, (&mut byte,))?;
    }
    let fault = queue.synchronize().unwrap_err();
    let report = fault.report().unwrap();
    let names = Vec::from_iter(report.split('"').skip(1).step_by(2));
    assert_eq!(
        (fault.kind(), names[0], &names[1..]),
        (ErrorKind::Fault, "broken", &["sound"; 7][..])
    );
    assert!(report.contains("tests/diagnostics.rs"), "{report}");
    Ok(())
}

#[test]
fn a_memory_report_names_the_holders_at_the_peak() -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (diagnostics, _, device) = watched(Diagnostics::builder().call_sites())?;
    let (early, kept) = (device.shared::<u8>(10)?, the_allocator(&device));
    early.set_label("early");
    drop(early);
    device.shared::<u8>(3 << 20)?.set_label("<b>peak</b>");
    let late = device.shared::<u8>(20)?;
    late.set_label("late");
    diagnostics.write_memory_report(file.path())?;
    let page = text(file.path());
    let holders = page.split_once("Largest holders").unwrap().1;
    let rows = Vec::from_iter(holders.split("<summary>").skip(1));
    assert!(rows.len() == 2 && rows[0].contains("&#60;b&#62;peak") && rows[0].contains("3.00 MiB"));
    assert!(rows[1].contains("the_allocator") && rows[1].contains("100 B"), "{kept:?}: {holders}");
    let refusal = diagnostics.write_memory_report(file.path().join("inside"));
    assert_eq!(refusal.unwrap_err().kind(), ErrorKind::Io);
    Ok(())
}

#[test]
fn each_pools_allocations_get_a_file() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (diagnostics, _, device) =
        watched(Diagnostics::builder().allocations(folder.path().join("a.csv")))?;
    let (queue, _pinned) = (device.queue()?, device.pinned::<u8>(7)?);
    let (first, _second) = (queue.upload(&[0u8; 10])?, queue.upload(&[0u8; 20])?);
    drop(first);
    diagnostics.finish()?;
    assert_eq!(text(&folder.path().join("a.csv")), "lower,upper,size\n2,4,10\n3,5,20\n");
    assert_eq!(text(&folder.path().join("a.host-0.host.csv")), "lower,upper,size\n2,3,7\n");
    Ok(())
}

#[test]
fn a_file_that_cannot_be_written_is_an_error() -> Result<()> {
    let missing = Diagnostics::builder().timeline("/no/such/folder/t.json").start().unwrap_err();
    assert!(missing.kind() == ErrorKind::Io && missing.to_string().contains("t.json"));
    let full = Diagnostics::builder().timeline("/dev/full").memory_report("/dev/full").start()?;
    assert_eq!(full.finish().unwrap_err().others().len(), 1);
    Ok(())
}
