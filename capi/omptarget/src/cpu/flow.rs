//! The control flow of one machine instruction, on any processor.

/// Where an instruction sends control.
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub(super) enum Flow {
    Onward,
    Stop,
    /// A call or a conditional jump, which may also go onward, or else a jump.
    To {
        target: Target,
        may_go_on: bool,
    },
    Unknown,
}

#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub(super) enum Target {
    Code(u64),
    /// The address of a pointer to the code.
    Slot(u64),
}
