//! `target update`: copy the items that are present, and change no count.

use super::Decision;
use crate::abi::MapType;
use crate::devices::Direction;
use crate::map::decode::{Clauses, Item, Section};
use crate::report::Result;
use crate::rows::{Dimension, Rows};

impl Decision<'_> {
    #[inline]
    pub(crate) fn update(&mut self, clauses: &Clauses) -> Result<()> {
        for item in &clauses.items {
            if item.kind.has(MapType::TO | MapType::FROM) && !item.host.is_empty() {
                self.update_item(item)?;
            }
        }
        for section in &clauses.sections {
            let (start, rows) =
                section.rows(&mut |array, range| self.table.has_part_of(array, range));
            if !rows.is_empty() {
                self.update_rows(section, start, &rows)?;
            }
        }
        Ok(())
    }

    /// Each row counts as an item of its own, so a section may lie in several mappings or be absent in
    /// part. Entries of its outermost dimension that lie in one mapping are copied together.
    #[inline(never)]
    fn update_rows(&mut self, section: &Section, start: usize, rows: &Rows<1>) -> Result<()> {
        let Some((&Dimension { length, strides: [stride] }, inner)) = rows.dimensions.split_first()
        else {
            let host = start..start.saturating_add(rows.width);
            return self.update_item(&Item::new(host, section.kind, section.name));
        };
        let (entry, span) = (Rows::new(rows.width, inner), rows.entry_span(0));
        let mut index = 0;
        while index < length {
            let first = start.wrapping_add(index.wrapping_mul(stride));
            let host = first..first.saturating_add(span);
            let Some(key) = self.table.containing(&host) else {
                self.update_rows(section, first, &entry)?;
                index += 1;
                continue;
            };
            let mapping = &mut self.table[key];
            let later_entries = (mapping.host.end - host.end).checked_div(stride).unwrap_or(length);
            let together = 1 + later_entries.min(length - index - 1);
            let part = rows.shortened(0, together);
            self.plan.follow(mapping);
            if section.kind.has(MapType::FROM) {
                self.plan.copy_rows(Direction::ToHost, key, mapping, first, &part);
            }
            if section.kind.has(MapType::TO) {
                self.plan.copy_rows(Direction::ToDevice, key, mapping, first, &part);
            }
            index += together;
        }
        Ok(())
    }

    #[inline(always)]
    fn update_item(&mut self, item: &Item) -> Result<()> {
        let Some(key) = self.table.containing(&item.host) else { return self.pass_over(item) };
        let mapping = &mut self.table[key];
        self.plan.follow(mapping);
        if item.kind.has(MapType::FROM) {
            self.plan.copy(Direction::ToHost, key, mapping, &item.host);
        }
        if item.kind.has(MapType::TO) {
            self.plan.copy(Direction::ToDevice, key, mapping, &item.host);
        }
        Ok(())
    }
}
