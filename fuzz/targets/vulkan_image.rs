#![no_main]

#[path = "../../offload-vulkan/src/features.rs"]
mod features;
#[path = "../../offload-vulkan/src/spirv/mod.rs"]
mod spirv;

libfuzzer_sys::fuzz_target!(|image: &[u8]| {
    let Ok(module) = spirv::Spirv::parse(image) else { return };
    drop(module.check_capabilities(&features::Features::default()));
    if module.entry_points(&[(0, 64), (3, 1024)]).is_ok() {
        for (spill_arguments, offset_grid) in [(true, false), (false, true), (true, true)] {
            drop(module.adapt(spirv::Changes { spill_arguments, offset_grid }));
        }
    }
});
