//! Random kernels give the CPU's results on every back end, and fault where it does.
//!
//! The build script writes `OFFLOAD_RANDOM_COUNT` kernels, from the seed `OFFLOAD_RANDOM_SEED` on.

#![forbid(unsafe_code)]

mod comparison;
mod subject;

#[allow(warnings, unused, clippy::all, reason = "random code has no style")]
mod generated {
    use crate::subject::{MIXER, Mixed, Record, Subject};
    use offload_random_kernels::words::{float, not_nan, positive_zero};
    use offload_rt::lang::*;

    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

use anyhow::{Context as _, Result, ensure};
use generated::SUBJECTS;
use offload_random_kernels::backends;
use offload_rt::Context;
use offload_testkit::harness::Tests;
use offload_testkit::tools::{LAVAPIPE, NEWER_VALIDATION_LAYER, NVIDIA_TOOLS, SPIRV_TOOLS};
use std::process::ExitCode;
use subject::RandomKernel;

fn main() -> Result<ExitCode> {
    let mut tests = Tests::default();
    for subject in SUBJECTS {
        backends::add_case(&mut tests, &format!("cases::seed_{}", subject.seed), |device| {
            let source = concat!("its source is in ", env!("OUT_DIR"), "/kernels.rs");
            comparison::compare(subject, device).context(source).map(drop)
        });
    }
    backends::add_for_each(&mut tests, "gives_the_cpus_results", "cases::");
    let layer = [LAVAPIPE, NEWER_VALIDATION_LAYER];
    tests.add("validated::no_access_strays", &layer, |sh| backends::run_validated(sh, "cases::"));
    tests.add("spirv_val::takes_every_kernel", &[SPIRV_TOOLS], |sh| {
        for_each_kernel(|kernel| backends::check_spirv(sh, kernel))
    });
    tests.add("ptxas::takes_every_kernel", &[NVIDIA_TOOLS], |sh| {
        for_each_kernel(|kernel| backends::check_ptx(sh, kernel))
    });
    tests.add("host::most_inputs_give_results_and_some_fault", &[], |_| inputs_are_balanced());
    tests.run()
}

fn for_each_kernel(check: impl Fn(&RandomKernel) -> Result<()>) -> Result<()> {
    let host = Context::new().device("host")?;
    SUBJECTS.iter().try_for_each(|subject| {
        check(&(subject.load)(&host)?).with_context(|| format!("seed {}", subject.seed))
    })
}

/// Kernels that always faulted, or never did, would agree on every device and show little.
fn inputs_are_balanced() -> Result<()> {
    let (host, mut results, mut faults) = (Context::new().device("host")?, 0, 0);
    for subject in SUBJECTS {
        let compared = comparison::compare(subject, &host)?;
        results += compared.results;
        faults += compared.faults;
    }
    println!("{} kernels: {results} results and {faults} faults", SUBJECTS.len());
    ensure!(results > 20 * SUBJECTS.len() && faults > 0, "{results} results, {faults} faults");
    Ok(())
}
