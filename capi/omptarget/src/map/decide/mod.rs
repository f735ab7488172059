//! The second step: what a construct's clauses do to a device's table, and what must be copied.
//!
//! Constructs are numbered as they take the device's lock. A mapping keeps the number of the one that
//! made it, which tells that construct that it is new, and others that it has not been replaced.

mod attach;
mod device_addresses;
mod enter;
mod exit;
mod update;

use super::decode::Item;
use super::transfer::Plan;
use crate::abi::MapType;
use crate::devices::Device;
use crate::report::{Failure, Result, inform, topic};
use crate::settings;
use crate::table::{Key, Mapping, Table};
use smallvec::SmallVec;
use std::ops::Range;

/// One construct's decisions. It lasts while the construct has the device's lock.
pub(crate) struct Decision<'a> {
    pub(crate) device: &'a Device,
    pub(crate) table: &'a mut Table,
    pub(crate) plan: &'a mut Plan,
}

/// A list item's share in a mapping's reference count, which the end of a construct gives up.
#[derive(Clone)]
pub(crate) struct Claim {
    key: Key,
    made_by: u64,
    host: Range<usize>,
    kind: MapType,
}

pub(crate) type Claims = SmallVec<[Claim; 12]>;

impl<'a> Decision<'a> {
    #[inline]
    pub(crate) fn new(device: &'a Device, table: &'a mut Table, plan: &'a mut Plan) -> Self {
        table.construct += 1;
        Self { device, table, plan }
    }

    /// The device's counterpart of `base_address`, by the mapping that `host` matches. Without one, the
    /// host's own address.
    #[inline]
    pub(crate) fn translate(&mut self, base_address: usize, host: &Range<usize>) -> u64 {
        self.table
            .matching(host)
            .map_or(base_address as u64, |key| self.table[key].translate(base_address))
    }

    #[inline]
    pub(crate) fn show_table(&self) {
        if settings::informs(topic::TABLE) {
            self.table.show(self.device.number);
        }
    }

    /// The mapping that counts for an item.
    ///
    /// With unified memory, maps may overlap freely. The mapping at an item's first byte then counts,
    /// so that its entry and its exit choose the same one.
    #[inline(always)]
    fn find(&mut self, item: &Item) -> Option<Key> {
        let key = self.table.matching(&item.host)?;
        let mapping = &self.table[key];
        if mapping.is_in_place() && !mapping.contains(&item.host) && self.device.maps_in_place() {
            return self.table.at(item.host.start);
        }
        Some(key)
    }

    /// With unified memory the device reaches everything, so `present` cannot fail.
    #[inline]
    fn check_may_be_absent(&self, item: &Item) -> Result<()> {
        if item.kind.has(MapType::PRESENT) && !self.device.maps_in_place() {
            return Err(self.not_present(item));
        }
        Ok(())
    }

    #[cold]
    fn not_present(&self, item: &Item) -> Failure {
        item.refuse(format_args!("must be present on device {}, and is not", self.device.number))
    }

    /// For an item that an exit or an update does not find. A span is exempt from `present`, since
    /// each of its members is checked.
    fn pass_over(&self, item: &Item) -> Result<()> {
        if !item.is_span {
            self.check_may_be_absent(item)?;
        }
        inform!(
            ABSENT,
            "{item} is not mapped on device {}, and is passed over",
            self.device.number
        );
        Ok(())
    }
}

/// Whether `mapping`, which `item` matches, can stand for it. Only an implicit map may be present in
/// part, unless the device uses the host's own storage.
#[inline]
fn serves(mapping: &Mapping, item: &Item) -> bool {
    mapping.contains(&item.host)
        || item.host.is_empty()
        || item.kind.has(MapType::IMPLICIT)
        || mapping.is_in_place()
}
