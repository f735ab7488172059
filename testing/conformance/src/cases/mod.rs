//! The cases. Each also fails if it leaves a driver object behind or breaks a condition of the HAL.

use crate::case::Case;

/// Lists a file's cases. One that is left out shows up as dead code.
macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        pub(crate) const CASES: &[crate::case::Case] = &[
            $(crate::case::Case { module: module_path!(), name: stringify!($name), run: $name }),*
        ];
    };
}

mod completion;
mod cuda;
mod failures;
mod graphs;
mod in_flight;
mod launches;
mod ownership;
mod pitched;
mod pressure;
mod ranges;
mod reclaim;
mod refusals;
mod teardown;
mod threads;
mod transfers;
mod vulkan;
mod waiting;

/// Those that every back end runs.
pub(crate) fn all() -> impl Iterator<Item = Case> {
    let files = [
        completion::CASES,
        failures::CASES,
        graphs::CASES,
        in_flight::CASES,
        launches::CASES,
        ownership::CASES,
        pitched::CASES,
        pressure::CASES,
        ranges::CASES,
        reclaim::CASES,
        refusals::CASES,
        teardown::CASES,
        threads::CASES,
        transfers::CASES,
        waiting::CASES,
    ];
    files.into_iter().flatten().copied()
}

/// Those that only the back end of this name runs.
pub(crate) fn only_for(backend: &str) -> &'static [Case] {
    match backend {
        "cuda" => cuda::CASES,
        "vulkan" => vulkan::CASES,
        _ => &[],
    }
}
