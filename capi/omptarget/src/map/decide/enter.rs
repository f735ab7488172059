//! On entry to a region: find or create each item's storage, count it, copy it in, and attach.
//! These are the steps of OpenMP 5.2, 5.8.3, in its order.

use super::{Claim, Claims, Decision, serves};
use crate::abi::MapType;
use crate::devices::{Direction, storage};
use crate::map::decode::{Clauses, Item};
use crate::report::{Failure, Result, inform};
use crate::settings;
use crate::table::{Key, Mapping, Owner};
use std::ops::Range;

impl Decision<'_> {
    #[inline]
    pub(crate) fn enter(&mut self, clauses: &Clauses, claims: &mut Claims) -> Result<()> {
        for item in &clauses.items {
            self.enter_item(item, claims)?;
        }
        for attachment in &clauses.attachments {
            self.attach_if_due(attachment);
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn enter_item(&mut self, item: &Item, claims: &mut Claims) -> Result<()> {
        // If the item has no corresponding storage, some is created, unless `present` forbids that.
        let key = match self.find(item) {
            Some(key) => key,
            None => {
                self.check_may_be_absent(item)?;
                if item.host.is_empty() {
                    inform!(ABSENT, "{item} matches no mapping, and keeps its value");
                    return Ok(());
                }
                self.create(item)?
            }
        };
        let (construct, mapping) = (self.table.construct, &mut self.table[key]);
        if !serves(mapping, item) {
            return Err(cannot_extend(item, mapping));
        }
        self.plan.follow(mapping);

        // A construct raises a count once, however many of its items lie in the mapping.
        let count = mapping.count_for(item.kind);
        if count.is_first_change_by(construct) {
            count.value += 1;
        }

        // `to` copies into storage that this construct has created, or anywhere with `always`.
        let is_new = mapping.made_by == construct;
        if !is_new {
            inform!(FOUND, "{item} lies in {mapping}");
        }
        if item.kind.has(MapType::TO) && (is_new || item.kind.has(MapType::ALWAYS)) {
            self.plan.copy(Direction::ToDevice, key, mapping, &item.host);
        }
        claims.push(Claim {
            key,
            made_by: mapping.made_by,
            host: item.host.clone(),
            kind: item.kind,
        });
        Ok(())
    }

    #[inline]
    fn create(&mut self, item: &Item) -> Result<Key> {
        let construct = self.table.construct;
        let mut mapping = if self.device.maps_in_place() && self.stays_in_place(item) {
            let host = self.table.unmapped_front(&item.host);
            Mapping::new(host, item.host.start as u64, Owner::Constructs(None), construct)
        } else {
            let host = self.room_for(item)?;
            let storage =
                storage::allocate_like(self.device, &host, item.base_address, item.is_span);
            let storage =
                storage.map_err(|why| item.refuse(format_args!("cannot be mapped: {why}")))?;
            storage::label(self.device, storage.block, item.name);
            Mapping::new(host, storage.address, Owner::Constructs(Some(storage.block)), construct)
                .with_base_address(item.base_address)
        };
        if settings::informs(!0) {
            mapping.set_name(item.name);
            inform!(CHANGES, "device {} maps {item} at {:#x}", self.device.number, mapping.device);
        }
        let earlier = self.plan.awaited();
        self.plan.follow_draining(&mut self.table.draining, &mapping.host);
        let key = self.table.insert(mapping);
        // Others must not get to the host's range through it before we do.
        if self.plan.awaited() > earlier {
            self.plan.touch(key, &self.table[key]);
        }
        if settings::are_mappings_watched() {
            self.plan.note_mapping(key, &self.table[key]);
        }
        Ok(key)
    }

    /// A struct's members must lie in one piece. An array's may do without, as flang expects.
    #[inline]
    fn room_for(&mut self, item: &Item) -> Result<Range<usize>> {
        if item.room == item.host {
            return Ok(item.host.clone());
        }
        match self.table.overlapping(&item.room) {
            None => Ok(item.room.clone()),
            Some(key) if item.is_span => Err(cannot_extend(item, &self.table[key])),
            Some(_) => Ok(item.host.clone()),
        }
    }

    /// With unified memory only `close` asks for a copy. It is a hint, and is declined if part of the
    /// item is in place, or its base pointer is: the host's own pointer cannot lead to a copy.
    fn stays_in_place(&mut self, item: &Item) -> bool {
        if !item.kind.has(MapType::CLOSE) {
            return true;
        }
        let neighbours = [self.table.at(item.pointer), self.table.overlapping(&item.host)];
        neighbours.into_iter().flatten().any(|key| self.table[key].is_in_place())
    }
}

#[cold]
fn cannot_extend(item: &Item, mapping: &Mapping) -> Failure {
    item.refuse(format_args!("is mapped only in part, and cannot be extended: there is {mapping}"))
}
