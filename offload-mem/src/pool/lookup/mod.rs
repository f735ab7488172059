//! Finding the block around an address without a lock, and the records that this reads.

mod chunk_record;
mod labels;
mod page_map;
mod record;
mod store;

pub(crate) use chunk_record::{ChunkArena, ChunkRecord};
pub(crate) use labels::Labels;
pub(crate) use page_map::{MapWriter, PageMap};
pub(crate) use record::{ObservedBlock, Origin, Phase, Record, Slot, State};
pub(crate) use store::{Link, Store, Stored};
