//! The last few operations of a queue, for the message of a late error.

use crate::Operation;
use std::fmt::Write;
use std::sync::Arc;

const REMEMBERED: usize = 16;

#[derive(Default)]
pub(crate) struct History {
    entries: [Entry; REMEMBERED],
    newest: u64,
}

#[derive(Default)]
struct Entry {
    name: &'static str,
    /// Left in place under operations that have none, so that a steady loop touches no reference count.
    label: Option<Arc<str>>,
    has_label: bool,
}

impl History {
    #[inline]
    pub(crate) fn note(&mut self, seq: u64, operation: Operation<'_>) {
        self.newest = seq;
        let entry = &mut self.entries[seq as usize % REMEMBERED];
        (entry.name, entry.has_label) = (operation.name(), operation.label().is_some());
        if let Some(label) = operation.label()
            && !entry.label.as_ref().is_some_and(|known| Arc::ptr_eq(known, label))
        {
            entry.label = Some(Arc::clone(label));
        }
    }

    /// Lists the operations after `completed`.
    pub(crate) fn since(&self, completed: u64) -> String {
        let first = (completed + 1).max(self.newest.saturating_sub(REMEMBERED as u64 - 1));
        let mut text = match first - (completed + 1) {
            0 => String::new(),
            forgotten => format!("{forgotten} earlier, "),
        };
        for seq in first..=self.newest {
            let Entry { name, label, has_label } = &self.entries[seq as usize % REMEMBERED];
            let _ = match label.as_ref().filter(|_| *has_label) {
                Some(label) => write!(text, "#{seq} {name} of {label}, "),
                None => write!(text, "#{seq} {name}, "),
            };
        }
        if text.is_empty() { "none".into() } else { text.trim_end_matches(", ").into() }
    }
}
