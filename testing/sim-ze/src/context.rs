//! The calls about contexts.

use crate::code::check_known;
use crate::driver;
use crate::objects::context::Context;
use crate::objects::locked;
use crate::objects::parent::Parent;
use crate::structure::{Tagged, structures};
use offload_sim::{Handle, Out, Result};

structures! {
    Description = 0xd { flags: u32 }
}

pub(crate) fn create(driver: Handle, description: Tagged<Description>, out: Out<Handle>) -> Result {
    driver::check(driver)?;
    check_known(description.read()?.flags, 1)?;
    out.fill(|| {
        locked(|objects, state| {
            let (handle, _count) = (state.new_handle(), state.count_live("context"));
            Ok(objects.contexts.insert(handle, Context { this: Parent::new(handle), _count }))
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
