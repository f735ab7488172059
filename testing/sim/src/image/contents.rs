//! What every reader makes of an image.

use super::symbols::{Global, Kernel};
use crate::Code;
use std::sync::Arc;

/// What a module holds.
#[derive(Debug, Default)]
pub struct Image {
    /// Its entry points.
    pub kernels: Vec<Kernel>,
    /// Its variables.
    pub globals: Vec<Global>,
    /// What executes it. Machine code has none.
    pub code: Option<Arc<dyn Code>>,
}
