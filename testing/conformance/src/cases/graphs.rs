//! A replay does what its steps would, as one operation. The `discrete` profile compiles no graphs,
//! so there the same cases run on a plain list.

use crate::kernels::Saxpy;
use crate::rig::{MIB, Rig, RigFactory, blocks_on_hold, eventually, kind_of};
use offload_rt::{ErrorKind, Geometry, Graph, GraphBuffer, GraphScalar, Launch, Pitch, Result};
use std::panic::resume_unwind;
use std::sync::Arc;

cases!(
    every_kind_of_step_runs_in_order_on_any_queue,
    a_replay_takes_one_number_and_errors_name_it,
    each_replay_in_flight_keeps_its_own_scalars,
    buffers_can_be_lent_and_replaced,
    a_new_buffer_at_an_old_address_is_no_old_buffer,
    a_replay_is_ordered_with_other_users_of_its_buffers,
    replays_on_two_queues_take_turns_with_the_temporaries,
    temporaries_share_memory_where_their_lives_do_not_overlap,
    dropping_everything_during_a_replay_frees_nothing_early,
    polling_alone_reclaims_a_dropped_graph,
    a_refused_step_or_replay_leaves_no_trace,
    a_fault_before_a_replay_fails_its_results_but_not_the_graph,
    failing_each_driver_call_of_a_graph_in_turn_leaks_nothing,
    shutdown_destroys_a_live_graph,
    shutdown_keeps_the_kernels_of_a_graph_that_another_thread_is_destroying,
);

const LEN: usize = 100;

/// `y += a * x` twice over, by way of a temporary.
struct Twice {
    graph: Graph,
    a: GraphScalar<f32>,
    x: GraphBuffer<f32>,
    y: GraphBuffer<f32>,
}

/// The graph keeps an `x` of ones, and has `y` as a parameter.
fn twice(rig: &Rig<'_>, saxpy: &Saxpy) -> Result<Twice> {
    let mut builder = rig.device.graph();
    let (a, y, copy) = (builder.scalar(1.0), builder.parameter(LEN)?, builder.temporary(LEN)?);
    let x = builder.keep(rig.device.queue()?.upload(&[1.0; LEN])?)?;
    builder.set_label("twice");
    builder.copy(copy, x)?;
    builder.launch(saxpy, LEN, (a, x, y))?;
    builder.launch(saxpy, LEN, (a, copy, y))?;
    Ok(Twice { graph: builder.finish()?, a, x, y })
}

fn every_kind_of_step_runs_in_order_on_any_queue(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let mut builder = rig.device.graph();
    let input = builder.keep(rig.device.pinned::<u32>(128)?)?;
    let (work, out) = (builder.temporary::<u32>(128)?, builder.parameter::<u32>(128)?);
    let odd = builder.keep(rig.device.shared::<[u8; 3]>(5000)?)?;
    let (mark, table) = (builder.scalar(0), std::array::from_fn(|at| at as u32));
    builder.copy(work, input)?;
    builder.launch(&rig.wide()?, 64, (1000, 7 << 32, table, work.slice(64..)?))?;
    let geometry = Geometry::linear(2, 64).with_block_memory(256);
    builder.launch(&rig.reverse_blocks()?, Launch::new(128, geometry), (work,))?;
    builder.fill(work.slice(..2)?, mark)?;
    builder.fill_pitched(work, Pitch::rows(8).at([7, 0]), [1, 3], 0x0102_0304)?;
    builder.copy_pitched(work, Pitch::rows(8).at([4, 0]), work, Pitch::rows(8), [2, 2])?;
    builder.copy(out, work)?;
    builder.fill(odd.slice(1..)?, [1, 2, 3])?;
    builder.fill_pitched(odd, Pitch::planes(10, 105), [2, 3, 2], [4, 5, 6])?;
    let mut graph = builder.finish()?;

    let mut result = rig.device.pinned(128)?;
    for round in 1..8 {
        let (queue, given) = (rig.queue()?, Vec::from_iter(round..round + 128));
        queue.write(graph.buffer_mut(input)?, &given)?;
        graph.set(mark, round)?;
        queue.replay(&mut graph, &[out.lend_mut(&mut result)])?;
        let mut expected =
            Vec::from_iter(given[..64].iter().copied().rev().chain((1007..1071).rev()));
        expected[..2].fill(round);
        [7, 15, 23].into_iter().for_each(|at| expected[at] = 0x0102_0304);
        [0, 8].into_iter().for_each(|at| expected.copy_within(at..at + 2, at + 4));
        assert_eq!(result.read()?, expected);
    }
    let in_box = |at: usize| at < 210 && at % 105 < 30 && at % 105 % 10 < 2;
    let expected =
        Vec::from_iter((0..5000).map(|at| if in_box(at) { [4, 5, 6] } else { [1, 2, 3] }));
    assert!(rig.queue()?.download(graph.buffer(odd)?)?.wait()? == expected);
    Ok(())
}

