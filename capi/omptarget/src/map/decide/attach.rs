//! Pointer attachment: making the device's copy of a pointer lead to the device's copy of its target.

use super::Decision;
use crate::devices::Direction;
use crate::map::decode::{Attachment, When};
use crate::table::{Attached, Key};
use std::ops::Range;

impl Decision<'_> {
    pub(super) fn attach_if_due(&mut self, attachment: &Attachment) {
        let Attachment { pointer, base_address, when, .. } = attachment;
        let Some(holder) = self.table.containing(pointer) else { return };
        let target = self.table.matching(&attachment.target);
        let is_new = |key| self.table[key].made_by == self.table.construct;
        let is_due = match (when, target) {
            (When::Unconditionally, _) | (When::TargetIsPresent, Some(_)) => true,
            (When::EitherIsNew, Some(target)) => is_new(holder) || is_new(target),
            // It may still lead to a `close` copy that is gone.
            (_, None) => {
                self.device.maps_in_place()
                    && self.table[holder].attached.contains_key(&pointer.start)
            }
        };
        if is_due {
            let value = target
                .map_or(*base_address as u64, |target| self.table[target].translate(*base_address));
            self.attach(holder, pointer.clone(), value);
        }
    }

    /// Makes the device's copy of `pointer`, which lies in `holder`, have this value.
    pub(crate) fn attach(&mut self, holder: Key, pointer: Range<usize>, value: u64) {
        let mapping = &mut self.table[holder];
        // The host's own pointers are never changed.
        if mapping.is_in_place() {
            return;
        }
        let attached = Attached { value, size: pointer.len() };
        let has_changed = mapping.attached.insert(pointer.start, attached) != Some(attached);
        // A descriptor's bounds may have changed while its address has not.
        if has_changed || pointer.len() > size_of::<usize>() {
            self.plan.follow(mapping);
            self.plan.copy(Direction::ToDevice, holder, mapping, &pointer);
            self.plan.write_word(mapping.translate(pointer.start), value);
        }
    }
}
