//! Vulkan's validation layer.

use crate::tools::{conda_folder, lavapipe_manifest};
use xshell::Shell;

/// Has the shell's programs run on lavapipe, with the layer checking what their kernels access.
pub fn enable_gpu_assisted(sh: &Shell) {
    let layer = conda_folder("validation-layers");
    sh.set_var("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation");
    sh.set_var("VK_LAYER_PATH", layer.join("share/vulkan/explicit_layer.d"));
    sh.set_var("LD_LIBRARY_PATH", layer.join("lib"));
    if let Some(manifest) = lavapipe_manifest() {
        sh.set_var("VK_ICD_FILENAMES", manifest);
    }
    sh.set_var("VK_LAYER_GPUAV_ENABLE", "1");
    sh.set_var("VK_LAYER_GPUAV_SAFE_MODE", "1");
    // With dynamic offsets, layer 1.4.341 sometimes takes a bound range of 4,096 bytes for none.
    sh.set_var("VK_LAYER_GPUAV_DESCRIPTOR_CHECKS", "0");
    // Synchronization validation has the core checks. The layer warns of its own settings otherwise.
    sh.set_var("VK_LAYER_VALIDATE_CORE", "0");
    sh.set_var("VK_LAYER_REPORT_FLAGS", "error");
}

/// Whether the layer wrote any of what a program printed.
pub fn has_message(printed: &str) -> bool {
    ["Validation ", "VUID-", "UNASSIGNED-", "SYNC-"].iter().any(|mark| printed.contains(mark))
}