fn a_replay_takes_one_number_and_errors_name_it(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, Twice { mut graph, y, .. }) = (rig.queue()?, twice(&rig, &rig.saxpy()?)?);
    let mut sum = queue.zeros(LEN)?;
    rig.device.synchronize()?;
    let hold = queue.hold();
    queue.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
    queue.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
    rig.controls.fail_next("wait", 1);
    let error = queue.synchronize().unwrap_err().to_string();
    assert!(error.contains(": #2 replay of twice, #3 replay of twice ("), "{error}");
    drop(hold);
    assert!(queue.download(&sum)?.wait()? == [4.0; LEN]);
    Ok(())
}

fn each_replay_in_flight_keeps_its_own_scalars(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, Twice { mut graph, a, y, .. }) = (rig.queue()?, twice(&rig, &rig.saxpy()?)?);
    let mut sum = queue.zeros(LEN)?;
    for is_held in [true, false, true] {
        let hold = is_held.then(|| queue.hold());
        for step in 1..=20 {
            graph.set(a, step as f32)?;
            queue.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
            if !is_held {
                queue.synchronize()?;
            }
        }
        drop(hold);
        assert!(queue.download(&sum)?.wait()? == [420.0; LEN]);
        queue.fill(&mut sum, 0.0)?;
        assert!(rig.controls.handles_of("graph") <= 4);
    }
    Ok(())
}

fn buffers_can_be_lent_and_replaced(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, Twice { mut graph, x, y, .. }) = (rig.queue()?, twice(&rig, &rig.saxpy()?)?);
    let (mut both, hold) = (queue.upload(&[1.0; 2 * LEN])?, queue.hold());
    for _ in 0..3 {
        let (mut left, mut right) = both.slice_mut(..)?.split_at(LEN)?;
        queue.replay(&mut graph, &[x.lend(&left), y.lend_mut(&mut right)])?;
        queue.replay(&mut graph, &[y.lend_mut(&mut left), x.lend(&right)])?;
    }
    assert!(
        rig.controls.calls(&["compile", "update_graph"]) <= 2,
        "buffers that take turns are known"
    );
    queue.replay(&mut graph, &[y.lend_mut(both.slice_mut(..LEN)?)])?;
    graph.replace(x, rig.queue()?.upload(&[500.0; LEN])?)?;
    queue.replay(&mut graph, &[y.lend_mut(both.slice_mut(LEN..)?)])?;
    drop(hold);
    assert!(queue.download(&both)?.wait()? == [[241.0; LEN], [1099.0; LEN]].concat());
    Ok(())
}

fn a_new_buffer_at_an_old_address_is_no_old_buffer(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, mut builder) = (rig.queue()?, rig.device.graph());
    let out = builder.parameter::<u8>(4 * MIB)?;
    builder.fill(out, 7)?;
    let mut graph = builder.finish()?;
    for _ in 0..6 {
        let mut buffer = queue.zeros(4 * MIB)?;
        queue.replay(&mut graph, &[out.lend_mut(&mut buffer)])?;
        assert_eq!(queue.download(buffer.slice(4 * MIB - 1..)?)?.wait()?, [7]);
        drop(buffer);
        assert!(rig.device.trim()? >= 4 * MIB as u64);
    }
    Ok(())
}

fn a_replay_is_ordered_with_other_users_of_its_buffers(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (writer, player, reader) = (rig.queue()?, rig.queue()?, rig.queue()?);
    let Twice { mut graph, x, y, .. } = twice(&rig, &rig.saxpy()?)?;
    let (mut sum, hold) = (player.zeros(LEN)?, writer.hold());
    writer.fill(graph.buffer_mut(x)?, 3.0)?;
    player.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
    reader.fill(graph.buffer_mut(x)?, -1.0)?;
    assert!(blocks_on_hold(hold, || reader.download(&sum)?.wait())? == [6.0; LEN]);
    Ok(())
}

