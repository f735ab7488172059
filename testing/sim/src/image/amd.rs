//! AMD code objects, and clang's offload bundles of them.

use super::raw::{Raw, malformed, number};
use super::{Image, Kernel, elf};
use crate::{Address, Reason, Result};
use object::{Object, ObjectSection, ObjectSymbol};
use rmpv::Value;

const MACHINE: u64 = 224;
const BUNDLE: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

/// Reads a code object or an uncompressed bundle, for a device such as `gfx942:sramecc+:xnack-`.
pub fn read_amd(image: Address, device: &str) -> Result<Image> {
    let raw = Raw(image);
    if raw.starts_with(b"CCOB") {
        return Err(Reason::NotSupported.expected("the simulator reads no compressed bundles"));
    }
    code_object(if raw.starts_with(BUNDLE) { unbundle(raw, device)? } else { raw }, device)
}

/// A feature that the target leaves out may be on or off.
fn runs_on(target: &str, device: &str) -> bool {
    let Some((_, processor)) = target.split_once("amdgcn-amd-amdhsa-") else { return false };
    let mut parts = processor.trim_start_matches('-').split(':');
    parts.next() == device.split(':').next()
        && parts.all(|feature| device.split(':').any(|has| has == feature))
}

fn unbundle(raw: Raw, device: &str) -> Result<Raw> {
    let mut entry = raw.skip(BUNDLE.len() as u64 + 8);
    for _ in 0..raw.number(BUNDLE.len() as u64, 8)? {
        let (name, length) = (entry.skip(24), entry.number(16, 8)?);
        if runs_on(&String::from_utf8_lossy(name.bytes(length)?), device) {
            return Ok(raw.skip(entry.number(0, 8)?));
        }
        entry = name.skip(length);
    }
    Err(Reason::WrongTarget.expected("the bundle has nothing for this device"))
}

fn metadata(mut notes: &[u8]) -> Option<Value> {
    const METADATA: u64 = 32;
    loop {
        let (header, rest) = notes.split_at_checked(12)?;
        let padded = |at: usize| number(&header[at..at + 4]).next_multiple_of(4) as usize;
        let (owner, mut rest) = rest.split_at_checked(padded(0))?;
        if owner.starts_with(b"AMDGPU") && number(&header[8..]) == METADATA {
            return rmpv::decode::read_value(&mut rest).ok();
        }
        notes = rest.get(padded(4)..)?;
    }
}

fn kernel(entry: &Value) -> Option<Kernel> {
    let is_hidden =
        |it: &Value| it[".value_kind"].as_str().is_some_and(|k| k.starts_with("hidden_"));
    let place = |argument: &Value| {
        let field = |name: &str| u16::try_from(argument[name].as_u64()?).ok().map(usize::from);
        Some(field(".offset")?..field(".offset")? + field(".size")?)
    };
    let arguments = entry[".args"].as_array().into_iter().flatten();
    let is_hostcall = |it: &Value| it[".value_kind"].as_str() == Some("hidden_hostcall_buffer");
    Some(Kernel {
        name: entry[".name"].as_str()?.into(),
        needs_hostcall: arguments.clone().any(is_hostcall),
        has_dynamic_stack: entry[".uses_dynamic_stack"].as_bool() == Some(true),
        parameters: arguments.filter(|it| !is_hidden(it)).map(place).collect::<Option<_>>()?,
        block_memory: entry[".group_segment_fixed_size"].as_u64()?,
        most_threads: entry[".max_flat_workgroup_size"].as_u64().map(|threads| threads as u32),
    })
}

fn code_object(raw: Raw, device: &str) -> Result<Image> {
    const SHARED_OBJECT: u64 = 3;
    let elf = elf::parse(&raw, MACHINE)?;
    if raw.number(16, 2)? != SHARED_OBJECT {
        return Err(malformed("the code object has not been linked"));
    }
    let notes = elf.section_by_name(".note").and_then(|section| section.data().ok());
    let metadata = notes.and_then(metadata).ok_or_else(|| malformed("it has no metadata note"))?;
    let target = metadata["amdhsa.target"].as_str().unwrap_or("no stated target");
    if !runs_on(target, device) {
        return Err(Reason::WrongTarget.expected(format!("the code object is for {target}")));
    }
    let entries = metadata["amdhsa.kernels"].as_array().into_iter().flatten();
    if entries.clone().any(|entry| matches!(entry[".kind"].as_str(), Some("init" | "fini"))) {
        let why = "HIP would run constructors and destructors itself, which the simulator does not";
        return Err(Reason::NotSupported.violation(why));
    }
    let kernels = entries
        .map(kernel)
        .collect::<Option<_>>()
        .ok_or_else(|| malformed("bad kernel metadata"))?;
    // Hidden variables are not in this table, and a loader need not find them.
    let symbols = elf.dynamic_symbols().filter(|it| it.name().is_ok_and(|n| !n.ends_with(".kd")));
    let globals = symbols.filter_map(|it| elf::global(&elf, &it)).collect();
    Ok(Image { kernels, globals, code: None })
}
