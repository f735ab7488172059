//! What an administrator uses: `offloadctl check`, a device for each rank, and the module file.

use anyhow::{Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::output::{capture, capture_unchecked, in_order};
use offload_testkit::tools::{CLANG, LLVM, LLVM_OFFLOAD, MODULES, OPENMP};
use offload_testkit::{dist, openmp, simulator};
use xshell::{Cmd, Shell, cmd};

pub fn add(tests: &mut Tests) {
    let needs = [CLANG, OPENMP, LLVM_OFFLOAD, MODULES];
    let mut add = |name: &str, test: fn(&Shell) -> Result<()>| {
        tests.add(&format!("site::{name}"), &needs, test);
    };
    add("a_check_runs_a_region_on_each_back_end", a_check_runs_a_region_on_each_back_end);
    add("a_check_says_which_library_a_program_loads", a_check_says_which_library_a_program_loads);
    add("a_preloaded_library_counts_the_devices", a_preloaded_library_counts_the_devices);
    add("each_rank_gets_its_own_default_device", each_rank_gets_its_own_default_device);
    add("the_module_switches_libraries_and_back", the_module_switches_libraries_and_back);
    add("an_unsupported_variable_is_named_once", an_unsupported_variable_is_named_once);
    add("a_profile_is_a_timeline", a_profile_is_a_timeline);
}

fn build(sh: &Shell, flags: &[&str]) -> Result<()> {
    let source = openmp::source("site/default_device.c");
    capture(openmp::clang_for_cpu(sh, &source, "program").args(flags)).map(drop)
}

fn check<'a>(sh: &'a Shell, device: &str) -> Result<Cmd<'a>> {
    Ok(sh.cmd(dist::offloadctl()?).args(["check", "--device", device]))
}

fn a_check_runs_a_region_on_each_back_end(sh: &Shell) -> Result<()> {
    build(sh, &[])?;
    simulator::enable_with_stand_ins(sh)?;
    for device in ["host", "cuda:1", "amdgpu:1"] {
        in_order(&capture(check(sh, device)?.arg("program"))?.stdout, &["OpenMP region    ok"])?;
    }
    sh.write_file("broken/libomptarget.so.22.1", "no library")?;
    let broken = check(sh, "host")?.args(["--libraries", "broken"]);
    let run = capture_unchecked(broken.env("LD_LIBRARY_PATH", format!("{LLVM}/lib")))?;
    ensure!(run.status.code() == Some(1), "{}", run.both());
    in_order(&run.stdout, &["OpenMP region    FAILED: ", "broken/libomptarget.so.22.1"])
}

fn a_check_says_which_library_a_program_loads(sh: &Shell) -> Result<()> {
    let ours = dist::build()?.join("lib/libomptarget.so.22.1");
    let found = format!("{}, of offload {}", ours.display(), env!("CARGO_PKG_VERSION"));
    build(sh, &[])?;
    let said = capture(check(sh, "host")?.arg("program"))?.stdout;
    in_order(&said, &["Started here", LLVM, "not offload's", "Under `offloadctl run`", &found])?;

    build(sh, &["-Wl,--disable-new-dtags"])?;
    let run = capture_unchecked(check(sh, "host")?.arg("program"))?;
    ensure!(run.status.code() == Some(1), "{}", run.both());
    in_order(&run.stdout, &["FAILED: its DT_RPATH", &format!("LD_PRELOAD={}", ours.display())])?;
    let preloaded = check(sh, "host")?.arg("program").env("LD_PRELOAD", &ours);
    in_order(&capture(preloaded)?.stdout, &["Started here", &found])?;

    capture(cmd!(sh, "clang-22 -shared -xc /dev/null -o libgone.so"))?;
    build(sh, &["-L.", "-lgone"])?;
    sh.remove_path("libgone.so")?;
    let on_path = format!("{}:/usr/bin:/bin", sh.current_dir().display());
    let elsewhere = sh.push_dir("/");
    let run = capture_unchecked(check(sh, "host")?.arg("program").env("PATH", on_path))?;
    in_order(&run.stdout, &["FAILED: it cannot start, since libgone.so is not found"])?;
    drop(elsewhere);

    let plain = capture(check(sh, "host")?.args(["--json", "/bin/true"]))?.stdout;
    in_order(&plain, &["needs no libomptarget", "\"here\": null"])?;
    sh.write_file("text", "no program")?;
    for name in ["absent", "text"] {
        let run = capture_unchecked(check(sh, "host")?.arg(name))?;
        ensure!(run.status.code() == Some(2) && run.stderr.contains(name), "{}", run.both());
    }
    Ok(())
}

