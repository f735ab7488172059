//! A kernel's arguments: device addresses, private copies, and what lambdas have captured.

use crate::abi::MapType;
use crate::devices::{Direction, storage};
use crate::map::decide::{Claims, Decision};
use crate::map::decode::Item;
use crate::map::{Entries, MapEntry, pointer_at};
use crate::report::Result;
use crate::tool;
use offload_rt::raw::DevicePtr;
use smallvec::SmallVec;

const WORD: usize = size_of::<usize>();

pub(super) type Words = SmallVec<[u64; 24]>;

/// What a region holds until its kernel is over.
#[derive(Default)]
pub(super) struct Resources {
    pub(super) claims: Claims,
    /// Private copies, and a GPU's launch environment.
    pub(super) blocks: SmallVec<[DevicePtr; 4]>,
    /// The address and the size of each private copy that a tool has been told of.
    pub(super) reported: Vec<(u64, usize)>,
}

/// A parameter that is a lambda's closure.
#[derive(Clone, Copy)]
struct Closure {
    index: usize,
    entry: MapEntry,
    /// Its address on the device.
    word: u64,
}

impl Resources {
    /// Appends a word for each parameter. The region's list items have been mapped.
    #[inline]
    pub(super) fn pass_arguments(
        &mut self,
        decision: &mut Decision<'_>,
        entries: &Entries,
        words: &mut Words,
    ) -> Result<()> {
        // A lambda's captures follow its own entry.
        let mut latest = None;
        for (index, entry) in entries.iter().enumerate() {
            if entry.kind.has(MapType::PARAMETER) {
                let word = if entry.kind.has(MapType::LITERAL) {
                    entry.base as u64
                } else if entry.kind.has(MapType::PRIVATE) {
                    self.make_private(decision, &entry)?
                } else {
                    decision.translate(entry.base_address(), &entry.range())
                };
                words.push(word);
                latest = Some(Closure { index, entry, word });
            } else if entry.kind.is_capture()
                && let Some(closure) = latest.filter(|it| entry.kind.parent() == Some(it.index))
            {
                self.redirect_capture(decision, &entry, &closure)?;
            }
        }
        Ok(())
    }

    /// With `ATTACH`, the private variable is a pointer or a descriptor, and the entry's begin is its target.
    fn make_private(&mut self, decision: &mut Decision<'_>, entry: &MapEntry) -> Result<u64> {
        let is_pointer = entry.kind.has(MapType::ATTACH);
        let start = if is_pointer { entry.base } else { entry.begin };
        let item = Item::new(start..start.saturating_add(entry.size), entry.kind, entry.name);
        let storage = storage::allocate_like(decision.device, &item.host, entry.base, false);
        let storage =
            storage.map_err(|why| item.refuse(format_args!("cannot be made private: {why}")))?;
        self.blocks.push(storage.block);
        if tool::is_attached() {
            decision.plan.note_private_copy(&item.host, storage.address);
            self.reported.push((storage.address, item.host.len()));
        }
        if is_pointer || entry.kind.has(MapType::TO) {
            decision.plan.copy_bytes(Direction::ToDevice, item.host, storage.address);
        }
        if is_pointer && entry.size >= WORD {
            let value = decision.translate(entry.base_address(), &(entry.begin..entry.begin));
            decision.plan.write_word(storage.address, value);
        }
        Ok(storage.address.wrapping_add(entry.base.wrapping_sub(start) as u64))
    }

    /// Makes a field of the device's closure refer to the device's copy of what it has captured.
    fn redirect_capture(
        &mut self,
        decision: &mut Decision<'_>,
        capture: &MapEntry,
        closure: &Closure,
    ) -> Result<()> {
        let field = capture.pointer();
        // `[*this]` may have copied an object that is smaller than a pointer.
        if field.end > closure.entry.range().end {
            return Ok(());
        }
        // For `this` clang gives only the field. For a reference it gives the variable, and for a
        // pointer its value with no size.
        let is_this = capture.begin == capture.base;
        let captured = capture.base_address();
        let target = if is_this { captured..captured } else { capture.range() };
        if target.len() == WORD {
            self.map_if_pointer(decision, capture)?;
        }
        let value = decision.translate(captured, &target);
        let is_redirected = value != captured as u64;
        if closure.entry.kind.has(MapType::PRIVATE) {
            if is_redirected {
                let offset = field.start.wrapping_sub(closure.entry.base);
                decision.plan.write_word(closure.word.wrapping_add(offset as u64), value);
            }
        } else if let Some(holder) = decision.table.containing(&field) {
            // A closure that stays mapped may still lead to an earlier region's copy.
            if is_redirected || decision.table[holder].attached.contains_key(&field.start) {
                decision.attach(holder, field, value);
            }
        }
        Ok(())
    }

    /// `[&]` captures a pointer by reference, and programs map only what it points to. So a captured
    /// word that points to mapped storage gets a copy, which points to the device's.
    fn map_if_pointer(&mut self, decision: &mut Decision<'_>, capture: &MapEntry) -> Result<()> {
        // SAFETY: the entry names a variable of one word, which the lambda may read.
        let pointer = unsafe { pointer_at(capture.begin) };
        let value = decision.translate(pointer, &(pointer..pointer));
        if value == pointer as u64 {
            return Ok(());
        }
        // If another region has made the copy, the claim keeps it for this one too.
        let was_present = decision.table.matching(&capture.range()).is_some();
        let variable =
            Item::new(capture.range(), MapType(MapType::CLOSE | MapType::IMPLICIT), capture.name);
        decision.enter_item(&variable, &mut self.claims)?;
        if !was_present && let Some(holder) = decision.table.containing(&variable.host) {
            decision.attach(holder, variable.host, value);
        }
        Ok(())
    }
}
