//! Testing a real GPU, which plain `cargo test` never does.

use super::portable;
use anyhow::{Result, bail};
use offload_testkit::{conformance, programs};
use xshell::Shell;

/// Runs the conformance suite and the examples, or fails with the reason if there is no device.
pub fn run(sh: &Shell, backend: &str) -> Result<()> {
    if let Some(reason) = conformance::why_unavailable(sh, backend)? {
        bail!(reason);
    }
    conformance::command(sh, backend)?.run()?;
    for example in programs::EXAMPLES {
        programs::example(sh, example, backend)?.run()?;
    }
    portable::on_a_gpu(sh, backend)
}
