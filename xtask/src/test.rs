//! `cargo xtask test`.

use crate::needs::{
    self, C_COMPILER, C_TOOLS, LAVAPIPE, NEWER_VALIDATION_LAYER, Need, SHELLCHECK, VALIDATION_LAYER,
};
use crate::shell::{Run, command, target_dir};
use crate::vulkan;
use anyhow::{Result, bail, ensure};

#[derive(clap::Args)]
pub struct Options {
    /// Tests only this back end, and fails with the reason if it has no device
    #[arg(long, value_name = "NAME")]
    backend: Option<String>,
    /// First installs what the tests need, with apt-get
    #[arg(long)]
    setup: bool,
}

struct Suite {
    name: &'static str,
    backend: Option<&'static str>,
    needs: &'static [Need],
    run: fn() -> Result<()>,
}

const SUITES: &[Suite] = &[
    Suite {
        name: "unit, model, compile-fail and documentation tests",
        backend: None,
        needs: &[C_COMPILER],
        run: || command("cargo test --workspace --no-fail-fast").env_remove("OFFLOAD_DEVICE").run(),
    },
    Suite {
        name: "the arena without std",
        backend: None,
        needs: &[],
        run: || command("cargo test -p offload-mem --no-default-features --test arena").run(),
    },
    Suite {
        name: "the CI script's lint",
        backend: None,
        needs: &[SHELLCHECK],
        run: || command("shellcheck .ci/run").run(),
    },
    Suite { name: "the pool under loom", backend: None, needs: &[], run: loom },
    Suite {
        name: "the pool's C API and example",
        backend: None,
        needs: &[C_TOOLS],
        run: crate::c_tests::pool,
    },
    Suite {
        name: "the arena over wgpu buffers",
        backend: None,
        needs: &[LAVAPIPE],
        run: wgpu_example,
    },
    Suite {
        name: "host",
        backend: Some("host"),
        needs: &[C_COMPILER],
        run: || conformance("host"),
    },
    Suite {
        name: "vulkan",
        backend: Some("vulkan"),
        needs: &[LAVAPIPE],
        run: || conformance("vulkan"),
    },
    Suite {
        name: "vulkan, under synchronization validation",
        backend: Some("vulkan"),
        needs: &[LAVAPIPE, VALIDATION_LAYER],
        run: vulkan::with_synchronization_validation,
    },
    Suite {
        name: "vulkan, under GPU-assisted validation",
        backend: Some("vulkan"),
        needs: &[LAVAPIPE, NEWER_VALIDATION_LAYER],
        run: vulkan::with_gpu_assisted_validation,
    },
];

fn loom() -> Result<()> {
    let mut test = command("cargo test --release -p offload-mem --test loom");
    test.env("RUSTFLAGS", "--cfg loom").env("CARGO_TARGET_DIR", target_dir().join("loom")).run()
}

fn wgpu_example() -> Result<()> {
    let mut example = command("cargo run --locked --manifest-path examples/wgpu-arena/Cargo.toml");
    example.env("CARGO_TARGET_DIR", target_dir().join("benches")).run()
}

fn conformance(backend: &str) -> Result<()> {
    // Listing opens the back end, and gives the reason if that fails.
    command("cargo build -p offload-conformance").run()?;
    let suite = || {
        let mut suite = command("cargo run --quiet -p offload-conformance --");
        suite.arg(backend).env_remove("OFFLOAD_DEVICE");
        suite
    };
    let listing = suite().arg("--list").output()?;
    ensure!(listing.status.success(), "{}", String::from_utf8_lossy(&listing.stderr).trim());
    suite().run()?;
    command("cargo run -p offload-rt --example histogram").env("OFFLOAD_DEVICE", backend).run()
}

pub fn run(options: &Options) -> Result<()> {
    let wanted = options.backend.as_deref();
    let suites =
        Vec::from_iter(SUITES.iter().filter(|suite| wanted.is_none() || suite.backend == wanted));
    if let (Some(wanted), []) = (wanted, &suites[..]) {
        let mut known = Vec::from_iter(SUITES.iter().filter_map(|suite| suite.backend));
        known.dedup();
        bail!("no back end is named {wanted:?}; there are: {}", known.join(", "));
    }
    if options.setup {
        needs::install(&needs::unmet(suites.iter().flat_map(|suite| suite.needs)))?;
    }

    let in_ci = std::env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&&*value));
    let may_leave_out = wanted.is_none() && !in_ci;
    let (mut summary, mut failures) = (Vec::new(), 0);
    for Suite { name, needs, run, .. } in suites {
        let unmet = needs::unmet(*needs);
        let names = Vec::from_iter(unmet.iter().map(|need| need.name)).join(" ");
        let result = if unmet.is_empty() {
            run()
        } else if may_leave_out || unmet.iter().all(|need| need.other_installer.is_some()) {
            summary.push(format!("left out  {name}: needs {names}; --setup installs it"));
            continue;
        } else {
            Err(anyhow::anyhow!("needs {names}; --setup installs it"))
        };
        failures += usize::from(result.is_err());
        summary.push(match result {
            Ok(()) => format!("passed    {name}"),
            Err(error) => format!("FAILED    {name}: {error:#}"),
        });
    }
    println!("\n{}", summary.join("\n"));
    ensure!(failures == 0, "{failures} suite(s) failed");
    Ok(())
}
