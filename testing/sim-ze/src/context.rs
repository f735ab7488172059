//! Contexts, each of which holds every device.

use crate::code::check_known;
use crate::driver;
use crate::objects::{Objects, Parent, locked};
use crate::structure::{Tagged, structures};
use offload_sim::{Handle, Out, Result, Tally};

structures! {
    Description = 0xd { flags: u32 }
}

pub(crate) struct Context {
    this: Parent,
    _tally: Tally,
}

impl Objects {
    /// Checks a handle, and gives what a new child of that context holds.
    pub(crate) fn context(&self, handle: Handle) -> Result<Parent> {
        Ok(self.contexts.get(handle)?.this.clone())
    }
}

pub(crate) fn create(driver: Handle, description: Tagged<Description>, out: Out<Handle>) -> Result {
    driver::check(driver)?;
    check_known(description.read()?.flags, 1)?;
    out.fill(|| {
        locked(|objects, state| {
            let (handle, _tally) = (state.new_handle(), state.tally("context"));
            Ok(objects.contexts.insert(handle, Context { this: Parent::new(handle), _tally }))
        })
    })
}

pub(crate) fn destroy(context: Handle) -> Result {
    locked(|objects, _| {
        objects.contexts.get(context)?.this.check_childless("the context still has objects")?;
        objects.contexts.remove(context).map(drop)
    })
}

pub(crate) fn status(context: Handle) -> Result {
    locked(|objects, _| objects.context(context).map(drop))
}
