#![no_main]

#[path = "../../offload-host/src/elf.rs"]
mod elf;

libfuzzer_sys::fuzz_target!(|image: &[u8]| drop(elf::exports(image)));
