//! Choosing among the builds that an image carries for several instruction levels.
//!
//! An image is a shared object for the baseline. It may hold a whole shared object for a higher
//! level in the section `.offload.LEVEL`, where `offload-build` puts it.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};

/// The levels of the x86-64 psABI that this CPU has, best first.
#[cfg(target_arch = "x86_64")]
fn levels_of_this_cpu() -> &'static [&'static str] {
    macro_rules! has {
        ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    let v3 = has!("cmpxchg16b" "popcnt" "sse4.2" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe");
    match (v3, has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl")) {
        (true, true) => &["x86-64-v4", "x86-64-v3"],
        (true, false) => &["x86-64-v3"],
        (false, _) => &[],
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn levels_of_this_cpu() -> &'static [&'static str] {
    &[]
}

/// The build in `image` that suits this CPU best, which may be the image itself.
pub(crate) fn best_build(image: &[u8]) -> &[u8] {
    // Loading says what is wrong with an image that cannot be parsed.
    let Ok(file) = ElfFile64::<Endianness>::parse(image) else { return image };
    let build = |level| file.section_by_name(&format!(".offload.{level}"))?.data().ok();
    levels_of_this_cpu().iter().find_map(build).unwrap_or(image)
}
