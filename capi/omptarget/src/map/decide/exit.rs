//! On exit from a region: lower the counts, copy back, and remove what nothing counts any more.

use super::{Claim, Claims, Decision, serves};
use crate::abi::MapType;
use crate::devices::Direction;
use crate::devices::storage::Storage;
use crate::map::decode::Clauses;
use crate::report::{Result, inform};
use crate::table::Owner;

impl Decision<'_> {
    /// What a construct that only ends mappings has to give up. A `target` region has kept its claims.
    #[inline]
    pub(crate) fn find_claims(&mut self, clauses: &Clauses, claims: &mut Claims) -> Result<()> {
        for item in &clauses.items {
            match self.find(item) {
                Some(key) if serves(&self.table[key], item) => {
                    let made_by = self.table[key].made_by;
                    claims.push(Claim { key, made_by, host: item.host.clone(), kind: item.kind });
                }
                _ => self.pass_over(item)?,
            }
        }
        Ok(())
    }

    /// All counts fall first, so that what is copied back does not depend on the order of the items.
    #[inline]
    pub(crate) fn exit(&mut self, claims: &[Claim]) {
        for claim in claims {
            self.lower_count(claim);
        }
        for claim in claims {
            self.copy_back_if_due(claim);
        }
        for claim in claims {
            self.remove_if_unreferenced(claim);
        }
        self.show_table();
    }

    /// A construct lowers a count once. `delete` sets it to zero.
    #[inline]
    fn lower_count(&mut self, claim: &Claim) {
        let construct = self.table.construct;
        let Some(mapping) = self.table.surviving(claim.key, claim.made_by) else { return };
        let count = mapping.count_for(claim.kind);
        if count.is_first_change_by(construct) {
            count.value = count.value.saturating_sub(1);
        }
        if claim.kind.has(MapType::DELETE) {
            count.value = 0;
        }
    }

    /// `from` copies out of storage whose count is now zero, or out of any with `always`.
    #[inline]
    fn copy_back_if_due(&mut self, claim: &Claim) {
        if claim.kind.has(MapType::FROM)
            && let Some(mapping) = self.table.surviving(claim.key, claim.made_by)
            && (mapping.is_unreferenced() || claim.kind.has(MapType::ALWAYS))
        {
            self.plan.follow(mapping);
            self.plan.copy(Direction::ToHost, claim.key, mapping, &claim.host);
        }
    }

    #[inline]
    fn remove_if_unreferenced(&mut self, claim: &Claim) {
        if let Some(mapping) = self.table.surviving(claim.key, claim.made_by)
            && mapping.is_unreferenced()
        {
            inform!(CHANGES, "device {} unmaps {mapping}", self.device.number);
            self.plan.follow(mapping);
            if let Owner::Constructs(Some(block)) = mapping.owner {
                self.plan.free(mapping.host.clone(), Storage { block, address: mapping.device });
            }
            self.table.remove(claim.key);
        }
    }
}
