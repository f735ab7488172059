//! A context, which holds every device.

use crate::objects::parent::Parent;
use offload_sim::LiveCount;

pub(crate) struct Context {
    pub(crate) this: Parent,
    pub(crate) _count: LiveCount,
}
