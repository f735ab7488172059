//! The Vulkan suites. Under a validation layer, any message of it is a failure.

use crate::needs::{conda_folder, lavapipe_manifest, system_library};
use crate::shared::{program, scratch};
use crate::shell::{Run, command};
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

/// One case at a time: the layers crash if one thread makes a device while another uses its own.
const CONFORMANCE: &str = "conformance vulkan --test-threads 1";
const CANARY: &str = "vulkan_canary";
const HISTOGRAM: &str = "histogram Cargo.lock";

/// Where `--setup` puts a validation layer that is new enough for GPU-assisted validation.
fn newer_layer() -> PathBuf {
    conda_folder("validation-layers")
}

pub fn with_synchronization_validation() -> Result<()> {
    validate("hazard", "SYNC-HAZARD", |run| {
        run.env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT");
    })
}

pub fn with_gpu_assisted_validation() -> Result<()> {
    validate("early-free", "PhysicalStorageBuffer", |run| {
        run.env("VK_LAYER_PATH", newer_layer().join("share/vulkan/explicit_layer.d"));
        run.env("LD_LIBRARY_PATH", newer_layer().join("lib"));
        run.envs(lavapipe_manifest().map(|manifest| ("VK_ICD_FILENAMES", manifest)));
        run.env("VK_LAYER_GPUAV_ENABLE", "1").env("VK_LAYER_GPUAV_SAFE_MODE", "1");
        // With dynamic offsets, layer 1.4.341 sometimes takes a bound range of 4,096 bytes for none.
        run.env("VK_LAYER_GPUAV_DESCRIPTOR_CHECKS", "0");
        // The other suite has the core checks. The layer warns of its own settings otherwise.
        run.env("VK_LAYER_VALIDATE_CORE", "0").env("VK_LAYER_REPORT_FLAGS", "error");
    })
}

/// What crashes real drivers ends the process here.
pub fn behind_a_strict_loader() -> Result<()> {
    let folder = scratch("strict-loader")?;
    let mut build =
        command("cc -Wall -Werror -shared -fPIC testing/conformance/strict_vulkan.c -o");
    let real = format!("-DLOADER={:?}", system_library("libvulkan.so.1"));
    build.arg(folder.join("libvulkan.so.1")).arg(real).run()?;
    for case in ["threads", "large", "fork"] {
        program("vulkan_lifecycle")?.arg(case).env("LD_LIBRARY_PATH", &folder).run()?;
    }
    Ok(())
}

fn validate(misuse: &str, expected: &str, configure: impl Fn(&mut Command)) -> Result<()> {
    let under_layer = |line: &str, device: &str| -> Result<(ExitStatus, String)> {
        eprintln!("$ {line}");
        let mut run = program(line)?;
        run.env("CONFORMANCE_BRIEF", "1");
        configure(
            run.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
                .env("OFFLOAD_DEVICE", device),
        );
        let output = run.output().with_context(|| format!("cannot start `{line}`"))?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into();
        Ok((output.status, text))
    };
    for (line, device) in [(CONFORMANCE, ""), (HISTOGRAM, "vulkan")] {
        let (status, text) = under_layer(line, device)?;
        print!("{text}");
        ensure!(
            status.success(),
            "`{line}` ended with {status}: {}",
            text.trim().lines().last().unwrap_or("")
        );
        ensure!(!has_message(&text), "the validation layer objected to `{line}`");
    }
    let (_, text) = under_layer(&format!("{CANARY} {misuse}"), "")?;
    ensure!(
        has_message(&text) && text.contains(expected),
        "the layer missed a deliberate {misuse}:\n{text}"
    );
    Ok(())
}

fn has_message(output: &str) -> bool {
    ["Validation ", "VUID-", "UNASSIGNED-", "SYNC-"].iter().any(|mark| output.contains(mark))
}
