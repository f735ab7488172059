//! The bytes of a block's variables.

/// Fresh memory holds this, so that nobody can rely on zeros.
pub(super) const POISON: u8 = 0xA5;

/// One variable in block memory.
pub(super) struct Storage {
    pub(super) bytes: Vec<u8>,
    pub(super) is_written: Vec<bool>,
}
