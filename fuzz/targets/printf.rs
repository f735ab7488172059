//! A kernel's `printf`: its format, and after the first zero its arguments.
#![no_main]

#[path = "../../capi/omptarget/src/rpc/printf.rs"]
mod printf;
#[path = "../../capi/omptarget/src/report.rs"]
mod report;

/// The real limit of 1 GiB would let one wide conversion use up the fuzzer's time.
mod port {
    use crate::report::{Failure, Result};

    pub const MAX_BYTES: usize = 1 << 16;

    pub fn checked_length(length: u64) -> Result<usize> {
        (length <= MAX_BYTES as u64).then_some(length as usize).ok_or_else(|| Failure::new("long"))
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for layout in [printf::Layout::Aligned, printf::Layout::Packed] {
        let format = printf::Format::parse(bytes, layout);
        let mut arguments =
            Vec::from_iter(bytes.iter().copied().skip_while(|byte| *byte != 0).skip(1));
        arguments.resize(format.argument_bytes, 0);
        let Ok(strings) = format.strings(&arguments) else { panic!("the arguments have its size") };
        drop(format.print(&arguments, vec![c"text".into(); strings.len()]));
    }
});
