//! The passes over a whole kernel.

use super::state::Builder;
use super::{barriers, compact, dead_code, variables};
use crate::Kernel;

impl Builder {
    /// The kernel, once its [body has ended](Self::end_body). It lacks the parameters that it does
    /// not use, so this also says of each that was declared whether it stays.
    pub fn finish(mut self) -> (Kernel, Vec<bool>) {
        self.kernel.body = std::mem::take(&mut self.top().statements);
        variables::split_arrays(&mut self.kernel);
        dead_code::remove(&mut self.kernel);
        barriers::insert(&mut self.kernel, &self.scopes, self.barriers_vote);
        let kept = compact::drop_unused(&mut self.kernel);
        (self.kernel, kept)
    }
}
