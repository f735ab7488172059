//! `target update`: copy the items that are present, and change no count.

use super::Decision;
use crate::abi::MapType;
use crate::devices::Direction;
use crate::map::decode::{Clauses, Item};
use crate::report::Result;

impl Decision<'_> {
    #[inline]
    pub(crate) fn update(&mut self, clauses: &Clauses) -> Result<()> {
        for item in &clauses.items {
            if item.kind.has(MapType::TO | MapType::FROM) && !item.host.is_empty() {
                self.update_item(item)?;
            }
        }
        for section in &clauses.sections {
            let runs = section.runs(&mut |array, range| self.table.has_part_of(array, range));
            for run in runs {
                self.update_item(&Item::new(run, section.kind, section.name))?;
            }
        }
        Ok(())
    }

    #[inline]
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
