//! One case of the suite.

use crate::rig::RigFactory;
use offload_rt::Result;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    /// The path of the module that defines it.
    pub(crate) module: &'static str,
    pub(crate) name: &'static str,
    pub(crate) run: fn(&RigFactory) -> Result<()>,
}

impl Case {
    /// Its name as a test, such as `reclaim::native::a_poll_reclaims`.
    pub(crate) fn test_name(self, profile: &str) -> String {
        let file = self.module.rsplit("::").next().unwrap_or(self.module);
        format!("{file}::{profile}::{}", self.name)
    }
}