fn replays_on_two_queues_take_turns_with_the_temporaries(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (first, second) = (rig.queue()?, rig.queue()?);
    let Twice { mut graph, y, .. } = twice(&rig, &rig.saxpy()?)?;
    let (mut early, mut late, hold) = (first.zeros(LEN)?, second.zeros(LEN)?, first.hold());
    first.replay(&mut graph, &[y.lend_mut(&mut early)])?;
    second.replay(&mut graph, &[y.lend_mut(&mut late)])?;
    assert!(blocks_on_hold(hold, || second.download(&late)?.wait())? == [2.0; LEN]);
    Ok(())
}

fn temporaries_share_memory_where_their_lives_do_not_overlap(rigs: &RigFactory) -> Result<()> {
    const WORDS: usize = MIB / 16;
    let rig = rigs.rig()?;
    let (queue, saxpy, mut builder) = (rig.queue()?, rig.saxpy()?, rig.device.graph());
    let (ones, _unused) = (builder.temporary(WORDS)?, builder.temporary::<u8>(100 * MIB)?);
    builder.fill(ones, 1.0)?;
    let mut last = ones;
    for _ in 0..20 {
        let next = builder.temporary(WORDS)?;
        builder.copy(next, last)?;
        builder.launch(&saxpy, 64, (1.0, ones, next))?;
        last = next;
    }
    let out = builder.parameter(64)?;
    builder.copy(out, last.slice(..64)?)?;
    let mut graph = builder.finish()?;
    assert_eq!(graph.temporary_bytes(), 3 * 4 * WORDS as u64);
    assert_eq!(rig.stats().live_bytes, graph.temporary_bytes());
    let mut result = queue.zeros(64)?;
    queue.replay(&mut graph, &[out.lend_mut(&mut result)])?;
    assert!(queue.download(&result)?.wait()? == [21.0; 64]);
    Ok(())
}

fn dropping_everything_during_a_replay_frees_nothing_early(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, other, saxpy) = (rig.queue()?, rig.queue()?, rig.saxpy()?);
    let (shared, lent) = (Arc::new(queue.upload(&[2.0; LEN])?), queue.upload(&[30.0; LEN])?);
    let mut builder = rig.device.graph();
    let (x, z) = (builder.share(&shared)?, builder.parameter(LEN)?);
    let (kept, y) = (builder.keep(queue.upload(&[400.0; LEN])?)?, builder.parameter(LEN)?);
    let sum = builder.temporary(LEN)?;
    builder.copy(sum, kept)?;
    builder.launch(&saxpy, LEN, (1.0, x, sum))?;
    builder.launch(&saxpy, LEN, (1.0, z, sum))?;
    builder.copy(y, sum)?;
    drop((shared, saxpy));
    let (mut graph, mut result) = (builder.finish()?, queue.zeros(LEN)?);
    rig.device.synchronize()?;

    let hold = queue.hold();
    queue.replay(&mut graph, &[z.lend(&lent), y.lend_mut(&mut result)])?;
    drop((graph, lent));
    let overwriters: Vec<_> =
        (0..8).map(|_| other.upload(&[-1.0f32; LEN])).collect::<Result<_>>()?;
    other.synchronize()?;
    rig.device.trim()?;
    drop(hold);
    assert!(queue.download(&result)?.wait()? == [432.0; LEN]);
    drop((overwriters, result));
    rig.device.synchronize()?;
    assert_eq!(rig.total(|stats| stats.live_bytes + stats.pending_bytes), 0);
    assert_eq!((rig.controls.handles_of("graph"), rig.controls.handles_of("module")), (0, 0));
    Ok(())
}

fn polling_alone_reclaims_a_dropped_graph(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let queue = rig.queue()?;
    let Twice { mut graph, y, .. } = twice(&rig, &rig.saxpy()?)?;
    rig.device.synchronize()?;
    let hold = queue.hold();
    queue.replay(&mut graph, &[y.lend_mut(&mut queue.zeros(LEN)?)])?;
    drop(graph);
    assert!(rig.stats().pending_bytes > 0);
    drop(hold);
    assert!(eventually(|| queue.poll().unwrap().is_complete()));
    assert_eq!(rig.total(|stats| stats.live_bytes + stats.pending_bytes), 0);
    assert_eq!((rig.controls.handles_of("graph"), rig.controls.handles_of("module")), (0, 0));
    Ok(())
}

