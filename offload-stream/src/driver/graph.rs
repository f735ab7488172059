//! The driver's graphs. The commands become a chain of nodes, each of which follows the one before.

use super::calls::{GraphCalls, Handle};
use super::gpu::{DriverDevice, Gpu};
use super::launch::{ArgumentLists, Kernel};
use super::node::{FillParameters, NewNode};
use super::vendor::{GraphSupport, Passing, Vendor};
use crate::call;
use crate::lowered_list::LoweredList;
use offload_hal::{
    Arguments, Command, CommandList, Error, Geometry, Graph, GraphHandle, KernelHandle,
    PitchedCopy, Result,
};
use std::ffi::c_void;
use std::sync::Arc;

/// Its handle is the driver's executable graph. That needs no lock, since the runtime orders a
/// graph's replays, and updates only an idle one.
pub(super) struct DriverGraph<V: Vendor> {
    gpu: Arc<Gpu<V>>,
    support: GraphSupport,
    list: LoweredList<Gpu<V>>,
    /// It is kept because an update names one of its nodes.
    template: Option<Handle>,
    executable: Option<Handle>,
    /// One for each command of `list`.
    nodes: Vec<Handle>,
    updates_left: usize,
}

/// The way in which a node gets these arguments, if there is one.
fn node_passing<V: Vendor>(
    support: &GraphSupport,
    kernel: &Kernel,
    arguments: Arguments<'_>,
) -> Option<Passing> {
    let passing = kernel.passing::<V>(arguments);
    if passing == Passing::Pointers || support.takes_argument_buffer || arguments.bytes().is_empty()
    {
        return Some(passing);
    }
    // The driver reads a pointer for each parameter, however many there are.
    (kernel.parameter_count == Some(arguments.fields().len())).then_some(Passing::Pointers)
}

impl<V: Vendor> DriverGraph<V> {
    /// # Safety
    /// The commands are as the HAL's `compile` requires.
    pub(super) unsafe fn compile(
        device: &DriverDevice<V>,
        commands: &CommandList,
    ) -> Result<Option<Self>> {
        let Some(support) = device.gpu.description.graphs else { return Ok(None) };
        let mut launches = 0usize;
        for command in commands.iter() {
            if let Command::Launch { kernel, arguments, .. } = command {
                // SAFETY: the launch is valid, so its kernel is this device's, and loaded.
                if node_passing::<V>(&support, unsafe { Kernel::of(kernel) }, arguments).is_none() {
                    return Ok(None);
                }
                launches += 1;
            }
        }
        let mut graph = Self {
            gpu: Arc::clone(&device.gpu),
            support,
            list: LoweredList::new(&device.staging, &support.limits, commands)?,
            template: None,
            executable: None,
            nodes: Vec::new(),
            updates_left: launches.saturating_mul(support.updates_per_launch),
        };
        // SAFETY: the pieces of valid commands are valid, and the context is current.
        match device.gpu.with_context(|vendor| unsafe { graph.build(vendor) }) {
            Ok(()) => Ok(Some(graph)),
            // SAFETY: the graph has never been replayed, and is dropped.
            Err(error) => Err(error.with_cleanup(unsafe { graph.destroy() })),
        }
    }

    /// # Safety
    /// The list's commands are valid, and the device's context is current.
    unsafe fn build(&mut self, vendor: &V) -> Result<()> {
        let GraphCalls { create, instantiate, .. } = *self.gpu.graph_calls();
        let mut made = Handle::default();
        // SAFETY: `made` is writable.
        unsafe { call!(vendor, create, &raw mut made, 0) }?;
        let graph = *self.template.insert(made);
        for command in self.list.commands().iter() {
            let previous = self.nodes.last();
            let node = NewNode {
                out: &raw mut made,
                graph,
                dependencies: previous.map_or(std::ptr::null(), std::ptr::from_ref),
                dependency_count: previous.is_some().into(),
                context: self.gpu.context,
            };
            // SAFETY: the caller vouches for the command, and the previous node is this graph's.
            unsafe { self.add_node(vendor, node, command) }?;
            self.nodes.push(made);
        }
        // SAFETY: the graph exists, and `made` is writable.
        unsafe { call!(vendor, instantiate, &raw mut made, graph, 0) }?;
        self.executable = Some(made);
        Ok(())
    }

