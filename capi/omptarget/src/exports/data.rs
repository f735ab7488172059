//! The data constructs. With `nowait`, libomp has made a task of one already, so it simply runs.

use super::report;
use crate::abi::{Lists, MapType, Mapper};
use crate::devices;
use crate::fatal::terminate;
use crate::map::{self, Action, Entries, MapEntry};
use crate::report::inform;
use crate::source::{Name, Site};
use crate::tool::Construct;
use std::ptr::null;

/// # Safety
/// The lists come unchanged from the compiler, and have `count` entries.
#[inline(always)]
unsafe fn perform(action: Action, site: Site, device: i64, count: i32, lists: Lists) {
    let Some(device) = devices::for_construct(device, site) else { return };
    inform!(ARGUMENTS, "{action:?} of data on device {} at {site}", device.number);
    let construct = match action {
        Action::Enter => Construct::EnterData,
        Action::Exit => Construct::ExitData,
        Action::Update => Construct::Update,
    };
    let scope = report(device, construct);
    // SAFETY: the caller guarantees that the lists are the compiler's, with `count` entries.
    let entries = unsafe { Entries::new(count, lists) };
    if let Err(why) = map::perform(action, device, &entries, scope.as_deref()) {
        terminate(format_args!("at {site}: {why}"));
    }
}

/// A construct's four entry points. Those with `nowait` also take dependences, which libomp has waited for.
macro_rules! entry_points {
    ($construct:ident: $full:ident $full_nowait:ident $plain:ident $plain_nowait:ident) => {
        entry_points!(@ $construct $full (site: Site,) site (names: *const Name, mappers: *const Option<Mapper>) names mappers);
        entry_points!(@ $construct $full_nowait (site: Site,) site (names: *const Name, mappers: *const Option<Mapper>) names mappers);
        entry_points!(@ $construct $plain () (Site::UNKNOWN) () (null()) (null()));
        entry_points!(@ $construct $plain_nowait () (Site::UNKNOWN) () (null()) (null()));
        versioned!($full $full_nowait $plain $plain_nowait);
    };
    (@ $construct:ident $name:ident ($($before:tt)*) $site:tt ($($after:tt)*) $names:tt $mappers:tt) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            $($before)* device: i64, count: i32, bases: *mut usize, begins: *const usize,
            sizes: *const i64, types: *const MapType, $($after)*
        ) {
            let lists = Lists { bases, begins, sizes, types, names: $names, mappers: $mappers };
            // SAFETY: compiled code calls this, with lists of `count` entries.
            unsafe { perform(Action::$construct, $site, device, count, lists) }
        }
    };
}

entry_points!(Enter: __tgt_target_data_begin_mapper __tgt_target_data_begin_nowait_mapper
    __tgt_target_data_begin __tgt_target_data_begin_nowait);
entry_points!(Exit: __tgt_target_data_end_mapper __tgt_target_data_end_nowait_mapper
    __tgt_target_data_end __tgt_target_data_end_nowait);
entry_points!(Update: __tgt_target_data_update_mapper __tgt_target_data_update_nowait_mapper
    __tgt_target_data_update __tgt_target_data_update_nowait);

/// A mapper adds the count to the index of a parent, which is not read for its entries. Zero cannot overflow.
#[unsafe(no_mangle)]
extern "C" fn __tgt_mapper_num_components(_entries: &Vec<MapEntry>) -> i64 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_push_mapper_component(
    entries: &mut Vec<MapEntry>,
    base: usize,
    begin: usize,
    size: i64,
    kind: MapType,
    name: Name,
) {
    entries.push(MapEntry { base, begin, size: size as usize, kind, name });
}

versioned!(__tgt_mapper_num_components __tgt_push_mapper_component);
