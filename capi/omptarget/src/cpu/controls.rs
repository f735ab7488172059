//! The control variables that a region starts with (OpenMP 5.2, 2.2).
//!
//! They come from the environment, and not from what the host's thread has set since. libomp tells
//! its initial values only to a new thread, and ending one breaks its `nowait` regions. So the
//! variables are read here.

use crate::host::libomp;
use crate::source::Site;
use std::sync::OnceLock;

/// Regions that run side by side get full teams until they have about this many threads in all, or
/// four for each processor.
const MOST_THREADS: i32 = 256;

/// The values of `omp_sched_t` and of `omp_allocator_handle_t` count from one, in these orders.
const SCHEDULES: [&str; 4] = ["static", "dynamic", "guided", "auto"];
const ALLOCATORS: [&str; 8] =
    ["default", "large_cap", "const", "high_bw", "low_lat", "cgroup", "pteam", "thread"];
const MONOTONIC: u32 = 1 << 31;

/// `None` stands for a setting that is not understood here. The thread's own value then stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Controls {
    threads: Option<i32>,
    is_dynamic: Option<bool>,
    /// The kind and the chunk size.
    schedule: Option<(u32, i32)>,
    max_active_levels: Option<i32>,
    default_device: Option<i32>,
    allocator: Option<usize>,
}

impl Controls {
    pub(super) fn of_devices() -> Self {
        static INITIAL: OnceLock<Controls> = OnceLock::new();
        *libomp::once(&INITIAL, || {
            let variable = |name: &str| match name {
                "OMP_DEFAULT_DEVICE" => libomp::initial_default_device(),
                _ => libomp::environment().get(name).cloned(),
            };
            Self::parse(variable, (libomp::get().num_procs)())
        })
    }

    fn parse(variable: impl Fn(&str) -> Option<String>, processors: i32) -> Self {
        let text = |name| {
            variable(name).map(|text| text.trim().to_lowercase()).filter(|text| !text.is_empty())
        };
        let number = |text: &str| text.trim().parse::<i32>().ok().filter(|number| *number >= 0);
        let flag = |name| text(name).map_or(Some(false), |text| offload_rt::parse_switch(&text));
        let has_list = ["OMP_NUM_THREADS", "OMP_PROC_BIND"]
            .iter()
            .any(|name| text(name).is_some_and(|it| it.contains(',')));
        Self {
            threads: text("OMP_NUM_THREADS")
                .map_or(Some(processors), |list| number(list.split(',').next()?))
                .filter(|it| *it > 0),
            is_dynamic: flag("OMP_DYNAMIC"),
            schedule: text("OMP_SCHEDULE").map_or(Some((1, 0)), |text| parse_schedule(&text)),
            max_active_levels: match (text("OMP_MAX_ACTIVE_LEVELS"), text("OMP_NESTED")) {
                (Some(levels), _) => number(&levels),
                (None, Some(_)) => flag("OMP_NESTED").map(|nests| if nests { i32::MAX } else { 1 }),
                (None, None) => Some(if has_list { i32::MAX } else { 1 }),
            },
            default_device: text("OMP_DEFAULT_DEVICE").map_or(Some(0), |text| number(&text)),
            allocator: text("OMP_ALLOCATOR").map_or(Some(1), |text| {
                let name = text.strip_prefix("omp_")?.strip_suffix("_mem_alloc")?;
                Some(1 + ALLOCATORS.iter().position(|known| *known == name)?)
            }),
        }
    }

    /// For our initial thread in this slot, which is used only when the lower ones are busy. A
    /// hundred host threads must not start a hundred threads each.
    pub(super) fn for_slot(self, slot: usize) -> Self {
        let most = MOST_THREADS.max((libomp::get().num_procs)().saturating_mul(4));
        let is_crowded = |threads: &i32| slot.saturating_mul(*threads as usize) >= most as usize;
        Self {
            threads: self.threads.map(|threads| if is_crowded(&threads) { 1 } else { threads }),
            ..self
        }
    }

    /// A thread of the team that shared a processor would hold up every barrier for a time slice.
    pub(super) fn leaving_a_processor(self) -> Self {
        let most = ((libomp::get().num_procs)() - 1).max(1);
        Self { threads: self.threads.map(|threads| threads.min(most)), ..self }
    }

    /// Gives the calling thread these values while `work` runs, and afterwards its own again.
    pub(super) fn apply_during<T>(self, work: impl FnOnce() -> T) -> T {
        let own = Self::of_thread();
        self.replace(own);
        let result = work();
        own.apply();
        result
    }

