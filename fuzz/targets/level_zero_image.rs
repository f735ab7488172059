#![no_main]

#[path = "../../offload-l0/src/spirv.rs"]
mod spirv;

libfuzzer_sys::fuzz_target!(|image: &[u8]| {
    // The back end passes anything else to the driver as a native binary.
    if image.starts_with(&spirv::MAGIC) {
        drop(spirv::kernels(image));
    }
});