fn a_preloaded_library_counts_the_devices(sh: &Shell) -> Result<()> {
    build(sh, &["-Wl,--disable-new-dtags"])?;
    let ours = dist::build()?.join("lib/libomptarget.so.22.1");
    let program = openmp::on_run_path(sh, "program").env("LD_PRELOAD", ours);
    // LLVM's library would say that the region ran on the host's number.
    in_order(&capture(program.env("OMP_DEFAULT_DEVICE", "2"))?.stdout, &["2 2 2 2"])
}

fn each_rank_gets_its_own_default_device(sh: &Shell) -> Result<()> {
    build(sh, &[])?;
    let offloadctl = dist::offloadctl()?;
    for (option, settings, device) in [
        (None, &[("SLURM_LOCALID", "2")][..], 0),
        (Some("--device-by-rank"), &[], 0),
        (Some("--device-by-rank"), &[("SLURM_LOCALID", "2")], 2),
        (Some("--device-by-rank"), &[("OMPI_COMM_WORLD_LOCAL_RANK", "5")], 1),
        (Some("--device-by-rank"), &[("SLURM_LOCALID", "2"), ("OMP_DEFAULT_DEVICE", "3")], 3),
    ] {
        let run = cmd!(sh, "{offloadctl} run {option...} -- ./program").envs(settings.to_vec());
        let said = capture(run)?.both();
        let expected = format!("{device} {device} {device} {device}");
        ensure!(said.trim() == expected, "{option:?} with {settings:?}: {said}");
    }
    Ok(())
}

fn the_module_switches_libraries_and_back(sh: &Shell) -> Result<()> {
    build(sh, &[])?;
    let installed = dist::build()?;
    capture(cmd!(sh, "cp -r {installed} moved"))?;
    let script = ". /usr/share/modules/init/bash
        module use $PWD/moved/share/modulefiles && module load offload
        offloadctl check --device host program && ./program
        module unload offload && ldd program && ! command -v offloadctl";
    let said = capture(cmd!(sh, "bash -ec {script}").env("PATH", "/usr/bin:/bin"))?.stdout;
    let llvms = format!("libomptarget.so.22.1 => {LLVM}");
    let ours = "moved/lib/libomptarget.so.22.1, of offload";
    in_order(&said, &["Started here", ours, "Under `offloadctl run`", "0 0 0 0", &llvms])
}

fn an_unsupported_variable_is_named_once(sh: &Shell) -> Result<()> {
    build(sh, &[])?;
    let names = ["LIBOMPTARGET_JIT_OPT_LEVEL", "LIBOMPTARGET_RECORD"];
    let said = capture(openmp::on_ours(sh, "program")?.envs(names.map(|it| (it, "1"))))?.stderr;
    let is_named = |name| said.contains(&format!("{name} is not supported"));
    ensure!(said.lines().count() == 2 && names.into_iter().all(is_named), "{said}");
    Ok(())
}

fn a_profile_is_a_timeline(sh: &Shell) -> Result<()> {
    build(sh, &[])?;
    capture(openmp::on_ours(sh, "program")?.env("LIBOMPTARGET_PROFILE", "profile.json"))?;
    in_order(&sh.read_file("profile.json")?, &["offload_timeline", "_main_"])
}
