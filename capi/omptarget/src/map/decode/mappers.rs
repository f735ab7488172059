//! User-defined mappers. One is a function of the program's, which pushes entries of its own.

use super::decoder::{Decoder, check_length};
use super::strided::Section;
use crate::abi::{MapType, Mapper};
use crate::loader;
use crate::map::{Action, MapEntry};
use crate::report::Result;

/// The modifiers that apply to all of a mapper's entries. The mapper passes on only the direction.
const INHERITED: u64 = MapType::ALWAYS | MapType::DELETE | MapType::CLOSE | MapType::HOLD;

impl Decoder<'_> {
    pub(super) fn run_mapper(&mut self, mapper: Mapper, entry: &MapEntry) -> Result<()> {
        check_length(entry)?;
        let is_member = entry.kind.parent().is_some();
        if is_member && !entry.is_indirect() {
            self.objects.place_member(&mut self.clauses.items, entry.base, entry.range());
        }
        let (first, depth) = (self.clauses.items.len(), self.objects.depth());
        for component in components(mapper, entry) {
            self.add(&inherit(component, entry))?;
        }
        self.objects.close_down_to(depth);

        // The components of a single struct do not say how the program reached it. So the first
        // gets the entry's base address, and an empty entry maps and attaches the entry's pointer.
        if self.action == Action::Enter
            && !is_member
            && let Some(item) = self.clauses.items.get_mut(first)
            && entry.range().contains(&item.host.start)
        {
            item.base_address = entry.base_address();
        }
        if entry.is_indirect() {
            let kind = MapType(entry.kind.0 & !(MapType::TO | MapType::FROM | MapType::PRESENT));
            self.add(&MapEntry { size: 0, kind, ..*entry })?;
        }
        Ok(())
    }

    /// A mapper knows nothing of gaps, so it is run on each contiguous part of a section.
    pub(super) fn add_section(&mut self, section: Section, mapper: Option<Mapper>) -> Result<()> {
        let Some(mapper) = mapper else {
            self.clauses.sections.push(section);
            return Ok(());
        };
        let kind = MapType(section.kind.0 & (MapType::TO | MapType::FROM | MapType::PRESENT));
        let mut state = loader::ready_state(self.device)?;
        let runs = section.runs(&mut |array, range| state.table.has_part_of(array, range));
        // A mapper is the program's code, and must not run under the lock.
        drop(state);
        for run in runs {
            let (begin, size, name) = (run.start, run.len(), section.name);
            self.run_mapper(mapper, &MapEntry { base: begin, begin, size, kind, name })?;
        }
        Ok(())
    }
}

fn components(mapper: Mapper, entry: &MapEntry) -> Vec<MapEntry> {
    let mut components = Vec::<MapEntry>::new();
    let MapEntry { base, begin, size, kind, name } = *entry;
    // SAFETY: the compiler gave this mapper for this entry. It hands the first argument back to
    // `__tgt_push_mapper_component`, which takes it for this vector.
    unsafe { mapper((&raw mut components).cast(), base, begin, size as i64, kind, name) };
    components
}

/// Gives a component the modifiers of the `entry` that it stands for.
fn inherit(mut component: MapEntry, entry: &MapEntry) -> MapEntry {
    component.kind.0 |= entry.kind.0 & INHERITED;
    // `present` concerns the list item itself. What its members point to may be new.
    if !component.is_indirect() && component.size > 0 && entry.range().contains(&component.begin) {
        component.kind.0 |= entry.kind.0 & MapType::PRESENT;
    }
    if component.name.is_missing() {
        component.name = entry.name;
    }
    component
}
