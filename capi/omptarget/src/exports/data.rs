//! The data constructs. With `nowait`, libomp has made a task of one already, so it simply runs.

use crate::abi::{Lists, MapType, Mapper, Name, Site};
use crate::clauses::{Clauses, Item, Items};
use crate::device::{Device, Lane};
use crate::devices;
use crate::fatal::terminate;
use crate::mapping::{Claims, Turn};
use crate::report::{Result, inform};
use crate::transfer::{Plan, Port, Then};
use std::ptr::null;

#[derive(Clone, Copy, Debug)]
enum Construct {
    Begin,
    End,
    Update,
}

/// # Safety
/// The clauses are a compiler's.
#[inline(always)]
unsafe fn apply(construct: Construct, device: &Device, clauses: &Clauses) -> Result<()> {
    let (port, mut items) = (Port::new(device, Lane::of_thread)?, Items::new());
    clauses.expand(&mut items)?;
    let (mut state, mut plan, mut claims) = (device.ready_state()?, Plan::default(), Claims::new());
    let mut turn = Turn::new(device, &mut state.table, &mut plan);
    // SAFETY: the caller's contract.
    unsafe {
        match construct {
            Construct::Begin => {
                turn.enter(&items, &mut claims)?;
                turn.answer(clauses);
                turn.show_table();
            }
            Construct::End => turn.find_claims(&items, &mut claims).map(|()| turn.exit(&claims))?,
            Construct::Update => turn.update(&items)?,
        }
        plan.carry_out(port, state, Then::Return).map(drop)
    }
}

/// # Safety
/// The lists are a compiler's, of `count` items.
#[inline(always)]
unsafe fn perform(construct: Construct, site: Site, device: i64, count: i32, lists: Lists) {
    let Some(device) = devices::for_construct(device, site) else { return };
    inform!(ARGUMENTS, "{construct:?} of data on device {} at {site}", device.number);
    // SAFETY: the caller's contract.
    if let Err(why) = unsafe { apply(construct, device, &Clauses::new(count, lists)) } {
        terminate(format_args!("at {site}: {why}"));
    }
}

/// A construct's four spellings. Those with `nowait` also take dependences, which libomp has seen to.
macro_rules! spellings {
    ($construct:ident: $full:ident $full_nowait:ident $plain:ident $plain_nowait:ident) => {
        spellings!(@ $construct $full (site: Site,) site (names: *const Name, mappers: *const Option<Mapper>) names mappers);
        spellings!(@ $construct $full_nowait (site: Site,) site (names: *const Name, mappers: *const Option<Mapper>) names mappers);
        spellings!(@ $construct $plain () (Site::UNKNOWN) () (null()) (null()));
        spellings!(@ $construct $plain_nowait () (Site::UNKNOWN) () (null()) (null()));
        versioned!($full $full_nowait $plain $plain_nowait);
    };
    (@ $construct:ident $name:ident ($($before:tt)*) $site:tt ($($after:tt)*) $names:tt $mappers:tt) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            $($before)* device: i64, count: i32, bases: *mut usize, begins: *const usize,
            sizes: *const i64, types: *const MapType, $($after)*
        ) {
            let lists = Lists { bases, begins, sizes, types, names: $names, mappers: $mappers };
            // SAFETY: the lists are the compiler's.
            unsafe { perform(Construct::$construct, $site, device, count, lists) }
        }
    };
}

spellings!(Begin: __tgt_target_data_begin_mapper __tgt_target_data_begin_nowait_mapper
    __tgt_target_data_begin __tgt_target_data_begin_nowait);
spellings!(End: __tgt_target_data_end_mapper __tgt_target_data_end_nowait_mapper
    __tgt_target_data_end __tgt_target_data_end_nowait);
spellings!(Update: __tgt_target_data_update_mapper __tgt_target_data_update_nowait_mapper
    __tgt_target_data_update __tgt_target_data_update_nowait);

/// A mapper adds the count to the index of a parent, which nothing here reads. Zero cannot overflow.
#[unsafe(no_mangle)]
extern "C" fn __tgt_mapper_num_components(_items: &Items) -> i64 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn __tgt_push_mapper_component(
    items: &mut Items,
    base: usize,
    begin: usize,
    size: i64,
    kind: MapType,
    name: Name,
) {
    items.push(Item::new(base, begin, size, kind, name));
}

versioned!(__tgt_mapper_num_components __tgt_push_mapper_component);
