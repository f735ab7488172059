//! Graphs in the drivers' own forms.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};
use offload_rt::{
    Context, Device, ErrorKind, Graph, GraphBuffer, GraphScalar, Options, Pitch, Queue, Result,
};
use offload_sim::Face;
use offload_testkit::bench::{Bench, Saxpy, UNKNOWN, backend_at};
use offload_testkit::heap::allocations_in;
use std::collections::BTreeMap;
use std::sync::mpsc::channel;

on_each_face!(
    a_warm_replay_is_one_submitting_call_and_no_allocation,
    replays_on_two_queues_take_turns_with_one_submitting_call_each,
    commands_on_pinned_and_shared_memory_compile_too,
    a_replay_waits_behind_a_callback,
    memory_that_an_idle_graph_names_may_be_freed,
    failing_each_call_in_turn_leaks_nothing,
    a_driver_without_the_calls_gets_the_plain_commands;
    new_arguments_change_kernel_nodes_in_place,
);

fn replay_call(face: Face) -> &'static str {
    ["cuGraphLaunch", "hipGraphLaunch", "zeCommandListImmediateAppendCommandListsExp"]
        [face as usize]
}

/// A graph with every kind of command, each of which needs the one before.
struct Sample {
    graph: Graph,
    a: GraphScalar<f32>,
    sum: GraphBuffer<f32>,
    triples: GraphBuffer<[u8; 3]>,
}

impl Sample {
    /// Each replay adds `a` × `[2, 2, 5, 5, 2, 2]` to `sum`.
    fn new(device: &Device, queue: &Queue, saxpy: &Saxpy) -> Result<Self> {
        let mut builder = device.graph();
        let (a, sum) = (builder.scalar(1.0), builder.keep(queue.zeros(6)?)?);
        let (grid, x) = (builder.temporary::<f32>(40)?, builder.temporary::<f32>(6)?);
        let packed = builder.temporary::<f32>(6)?;
        let triples = builder.keep(queue.zeros::<[u8; 3]>(5000)?)?;
        builder.fill(grid, 2.0)?;
        builder.fill_pitched(grid, Pitch::rows(8).at([3, 1]), [2, 3], 5.0)?;
        builder.copy_pitched(packed, Pitch::PACKED, grid, Pitch::rows(16).at([3, 0]), [2, 3])?;
        builder.copy(x, packed)?;
        builder.launch(saxpy, 6, (a, x, sum))?;
        builder.fill(triples, [1, 2, 3])?;
        builder.fill_pitched(triples, Pitch::planes(4, 7).at([1, 0, 0]), [2, 2, 2], [4, 5, 6])?;
        Ok(Self { graph: builder.finish()?, a, sum, triples })
    }

    fn replay(&mut self, queue: &Queue, times: usize) -> Result<()> {
        (0..times).try_for_each(|_| queue.replay(&mut self.graph, &[]))
    }

    /// Checks the results, given the sum of `a` over all replays.
    fn check(&self, queue: &Queue, total: usize) -> Result<()> {
        let expected = [2.0, 2.0, 5.0, 5.0, 2.0, 2.0].map(|it| it * total as f32);
        assert_eq!(queue.download(self.graph.buffer(self.sum)?)?.wait()?, expected);
        let mut expected = vec![[1, 2, 3]; 5000];
        for at in [1, 2, 5, 6, 8, 9, 12, 13] {
            expected[at] = [4, 5, 6];
        }
        assert_eq!(queue.download(self.graph.buffer(self.triples)?)?.wait()?, expected);
        Ok(())
    }
}

fn sample_on(bench: &Bench) -> Result<(Device, Queue, Sample)> {
    let device = bench.device()?;
    let queue = device.queue()?;
    let sample = Sample::new(&device, &queue, &bench.saxpy(&device)?)?;
    Ok((device, queue, sample))
}

fn a_warm_replay_is_one_submitting_call_and_no_allocation(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let (_, queue, mut sample) = sample_on(&bench)?;
    // All the replays of a round are in flight at once.
    let mut round = || {
        let (hold, mut allocations) = (bench.driver.hold_streams(), 0);
        let calls = bench.calls_in(|| {
            allocations_in(|| sample.replay(&queue, 8)).map(|count| allocations = count)
        })?;
        drop(hold);
        queue.synchronize().map(|()| (calls, allocations))
    };
    round()?;
    let mut expected = BTreeMap::from([(replay_call(face).to_owned(), 8)]);
    if face == Face::LevelZero {
        // These find a list that is not pending.
        expected.extend(["zeEventQueryStatus", "zeEventHostReset"].map(|name| (name.into(), 8)));
    }
    assert_eq!(round()?, (expected, 0));
    sample.check(&queue, 16)
}

