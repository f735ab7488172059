#![no_main]

#[path = "../../offload-cli/src/trace/mod.rs"]
mod trace;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    assert!(trace::parse(file).iter().flatten().all(|block| block.lower <= block.upper));
});