fn a_refused_step_or_replay_leaves_no_trace(rigs: &RigFactory) -> Result<()> {
    use ErrorKind::{InvalidArgument, OutOfMemory, OutOfRange, WrongDevice};
    let rig = rigs.rig()?;
    let (queue, saxpy, far) = (rig.queue()?, rig.saxpy()?, rig.second_device()?);
    let Twice { mut graph, a, x, y } = twice(&rig, &saxpy)?;
    let mut builder = rig.device.graph();
    let (own, unwritten) = (builder.parameter::<f32>(LEN)?, builder.temporary(LEN)?);
    let shared = builder.share(&Arc::new(queue.zeros(LEN)?))?;
    for (refused, kind) in [
        (builder.launch(&saxpy, LEN, (1.0, own, own)), InvalidArgument),
        (builder.launch(&saxpy, LEN, (1.0, own, shared)), InvalidArgument),
        (builder.launch(&saxpy, LEN, (1.0, unwritten, own)), InvalidArgument),
        (builder.launch(&saxpy, LEN, (a, shared, own)), InvalidArgument),
        (builder.launch(&saxpy, LEN + 1, (1.0, shared, own)), OutOfRange),
        (builder.launch(&rig.saxpy_on(&far)?, LEN, (1.0, shared, own)), WrongDevice),
        (builder.copy(own, x), InvalidArgument),
        (builder.copy(own, shared.slice(1..)?), OutOfRange),
        (builder.copy(own.slice(1..)?, own.slice(..LEN - 1)?), InvalidArgument),
        (builder.keep(far.queue()?.zeros::<u8>(1)?).map(drop), WrongDevice),
        (builder.parameter::<u64>(usize::MAX).map(drop), InvalidArgument),
    ] {
        assert_eq!(kind_of(refused), kind);
    }
    let before = queue.event()?.sync_point();
    queue.replay(&mut builder.finish()?, &[])?;
    assert_eq!(queue.event()?.sync_point(), before, "the graph is empty");

    let mut huge = rig.device.graph();
    let all = huge.temporary::<u8>(1 << 60)?;
    huge.fill(all, 0)?;
    assert_eq!(kind_of(huge.finish()), OutOfMemory);

    let (mut sum, mut other) = (queue.zeros(LEN)?, queue.zeros(LEN)?);
    for (refused, kind) in [
        (queue.replay(&mut graph, &[]), InvalidArgument),
        (queue.replay(&mut graph, &[y.lend(&sum)]), InvalidArgument),
        (queue.replay(&mut graph, &[own.lend_mut(&mut sum)]), InvalidArgument),
        (
            queue.replay(&mut graph, &[y.lend_mut(&mut sum), y.lend_mut(&mut other)]),
            InvalidArgument,
        ),
        (queue.replay(&mut graph, &[y.slice(1..)?.lend_mut(&mut sum)]), InvalidArgument),
        (queue.replay(&mut graph, &[y.lend_mut(sum.slice_mut(1..)?)]), OutOfRange),
        (queue.replay(&mut graph, &[y.lend_mut(&mut far.queue()?.zeros(LEN)?)]), WrongDevice),
        (far.queue()?.replay(&mut graph, &[y.lend_mut(&mut sum)]), WrongDevice),
        (graph.replace(x, queue.zeros(1)?), OutOfRange),
        (graph.buffer(y).map(drop), InvalidArgument),
    ] {
        assert_eq!(kind_of(refused), kind);
    }
    let error = graph.replace(x, queue.zeros(1)?).unwrap_err().to_string();
    assert!(
        error.contains(file!()) && error.ends_with("100 elements, and its replacement 1"),
        "{error}"
    );
    queue.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
    assert!(queue.download(&sum)?.wait()? == [2.0; LEN]);
    Ok(())
}

