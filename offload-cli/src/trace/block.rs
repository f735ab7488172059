//! One row of a trace.

/// `size` bytes that live from `lower` until `upper`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub lower: i64,
    pub upper: i64,
    pub size: u64,
    pub line: u64,
    /// From a column named `label`, `name` or `id`.
    pub label: Option<Box<str>>,
}
