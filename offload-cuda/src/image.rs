//! Telling PTX, cubins and fatbins apart, and checking that they are whole.

use offload_hal::Result;
use offload_stream::driver::{Interface, whole_elf};
use offload_stream::invalid_image;

const EM_CUDA: u16 = 190;
const FATBIN_MAGIC: [u8; 4] = 0xBA55_ED50u32.to_le_bytes();
const FATBIN_PTX: u16 = 1;
const FATBIN_CUBIN: u16 = 2;

pub(crate) fn inspect(image: &[u8]) -> Result<Interface> {
    match image.first_chunk() {
        Some(b"\x7fELF") => whole_elf(image, EM_CUDA).map(|_| Interface::new()),
        Some(&FATBIN_MAGIC) => match fatbin_size(image) {
            Some(size) if size <= image.len() as u64 => Ok(Interface::new()),
            _ => Err(invalid_image("the fatbin is shorter than its header says")),
        },
        _ => crate::ptx::inspect(image),
    }
}

fn capability(architecture: &str) -> Option<u32> {
    architecture.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
}

/// Machine code runs only on later GPUs of its own generation.
fn cubin_fits(least: u32, own: u32) -> bool {
    least <= own && least / 10 == own / 10
}

/// For an inspected image. PTX runs on all later GPUs.
pub(crate) fn fits(image: &[u8], architecture: &str) -> bool {
    let Some(own) = capability(architecture) else { return false };
    match image.first_chunk::<64>() {
        // ABI version 8 moved the capability up a byte of the flags.
        Some(header @ [0x7f, ..]) => {
            cubin_fits(header[if header[8] <= 7 { 48 } else { 49 }].into(), own)
        }
        // NVIDIA does not publish the layout, so one that is not understood is left to the driver.
        _ if image.starts_with(&FATBIN_MAGIC) => fatbin_fits(image, own).unwrap_or(true),
        _ => crate::ptx::target(image).is_some_and(|target| match capability(&target) {
            Some(only) if target.ends_with('a') => only == own,
            least => least.is_some_and(|least| least <= own),
        }),
    }
}

/// The header has the magic, a 16-bit version, its own 16-bit size, and the 64-bit size of the rest.
fn fatbin_size(image: &[u8]) -> Option<u64> {
    let header = u16::from_le_bytes(*image.get(6..)?.first_chunk()?);
    u64::from_le_bytes(*image.get(8..)?.first_chunk()?).checked_add(header.into())
}

/// Each entry's header has its kind at 0, its own size at 4, its payload's at 8, and a capability at 28.
fn fatbin_fits(image: &[u8], own: u32) -> Option<bool> {
    let start = u16::from_le_bytes(*image.get(6..)?.first_chunk()?);
    let mut rest = image.get(start.into()..fatbin_size(image)? as usize)?;
    while !rest.is_empty() {
        let word = |at: usize| Some(u32::from_le_bytes(*rest.get(at..)?.first_chunk()?));
        let fits = match word(0)? as u16 {
            FATBIN_PTX => word(28)? <= own,
            FATBIN_CUBIN => cubin_fits(word(28)?, own),
            _ => return None,
        };
        if fits {
            return Some(true);
        }
        rest = rest.get(word(4).filter(|&size| size > 0)? as usize + word(8)? as usize..)?;
    }
    Some(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_fits_from_its_target_on() {
        let fitting = |target: &str| {
            let text = format!(".version 8.0 // .target sm_10\n.target {target}, debug");
            ["sm_80", "sm_90", "sm_120"].map(|own| fits(text.as_bytes(), own))
        };
        assert_eq!(
            [fitting("sm_90"), fitting("sm_90a")],
            [[false, true, true], [false, true, false]]
        );
    }

    #[test]
    fn a_fatbin_is_taken_only_whole() {
        let fatbin = [&FATBIN_MAGIC[..], &[1, 0, 16, 0], &5u64.to_le_bytes(), b"hello"].concat();
        assert!(inspect(&fatbin).is_ok());
        assert!((0..fatbin.len()).all(|length| inspect(&fatbin[..length]).is_err()));
        assert!(inspect(&[&fatbin[..8], &[0xff; 8]].concat()).is_err());
    }
}
