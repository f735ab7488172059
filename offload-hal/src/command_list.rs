//! Commands that are kept for later: by a graph, or by a back end that holds work back.

use crate::{
    Arguments, Callback, Command, Endpoint, Field, Geometry, GraphHandle, KernelHandle, Peer,
    PitchedCopy, PitchedFill, Place,
};
use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;

/// A list of [`Command`]s, with its own copy of all that they borrow.
///
/// Arguments and patterns are aligned to 64 bytes. Storage is reused once the list has been
/// emptied, so a steady loop allocates nothing.
#[derive(Clone, Default)]
pub struct CommandList {
    commands: VecDeque<Stored>,
    payloads: Payloads,
}

/// A command that [`CommandList::pop_front`] has taken out. Dropping it drops its callback.
pub struct PoppedCommand<'a> {
    stored: Stored,
    payloads: &'a Payloads,
}

/// A [`Command`] with positions in [`Payloads`] in place of its borrows.
#[derive(Clone)]
enum Stored {
    Copy(usize),
    PeerCopy(Box<(Place, Peer, Place, u64)>),
    PitchedCopy(usize),
    Fill { index: usize, pattern: Range<usize>, size: u64 },
    PitchedFill { index: usize, pattern: Range<usize> },
    Launch { kernel: KernelHandle, geometry: Geometry, bytes: Range<usize>, fields: Range<usize> },
    Replay { graph: GraphHandle, commands: usize },
    Callback(Callback),
}

/// The parts that would make every entry large.
#[derive(Clone, Default)]
struct Payloads {
    lines: Vec<CacheLine>,
    fields: Vec<Field>,
    copies: Vec<(Endpoint, Endpoint, u64)>,
    pitched_copies: Vec<PitchedCopy>,
    fills: Vec<Place>,
    pitched_fills: Vec<PitchedFill>,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// Appends `value`, and gives its index.
#[inline]
fn add<T>(list: &mut Vec<T>, value: T) -> usize {
    list.push(value);
    list.len() - 1
}

impl Payloads {
    #[inline(always)]
    fn push_bytes(&mut self, bytes: &[u8]) -> Range<usize> {
        let (first, start) = (self.lines.len(), size_of_val(&self.lines[..]));
        self.lines.resize(first + bytes.len().div_ceil(size_of::<CacheLine>()), CacheLine([0; 64]));
        let room = self.lines[first..].as_mut_ptr().cast::<u8>();
        // SAFETY: the new lines are plain bytes with no padding, and at least as many as `bytes`.
        unsafe { room.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        start..start + bytes.len()
    }

    fn clear(&mut self) {
        self.lines.clear();
        self.fields.clear();
        self.copies.clear();
        self.pitched_copies.clear();
        self.fills.clear();
        self.pitched_fills.clear();
    }

    #[inline]
    fn bytes(&self, range: &Range<usize>) -> &[u8] {
        let lines = &self.lines[..];
        // SAFETY: cache lines are plain bytes with no padding.
        let all = unsafe { std::slice::from_raw_parts(lines.as_ptr().cast(), size_of_val(lines)) };
        &all[range.clone()]
    }

    #[inline(always)]
    fn store(&mut self, command: Command<'_>) -> Stored {
        match command {
            Command::Copy { to, from, size } => {
                Stored::Copy(add(&mut self.copies, (to, from, size)))
            }
            Command::PeerCopy { to, peer, from, size } => {
                Stored::PeerCopy(Box::new((to, Peer::clone(peer), from, size)))
            }
            Command::PitchedCopy(copy) => Stored::PitchedCopy(add(&mut self.pitched_copies, *copy)),
            Command::Fill { to, pattern, size } => {
                let index = add(&mut self.fills, to);
                Stored::Fill { index, pattern: self.push_bytes(pattern), size }
            }
            Command::PitchedFill { rows, pattern } => {
                let index = add(&mut self.pitched_fills, *rows);
                Stored::PitchedFill { index, pattern: self.push_bytes(pattern) }
            }
            Command::Launch { kernel, geometry, arguments } => {
                let first_field = self.fields.len();
                if !arguments.fields().is_empty() {
                    self.fields.extend_from_slice(arguments.fields());
                }
                let (bytes, fields) =
                    (self.push_bytes(arguments.bytes()), first_field..self.fields.len());
                Stored::Launch { kernel, geometry: *geometry, bytes, fields }
            }
            Command::Replay { graph, commands } => Stored::Replay { graph, commands },
            Command::Callback(callback) => Stored::Callback(Callback::clone(callback)),
        }
    }

    #[inline]
    fn load<'a>(&'a self, stored: &'a Stored) -> Command<'a> {
        match *stored {
            Stored::Copy(index) => {
                let (to, from, size) = self.copies[index];
                Command::Copy { to, from, size }
            }
            Stored::PeerCopy(ref copy) => {
                let (to, ref peer, from, size) = **copy;
                Command::PeerCopy { to, peer, from, size }
            }
            Stored::PitchedCopy(index) => Command::PitchedCopy(&self.pitched_copies[index]),
            Stored::Fill { index, ref pattern, size } => {
                Command::Fill { to: self.fills[index], pattern: self.bytes(pattern), size }
            }
            Stored::PitchedFill { index, ref pattern } => Command::PitchedFill {
                rows: &self.pitched_fills[index],
                pattern: self.bytes(pattern),
            },
            Stored::Launch { kernel, ref geometry, ref bytes, ref fields } => {
                let arguments = Arguments::new(self.bytes(bytes), &self.fields[fields.clone()]);
                Command::Launch { kernel, geometry, arguments }
            }
            Stored::Replay { graph, commands } => Command::Replay { graph, commands },
            Stored::Callback(ref callback) => Command::Callback(callback),
        }
    }
}

impl CommandList {
    /// An empty list. It allocates nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many commands it holds.
    #[inline]
    pub fn len(&self) -> usize {
        self.commands.len()
    }

