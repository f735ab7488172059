//! Finding the device's copy of each of a unit's globals.

use crate::abi::Entry;
use crate::devices::{DeviceQueue, Global};
use crate::host::process::VariableSizes;
use crate::registry::{self, Symbol, Unit};
use crate::report::{Failure, Result};
use offload_rt::raw;

/// The suffix of a pointer that stands for a global under unified memory, or for a linked one.
const REFERENCE_SUFFIX: &str = "_decl_tgt_ref_ptr";

/// Where a global is on the device. For a function or a virtual table, the image has a pointer to it.
pub(super) fn locate(
    unit: &Unit,
    module: &raw::Module,
    queue: DeviceQueue<'_>,
    symbol: &Symbol,
    indirect: &mut Vec<[u64; 2]>,
) -> Result<Global> {
    let global = module.global(&symbol.name)?;
    if symbol.flags & (Entry::INDIRECT | Entry::VTABLE) == 0 {
        if global.size < symbol.size as u64 {
            let why = format_args!(
                "its {} has {} bytes, and the host's {}",
                symbol.name, global.size, symbol.size
            );
            return Err(Failure::new(why));
        }
        // With unified memory the global is a pointer, which must lead to the host's variable.
        if registry::has_unified_memory()
            && let Some(value) = unit.value_of(symbol)
        {
            queue.write_global(global, &value)?;
        }
        return Ok(Global { host: symbol.address, size: symbol.size, device: global.address.0 });
    }
    let target = queue.read_word(global)?;
    let size = if symbol.flags & Entry::VTABLE == 0 { 1 } else { symbol.size };
    indirect.extend(
        (0..size as u64).step_by(8).map(|slot| [symbol.address as u64 + slot, target + slot]),
    );
    Ok(Global { host: symbol.address, size, device: target })
}

/// With unified memory a `declare target` variable is present, in place. The entry has only a pointer
/// to it, so its size comes from the host's symbols. Without those, its first byte stands for it.
pub(super) fn shared_variable(
    unit: &Unit,
    reference: &Symbol,
    sizes: &mut VariableSizes,
) -> Option<Global> {
    let is_shared = registry::has_unified_memory()
        && reference.flags & Entry::LINK == 0
        && reference.name.ends_with(REFERENCE_SUFFIX);
    if !is_shared {
        return None;
    }
    let value = unit.value_of(reference)?;
    let address =
        Some(usize::from_ne_bytes(*value.first_chunk()?)).filter(|address| *address != 0)?;
    Some(Global {
        host: address,
        size: sizes.of(address).unwrap_or(1).max(1),
        device: address as u64,
    })
}
