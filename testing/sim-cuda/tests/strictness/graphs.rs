//! Graphs and their executable snapshots.

use crate::rig::*;
use offload_sim::{Simulator, call, make};

/// A graph under construction, in the current context.
struct Graph<'a> {
    cuda: &'a Simulator,
    handle: u64,
    context: u64,
}

/// Runs `call` on a `CUDA_KERNEL_NODE_PARAMS` whose arguments die afterwards.
fn with_parameters<T>(kernel: u64, value: u64, out: u64, call: impl FnOnce(*const u64) -> T) -> T {
    let mut arguments = [value, out];
    let pointers = [&raw mut arguments[0], &raw mut arguments[1]];
    let one_and_one = 1 << 32 | 1;
    let pointers = pointers.as_ptr() as u64;
    let outcome =
        call([kernel, one_and_one, one_and_one, one_and_one, 0, pointers, 0, 0, 0].as_ptr());
    std::hint::black_box(&mut arguments).fill(0);
    outcome
}

impl<'a> Graph<'a> {
    fn new(cuda: &'a Simulator) -> Self {
        Self { cuda, handle: make!(cuda.cuGraphCreate(0)), context: make!(cuda.cuCtxGetCurrent()) }
    }

    /// Gives the new node, or the error.
    fn fill(&self, to: u64, value: u64, element_bytes: u64, after: &[u64]) -> Result<u64, u32> {
        let (&Self { cuda, handle, context }, mut node) = (self, 0_u64);
        let like = [to, 0, element_bytes << 32 | value, 1, 1];
        let (out, count, after, like) = (&raw mut node, after.len(), after.as_ptr(), like.as_ptr());
        match call!(cuda.cuGraphAddMemsetNode(out, handle, after, count, like, context)) {
            0 => Ok(node),
            code => Err(code),
        }
    }

    fn kernel(&self, kernel: u64, value: u64, out: u64) -> u64 {
        let Self { cuda, handle, .. } = *self;
        with_parameters(kernel, value, out, |like| {
            make!(cuda.cuGraphAddKernelNode_v2(handle, 0, 0, like))
        })
    }

    fn instantiate(&self) -> u64 {
        let Self { cuda, handle, .. } = *self;
        make!(cuda.cuGraphInstantiateWithFlags(handle, 0))
    }
}

#[test]
fn nodes_are_ordered_by_their_dependencies_alone() {
    for (is_chained, survivor) in [(true, 2), (false, 1)] {
        let (cuda, stream) = driver();
        let (graph, memory) = (Graph::new(&cuda), make!(cuda.cuMemAlloc_v2(8)));
        let unrelated = graph.fill(memory + 4, 0, 4, &[]).unwrap();
        let first = graph.fill(memory, 1, 4, &[]).unwrap();
        graph.fill(memory, 2, 4, &[if is_chained { first } else { unrelated }]).unwrap();
        assert_eq!(call!(cuda.cuGraphLaunch(graph.instantiate(), stream)), 0);
        assert_eq!(read(&cuda, memory), survivor);
    }
}

#[test]
fn an_executable_graph_is_a_snapshot_that_may_be_destroyed_in_flight() {
    let (cuda, stream) = driver();
    let (graph, memory) = (Graph::new(&cuda), make!(cuda.cuMemAlloc_v2(8)));
    graph.kernel(load(&cuda).1, 100, memory);
    let executable = graph.instantiate();
    graph.fill(memory + 4, 1, 4, &[]).unwrap();
    assert_eq!((cuda.handles()["graph"], cuda.handles()["executable"]), (1, 1));
    assert_eq!(call!(cuda.cuGraphDestroy(graph.handle)), 0);
    let held = cuda.hold_streams();
    assert_eq!(call!(cuda.cuGraphLaunch(executable, stream)), 0);
    assert_eq!(call!(cuda.cuGraphExecDestroy(executable)), 0);
    drop(held);
    assert_eq!([read(&cuda, memory), read(&cuda, memory + 4)], [141, 0xA5A5_A5A5]);
    assert!(!cuda.handles().contains_key("graph") && !cuda.handles().contains_key("executable"));
    assert_violations(&cuda, &[]);
}

#[test]
fn an_update_reaches_only_later_launches_and_needs_the_graph() {
    let (cuda, stream) = driver();
    let (graph, memory) = (Graph::new(&cuda), make!(cuda.cuMemAlloc_v2(12)));
    let kernel = load(&cuda).1;
    let (node, fill) = (graph.kernel(kernel, 100, memory), graph.fill(memory + 8, 0, 4, &[]));
    let (executable, held) = (graph.instantiate(), cuda.hold_streams());
    let update = |node| {
        with_parameters(kernel, 200, memory + 4, |like| {
            call!(cuda.cuGraphExecKernelNodeSetParams_v2(executable, node, like))
        })
    };
    let launch = || call!(cuda.cuGraphLaunch(executable, stream));
    assert_eq!([launch(), update(node), launch()], [0; 3]);
    drop(held);
    assert_eq!([read(&cuda, memory), read(&cuda, memory + 4)], [141, 242]);
    assert_eq!([update(fill.unwrap()), update(graph.kernel(kernel, 0, memory))], [1, 1]);
    assert_eq!([call!(cuda.cuGraphDestroy(graph.handle)), update(node)], [0, 1]);
    assert_violations(&cuda, &["no kernel node", "no such node", "destroyed with its graph"]);
}

