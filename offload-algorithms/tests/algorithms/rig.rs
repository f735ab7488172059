//! What each case gets.

use anyhow::Result;
use libtest_mimic::Trial;
use offload_rt::{Buffer, Context, Device, Error, ErrorKind, Pod, Queue};
use std::fmt::Debug;

/// A device of its own, and a queue on it.
pub struct Rig {
    pub device: Device,
    pub queue: Queue,
}

impl Rig {
    pub fn on(device: &str) -> Result<Self> {
        let device = Context::new().device(device)?;
        Ok(Self { queue: device.queue()?, device })
    }

    pub fn is_host(&self) -> bool {
        self.device.to_string().starts_with("host")
    }

    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>, Error> {
        self.queue.download(buffer)?.wait()
    }

    /// Compares bits, and names the first element that differs.
    #[track_caller]
    pub fn expect<T: Pod + Debug>(&self, buffer: &Buffer<T>, expected: &[T]) -> Result<()> {
        let (found, len) = (self.read(buffer)?, expected.len());
        assert_eq!(found.len(), len);
        if bytemuck::cast_slice::<T, u8>(&found) != bytemuck::cast_slice::<T, u8>(expected) {
            for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
                let is_same = bytemuck::bytes_of(found) == bytemuck::bytes_of(expected);
                assert!(is_same, "element {at} of {len} is {found:?}, not {expected:?}");
            }
        }
        Ok(())
    }

    /// Checks that the host has loaded one kernel, and any other back end the other.
    #[track_caller]
    pub fn expect_kernel(&self, algorithm: &impl Debug, on_the_host: &str, elsewhere: &str) {
        let text = format!("{algorithm:?}");
        assert!(text.contains(if self.is_host() { on_the_host } else { elsewhere }), "{text}");
    }
}

#[track_caller]
pub fn expect_refusal(outcome: Result<(), Error>, why: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfRange);
    assert!(error.to_string().contains(why), "{error}");
}

pub fn case(name: String, run: fn(&Rig) -> Result<()>) -> Trial {
    let on_a_device =
        move || run(&Rig::on(&std::env::var("OFFLOAD_DEVICE").unwrap_or("host".into()))?);
    Trial::test(name, move || on_a_device().map_err(|error| format!("{error:#}").into()))
}

/// Defines `cases`, which lists these functions under a prefix.
macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        pub fn cases(prefix: &str) -> Vec<libtest_mimic::Trial> {
            vec![$(crate::rig::case(format!("{prefix}::{}", stringify!($name)), $name)),*]
        }
    };
}
pub(crate) use cases;

/// Numbers that look random, and are the same in every run.
pub fn noise(count: usize) -> Vec<u32> {
    let scramble = |index: u32| {
        let mixed = (index + 1).wrapping_mul(0x9e37_79b9);
        let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
        mixed ^ mixed >> 13
    };
    (0..count as u32).map(scramble).collect()
}

pub fn noise_as<T>(count: usize, convert: impl Fn(u32) -> T) -> Vec<T> {
    noise(count).into_iter().map(convert).collect()
}

/// Floats in `-1.0..1.0` with all their digits, so that the order of a sum shows.
pub fn fractions(count: usize) -> Vec<f32> {
    noise_as(count, |word| word as i32 as f32 / 2f32.powi(31))
}