    /// # Safety
    /// The node's handles and the command are valid, and the device's context is current.
    unsafe fn add_node(&self, vendor: &V, node: NewNode, command: Command<'_>) -> Result<()> {
        let NewNode { out, graph, dependencies, dependency_count: count, .. } = node;
        // SAFETY: the caller vouches for the node and the command, and the list is within the limits.
        unsafe {
            match command {
                Command::Copy { to, from, size } => {
                    vendor.add_copy_node(node, &PitchedCopy::linear(to, from, size))
                }
                Command::PitchedCopy(copy) => vendor.add_copy_node(node, copy),
                Command::Fill { to, pattern, size } => {
                    vendor.add_fill_node(node, FillParameters::linear(to, pattern, size))
                }
                Command::PitchedFill { rows, pattern } => {
                    vendor.add_fill_node(node, FillParameters::new(rows, pattern))
                }
                Command::Launch { kernel, geometry, arguments } => {
                    let add = self.gpu.graph_calls().add_kernel_node;
                    self.with_kernel_node(kernel, geometry, arguments, |parameters| {
                        call!(vendor, add, out, graph, dependencies, count, parameters)
                    })
                }
                _ => Err(command.unsupported()),
            }
        }
    }

    /// Lends `call` the vendor's struct for a kernel node.
    ///
    /// # Safety
    /// The launch is valid, and has the kernel and the fields of one that was compiled.
    unsafe fn with_kernel_node(
        &self,
        kernel: KernelHandle,
        geometry: &Geometry,
        arguments: Arguments<'_>,
        call: impl FnOnce(*const c_void) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the launch is valid, so its kernel is this device's, and loaded.
        let kernel = unsafe { Kernel::of(kernel) };
        let passing = node_passing::<V>(&self.support, kernel, arguments);
        let passing = passing.expect("`compile` has checked it");
        let mut lists = ArgumentLists::default();
        let node = V::kernel_node(lists.describe::<V>(kernel, geometry, arguments, passing));
        call((&raw const node).cast())
    }
}

// SAFETY: each node depends on the one before, and the executable graph lasts until `destroy`.
unsafe impl<V: Vendor> Graph for DriverGraph<V> {
    fn handle(&self) -> GraphHandle {
        GraphHandle(self.executable.unwrap_or_default().0 as u64)
    }

    /// Only a launch is changed in place. The drivers restrict which memory a copy or fill node may
    /// be moved to, and a fill's pieces depend on its pattern.
    unsafe fn update(&mut self, index: usize, command: Command<'_>) -> Result<bool> {
        let (Command::Launch { kernel, geometry, arguments }, Some(executable), 1..) =
            (command, self.executable, self.updates_left)
        else {
            return Ok(false);
        };
        self.updates_left -= 1;
        let node = self.nodes[self.list.position_of(index)];
        let set = self.gpu.graph_calls().set_kernel_node;
        // SAFETY: the caller guarantees that the launch is valid, and that only its arguments' bytes
        // differ from the node's. The node lives as long as the template.
        self.gpu.with_context(|vendor| unsafe {
            self.with_kernel_node(kernel, geometry, arguments, |parameters| {
                call!(vendor, set, executable, node, parameters)
            })
        })?;
        Ok(true)
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: the caller guarantees that no replay is unfinished, and that none follows.
        unsafe { self.list.destroy() };
        let calls = self.gpu.graph_calls();
        let objects = [
            (calls.destroy_executable, self.executable.take()),
            (calls.destroy, self.template.take()),
        ];
        Error::collect(objects.map(|(destroy, handle)| match handle {
            // SAFETY: the object is idle, and its handle has just been taken from the graph.
            Some(handle) => self.gpu.give_back(|vendor| unsafe { call!(vendor, destroy, handle) }),
            None => Ok(()),
        }))
    }
}
