//! Reading an allocation trace as people and spreadsheets save it.

mod block;
mod error;
mod header;
mod number;
mod rows;
mod table;
mod text;

pub use block::Block;
pub use error::Error;

use std::path::Path;

pub fn read(path: &Path) -> Result<Vec<Block>, Error> {
    parse(&text::read(path)?)
}

pub fn parse(file: &[u8]) -> Result<Vec<Block>, Error> {
    table::parse(&text::decode(file))
}