fn replays_on_two_queues_take_turns_with_one_submitting_call_each(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let (device, first, mut sample) = sample_on(&bench)?;
    let queues = [first, device.queue()?];
    let mut round = || {
        let (hold, mut allocations) = (bench.driver.hold_streams(), 0);
        let replays = || (0..6).try_for_each(|turn| sample.replay(&queues[turn % 2], 1));
        let calls = bench.calls_in(|| allocations_in(replays).map(|count| allocations = count))?;
        drop(hold);
        queues.iter().try_for_each(Queue::synchronize).map(|()| (calls, allocations))
    };
    (0..3).try_for_each(|_| round().map(drop))?;
    let (mut calls, allocations) = round()?;
    // What is left out only orders one queue after the other.
    calls.retain(|name, _| {
        name.contains("Create") || !name.contains("Event") && !name.contains("Barrier")
    });
    assert_eq!((calls, allocations), ([(replay_call(face).into(), 6)].into(), 0));
    sample.check(&queues[0], 24)
}

#[test]
fn when_all_of_level_zeros_lists_are_pending_the_plain_commands_run_and_nothing_waits() -> Result<()>
{
    let bench = Bench::new(Face::LevelZero);
    let (_, queue, mut sample) = sample_on(&bench)?;
    queue.synchronize()?;
    let hold = bench.driver.hold_streams();
    sample.replay(&queue, 20)?;
    let calls = bench.driver.calls();
    assert_eq!((calls["zeCommandListCreate"], calls[replay_call(bench.face)]), (8, 8));
    drop(hold);
    sample.check(&queue, 20)
}

fn commands_on_pinned_and_shared_memory_compile_too(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let (queue, mut builder) = (device.queue()?, device.graph());
    let pinned = builder.keep(device.pinned::<u64>(8)?)?;
    let shared = builder.keep(device.shared::<u64>(4)?)?;
    builder.fill(pinned, 1)?;
    builder.fill_pitched(pinned, Pitch::rows(4), [1, 2], 2)?;
    builder.copy_pitched(shared, Pitch::PACKED, pinned, Pitch::rows(4), [2, 2])?;
    builder.copy(pinned.slice(4..)?, shared)?;
    let mut graph = builder.finish()?;
    queue.replay(&mut graph, &[])?;
    assert_eq!(queue.download(graph.buffer(pinned)?)?.wait()?, [2, 1, 1, 1, 2, 1, 2, 1]);
    assert_eq!(bench.driver.calls()[replay_call(face)], 1);
    Ok(())
}

fn a_replay_waits_behind_a_callback(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let (device, queue, mut sample) = sample_on(&bench)?;
    let (other, (release, blocked)) = (device.queue()?, channel::<()>());
    queue.callback(move || _ = blocked.recv())?;
    sample.replay(&queue, 2)?;
    sample.graph.set(sample.a, 10.0)?;
    sample.replay(&other, 1)?;
    // The queues keep the graph for as long as they need it.
    let sum = queue.download(sample.graph.buffer(sample.sum)?)?;
    drop(sample);
    assert!(!bench.driver.calls().contains_key(replay_call(face)));
    drop(release);
    assert_eq!(sum.wait()?[0], 24.0);
    assert_eq!(bench.driver.calls()[replay_call(face)], 3);
    Ok(())
}

fn new_arguments_change_kernel_nodes_in_place(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let (_, queue, mut sample) = sample_on(&bench)?;
    for a in 1..=600 {
        sample.graph.set(sample.a, a as f32)?;
        sample.replay(&queue, 1)?;
        queue.synchronize()?;
    }
    let calls = bench.driver.calls();
    let made = calls[bench.call("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags")];
    let set = bench.call("cuGraphExecKernelNodeSetParams_v2", "hipGraphExecKernelNodeSetParams");
    // The runtime keeps four graphs. HIP's grow with each update, so each has been replaced once.
    assert_eq!((made, made + calls[set]), (if face == Face::Hip { 8 } else { 4 }, 600));
    sample.check(&queue, 300 * 601)
}

#[test]
fn hip_5_gets_a_nodes_arguments_apart() -> Result<()> {
    let bench = Bench::new(Face::Hip);
    bench.driver.set_hip_version(5);
    let (_, queue, mut sample) = sample_on(&bench)?;
    sample.replay(&queue, 2)?;
    assert_eq!(bench.driver.calls()["hipGraphLaunch"], 2);
    sample.check(&queue, 2)
}