fn a_fault_before_a_replay_fails_its_results_but_not_the_graph(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (failing, healthy) = (rig.queue()?, rig.queue()?);
    let Twice { mut graph, y, .. } = twice(&rig, &rig.saxpy()?)?;
    let (mut spoiled, mut sum, hold) = (healthy.zeros(LEN)?, healthy.zeros(LEN)?, failing.hold());
    failing.callback(|| resume_unwind(Box::new("on purpose")))?;
    failing.replay(&mut graph, &[y.lend_mut(&mut spoiled)])?;
    healthy.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
    drop(hold);
    assert!(healthy.download(&sum)?.wait()? == [2.0; LEN]);
    assert_eq!(kind_of(failing.synchronize()), ErrorKind::Fault);
    assert_eq!(kind_of(healthy.read(&mut [0.0; LEN], &spoiled)), ErrorKind::Fault);
    Ok(())
}

/// Compiles more graphs than are kept, so that it also updates and destroys some.
fn replay_with_new_scalars(rig: &Rig<'_>) -> Result<()> {
    let (queue, Twice { mut graph, a, y, .. }) = (rig.device.queue()?, twice(rig, &rig.saxpy()?)?);
    let mut sum = queue.zeros(LEN)?;
    for step in 1..=6 {
        graph.set(a, step as f32)?;
        queue.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
        queue.synchronize()?;
    }
    assert!(queue.download(&sum)?.wait()? == [42.0; LEN]);
    Ok(())
}

fn failing_each_driver_call_of_a_graph_in_turn_leaks_nothing(rigs: &RigFactory) -> Result<()> {
    for spared in 0.. {
        let rig = rigs.rig()?;
        rig.controls.fail_after(spared);
        if let Err(error) = replay_with_new_scalars(&rig) {
            assert!(error.to_string().contains("injected"), "after {spared} calls: {error}");
            replay_with_new_scalars(&rig)?;
            // It may report the fault of a list that failed half way.
            let _ = rig.device.synchronize();
            assert_eq!(rig.total(|stats| stats.live_bytes + stats.pending_bytes), 0);
        }
        let ended = rig.context.shutdown();
        assert_eq!(rig.controls.handles(), 0, "after {spared} calls: {:?}", rig.controls);
        if rig.controls.stop_failing() == 0 {
            assert!(spared > 30, "only {spared} calls were made");
            return ended;
        }
    }
    unreachable!("the calls have an end")
}

fn shutdown_destroys_a_live_graph(rigs: &RigFactory) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, Twice { mut graph, a, y, .. }) = (rig.queue()?, twice(&rig, &rig.saxpy()?)?);
    let (mut sum, hold) = (rig.device.shared(LEN)?, queue.hold());
    queue.replay(&mut graph, &[y.lend_mut(&mut sum)])?;
    blocks_on_hold(hold, || rig.context.shutdown())?;
    assert_eq!((rig.controls.handles_of("graph"), rig.controls.handles_of("module")), (0, 0));
    assert!(sum.read()? == [2.0; LEN]);
    for value in [1.0, 2.0] {
        graph.set(a, value)?;
        assert_eq!(kind_of(queue.replay(&mut graph, &[y.lend_mut(&mut sum)])), ErrorKind::ShutDown);
    }
    Ok(())
}

fn shutdown_keeps_the_kernels_of_a_graph_that_another_thread_is_destroying(
    rigs: &RigFactory,
) -> Result<()> {
    let rig = rigs.rig()?;
    let (queue, Twice { mut graph, y, .. }) = (rig.queue()?, twice(&rig, &rig.saxpy()?)?);
    queue.replay(&mut graph, &[y.lend_mut(&mut queue.zeros(LEN)?)])?;
    rig.device.synchronize()?;
    if rig.controls.handles_of("graph") == 0 {
        // A plain list is no object of the driver's.
        return Ok(());
    }
    let hold = rig.controls.hold_next("destroy_graph");
    std::thread::scope(|threads| {
        threads.spawn(|| drop(graph));
        assert!(eventually(|| rig.controls.calls(&["destroy_graph"]) == 1));
        let shutdown = threads.spawn(|| rig.context.shutdown());
        assert!(eventually(|| rig.controls.handles_of("queue") == 0));
        // Time for a shutdown that does not wait to get as far as the modules.
        std::thread::sleep(std::time::Duration::from_millis(30));
        let modules = rig.controls.handles_of("module");
        drop(hold);
        assert_eq!(modules, 1);
        shutdown.join().unwrap()
    })
}
