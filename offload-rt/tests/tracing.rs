//! The events of the feature `tracing`.

use offload_rt::{Device, Kernel, Result, Writes};
use std::fmt::Write;
use std::sync::{Arc, Mutex};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

struct Lines(Arc<Mutex<Vec<String>>>);

impl Subscriber for Lines {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "offload"
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            if !["address", "queue"].contains(&field.name()) {
                write!(line, "{value:?} ").unwrap();
            }
        });
        self.0.lock().unwrap().push(line.trim().into());
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn each_operation_is_an_event() -> Result<()> {
    let lines = Arc::default();
    let _subscribed = tracing::subscriber::set_default(Lines(Arc::clone(&lines)));
    let device = Device::open("host")?;
    let (queue, idle) =
        (device.queue()?, Kernel::<(Writes<u8>,)>::per_item(&device, "idle", |_| {})?);
    let (mut from, mut to) = (queue.zeros::<u8>(3)?, device.pinned(3)?);
    queue.launch(&idle, 3, (&mut from,))?;
    queue.copy(&mut to, &from)?;
    drop(from);
    let expected =
        ["allocate device 3", "fill 3", "allocate host 3", "launch \"idle\" 3", "copy 3", "free"];
    assert_eq!(*lines.lock().unwrap(), expected);
    Ok(())
}
