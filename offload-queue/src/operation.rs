//! Whatever takes a number in a queue.

use offload_hal::{Command, Summary};
use std::sync::Arc;

/// What was submitted, as a queue's history and its watcher see it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operation<'a> {
    /// A command, with the name of its kernel or graph if that has one.
    Command(&'a Command<'a>, Option<&'a Arc<str>>),
    /// This many commands of a graph, which the back end got one by one, and the graph's name.
    List(usize, Option<&'a Arc<str>>),
    /// A wait for another queue.
    Wait,
    /// A timestamp.
    Timestamp,
    /// Work that the caller puts on the native queue.
    Native,
}

impl<'a> Operation<'a> {
    /// What messages call this kind of operation.
    #[inline]
    pub fn name(&self) -> &'static str {
        match self {
            Self::Command(command, _) => command.name(),
            Self::List(..) => "replay",
            Self::Wait => "wait for another queue",
            Self::Timestamp => "timestamp",
            Self::Native => "native work",
        }
    }

    /// The name of its kernel or graph.
    #[inline]
    pub fn label(&self) -> Option<&'a Arc<str>> {
        match *self {
            Self::Command(_, label) | Self::List(_, label) => label,
            _ => None,
        }
    }

    /// What diagnostics show of it. A label takes the place of the name.
    pub fn summary(&self) -> Summary {
        let plain = |category| Summary { category, name: self.name().into(), sizes: Vec::new() };
        let mut summary = match self {
            Self::Command(command, _) => command.summary(),
            Self::List(commands, _) => Summary::replay(*commands),
            Self::Wait => plain("wait"),
            Self::Timestamp | Self::Native => plain("native"),
        };
        if let Some(label) = self.label() {
            summary.name = label.to_string();
        }
        summary
    }
}
