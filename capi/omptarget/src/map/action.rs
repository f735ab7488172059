//! The three things that a construct can do with its list items.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// The start of a `target` or `target data` region, or `target enter data`.
    Enter,
    /// The end of such a region, or `target exit data`.
    Exit,
    /// `target update`.
    Update,
}