    /// Whether it holds none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// Appends a copy of `command`.
    #[inline(always)]
    pub fn push(&mut self, command: Command<'_>) {
        if self.commands.is_empty() {
            self.payloads.clear();
        }
        // The room is made first, so that the entry is built in it and not copied there.
        let entry = self.commands.push_back_mut(Stored::Copy(0));
        *entry = self.payloads.store(command);
    }

    /// Takes out the oldest command.
    #[inline]
    pub fn pop_front(&mut self) -> Option<PoppedCommand<'_>> {
        Some(PoppedCommand { stored: self.commands.pop_front()?, payloads: &self.payloads })
    }

    /// Removes all commands.
    pub fn clear(&mut self) {
        self.commands.clear();
    }

    /// The command at `index`, counted from the oldest.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Command<'_>> {
        Some(self.payloads.load(self.commands.get(index)?))
    }

    /// The commands, oldest first.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Command<'_>> + Clone {
        self.commands.iter().map(|stored| self.payloads.load(stored))
    }
}

impl PoppedCommand<'_> {
    /// The command.
    #[inline]
    pub fn command(&self) -> Command<'_> {
        self.payloads.load(&self.stored)
    }
}

impl<'a> FromIterator<Command<'a>> for CommandList {
    fn from_iter<I: IntoIterator<Item = Command<'a>>>(commands: I) -> Self {
        let mut list = Self::new();
        for command in commands {
            list.push(command);
        }
        list
    }
}

impl fmt::Debug for CommandList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl fmt::Debug for PoppedCommand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.command().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ArgumentPack;
    use std::sync::Arc;

    #[test]
    fn arguments_come_back_whole_and_aligned_after_their_source_is_gone() {
        let (mut list, geometry) = (CommandList::new(), Geometry::linear(3, 5));
        for size in [1, 64, 65, 300] {
            let mut pack = ArgumentPack::new();
            pack.push_word(7u64).push(&vec![size as u8; size], 1);
            let (kernel, arguments) = (KernelHandle(size as u64), pack.arguments());
            list.push(Command::Launch { kernel, geometry: &geometry, arguments });
        }
        assert_eq!(list.len(), 4);
        for command in list.iter() {
            let Command::Launch { kernel: KernelHandle(size), arguments, .. } = command else {
                panic!("{command:?} is no launch");
            };
            let expected = [7u64.to_ne_bytes().to_vec(), vec![size as u8; size as usize]];
            assert_eq!(Vec::from_iter(arguments.values()), expected);
            assert!(arguments.bytes().as_ptr().addr().is_multiple_of(64));
        }
    }

    #[test]
    fn a_callback_goes_with_the_popped_command_and_not_with_the_list() {
        let callback: Callback = Arc::new(|| {});
        let mut list = CommandList::from_iter([Command::Callback(&callback)]);
        let popped = list.pop_front();
        assert_eq!(Arc::strong_count(&callback), 2);
        drop(popped);
        assert_eq!(Arc::strong_count(&callback), 1);
    }
}
