//! What each case gets.

use anyhow::Result;
use libtest_mimic::Trial;
use offload_rt::{Buffer, Context, Device, Error, Pod, Queue};

/// A device of its own, and a queue on it.
pub struct Rig {
    pub device: Device,
    pub queue: Queue,
}

impl Rig {
    pub fn upload<T: Pod>(&self, values: impl IntoIterator<Item = T>) -> Result<Buffer<T>, Error> {
        self.queue.upload(&Vec::from_iter(values))
    }

    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>, Error> {
        self.queue.download(buffer)?.wait()
    }

    pub fn is_on(&self, backend: &str) -> bool {
        self.device.to_string().starts_with(backend)
    }
}

pub fn case(path: &str, name: &str, run: fn(&Rig) -> Result<()>) -> Trial {
    let on_a_device = move || {
        let context = Context::new();
        let device = context.device(&std::env::var("OFFLOAD_DEVICE").unwrap_or("host".into()))?;
        run(&Rig { queue: device.queue()?, device })
    };
    let file = path.rsplit("::").next().unwrap_or(path);
    Trial::test(format!("cases::{file}::{name}"), move || {
        on_a_device().map_err(|error| format!("{error:#}").into())
    })
}

/// Defines `cases`, which lists these functions.
macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        pub fn cases() -> Vec<libtest_mimic::Trial> {
            vec![$(crate::rig::case(module_path!(), stringify!($name), $name)),*]
        }
    };
}
pub(crate) use cases;

/// Numbers that look random, and are the same in every run.
pub fn noise(count: usize) -> impl Iterator<Item = u32> + Clone {
    (0..count as u32).map(|index| {
        let mixed = (index + 1).wrapping_mul(0x9e37_79b9);
        (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b)
    })
}

/// Floats in `-1.0..1.0` with all their digits, so that the order of a sum shows.
pub fn fractions(count: usize) -> impl Iterator<Item = f32> + Clone {
    noise(count).map(|word| word as i32 as f32 / 2f32.powi(31))
}
