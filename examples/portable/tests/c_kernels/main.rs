//! What C kernels can do, on the device that `OFFLOAD_DEVICE` names.
//!
//! Each case compiles its source for that device alone. A simulated driver must execute the image
//! itself, so these do not run on the simulated HIP.

mod language;
mod maths;
mod rig;
mod threads;

use libtest_mimic::{Arguments, Completion, Trial};
use rig::{Outcome, Rig};

fn main() {
    macro_rules! cases {
        ($($case:path),* $(,)?) => { [$((stringify!($case), $case as fn(&Rig) -> Outcome)),*] };
    }
    let cases = cases![
        language::unoptimised_code_gives_the_cpus_results,
        language::optimised_code_gives_the_cpus_results,
        language::a_source_without_the_maths_keeps_their_names_for_itself,
        language::the_cpu_runs_its_best_instruction_level,
        maths::floats_keep_to_opencls_bounds,
        maths::doubles_keep_to_opencls_bounds,
        maths::every_function_links_for_amd,
        threads::each_thread_has_its_own_place_along_three_axes,
        threads::shuffles_give_the_value_of_the_lane_that_they_name,
        threads::a_block_sum_reaches_every_thread,
        threads::atomics_count_every_thread,
        threads::halves_are_rounded_once,
    ];
    let trials = cases.map(|(name, case)| {
        Trial::ignorable_test(name, move || {
            let rig = Rig::new()?;
            if rig.target().is_none() {
                return Ok(Completion::ignored_with("Vulkan takes GLSL, not C"));
            }
            case(&rig)
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.into()).exit();
}
