//! Turning one entry, whether the compiler's or a mapper's, into list items and attachments.

use super::characters;
use super::clauses::{Attachment, Clauses, Item, When};
use super::members::{self, Objects};
use crate::abi::MapType;
use crate::devices::Device;
use crate::map::{Action, MapEntry};
use crate::report::{Failure, Result};
use crate::settings;

pub(super) struct Decoder<'a> {
    pub(super) action: Action,
    pub(super) device: &'static Device,
    pub(super) clauses: &'a mut Clauses,
    pub(super) objects: Objects,
    /// The first item of the clauses' latest variable.
    first_item: usize,
}

impl<'a> Decoder<'a> {
    #[inline(always)]
    pub(super) fn new(action: Action, device: &'static Device, clauses: &'a mut Clauses) -> Self {
        Self { action, device, clauses, objects: Objects::default(), first_item: 0 }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, entry: &MapEntry) -> Result<()> {
        check_length(entry)?;
        if entry.is_indirect() {
            self.add_indirect(entry);
            return Ok(());
        }
        let mut item = Item::new(entry.range(), entry.kind, entry.name);
        if entry.kind.parent().is_some() {
            item.base_address =
                self.objects.place_member(&mut self.clauses.items, entry.base, entry.range());
        } else {
            item.base_address = entry.base;
            self.objects.open(entry.base, self.clauses.items.len());
        }
        self.clauses.items.push(item);
        Ok(())
    }

    fn add_indirect(&mut self, entry: &MapEntry) {
        if !entry.kind.has(MapType::ATTACH) {
            let size = characters::real_size(entry, &self.clauses.items[self.first_item..]);
            self.add_pointer(entry);
            self.add_pointee(&MapEntry { size: size.unwrap_or(entry.size), ..*entry });
        } else if self.action == Action::Enter {
            self.add_attach_entry(entry);
        }
    }

    /// The pointer of a `POINTER_AND_OBJECT` entry is mapped with its target, but never copied.
    fn add_pointer(&mut self, entry: &MapEntry) {
        let pointer = entry.pointer();
        let is_member = entry.kind.parent().is_some();
        let holds_it =
            |item: &Item| item.host.start <= pointer.start && pointer.end <= item.host.end;
        if entry.base == 0 || is_member && self.clauses.items.last().is_some_and(holds_it) {
            return;
        }
        let modifiers = match self.action {
            Action::Enter => MapType::HOLD | MapType::CLOSE | MapType::PRESENT,
            // Deleting what a member points to leaves the struct alone.
            Action::Exit if is_member => MapType::HOLD,
            Action::Exit => MapType::HOLD | MapType::DELETE,
            Action::Update => return,
        };
        self.clauses.items.push(Item::new(pointer, MapType(entry.kind.0 & modifiers), entry.name));
    }

    fn add_pointee(&mut self, entry: &MapEntry) {
        let mut item = Item::new(entry.range(), entry.kind, entry.name);
        if self.action == Action::Enter {
            (item.base_address, item.pointer) = (entry.base_address(), entry.base);
            self.objects.add_pointee(&item, self.clauses.items.len());
            self.clauses.attachments.push(Attachment {
                pointer: entry.pointer(),
                base_address: item.base_address,
                target: entry.range(),
                when: When::Unconditionally,
            });
        }
        self.clauses.items.push(item);
    }

    /// An `ATTACH` entry follows the entries of its target, and its size is the pointer's.
    fn add_attach_entry(&mut self, entry: &MapEntry) {
        let base_address = entry.base_address();
        if let Some(target) = self.clauses.items.get_mut(self.first_item)
            && target.base_address == base_address
        {
            target.pointer = entry.base;
        }
        let is_forced = entry.kind.has(MapType::ALWAYS) || settings::get().always_attaches;
        self.clauses.attachments.push(Attachment {
            pointer: entry.base..entry.base.saturating_add(entry.size.max(size_of::<usize>())),
            base_address,
            target: entry.begin..entry.begin,
            when: if is_forced { When::TargetIsPresent } else { When::EitherIsNew },
        });
    }

    #[inline(always)]
    pub(super) fn end_variable(&mut self) {
        let items = &mut self.clauses.items[self.first_item..];
        if items.len() > 1 {
            members::share_names(items);
        }
        self.objects.clear();
        self.first_item = self.clauses.items.len();
    }
}

#[inline]
pub(super) fn check_length(entry: &MapEntry) -> Result<()> {
    if entry.size > isize::MAX as usize {
        return Err(Failure::new(format_args!("{} has a negative length", describe(entry))));
    }
    Ok(())
}

#[cold]
pub(super) fn describe(entry: &MapEntry) -> String {
    format!("{} ({} bytes at {:#x})", entry.name, entry.size as i64, entry.begin)
}
