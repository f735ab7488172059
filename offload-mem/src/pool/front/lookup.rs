//! Finding the block around an address, and saying why there is none.

use super::state::Pool;
use crate::pool::interface::{Address, Block, Chunk, FreeError, Holder, PoolOptions};
use crate::pool::lookup::ObservedBlock;

/// Lookups.
impl Pool {
    /// The live block whose requested bytes include `address`. It takes no lock.
    #[inline(always)]
    pub fn lookup(&self, address: Address) -> Option<Block> {
        let found = self.find_live(address)?;
        found.confirm().then(|| self.block(&found))
    }

    /// Like [`lookup`](Self::lookup), with the chunk or range around the block. It serves memory
    /// that is named by a handle and an offset.
    #[inline(always)]
    pub fn locate(&self, address: Address) -> Option<(Block, Chunk)> {
        let found = self.find_live(address)?;
        let chunk = found.chunk()?;
        found.confirm().then(|| (self.block(&found), chunk))
    }

    pub(super) fn block(&self, found: &ObservedBlock) -> Block {
        let PoolOptions { kind, owner, .. } = self.options;
        Block { base: found.base(), size: found.size(), kind, owner, holder: found.state.holder() }
    }

    #[inline(always)]
    pub(super) fn find_live(&self, address: Address) -> Option<ObservedBlock> {
        let found = self.map.find(address.0)?;
        (found.state.is_live() && found.holds(address)).then_some(found)
    }

    #[cold]
    pub(super) fn why_not_freed(&self, holder: Holder, address: Address) -> FreeError {
        match self.lookup(address) {
            Some(block) if block.holder != holder => FreeError::OtherHolder(address),
            _ => self.why_not_a_block(address),
        }
    }

    #[cold]
    pub(super) fn why_not_a_block(&self, address: Address) -> FreeError {
        match self.lookup(address) {
            Some(Block { base, .. }) if base != address => FreeError::Interior { address, base },
            _ => FreeError::NotAllocated(address),
        }
    }
}
