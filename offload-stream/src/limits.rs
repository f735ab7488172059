//! Which copies and fills a driver takes in one call.

/// The copies and fills that one call of a driver can express. A linear copy always fits, and by
/// default nothing else does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// The longest pattern of a linear fill. A pattern's length is a power of two that divides the
    /// address.
    pub longest_pattern: usize,
    /// The same for a fill of rows in one plane, where the length divides the pitch too. It is zero
    /// if the driver has no such fill, and never above `longest_pattern`.
    pub longest_pitched_pattern: usize,
    /// The most bytes from one row to the next.
    pub max_pitch: u64,
    /// The most bytes from the start of a pitched box to the end of its last row.
    pub max_span: u64,
    /// How the planes of a copy may lie.
    pub planes: PlanePitch,
}

/// The distances between planes that a call can express.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlanePitch {
    /// The call takes one plane only.
    #[default]
    Unsupported,
    /// The call is told how many rows lie between planes, so the distance is a multiple of theirs.
    WholeRows,
    /// Any distance that leaves room for the gap after a plane's last row.
    Bytes,
}
