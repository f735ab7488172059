//! The last few operations of a queue, for the message of a late error.

use offload_hal::{Geometry, MemoryKind};
use std::fmt::Write;
use std::sync::Arc;

const REMEMBERED: usize = 16;

/// What was submitted.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Operation<'a> {
    /// A copy. Pageable memory has no kind.
    Copy {
        /// The kind of the target.
        to: Option<MemoryKind>,
        /// The kind of the source.
        from: Option<MemoryKind>,
        /// Its size.
        bytes: u64,
    },
    /// A fill.
    Fill {
        /// Its size.
        bytes: u64,
    },
    /// A launch of the kernel with this name.
    Launch(&'a Arc<str>, &'a Geometry),
    /// A host callback.
    Callback,
    /// A wait for another queue.
    Wait,
    /// A timestamp.
    Timestamp,
    /// Work that the caller puts on the native queue.
    Native,
}

#[derive(Default)]
pub(crate) struct History {
    entries: [Entry; REMEMBERED],
    newest: u64,
}

#[derive(Default)]
struct Entry {
    verb: &'static str,
    /// Left in place under other verbs, so that a steady loop touches no reference count.
    kernel: Option<Arc<str>>,
}

const LAUNCH: &str = "launch of ";

impl History {
    #[inline]
    pub(crate) fn note(&mut self, seq: u64, operation: Operation<'_>) {
        self.newest = seq;
        let entry = &mut self.entries[seq as usize % REMEMBERED];
        entry.verb = match operation {
            Operation::Copy { .. } => "copy",
            Operation::Fill { .. } => "fill",
            Operation::Callback => "callback",
            Operation::Wait => "wait for another queue",
            Operation::Timestamp => "timestamp",
            Operation::Native => "native work",
            Operation::Launch(name, _) => {
                if !entry.kernel.as_ref().is_some_and(|kernel| Arc::ptr_eq(kernel, name)) {
                    entry.kernel = Some(Arc::clone(name));
                }
                LAUNCH
            }
        };
    }

    /// Lists the operations after `completed`.
    pub(crate) fn since(&self, completed: u64) -> String {
        let first = (completed + 1).max(self.newest.saturating_sub(REMEMBERED as u64 - 1));
        let mut text = match first - (completed + 1) {
            0 => String::new(),
            forgotten => format!("{forgotten} earlier, "),
        };
        for seq in first..=self.newest {
            let Entry { verb, kernel } = &self.entries[seq as usize % REMEMBERED];
            let name = kernel.as_deref().filter(|_| *verb == LAUNCH).unwrap_or("");
            let _ = write!(text, "#{seq} {verb}{name}, ");
        }
        if text.is_empty() { "none".into() } else { text.trim_end_matches(", ").into() }
    }
}
