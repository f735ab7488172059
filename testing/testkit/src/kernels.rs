//! The sources of the kernels that several tests use, from the top of the checkout.

/// The kernel of `offloadctl check`.
pub const SELF_TEST: &str = "offload-cli/kernels/advance.c";

/// The kernel of liboffload's example.
pub const SCALE_ADD: &str = "capi/liboffload/examples/kernels/scale_add.c";

/// Those whose images for each GPU are committed beside them.
pub const WITH_COMMITTED_IMAGES: [&str; 2] = [SELF_TEST, "testing/conformance/kernels/gpu.c"];

/// Those whose CPU builds stand in, on the simulator, for machine code that nothing can execute.
pub(crate) const STAND_INS: [&str; 6] = [
    "testing/conformance/kernels/host.c",
    SELF_TEST,
    SCALE_ADD,
    "examples/portable/kernels/lists.c",
    "examples/portable/kernels/solver.c",
    "examples/portable/tests/checks.c",
];
