//! A device that lacks a type says so when the kernel is loaded.

use crate::memory::{atomics, narrow};
use crate::sketch::{Case, Expected, OUTPUT, Sketch, THREADS};
use anyhow::{Result, ensure};
use offload_ir::{Type, Width};
use offload_rt::vulkan::{Restrictions, VulkanBackend};
use offload_rt::{Context, Device, Error, ErrorKind, Options};
use std::sync::Arc;

fn double() -> Case {
    let (mut sketch, bits) = (Sketch::new("double"), 1.5_f64.to_bits());
    let value = sketch.constant(Type::F64, bits);
    sketch.store(sketch.slot(OUTPUT, 0, 1), value);
    let expected = vec![("a constant".into(), Expected::Bits(bits)); THREADS as usize];
    Case { kernel: sketch.kernel, blocks: 1, input: vec![0], expected }
}

fn is_refused(device: &Device, case: &Case, name: &str) -> Result<()> {
    let outcome = case.run(device);
    let error = outcome.as_ref().err().and_then(|error| error.downcast_ref::<Error>());
    let is_right =
        |error: &Error| error.kind() == ErrorKind::Unsupported && error.to_string().contains(name);
    ensure!(error.is_some_and(is_right), "without {name}, the outcome is {outcome:?}");
    Ok(())
}

fn vulkan_without(hidden_features: &'static [&'static str]) -> Result<Device> {
    let backend = VulkanBackend::restricted(Restrictions { hidden_features, ..Default::default() });
    Ok(Context::with_options(Options::new().backend(Arc::new(backend))).device("vulkan")?)
}

pub fn on_vulkan() -> Result<()> {
    let needs: [(&[&str], _, _); 5] = [
        (&["shader_float64"], "`f64`", double()),
        (&["storage_buffer8_bit_access"], "`u8`", narrow(Width::Byte)),
        (&["storage_buffer16_bit_access"], "`f16`", narrow(Width::Half)),
        (&["shader_buffer_int64_atomics"], "`Atomic<u64>`", atomics(Type::I64, false)),
        (&["shader_shared_int64_atomics"], "`Atomic<u64>`", atomics(Type::I64, true)),
    ];
    for (index, (feature, name, case)) in needs.iter().enumerate() {
        let device = vulkan_without(feature)?;
        is_refused(&device, case, name)?;
        // Its neighbours need other features.
        for other in [index + 1, index + needs.len() - 1] {
            needs[other % needs.len()].2.run(&device)?;
        }
    }
    is_refused(&vulkan_without(&["shader_int64"])?, &double(), "`u64`")?;
    let device = vulkan_without(&["shader_int8", "shader_int16", "shader_float16"])?;
    narrow(Width::Byte).run(&device)?;
    narrow(Width::Half).run(&device)
}

/// The simulated driver has been told to lack both.
pub fn on_level_zero() -> Result<()> {
    let device = Context::new().device("l0")?;
    is_refused(&device, &double(), "`f64`")?;
    is_refused(&device, &atomics(Type::I64, false), "`Atomic<u64>`")?;
    is_refused(&device, &atomics(Type::I64, true), "`Atomic<u64>`")?;
    atomics(Type::I32, false).run(&device)
}
