#![no_main]

#[path = "../../capi/omptarget/src/abi/mod.rs"]
mod abi;
#[path = "../../capi/omptarget/src/image.rs"]
mod image;
#[path = "../../capi/omptarget/src/report.rs"]
mod report;
#[path = "../../capi/omptarget/src/source.rs"]
mod source;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(Some((target, code))) = image::inspect(bytes) else { return };
    target.may_fit(target.family, "gfx942");
    drop(image::parse(code).map(|elf| image::symbols(&elf, |_| true)));
    drop(image::rebind(&mut code.to_vec(), &[("omp_get_device_num", 8), ("", 8)]));
});
