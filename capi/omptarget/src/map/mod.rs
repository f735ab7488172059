//! What map and motion clauses do. Every construct goes through the same three steps.
//!
//! | Step | Job | OpenMP 5.2 |
//! |---|---|---|
//! | [`decode`] | Turns the compiler's [entries](Entries) into list items and pointer attachments. It runs mappers, and absorbs the habits of clang and flang. | 5.8.2 `mapper`, 3.2.5 array sections |
//! | [`decide`] | Under the device's lock, changes the table and its reference counts, and notes what must be copied. | 5.8.3 `map`, 5.8.6 pointer initialisation, 5.9 `to` and `from` |
//! | [`transfer`] | Makes those copies, and frees the storage that is no longer mapped. | |
//!
//! The function below is every data construct. A `target` region takes the same steps around its
//! kernel, in [`crate::region`].
//!
//! Some entries ask for a device address and map nothing. They are answered between the second step
//! and the third: `use_device_ptr` and `use_device_addr` by `decide/device_addresses.rs`, and a
//! kernel's parameters, private copies and lambda captures by `region/arguments.rs`.

mod action;
mod attached;
pub(crate) mod decide;
pub(crate) mod decode;
mod entries;
mod step;
pub(crate) mod transfer;

pub(crate) use action::Action;
pub(crate) use entries::{Entries, MapEntry, pointer_at};

use crate::devices::{Device, DeviceQueue, QueueIndex};
use crate::loader;
use crate::report::Result;
use crate::tool::Scope;
use decide::{Claims, Decision};
use decode::Clauses;
use transfer::{Plan, Wait};

/// Performs the start or the end of a data region, or an update.
#[inline(always)]
pub(crate) fn perform(
    action: Action,
    device: &'static Device,
    entries: &Entries,
    scope: Option<&Scope>,
) -> Result<()> {
    let queue = DeviceQueue::new(device, QueueIndex::of_thread)?;

    let mut clauses = Clauses::default();
    decode::decode(action, device, entries, &mut clauses)?;

    let mut state = loader::ready_state(device)?;
    // These are large, and a tuple of them would be copied.
    let mut plan = Plan::default();
    let mut claims = Claims::new();
    let mut decision = Decision::new(device, &mut state.table, &mut plan);
    match action {
        Action::Enter => {
            decision.enter(&clauses, &mut claims)?;
            decision.give_device_addresses(entries);
            decision.show_table();
        }
        Action::Exit => {
            decision.find_claims(&clauses, &mut claims)?;
            decision.exit(&claims);
            decision.take_descriptors_back(entries);
        }
        Action::Update => decision.update(&clauses)?,
    }

    // SAFETY: the plan's host ranges are the construct's list items, which the program keeps valid.
    unsafe { plan.carry_out(queue, state, Wait::ForTransfers, scope) }.map(drop)
}
