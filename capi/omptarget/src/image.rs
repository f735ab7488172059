//! What an image is for, and what it holds.

use crate::abi;
use crate::report::{Failure, Result};
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use rustc_hash::FxHashSet;

const NATIVE_MACHINE: u16 = if cfg!(target_arch = "aarch64") { 183 } else { 62 };

pub(crate) type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// The devices of one back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Cpu,
    Cuda,
    Amd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Target {
    pub(crate) family: Family,
    /// 90 for `sm_90`, and 0x90a for `gfx90a`. Zero for PTX, and for an AMD image that names no one processor.
    capability: u32,
}

impl Target {
    pub(crate) fn may_fit(self, family: Family, architecture: &str) -> bool {
        let own = architecture.strip_prefix("sm_").and_then(|number| number.parse::<u32>().ok());
        let runs = |own: u32| own / 10 == self.capability / 10 && own >= self.capability;
        let is_own = || [0, amd_processor(architecture.as_bytes())].contains(&self.capability);
        family == self.family
            && match family {
                Family::Cpu => true,
                Family::Cuda => self.capability == 0 || own.is_some_and(runs),
                Family::Amd => is_own(),
            }
    }
}

/// The number in a text that starts like `gfx90a`. Zero for a family, such as `gfx9-generic`.
fn amd_processor(name: &[u8]) -> u32 {
    let digits = name.iter().skip(3).take(4).map_while(|digit| char::from(*digit).to_digit(16));
    Some(digits.fold(0, |number, digit| 16 * number + digit)).filter(|it| *it > 0xff).unwrap_or(0)
}

/// A code object's metadata has its target as a string, whose length comes before it.
fn amd_target(code: &[u8]) -> Option<u32> {
    const TRIPLE: &[u8] = b"amdgcn-amd-amdhsa--";
    let at = find(code, TRIPLE)?;
    let length =
        code.get(at.checked_sub(1)?).map(|mark| if *mark < 0x80 { *mark } else { mark & 0x1f })?;
    Some(amd_processor(code.get(at + TRIPLE.len()..at + usize::from(length))?))
}

pub(crate) fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

/// PTX is taken for bare kernels, such as that of `offloadctl check`. Others need an ELF file's symbols.
pub(crate) fn is_ptx(code: &[u8]) -> bool {
    !code.starts_with(b"\x7f")
        && find(code, b"\n.target sm_").is_some()
        && find(code, b"_kernel_environment").is_none()
}

/// An image's code and target. `None` for a machine that no back end here serves.
pub(crate) fn inspect(image: &[u8]) -> Result<Option<(Target, &[u8])>> {
    let code = abi::container_payload(image)?;
    if is_ptx(code) {
        return Ok(Some((Target { family: Family::Cuda, capability: 0 }, code)));
    }
    if code.starts_with(b"BC\xc0\xde") {
        return Err(Failure::new("it is bitcode; compile without -fopenmp-target-jit"));
    }
    let header = code.first_chunk::<64>().filter(|header| header.starts_with(b"\x7fELF\x02\x01"));
    let header = header.ok_or_else(|| Failure::new("it is damaged, or no 64-bit ELF file"))?;
    let family = match u16::from_le_bytes([header[18], header[19]]) {
        NATIVE_MACHINE => Family::Cpu,
        190 => Family::Cuda,
        224 => Family::Amd,
        _ => return Ok(None),
    };
    // A cubin's flags hold its capability, and ABI version 8 moved it up a byte.
    let capability = match family {
        Family::Amd => amd_target(code).unwrap_or(0),
        _ => header[if header[8] <= 7 { 48 } else { 49 }].into(),
    };
    Ok(Some((Target { family, capability }, code)))
}

pub(crate) fn parse(code: &[u8]) -> Result<Elf<'_>> {
    Elf::parse(code).map_err(|why| Failure::new(format_args!("it is damaged: {why}")))
}

