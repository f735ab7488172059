//! Which abilities a wrapped back end hides.

/// How much of the wrapped back end shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Every ability that it has.
    Native,
    /// As little as a discrete GPU may offer: unmapped device memory in plain chunks, staged
    /// transfers, and no copies or waits between devices.
    Discrete,
    /// Every ability, with its virtual memory as the default.
    Virtual,
}
