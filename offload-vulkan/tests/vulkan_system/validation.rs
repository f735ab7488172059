//! Under the validation layer, any message of it is a failure. So is its silence about a misuse.

use crate::misuse;
use anyhow::{Result, ensure};
use offload_testkit::harness::{Tests, child};
use offload_testkit::output::{capture, capture_unchecked};
use offload_testkit::tools::{LAVAPIPE, NEWER_VALIDATION_LAYER, Tool, VALIDATION_LAYER};
use offload_testkit::validation::{enable_gpu_assisted, has_message};
use offload_testkit::workspace::root;
use offload_testkit::{conformance, programs};
use xshell::{Cmd, Shell};

/// One set of the layer's checks.
#[derive(Clone, Copy)]
struct Mode {
    name: &'static str,
    layer: Tool,
    configure: fn(&Shell),
    /// A deliberate fault that these checks must report.
    misuse: fn() -> offload_rt::Result<()>,
    /// Part of that report.
    report: &'static str,
}

const SYNCHRONIZATION: Mode = Mode {
    name: "synchronization_validation",
    layer: VALIDATION_LAYER,
    configure: |sh| {
        let feature = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT";
        sh.set_var("VK_LAYER_ENABLES", feature);
    },
    misuse: misuse::write_twice_without_a_barrier,
    report: "SYNC-HAZARD",
};

const GPU_ASSISTED: Mode = Mode {
    name: "gpu_assisted_validation",
    layer: NEWER_VALIDATION_LAYER,
    configure: enable_gpu_assisted,
    misuse: misuse::launch_on_freed_memory,
    report: "PhysicalStorageBuffer",
};

pub fn add(tests: &mut Tests) {
    for mode in [SYNCHRONIZATION, GPU_ASSISTED] {
        tests.add_child(mode.name, mode.misuse);
        let mut add = |name: &str, test: fn(&Shell, Mode) -> Result<()>| {
            tests.add(&format!("{}::{name}", mode.name), &[LAVAPIPE, mode.layer], move |sh| {
                sh.set_var("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
                (mode.configure)(sh);
                test(sh, mode)
            });
        };
        add("conformance", |sh, _| {
            // The layers crash if one thread makes a device while another uses its own.
            let suite = conformance::command(sh, "vulkan")?.args(["--test-threads", "1"]);
            draws_no_message(suite.env("CONFORMANCE_BRIEF", "1"))
        });
        add("histogram", |sh, _| {
            draws_no_message(
                programs::example(sh, "histogram", "vulkan")?.arg(root().join("Cargo.lock")),
            )
        });
        add("the_layer_notices_a_misuse", the_layer_notices_a_misuse);
    }
}

fn draws_no_message(program: Cmd<'_>) -> Result<()> {
    let printed = capture(program)?.both();
    ensure!(!has_message(&printed), "the validation layer objected:\n{printed}");
    print!("{printed}");
    Ok(())
}

fn the_layer_notices_a_misuse(sh: &Shell, mode: Mode) -> Result<()> {
    let printed = capture_unchecked(child(sh, mode.name)?.env_remove("OFFLOAD_DEVICE"))?.both();
    ensure!(has_message(&printed) && printed.contains(mode.report), "it missed it:\n{printed}");
    Ok(())
}