/// Each defined symbol whose name is `wanted`, with the bytes that the file has for it, in the file's order.
pub(crate) fn symbols<'a>(
    elf: &Elf<'a>,
    wanted: impl Fn(&str) -> bool,
) -> Vec<(&'a str, &'a [u8])> {
    let defined =
        elf.symbols().chain(elf.dynamic_symbols()).filter(|symbol| !symbol.is_undefined());
    let named = defined
        .filter_map(|symbol| Some((symbol.name().ok().filter(|name| wanted(name))?, symbol)));
    let mut found = Vec::from_iter(named.map(|(name, symbol)| {
        let section = symbol.section_index().and_then(|index| elf.section_by_index(index).ok());
        let bytes =
            section.and_then(|section| section.data_range(symbol.address(), symbol.size()).ok());
        (name, bytes.flatten().unwrap_or_default())
    }));
    let mut seen = FxHashSet::default();
    found.retain(|(name, _)| seen.insert(*name));
    found
}

/// Makes a CPU image's imports of these names resolve to our addresses, as the loader does for a
/// hidden, absolute symbol. Otherwise libomp's would win, which do not know the device.
pub(crate) fn rebind(code: &mut [u8], imports: &[(&str, usize)]) -> Result<()> {
    const HIDDEN: u8 = 2;
    const ABSOLUTE: u16 = 0xfff1;
    let elf = parse(code)?;
    let table =
        elf.elf_dynamic_symbol_table().symbols().as_ptr().addr().wrapping_sub(code.as_ptr().addr());
    let patches = Vec::from_iter(
        elf.dynamic_symbols().filter(ObjectSymbol::is_undefined).filter_map(|symbol| {
            let (_, address) = imports.iter().find(|(name, _)| symbol.name() == Ok(name))?;
            Some((table + 24 * symbol.index().0, *address as u64))
        }),
    );
    for (at, address) in patches {
        code[at + 5] = HIDDEN;
        code[at + 6..at + 8].copy_from_slice(&ABSOLUTE.to_le_bytes());
        code[at + 8..at + 16].copy_from_slice(&address.to_le_bytes());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cubin(abi: u8, flags: [u8; 2]) -> Vec<u8> {
        let mut header = [&b"\x7fELF\x02\x01"[..], &[0; 58]].concat();
        (header[8], header[18], header[48], header[49]) = (abi, 190, flags[0], flags[1]);
        header
    }

    #[test]
    fn an_amd_image_fits_only_its_processor() {
        let fitting = |target: &[u8]| {
            let mut image = [&cubin(3, [0, 0]), target, b"0000"].concat();
            image[18] = 224;
            let Ok(Some((target, _))) = inspect(&image) else { panic!("it is a code object") };
            ["gfx90a", "gfx1100"].map(|name| target.may_fit(Family::Amd, name))
        };
        assert_eq!(fitting(b"\xb9amdgcn-amd-amdhsa--gfx90a"), [true, false]);
        assert_eq!(fitting(b"\xd9\x20amdgcn-amd-amdhsa--gfx11-generic"), [true, true]);
    }

    #[test]
    fn a_cubin_fits_its_own_generation_from_its_capability_on() {
        for image in [cubin(7, [86, 5]), cubin(8, [4, 86])] {
            let Ok(Some((target, _))) = inspect(&image) else { panic!("it is a cubin") };
            let fits =
                ["sm_80", "sm_86", "sm_89", "sm_90"].map(|name| target.may_fit(Family::Cuda, name));
            assert_eq!(fits, [false, true, true, false]);
        }
    }

    #[test]
    fn a_container_is_opened_only_whole_and_of_a_known_version() {
        let (words, code) =
            ([136u64, 32, 40, 0, 0, 0, 72, 64].map(u64::to_le_bytes), cubin(7, [90, 0]));
        let mut image = [&b"\x10\xff\x10\xad\x01\0\0\0"[..], words.as_flattened(), &code].concat();
        for version in [1, 2] {
            image[4] = version;
            assert!(matches!(inspect(&image), Ok(Some((_, found))) if found == code));
            assert!((0..image.len()).all(|length| inspect(&image[..length]).is_err()));
        }
        image[4] = 3;
        assert!(inspect(&image).is_err_and(|why| why.to_string().contains("version 3")));
    }
}
