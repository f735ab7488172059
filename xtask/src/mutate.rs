//! `cargo xtask mutate`: breaks each of the five rules, and the kernels' header, in a copy of the
//! tree, and expects a red test.

use anyhow::{Result, ensure};
use offload_testkit::output::{Output, capture, capture_unchecked};
use offload_testkit::workspace::{copy_tree, target_dir};
use xshell::{Shell, cmd};

struct Mutation {
    breach: &'static str,
    file: &'static str,
    old: &'static str,
    new: &'static str,
    /// Cargo's arguments. They end with part of the test's name.
    test: &'static str,
    /// What the red test prints. A crash counts as red, and a failure to build does not.
    sign: &'static str,
}

const ON_THE_INTERPRETER: &str = "xtask test --only=orders";

const MUTATIONS: [Mutation; 12] = [
    Mutation {
        breach: "rule 1: seeing completion leaves the newest frees pending",
        file: "offload-queue/src/timeline/release.rs",
        old: "pool.reclaim(self.id, seq)",
        new: "pool.reclaim(self.id, offload_hal::Seq(seq.0.saturating_sub(1)))",
        test: "run -p offload-conformance -- host each_way_of_seeing_completion",
        sign: "running ",
    },
    Mutation {
        breach: "rule 1: a poll also frees what later work uses",
        file: "offload-queue/src/timeline/release.rs",
        old: "pool.reclaim(self.id, seq)",
        new: "pool.reclaim(self.id, offload_hal::Seq(u64::MAX))",
        test: "run -p offload-conformance -- host work_submitted_after_an_event",
        sign: "running ",
    },
    Mutation {
        breach: "rule 2: an interior pointer frees its block",
        file: "offload-mem/src/pool/front/free.rs",
        old: "found.base() == address && found.state.is(Phase::live_for(holder))",
        new: "found.state.is(Phase::live_for(holder))",
        test: "run -p offload-conformance -- host foreign_and_interior_frees",
        sign: "running ",
    },
    Mutation {
        breach: "rule 3: a spent reserve calls the driver",
        file: "offload-mem/src/pool/front/reserve.rs",
        old: "let slot = slot.ok_or_else(|| self.out_of_memory(size))?;",
        new: "let Some(slot) = slot else { return self.allocate(size, align) };",
        test: "test -p offload-mem --test policy reserve",
        sign: "running ",
    },
    Mutation {
        breach: "rule 4: a failed wait counts as completion",
        file: "offload-queue/src/timeline/observe.rs",
        old: "return Err(self.with_unfinished_operations(error));",
        new: "return Err(self.with_unfinished_operations(error)).inspect_err(|_| self.pass(self.submitted()));",
        test: "run -p offload-conformance -- host memory_is_quarantined",
        sign: "running ",
    },
    Mutation {
        breach: "rule 4: a failed transfer keeps its staging memory",
        file: "offload-rt/src/raw/staging.rs",
        old: "self.queue.device().free_tracked(Holder::Runtime, &self.place, fences);",
        new: "if self.last_use.get() > Seq(0) { self.queue.device().free_tracked(Holder::Runtime, &self.place, fences) }",
        test: "run -p offload-conformance -- host failing_each_driver_call",
        sign: "running ",
    },
    Mutation {
        breach: "rule 5: shutdown leaves blocks live in their pool",
        file: "offload-rt/src/raw/platform.rs",
        old: "results.extend(self.open_devices().map(|device| device.release_memory()));",
        new: "",
        test: "run -p offload-conformance -- host shutdown_drains_releases",
        sign: "running ",
    },
    Mutation {
        breach: "rule 5: a device goes down before its memory",
        file: "offload-rt/src/raw/platform.rs",
        old: "results.push(unsafe { device.memory.release_remaining() });",
        new: "",
        test: "run -p offload-conformance -- host shutdown_releases_memory",
        sign: "running ",
    },
    Mutation {
        breach: "rule 5: a back end goes down without its devices",
        file: "offload-rt/src/raw/platform.rs",
        old: "unsafe { device.hal().destroy() }",
        new: "device.shared.check()",
        test: "run -p offload-conformance -- host every_drop_order",
        sign: "running ",
    },
    Mutation {
        breach: "kernels: a block sum lacks a barrier",
        file: "offload-build/include/offload_warp.h",
        old: "sum += cells[cell]; \\\n            offload_barrier();",
        new: "sum += cells[cell];",
        test: ON_THE_INTERPRETER,
        sign: "data race in `sums`",
    },
    Mutation {
        breach: "kernels: a shuffle has the wrong width",
        file: "offload-build/include/offload_warp.h",
        old: "lane, word, __gpu_num_lanes());",
        new: "lane, word, 16);",
        test: ON_THE_INTERPRETER,
        sign: "lane 0 of 32",
    },
    Mutation {
        breach: "kernels: a block sum reads one word too far",
        file: "offload-build/include/offload_warp.h",
        old: "first + cell < offload_warps_()",
        new: "first + cell <= offload_warps_()",
        test: ON_THE_INTERPRETER,
        sign: "never written",
    },
];

pub fn run(sh: &Shell) -> Result<()> {
    let tree = target_dir().join("mutants/tree");
    copy_tree(None, &tree)?;
    sh.change_dir(tree);
    sh.set_var("CARGO_TARGET_DIR", target_dir().join("mutants/built"));
    sh.set_var("CARGO_PROFILE_DEV_OPT_LEVEL", "0");
    sh.set_var("CARGO_PROFILE_DEV_DEBUG", "0");
    let test = |mutation: &Mutation| cmd!(sh, "cargo").args(mutation.test.split(' '));
    // A red test shows something only if it was green before.
    for mutation in &MUTATIONS {
        capture(test(mutation))?;
    }
    for mutation @ Mutation { breach, file, old, new, sign, .. } in &MUTATIONS {
        let source = sh.read_file(file)?;
        ensure!(source.matches(old).count() == 1, "{file} does not have `{old}` exactly once");
        sh.write_file(file, source.replace(old, new))?;
        let Output { status, stdout, .. } = capture_unchecked(test(mutation))?;
        sh.write_file(file, source)?;
        let is_red = !status.success() && stdout.contains(sign);
        ensure!(is_red, "no test went red for {breach}:\n{stdout}");
        println!("red: {breach}");
    }
    Ok(())
}
