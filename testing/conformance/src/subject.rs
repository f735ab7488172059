//! The back ends that the suite knows how to run.

use offload_hal::Backend;
use offload_rt::HostBackend;
use std::sync::Arc;

/// A back end, with its build of the suite's kernels and its list of unsupported cases.
#[derive(Clone, Copy, Debug)]
pub struct Subject {
    pub(crate) name: &'static str,
    pub(crate) create: fn() -> Arc<dyn Backend>,
    /// The image that holds a kernel of this name.
    pub(crate) image: fn(&str) -> &'static [u8],
    pub(crate) unsupported: &'static str,
}

const SUBJECTS: &[Subject] = &[Subject {
    name: "host",
    create: || Arc::new(HostBackend::new()),
    image: |_| include_bytes!(concat!(env!("OUT_DIR"), "/host.so")),
    unsupported: include_str!("../unsupported/host.txt"),
}];

impl Subject {
    /// The back end of this name, or why it cannot be tested here.
    pub fn named(name: &str) -> Result<Self, String> {
        let Some(subject) = SUBJECTS.iter().find(|subject| subject.name == name) else {
            let names: Vec<_> = SUBJECTS.iter().map(|subject| subject.name).collect();
            return Err(format!("no back end is named {name:?}; there are: {}", names.join(", ")));
        };
        let options = offload_rt::Options::new().backend((subject.create)());
        let device = offload_rt::Context::with_options(options).device(name);
        device.map(|_| *subject).map_err(|error| error.to_string())
    }
}