fn memory_that_an_idle_graph_names_may_be_freed(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let device = bench.device()?;
    let (queue, mut builder) = (device.queue()?, device.graph());
    let (x, y) = (builder.keep(queue.upload(&[2.0])?)?, builder.parameter(1)?);
    builder.launch(&bench.saxpy(&device)?, 1, (3.0, x, y))?;
    let mut graph = builder.finish()?;
    for turn in 0..10 {
        let mut buffer = queue.zeros(8 << 20)?;
        queue.replay(&mut graph, &[y.lend_mut(buffer.slice_mut(turn..turn + 1)?)])?;
        assert_eq!(queue.download(buffer.slice(turn..turn + 1)?)?.wait()?, [6.0]);
        drop(buffer);
        assert!(device.trim()? >= 32 << 20);
    }
    Ok(())
}

fn failing_each_call_in_turn_leaks_nothing(face: Face) -> Result<()> {
    let bench = Bench::new(face);
    let graphs_alive = || {
        let handles = bench.driver.handles();
        ["graph", "executable", "list"].iter().filter_map(|sort| handles.get(*sort)).sum::<u64>()
    };
    let mut injected = 0;
    for spared in 0.. {
        let context = bench.context(Options::new());
        let device = bench.open(&context, 0)?;
        let queue = device.queue()?;
        let mut sample = Sample::new(&device, &queue, &bench.saxpy(&device)?)?;
        queue.synchronize()?;
        bench.driver.fail_after(spared, UNKNOWN);
        let first = sample.replay(&queue, 1);
        assert!(first.is_ok() || graphs_alive() == 0, "after {spared} calls, a graph was kept");
        let mut total = usize::from(first.is_ok());
        let mut errors = Vec::from_iter(first.err());
        // The runtime keeps four graphs, so the fifth value is an update.
        for (a, times) in [(1, 2), (2, 1), (3, 1), (4, 1), (5, 1)] {
            sample.graph.set(sample.a, a as f32)?;
            for _ in 0..times {
                match sample.replay(&queue, 1) {
                    Ok(()) => total += a,
                    Err(error) => errors.push(error),
                }
            }
            errors.extend(queue.synchronize().err());
        }
        let was_injected = std::mem::replace(&mut injected, bench.driver.stop_failing()) < injected;
        for error in errors {
            assert_eq!((error.kind(), error.native_code()), (ErrorKind::Driver, Some(999)));
        }
        // A replay that failed has not run, and all the others have.
        sample.check(&queue, total)?;
        drop(sample);
        let ended = context.shutdown();
        assert_eq!(bench.driver.handles(), BTreeMap::new(), "after {spared} calls");
        if !was_injected {
            assert!(spared > 50, "only {spared} calls were made");
            return ended;
        }
    }
    Ok(())
}

/// A copy of a library in which `dlsym` does not find `symbol`.
fn without_symbol(library: &[u8], symbol: &str) -> Vec<u8> {
    let file = ElfFile64::<Endianness>::parse(library).unwrap();
    let (table, _) = file.section_by_name(".dynsym").unwrap().file_range().unwrap();
    let found = file.dynamic_symbols().find(|it| it.name() == Ok(symbol)).unwrap();
    // Entries have 24 bytes. The high half of the fifth is the binding, and zero makes it local.
    let mut copy = library.to_vec();
    copy[table as usize + 24 * found.index().0 + 4] &= 0x0f;
    copy
}

fn a_driver_without_the_calls_gets_the_plain_commands(face: Face) -> Result<()> {
    let name = ["cuda", "hip", "ze"][face as usize];
    let built =
        std::env::current_exe().unwrap().with_file_name(format!("liboffload_sim_{name}.so"));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.so");
    let old = without_symbol(&std::fs::read(built).unwrap(), replay_call(face));
    std::fs::write(&path, old).unwrap();
    // SAFETY: it is the simulated driver.
    let library = unsafe { offload_stream::Library::open(&[&path], "") }.unwrap();
    assert!(library.symbol(replay_call(face)).is_err());

    let context = Context::with_options(Options::new().backend(backend_at(face, &path)));
    let device = context.device(["cuda", "amdgpu", "l0"][face as usize])?;
    let (queue, mut builder) = (device.queue()?, device.graph());
    let (to, from) = (builder.keep(queue.zeros::<u64>(2)?)?, builder.temporary(2)?);
    builder.fill(from, 7)?;
    builder.copy(to, from)?;
    let mut graph = builder.finish()?;
    queue.replay(&mut graph, &[])?;
    assert_eq!(queue.download(graph.buffer(to)?)?.wait()?, [7, 7]);
    Ok(())
}

#[test]
fn level_zero_before_1_9_gets_the_plain_commands() -> Result<()> {
    for version in [4, 8] {
        let bench = Bench::new(Face::LevelZero);
        bench.driver.set_level_zero_version(version);
        let (_, queue, mut sample) = sample_on(&bench)?;
        sample.replay(&queue, 3)?;
        sample.check(&queue, 3)?;
        assert!(!bench.driver.calls().contains_key("zeCommandListCreate"));
    }
    Ok(())
}