    pub(super) fn apply(self) {
        self.replace(Self::of_thread());
    }

    fn of_thread() -> Self {
        let libomp = libomp::get();
        let (mut kind, mut chunk) = (0, 0);
        (libomp.schedule)(&mut kind, &mut chunk);
        Self {
            threads: Some((libomp.max_threads)()),
            is_dynamic: Some((libomp.dynamic)() != 0),
            schedule: Some((kind, chunk)),
            max_active_levels: Some((libomp.max_active_levels)()),
            default_device: Some((libomp.default_device)()),
            allocator: Some((libomp.default_allocator)()),
        }
    }

    /// Sets only what differs from `current`, since setting may make libomp rebuild a team.
    fn replace(self, current: Self) {
        fn change<T: PartialEq + Copy>(wanted: Option<T>, current: Option<T>, set: impl FnOnce(T)) {
            if wanted != current
                && let Some(value) = wanted
            {
                set(value);
            }
        }
        let libomp = libomp::get();
        change(self.threads, current.threads, |it| (libomp.set_num_threads)(it));
        change(self.is_dynamic, current.is_dynamic, |it| (libomp.set_dynamic)(it.into()));
        change(self.schedule, current.schedule, |(kind, chunk)| (libomp.set_schedule)(kind, chunk));
        change(self.max_active_levels, current.max_active_levels, |it| {
            (libomp.set_max_active_levels)(it)
        });
        change(self.default_device, current.default_device, |it| (libomp.set_default_device)(it));
        change(self.allocator, current.allocator, |it| (libomp.set_default_allocator)(it));
    }
}

/// `[modifier:]kind[,chunk]`
fn parse_schedule(text: &str) -> Option<(u32, i32)> {
    let (modifier, rest) = text.split_once(':').unwrap_or(("", text));
    let (name, chunk) =
        rest.split_once(',').map_or((rest, None), |(name, chunk)| (name, Some(chunk)));
    let kind = 1 + SCHEDULES.iter().position(|known| *known == name.trim())? as u32;
    let chunk = chunk.map_or(Some(i32::from(kind != 1)), |chunk| chunk.trim().parse().ok())?;
    Some((if modifier.trim() == "monotonic" { kind | MONOTONIC } else { kind }, chunk))
}

/// Runs `work` under a `thread_limit` clause. libomp cannot take a limit off a task again, so it
/// is put on an included task.
pub(super) fn with_thread_limit<T>(limit: Option<i32>, work: impl FnOnce() -> T) -> T {
    let libomp = libomp::get();
    let Some(limit) = limit.filter(|limit| *limit < (libomp.thread_limit)()) else { return work() };
    libomp.in_included_task(|| {
        // SAFETY: libomp gets the calling thread's own number, and accepts a null site.
        unsafe {
            (libomp.set_thread_limit)(Site::UNKNOWN, (libomp.thread_number)(Site::UNKNOWN), limit)
        };
        work()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(variables: &[(&str, &str)]) -> Controls {
        Controls::parse(|name| variables.iter().find(|it| it.0 == name).map(|it| it.1.into()), 6)
    }

    #[test]
    fn the_environment_is_read_as_openmp_specifies() {
        let defaults = Controls {
            threads: Some(6),
            is_dynamic: Some(false),
            schedule: Some((1, 0)),
            max_active_levels: Some(1),
            default_device: Some(0),
            allocator: Some(1),
        };
        assert_eq!(parse(&[("OMP_NUM_THREADS", "")]), defaults);
        let set = parse(&[
            ("OMP_NUM_THREADS", " 4, 2"),
            ("OMP_DYNAMIC", "TRUE"),
            ("OMP_SCHEDULE", "monotonic:Guided, 8"),
            ("OMP_DEFAULT_DEVICE", "2"),
            ("OMP_ALLOCATOR", "omp_const_mem_alloc"),
        ]);
        let expected = Controls {
            threads: Some(4),
            is_dynamic: Some(true),
            schedule: Some((3 | MONOTONIC, 8)),
            max_active_levels: Some(i32::MAX),
            default_device: Some(2),
            allocator: Some(3),
        };
        assert_eq!(set, expected);
    }

    #[test]
    fn a_setting_that_is_not_understood_is_left_to_libomp() {
        let odd = parse(&[("OMP_NUM_THREADS", "0"), ("OMP_SCHEDULE", "trapezoidal")]);
        assert_eq!(odd, Controls { threads: None, schedule: None, ..parse(&[]) });
    }
}
