//! PTX text, which the interpreter reads. Here is what the device makes of it.

use super::{Global, Image, Kernel};
use crate::interpreter::Interpreted;
use crate::{Fault, Reason, Result, model};
use offload_sim_ptx::{self as ptx, LoadError};
use std::sync::Arc;

const NEWEST_VERSION: (u32, u32) = (8, 8);
/// Where the arguments start in the constant bank of `sm_90`. They are aligned from the bank's start.
const FIRST_ARGUMENT: u64 = 0x210;

fn invalid(what: impl std::fmt::Display) -> Fault {
    Reason::InvalidSource.expected(format!("PTX error: {what}"))
}

fn describe(kernel: &ptx::Kernel) -> Kernel {
    let mut end = FIRST_ARGUMENT;
    let place = |parameter: &ptx::Parameter| {
        let start = end.next_multiple_of(parameter.align);
        end = start + parameter.bytes;
        (start - FIRST_ARGUMENT) as usize..(end - FIRST_ARGUMENT) as usize
    };
    Kernel {
        name: kernel.name.clone(),
        parameters: kernel.parameters.iter().map(place).collect(),
        block_memory: kernel.block_memory,
        most_threads: kernel.most_threads,
        ..Kernel::default()
    }
}

fn check_target(module: &ptx::Module, architecture: u32) -> Result {
    let ptx::Module { version: version @ (major, minor), target, .. } = module;
    if *version > NEWEST_VERSION {
        return Err(Reason::SourceTooNew.expected(format!("unsupported .version {major}.{minor}")));
    }
    // A suffix ties the code to that one architecture.
    let wanted = target.strip_prefix("sm_").unwrap_or_default();
    if wanted.parse().is_ok_and(|it: u32| it <= architecture)
        || wanted == format!("{architecture}a")
    {
        return Ok(());
    }
    Err(invalid(format_args!(".target {target} does not run on sm_{architecture}")))
}

/// Loads PTX for a device such as 90 (`sm_90`).
pub fn read_ptx(text: &str, architecture: u32) -> Result<Image> {
    if !text.contains(".version") {
        return Err(Reason::InvalidImage.expected("the image is not PTX, a cubin or a fatbin"));
    }
    model().lock().settings.keep_source(text, "ptx");
    let module = ptx::Module::load(text).map_err(|error| {
        // A real driver may take this text, and not every way of loading has a log.
        if matches!(error, LoadError::Unsupported { .. }) {
            eprintln!("offload-sim: cannot load PTX: {error}");
        }
        invalid(error)
    })?;
    check_target(&module, architecture)?;
    let kernels = Vec::from_iter(module.kernels().iter().map(describe));
    let most_argument_bytes = if module.version >= (8, 1) { 32_764 } else { 4352 };
    let too_large =
        |it: &&Kernel| it.argument_bytes() > most_argument_bytes || it.block_memory > 48 << 10;
    if let Some(Kernel { name, .. }) = kernels.iter().find(too_large) {
        return Err(invalid(format_args!("{name} has too much parameter or static shared space")));
    }
    let sized = module.globals().iter().filter(|global| global.bytes() > 0);
    let globals =
        sized.map(|it| Global { name: it.name.clone(), bytes: it.bytes(), initial: Vec::new() });
    Ok(Image { kernels, globals: globals.collect(), code: Some(Arc::new(Interpreted(module))) })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = ".version 7.8\n.target sm_80\n.address_size 64 // a comment {\n\
        .visible .global .align 2 .u16 table[4] = {1, -2};\n\
        .visible .entry k(.param .u32 a, .param .align 4 .b8 b[6], .param .u64 .ptr .align 1 c)\n\
        .maxntid 8, 4, 1 { .shared .align 4 .b8 s[256]; .reg .u32 r; mov.u32 r, s; ret; }";

    #[test]
    fn declarations_give_layouts_and_initial_bytes() {
        let Image { kernels, globals, code } = read_ptx(TEXT, 90).unwrap();
        assert_eq!(kernels[0].parameters, [0..4, 4..10, 16..24]);
        assert_eq!((kernels[0].block_memory, kernels[0].most_threads), (256, Some(32)));
        let table = code.as_ref().unwrap().global("table", 8).unwrap().unwrap();
        // SAFETY: the code keeps the variable, which has eight bytes.
        let initial = unsafe { (table as *const [u8; 8]).read() };
        assert_eq!((globals[0].bytes, initial), (8, [1, 0, 0xFE, 0xFF, 0, 0, 0, 0]));
    }

    #[test]
    fn parameters_are_aligned_from_the_start_of_the_constant_bank() {
        let places = |list: &str| {
            let text = format!(".version 7.8 .target sm_80 .entry k({list}) {{ ret; }}");
            read_ptx(&text, 90).unwrap().kernels.remove(0).parameters
        };
        assert_eq!(places(".param .u64 p, .param .align 32 .b8 s[32]"), [0..8, 16..48]);
        assert_eq!(places(".param .align 64 .b8 s[128], .param .u64 p"), [48..176, 176..184]);
    }

    #[test]
    fn damaged_or_too_new_text_is_refused() {
        let reason = |text: &str| read_ptx(text, 90).unwrap_err().reason;
        for end in TEXT.find(".entry").unwrap()..TEXT.len() {
            assert_eq!(reason(&TEXT[..end]), Reason::InvalidSource);
        }
        assert_eq!(reason(&TEXT.replace("sm_80", "sm_100")), Reason::InvalidSource);
        assert_eq!(reason(&TEXT.replace("7.8", "9.0")), Reason::SourceTooNew);
    }
}
