//! The `target` construct.

use super::{FAILURE, SUCCESS, report};
use crate::abi::{KernelArguments, Lists, MapType, Mapper};
use crate::fatal::terminate;
use crate::host::libomp;
use crate::region::{self, NowaitRegion};
use crate::report::inform;
use crate::source::{self, Name, Site};
use crate::tool::Construct;
use crate::{devices, registry};
use std::ffi::c_int;
use std::ptr::null;
use std::time::{Duration, Instant};

/// libomp asks again at once, so a query of a kernel that has run for longer waits this long.
const QUERY_WAIT: Duration = Duration::from_micros(100);

/// What libomp keeps for us in a `nowait` region's task.
struct Handle {
    region: NowaitRegion,
    site: Site,
    key: usize,
    started: Instant,
}

/// Where the calling task keeps its handle, if libomp can come back to it later.
fn handle_slot() -> Option<*mut *mut ()> {
    let libomp = libomp::get();
    let thread = Some((libomp.thread_number)(Site::UNKNOWN)).filter(|thread| *thread >= 0)?;
    (libomp.has_task_team)(thread)
        .then(|| (libomp.handle_slot)(thread))
        .filter(|slot| !slot.is_null())
}

/// Failure tells the caller to run the region on the host.
///
/// # Safety
/// The arguments come unchanged from the compiler, for the region at `key`.
#[inline]
unsafe fn perform(site: Site, device: i64, key: usize, arguments: &KernelArguments) -> c_int {
    let Some(device) = devices::for_construct(device, site) else { return FAILURE };
    inform!(ARGUMENTS, "a region on device {} at {site}", device.number);
    let scope = report(device, Construct::Target);
    let may_run_on = arguments.is_nowait() && !device.is_cpu();
    // SAFETY: the caller guarantees that the arguments are the compiler's.
    // The slot is the task's, and holds nothing yet.
    let result = unsafe {
        match may_run_on.then(handle_slot).flatten() {
            None => region::run(device, key, arguments, scope.as_deref()),
            Some(slot) => NowaitRegion::start(device, key, arguments, scope).map(|region| {
                let handle = Handle { region, site, key, started: Instant::now() };
                *slot = Box::into_raw(Box::new(handle)).cast();
            }),
        }
    };
    if let Err(why) = result {
        terminate(format_args!("at {}: {why}", place(site, key)));
    }
    SUCCESS
}

/// flang gives a region no site, nor does clang without `-g`. Its kernel's name still has the line.
#[cold]
fn place(site: Site, key: usize) -> String {
    let by_name = || source::place_of_kernel(&registry::name_at(key)?);
    site.describe().or_else(by_name).unwrap_or_else(|| site.to_string())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_target_kernel(
    site: Site,
    device: i64,
    _: i32,
    _: i32,
    key: usize,
    arguments: &KernelArguments,
) -> c_int {
    // SAFETY: compiled code calls this, with the arguments of the region at `key`.
    unsafe { perform(site, device, key, arguments) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __tgt_target_kernel_nowait(
    site: Site,
    device: i64,
    _: i32,
    _: i32,
    key: usize,
    arguments: &KernelArguments,
) -> c_int {
    // SAFETY: compiled code calls this, with the arguments of the region at `key`.
    unsafe { perform(site, device, key, arguments) }
}

/// libomp calls this in place of the task's body, until the slot is empty.
#[unsafe(no_mangle)]
extern "C" fn __tgt_target_nowait_query(slot: Option<&mut Option<Box<Handle>>>) {
    let Some(slot) = slot else { return };
    let Some(Handle { region, site, key, started }) = slot.as_deref() else { return };
    let (site, key) = (*site, *key);
    let timeout = if started.elapsed() < QUERY_WAIT { Duration::ZERO } else { QUERY_WAIT };
    let result = region.wait_timeout(timeout).and_then(|is_over| match slot.take_if(|_| is_over) {
        // SAFETY: the task is not complete, so the program has kept what it mapped.
        Some(handle) => unsafe { handle.region.end() },
        None => Ok(()),
    });
    if let Err(why) = result {
        terminate(format_args!("in the nowait region at {}: {why}", place(site, key)));
    }
}

/// The entry points of older compilers, whose kernels take no launch environment. All are synchronous.
macro_rules! entry_points {
    ($($name:ident)*: $before:tt $site:tt $after:tt $names:tt $mappers:tt $teams:tt $threads:tt) => {
        $(entry_points!(@ $name $before $site $after $names $mappers $teams $threads);)*
        versioned!($($name)*);
    };
    (@ $name:ident ($($before:tt)*) $site:tt ($($after:tt)*) $names:tt $mappers:tt $teams:tt $threads:tt) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            $($before)* device: i64, key: usize, count: i32, bases: *mut usize, begins: *const usize,
            sizes: *const i64, types: *const MapType, $($after)*
        ) -> c_int {
            let arguments = KernelArguments {
                version: 1,
                count,
                lists: Lists { bases, begins, sizes, types, names: $names, mappers: $mappers },
                trip_count: 0,
                flags: 0,
                teams: [$teams, 0, 0],
                threads: [$threads, 0, 0],
                block_memory: 0,
            };
            // SAFETY: compiled code calls this, with the lists of the region at `key`.
            unsafe { perform($site, device, key, &arguments) }
        }
    };
}

entry_points!(__tgt_target __tgt_target_nowait: () (Site::UNKNOWN) () (null()) (null()) 1 0);
entry_points!(__tgt_target_teams __tgt_target_teams_nowait:
    () (Site::UNKNOWN) (teams: u32, threads: u32) (null()) (null()) teams threads);
entry_points!(__tgt_target_mapper __tgt_target_nowait_mapper:
    (site: Site,) site (names: *const Name, mappers: *const Option<Mapper>) names mappers 1 0);
entry_points!(__tgt_target_teams_mapper __tgt_target_teams_nowait_mapper: (site: Site,) site
    (names: *const Name, mappers: *const Option<Mapper>, teams: u32, threads: u32) names mappers teams threads);

/// The trip count comes with each launch, so these two hints of older compilers are not needed.
#[unsafe(no_mangle)]
extern "C" fn __kmpc_push_target_tripcount() {}

#[unsafe(no_mangle)]
extern "C" fn __kmpc_push_target_tripcount_mapper() {}

versioned! {
    __tgt_target_kernel __tgt_target_kernel_nowait __tgt_target_nowait_query __kmpc_push_target_tripcount
    __kmpc_push_target_tripcount_mapper
}
