#![no_main]

#[path = "../../offload-cuda/src/image.rs"]
mod image;
#[path = "../../offload-cuda/src/ptx.rs"]
mod ptx;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop((
    image::inspect(bytes),
    image::fits(bytes, "sm_90")
)));
