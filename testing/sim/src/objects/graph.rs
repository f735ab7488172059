//! Graphs of commands, and the executable snapshots that are made from them.

use crate::{Command, Handle, LiveCount, Reason, Recorded, Result, SyncPoint, require};
use std::collections::BTreeMap;

#[derive(Debug)]
struct Node {
    command: Recorded,
    /// Each is older than this node, so a graph has no cycles.
    dependencies: Vec<Handle>,
}

/// Commands that are ordered by their dependencies and by nothing else.
#[derive(Debug)]
pub(crate) struct Graph {
    /// Handles grow, so the newest node is the last.
    nodes: BTreeMap<Handle, Node>,
    _count: LiveCount,
}

/// A snapshot of a graph, which outlives it.
#[derive(Debug)]
pub(crate) struct Executable {
    pub(crate) device: usize,
    pub(crate) graph: Handle,
    /// Each node's command, in the order in which they run.
    pub(crate) commands: Vec<(Handle, Recorded)>,
    /// The end of the latest launch.
    pub(crate) last_launch: Option<SyncPoint>,
    pub(crate) _count: LiveCount,
}

impl Graph {
    pub(crate) fn new(count: LiveCount) -> Self {
        Self { nodes: BTreeMap::new(), _count: count }
    }

    pub(crate) fn add(&mut self, node: Handle, command: Recorded, after: &[Handle]) -> Result {
        let mut dependencies = after.to_vec();
        dependencies.sort_unstable();
        require(dependencies.is_sorted_by(|a, b| a < b), "a dependency is named twice")?;
        let are_own = dependencies.iter().all(|it| self.nodes.contains_key(it));
        require(are_own, "a dependency is no node of this graph")?;
        self.nodes.insert(node, Node { command, dependencies });
        Ok(())
    }

    /// The commands in the order that best shows a missing dependency: the newest node runs as
    /// early as it may, ahead of every older node that it does not depend on.
    pub(crate) fn schedule(&self) -> Vec<(Handle, Recorded)> {
        let mut waiting: BTreeMap<_, _> =
            self.nodes.iter().map(|(&handle, node)| (handle, node)).collect();
        let mut stack: Vec<_> = self.nodes.keys().copied().collect();
        let mut order = Vec::new();
        while let Some(handle) = stack.pop() {
            let Some(node) = waiting.get(&handle) else { continue };
            let mut unmet =
                node.dependencies.iter().filter(|it| waiting.contains_key(it)).peekable();
            if unmet.peek().is_some() {
                stack.push(handle);
                stack.extend(unmet);
            } else {
                order.push((handle, node.command.clone()));
                waiting.remove(&handle);
            }
        }
        order
    }
}

impl Executable {
    /// Replaces a kernel node's command, for later launches.
    pub(crate) fn set_launch(&mut self, node: Handle, launch: Recorded) -> Result {
        let found = self.commands.iter_mut().find(|(handle, _)| *handle == node);
        let absent = Reason::InvalidValue.violation("the executable graph has no such node");
        let (_, command) = found.ok_or(absent)?;
        require(matches!(command.command, Command::Launch(_)), "the node is no kernel node")?;
        require(command.device == launch.device, "a node's function cannot change its context")?;
        *command = launch;
        Ok(())
    }
}
