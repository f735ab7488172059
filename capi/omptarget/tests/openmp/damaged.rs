//! A program that another compiler made, or that a bad copy damaged, is refused with the reason.

use anyhow::{Context, Result, ensure};
use offload_testkit::harness::Tests;
use offload_testkit::openmp;
use offload_testkit::output::{capture, capture_unchecked};
use offload_testkit::tools::{CLANG, LLVM_OFFLOAD, OPENMP};
use xshell::{Shell, cmd};

/// The byte of the program that is overwritten.
#[derive(Clone, Copy, PartialEq)]
enum Damage {
    /// The first offload entry's reserved word, where older compilers put an address.
    EntryLayout,
    EntryVersion,
    ImageMagic,
    /// The high byte of the offset of the image's section headers.
    ImageSections,
}

pub fn add(tests: &mut Tests) {
    for (name, damage, reason) in [
        ("entries_of_an_older_clang", Damage::EntryLayout, "clang 19 or older"),
        ("entries_of_another_version", Damage::EntryVersion, "entries have version 127"),
        ("an_image_with_a_bad_magic_number", Damage::ImageMagic, "damaged"),
        ("an_image_with_sections_out_of_range", Damage::ImageSections, "damaged"),
    ] {
        let needs = [CLANG, OPENMP, LLVM_OFFLOAD];
        tests.add(&format!("damaged::{name}"), &needs, move |sh| is_refused(sh, damage, reason));
    }
}

/// Where the offload entries start in the file `program`.
fn entries_offset(sh: &Shell) -> Result<usize> {
    let listing = capture(cmd!(sh, "objdump -h -j llvm_offload_entries program"))?.stdout;
    let row = listing.lines().find(|line| line.contains("llvm_offload_entries"));
    let offset = row.and_then(|row| row.split_whitespace().nth(5)).context("it has no entries")?;
    Ok(usize::from_str_radix(offset, 16)?)
}

/// Where the ELF image starts, inside LLVM's container.
fn image_offset(program: &[u8]) -> Result<usize> {
    let find = |bytes: &[u8], magic: &[u8]| bytes.windows(magic.len()).position(|it| it == magic);
    let container = find(program, b"\x10\xff\x10\xad").context("it has no container")?;
    Ok(container + find(&program[container..], b"\x7fELF").context("it has no image")?)
}

fn is_refused(sh: &Shell, damage: Damage, reason: &str) -> Result<()> {
    capture(openmp::clang_for_cpu(sh, &openmp::source("programs/sections.c"), "program"))?;
    let mut bytes = sh.read_binary_file("program")?;
    let at = match damage {
        Damage::EntryLayout => entries_offset(sh)?,
        Damage::EntryVersion => entries_offset(sh)? + 8,
        Damage::ImageMagic => image_offset(&bytes)? + 1,
        Damage::ImageSections => image_offset(&bytes)? + 47,
    };
    bytes[at] = 127;
    sh.write_file("patch", bytes)?;
    // Another process writes the program. Were it open for writing here, a child that another test
    // forks meanwhile would inherit that, and running it would fail with "text file busy".
    capture(cmd!(sh, "install patch spoilt"))?;

    let timeline = sh.current_dir().join("earlier.json");
    sh.write_file(&timeline, "[]")?;
    let run = capture_unchecked(openmp::on_ours(sh, "spoilt")?.env("OFFLOAD_TIMELINE", &timeline))?;
    let gives_the_reason = run.stderr.contains("spoilt is refused") && run.stderr.contains(reason);
    ensure!(!run.status.success() && gives_the_reason, "it said: {}", run.stderr);
    // Bad sections are refused only by a device, so that run has begun a timeline.
    if damage != Damage::ImageSections {
        ensure!(sh.read_file(timeline)? == "[]", "a refused program replaced an earlier timeline");
    }
    Ok(())
}
