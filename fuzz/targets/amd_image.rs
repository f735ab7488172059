#![no_main]

#[path = "../../offload-amdgpu/src/image.rs"]
mod image;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    drop(image::inspect(bytes).and_then(|contents| contents.for_device("gfx942")));
});