#[test]
fn launches_of_one_executable_graph_take_turns_across_streams() {
    let (cuda, first) = driver();
    let (graph, second) = (Graph::new(&cuda), make!(cuda.cuStreamCreate(1)));
    let (memory, large) = (make!(cuda.cuMemAlloc_v2(4)), make!(cuda.cuMemAlloc_v2(64 << 20)));
    graph.fill(memory, 1, 4, &[]).unwrap();
    let executable = graph.instantiate();
    assert_eq!(call!(cuda.cuMemsetD8Async(large, 0, 64 << 20, first)), 0);
    assert_eq!([first, second].map(|on| call!(cuda.cuGraphLaunch(executable, on))), [0; 2]);
    assert_eq!([call!(cuda.cuStreamSynchronize(second)), call!(cuda.cuStreamQuery(first))], [0; 2]);
}

#[test]
fn memory_and_modules_must_live_from_a_launch_to_its_end() {
    for unloads in [false, true] {
        let (cuda, stream) = driver();
        let ((module, kernel), graph) = (load(&cuda), Graph::new(&cuda));
        let (memory, other) = (make!(cuda.cuMemAlloc_v2(4)), make!(cuda.cuMemAlloc_v2(4)));
        graph.kernel(kernel, 100, memory);
        graph.fill(other, 1, 4, &[]).unwrap();
        let (executable, held) = (graph.instantiate(), cuda.hold_streams());
        let release = || match unloads {
            true => call!(cuda.cuModuleUnload(module)),
            false => call!(cuda.cuMemFree_v2(memory)),
        };
        assert_eq!([call!(cuda.cuGraphLaunch(executable, stream)), release()], [0, 1]);
        drop(held);
        assert_eq!([call!(cuda.cuMemsetD32Async(other, 2, 1, stream)), read(&cuda, other)], [0, 2]);
        assert_eq!(release(), 0);
        // The host tends to give this the address that was just freed.
        make!(cuda.cuMemAlloc_v2(4));
        assert_ne!(call!(cuda.cuGraphLaunch(executable, stream)), 0);
        assert_eq!(read(&cuda, other), 2, "a refused launch runs no node");
        assert_violations(&cuda, &["pending", if unloads { "no live function" } else { "freed" }]);
    }
}

#[test]
fn a_node_is_checked_when_it_is_added() {
    let (cuda, _) = driver();
    let (graph, memory) = (Graph::new(&cuda), make!(cuda.cuMemAlloc_v2(8)));
    let own = graph.fill(memory, 0, 1, &[]).unwrap();
    let foreign = Graph::new(&cuda).fill(memory, 0, 2, &[]).unwrap();
    let answers = [
        graph.fill(memory, 0, 8, &[]),
        graph.fill(memory + 1, 0, 2, &[]),
        graph.fill(memory, 0, 4, &[own, own]),
        graph.fill(memory, 0, 4, &[foreign]),
        Graph { context: 0, ..graph }.fill(memory, 0, 4, &[]),
    ];
    assert_eq!(answers.map(Result::unwrap_err), [1, 1, 1, 1, 201]);
    assert_violations(&cuda, &["1, 2 or 4", "aligned", "twice", "no node of this", "no context"]);
}

#[test]
fn a_copy_node_reads_its_source_at_each_launch() {
    let (cuda, stream) = driver();
    let (graph, memory, mut source) = (Graph::new(&cuda), make!(cuda.cuMemAlloc_v2(4)), 0_u32);
    let source = &raw mut source;
    let add = |bytes| {
        let (from, to) =
            (end(HOST, source as u64, [0; 3], 0, 0), end(DEVICE, memory, [0; 3], 0, 0));
        let (copy, mut node, Graph { handle, context, .. }) =
            (copy_3d(from, to, [bytes, 1, 1]), 0_u64, &graph);
        call!(cuda.cuGraphAddMemcpyNode(&raw mut node, *handle, 0, 0, copy.as_ptr(), *context))
    };
    assert_eq!([add(0), add(8), add(4)], [1, 1, 0]);
    let executable = graph.instantiate();
    for value in [1, 2] {
        // SAFETY: the variable is alive, and no launch is pending.
        unsafe { source.write(value) };
        assert_eq!(
            [call!(cuda.cuGraphLaunch(executable, stream)), read(&cuda, memory)],
            [0, value]
        );
    }
    assert_violations(&cuda, &["cannot be empty", "past the memory's end"]);
}

#[test]
fn a_graph_runs_on_its_own_device_for_one_thread_at_a_time() {
    let (cuda, stream) = driver();
    let graph = Graph::new(&cuda);
    graph.fill(make!(cuda.cuMemAlloc_v2(4)), 0, 4, &[]).unwrap();
    let (executable, mut refused) = (graph.instantiate(), 0_u64);
    std::thread::scope(|scope| {
        let _blocked = cuda.block("cuGraphLaunch");
        scope.spawn(|| {
            assert_eq!(call!(cuda.cuCtxSetCurrent(graph.context)), 0);
            assert_eq!(call!(cuda.cuGraphLaunch(executable, stream)), 0);
        });
        eventually(|| cuda.calls().contains_key("cuGraphLaunch"));
        assert_eq!(call!(cuda.cuGraphExecDestroy(executable)), 1);
    });
    assert_eq!(call!(cuda.cuGraphLaunch(executable, enter(&cuda, 1))), 1);
    assert_eq!(call!(cuda.cuGraphInstantiateWithFlags(&raw mut refused, graph.handle, 0)), 201);
    assert_violations(&cuda, &["another thread", "another device's", "device 1 is current"]);
}
