//! Cubins and fatbins. NVIDIA publishes neither layout, so this follows what its tools emit.

use super::elf::{self, Elf};
use super::raw::{Raw, malformed, number};
use super::{Image, Kernel, read_ptx};
use crate::{Address, Reason, Result, model};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::collections::BTreeMap;

const MACHINE: u64 = 190;
const FATBIN: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();

/// Reads PTX, a cubin or an uncompressed fatbin, for a device such as 90 (`sm_90`).
pub fn read_nvidia(image: Address, architecture: u32) -> Result<Image> {
    let raw = Raw(image);
    if raw.starts_with(&FATBIN) {
        fatbin(raw, architecture)
    } else if raw.starts_with(elf::MAGIC) {
        cubin(raw, architecture)
    } else {
        read_ptx(raw.text()?, architecture)
    }
}

/// Machine code runs on later minor versions only.
fn runs_on(built_for: u64, architecture: u32) -> bool {
    (u64::from(architecture / 10 * 10)..=architecture.into()).contains(&built_for)
}

fn fatbin(raw: Raw, architecture: u32) -> Result<Image> {
    const PTX: u64 = 1;
    const CUBIN: u64 = 2;
    const COMPRESSED: u64 = 0x2000 | 0x8000;
    let (entries, length) = (raw.skip(raw.number(6, 2)?), raw.number(8, 8)?);
    let (mut at, mut usable) = (0, BTreeMap::new());
    while at < length {
        let entry = entries.skip(at);
        let (kind, header, payload) =
            (entry.number(0, 2)?, entry.number(4, 4)?, entry.number(8, 8)?);
        at = at.saturating_add(header).saturating_add(payload);
        if header < 48 || at > length {
            return Err(malformed("a fatbin entry has impossible sizes"));
        }
        let target = entry.number(28, 4)?;
        if (kind == PTX && target <= architecture.into())
            || (kind == CUBIN && runs_on(target, architecture))
        {
            // A driver prefers machine code, but only PTX can execute here.
            usable
                .insert((kind == PTX, target), (entry.skip(header), payload, entry.number(40, 8)?));
        }
    }
    match usable.pop_last() {
        None => Err(Reason::WrongTarget.expected("the fatbin has nothing for this device")),
        Some((_, (.., flags))) if flags & COMPRESSED != 0 => {
            Err(Reason::NotSupported.expected("the simulator reads no compressed fatbins"))
        }
        Some(((false, _), (code, ..))) => cubin(code, architecture),
        Some((_, (text, bytes, _))) => {
            let text = String::from_utf8_lossy(text.bytes(bytes)?);
            read_ptx(text.trim_end_matches('\0'), architecture)
        }
    }
}

fn cubin(raw: Raw, architecture: u32) -> Result<Image> {
    const ENTRY: u8 = 0x10;
    let elf = elf::parse(&raw, MACHINE)?;
    // Version 8 of the ABI moved the target to the second byte of the flags.
    let target = raw.number(if raw.number(8, 1)? < 8 { 48 } else { 49 }, 1)?;
    if !runs_on(target, architecture) {
        return Err(Reason::WrongTarget.expected(format!("the cubin is for sm_{target}")));
    }
    let mut image = Image::default();
    for symbol in elf.symbols() {
        let section = symbol.section_index().and_then(|at| elf.section_by_index(at).ok());
        let section = section.and_then(|section| section.name().ok()).unwrap_or_default();
        let other = object::pod::bytes_of(symbol.elf_symbol())[5];
        if symbol.kind() == SymbolKind::Text && other & ENTRY != 0 {
            image.kernels.push(kernel(&elf, symbol.name().map_err(malformed)?, target)?);
        } else if section.starts_with(".nv.global") || section == ".nv.constant3" {
            image.globals.extend(elf::global(&elf, &symbol));
        }
    }
    Ok(source_of(&image, architecture)?.unwrap_or(image))
}

/// The PTX that a test has named as the source of this cubin. Unlike the cubin, it can execute.
fn source_of(cubin: &Image, architecture: u32) -> Result<Option<Image>> {
    let interface = |image: &Image| {
        BTreeMap::from_iter(image.kernels.iter().map(|it| (it.name.clone(), it.parameters.clone())))
    };
    let paths = model().lock().settings.ptx.clone();
    for path in paths {
        let unreadable = |cause| Reason::Internal.violation(format!("{}: {cause}", path.display()));
        let source = read_ptx(&std::fs::read_to_string(&path).map_err(unreadable)?, architecture)?;
        if interface(&source) == interface(cubin) {
            return Ok(Some(source));
        }
    }
    Ok(None)
}

fn kernel(elf: &Elf, name: &str, target: u64) -> Result<Kernel> {
    const SIZED: u8 = 4;
    const MOST_THREADS: u8 = 0x05;
    const PARAMETER: u8 = 0x17;
    const LARGE_PARAMETER: u8 = 0x45;
    let section = |prefix: &str| elf.section_by_name(&format!("{prefix}.{name}"));
    let info = section(".nv.info").ok_or_else(|| malformed("a kernel has no attributes"))?;
    let mut rest = info.data().map_err(malformed)?;
    let (mut parameters, mut most_threads) = (BTreeMap::new(), None);
    while let [format, attribute, low, high, tail @ ..] = rest {
        let length = if *format == SIZED { number(&[*low, *high]) as usize } else { 0 };
        let value;
        (value, rest) =
            tail.split_at_checked(length).ok_or_else(|| malformed("it is cut short"))?;
        match (*attribute, length) {
            (PARAMETER | LARGE_PARAMETER, 12) => {
                let size = number(&value[8..]) as usize;
                let size = if *attribute == PARAMETER { size >> 18 } else { size & 0xFFFF };
                let offset = number(&value[6..8]) as usize;
                parameters.insert(number(&value[4..6]), offset..offset + size);
            }
            (MOST_THREADS, 12) => {
                most_threads =
                    value.chunks(4).map(|it| number(it) as u32).reduce(u32::saturating_mul);
            }
            _ => {}
        }
    }
    // From sm_90 on, the section includes the kilobyte that the system reserves.
    let reserved = if target >= 90 { 1024 } else { 0 };
    let block_memory = section(".nv.shared").map_or(0, |it| it.size().saturating_sub(reserved));
    let parameters = parameters.into_values().collect();
    Ok(Kernel { name: name.into(), parameters, block_memory, most_threads, ..Kernel::default() })
}
