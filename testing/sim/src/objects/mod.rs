//! The objects that a driver hands out. Each knows nothing of the [`State`](crate::State) that owns it.

pub(crate) mod command;
pub(crate) mod device;
pub(crate) mod event;
pub(crate) mod graph;
pub(crate) mod manual_event;
pub(crate) mod memory;
pub(crate) mod module;
pub(crate) mod stream;
pub(crate) mod sync_point;
pub(crate) mod work;
