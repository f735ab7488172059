//! What an open device's queues, events, graphs and modules share.

use crate::adapter::Adapter;
use crate::calls::{Handle, typed, ze};
use crate::event::Events;
use level_zero_sys::*;
use offload_hal::{Error, Result};
use offload_stream::released;
use std::sync::Arc;

/// Each device has a context of its own, since a hang loses a whole context.
pub(crate) struct Gpu {
    pub(crate) adapter: Arc<Adapter>,
    pub(crate) context: Handle<_ze_context_handle_t>,
    pub(crate) events: Events,
}

impl Gpu {
    pub(crate) fn open(adapter: &Arc<Adapter>) -> Result<Arc<Self>> {
        let desc = typed!(ze_context_desc_t, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
        // SAFETY: the description is whole, and `new` is writable.
        let context = Handle::create(|new| unsafe {
            ze!(adapter.loader, zeContextCreate, adapter.driver.0, &raw const desc, new)
        })?;
        let events = Events::new(adapter, context);
        Ok(Arc::new(Self { adapter: Arc::clone(adapter), context, events }))
    }

    #[inline]
    pub(crate) fn loader(&self) -> &Loader {
        &self.adapter.loader
    }

    /// # Safety
    /// The device's lists, modules and memory are gone, and nothing uses it afterwards.
    pub(crate) unsafe fn close(&self) -> Result<()> {
        // SAFETY: with no list left nothing refers to the events, which are the last children.
        unsafe {
            let events = self.events.destroy();
            Error::collect([events, released(ze!(self.loader(), zeContextDestroy, self.context.0))])
        }
    }
}
