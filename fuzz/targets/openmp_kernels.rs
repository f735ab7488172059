//! What libomptarget reads and changes in an image once it has chosen it, machine code included.
#![no_main]

#[path = "../../capi/omptarget/src/abi/mod.rs"]
mod abi;
#[path = "../../capi/omptarget/src/gpu/amd.rs"]
mod amd;
#[path = "../../capi/omptarget/src/cpu/calls.rs"]
mod calls;
#[path = "../../capi/omptarget/src/gpu/constructors.rs"]
mod constructors;
#[path = "../../capi/omptarget/src/gpu/contents.rs"]
mod contents;
#[path = "../../capi/omptarget/src/cpu/constructors.rs"]
mod deferring;
#[path = "../../capi/omptarget/src/cpu/flow.rs"]
mod flow;
#[path = "../../capi/omptarget/src/image.rs"]
mod image;
#[path = "../../capi/omptarget/src/report.rs"]
mod report;
#[path = "../../capi/omptarget/src/source.rs"]
mod source;
#[path = "../../capi/omptarget/src/cpu/x86.rs"]
mod x86;
#[path = "../../capi/omptarget/src/host"]
mod host {
    pub mod libraries;
}

libfuzzer_sys::fuzz_target!(|code: &[u8]| {
    for family in [image::Family::Amd, image::Family::Cuda] {
        drop(contents::Contents::read(family, code));
    }
    drop(amd::adapt_to_hip(&mut code.to_vec()));
    drop(deferring::defer(&mut code.to_vec()));
    let Ok(elf) = image::parse(code) else { return };
    let imports = calls::Imports::read(&elf);
    for symbol in object::Object::dynamic_symbols(&elf).take(16) {
        let name = object::ObjectSymbol::name(&symbol).unwrap_or_default();
        imports.needs_of(name);
        drop(source::place_of_kernel(name));
    }
});
