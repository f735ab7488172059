//! Recording in this process, and `offloadctl replay` in another.

use offload_diagnostics::Recording;
use offload_rt::lang::{Atomic, Block, Max, Row, Sum, f16, kernel};
use offload_rt::raw::{ArgumentPack, Context, Convention};
use offload_rt::{Diagnostics, Geometry, Image, MemoryKind, Options, Result};
use serde_json::Value;
use std::path::Path;
use std::process::{Command, Output};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/chase-1.rec");
const ARRAY_SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/array-2.rec");
const RUST_SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rust-kernel-1.rec");

fn build_image(folder: &Path) -> Vec<u8> {
    let mut compiler = Command::new("cc");
    compiler.args(
        "-O1 -shared -fPIC -nostdlib -s -Wl,-z,noseparate-code -I../offload-host/include"
            .split(' '),
    );
    compiler.args(["tests/chase.c", "-lgcc", "-o"]).arg(folder.join("chase.so"));
    assert!(compiler.status().unwrap().success());
    std::fs::read(folder.join("chase.so")).unwrap()
}

/// Launches `chase` three times, and records the last two.
fn record(folder: &Path) -> Result<()> {
    let image = build_image(folder);
    // SAFETY: one thread uses the device, the image is ours, and every range is allocated.
    unsafe {
        let diagnostics =
            Diagnostics::builder().record(folder.join("a.rec"), "has", 2..=3).start()?;
        let context = Context::with_options(Options::new().diagnostics(&diagnostics));
        let device = context.device("host")?;
        let (queue, module) = (device.queue()?, device.load(Image::Binary(&image))?);
        let (table, words) = (device.allocate(MemoryKind::Shared, 8, 8)?, queue.allocate(400, 4)?);
        queue.fill(table, &words.0.to_ne_bytes(), 8)?;
        queue.fill(words, &[0], 400)?;
        queue.fill(module.global("bias")?.address, &5u32.to_ne_bytes(), 4)?;
        module.global("constant")?;
        let (kernel, mut pack) = (module.kernel("chase", Convention::Grid)?, ArgumentPack::new());
        pack.push(&3u32.to_ne_bytes(), 4).push_word(table).push_word(100u64);
        (0..3)
            .try_for_each(|_| queue.launch(&kernel, &Geometry::linear(4, 1), pack.arguments()))?;
        context.free(table).and(context.free(words))?;
        assert_eq!(device.stats(MemoryKind::Device).live_bytes, 0);
        context.shutdown()
    }
}

fn replay(file: impl AsRef<Path>, options: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_offloadctl"));
    command
        .env("OFFLOAD_RECORD", file.as_ref())
        .arg("replay")
        .arg(file.as_ref())
        .args(options.split_whitespace())
        .output()
        .unwrap()
}

fn differing_bytes(file: impl AsRef<Path>, options: &str) -> (Value, Option<i32>) {
    let output = replay(file, &format!("--json {options}"));
    let report: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (report["differing_bytes"].clone(), output.status.code())
}

#[test]
fn chosen_launches_replay_with_their_pointers_and_globals() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    record(folder.path())?;
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 3);
    let file = folder.path().join("a.3.rec");
    let mut recording = Recording::open(&file).unwrap();
    let changed = Vec::from_iter(recording.regions.iter().filter(|region| region.after.is_some()));
    assert_eq!(
        (changed.len(), changed[0].before[0], changed[0].after.as_ref().unwrap()[0]),
        (1, 20, 65)
    );
    if let Some(sample) = std::env::var_os("SAVE_SAMPLE") {
        recording.save(sample.as_ref()).unwrap();
    }

    assert_eq!(differing_bytes(&file, ""), (0.into(), Some(0)));
    assert_eq!(differing_bytes(&file, "--grid 7,2 --repeat 2"), (0.into(), Some(0)));
    assert_eq!(differing_bytes(&file, "--block-memory 1"), (100.into(), Some(1)));
    assert_eq!(replay(&file, "--block 99999").status.code(), Some(2));
    recording.has_output = false;
    recording.save(&file).unwrap();
    assert_eq!(differing_bytes(&file, ""), (Value::Null, Some(0)));
    Ok(())
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "the sample holds code for x86-64")]
fn the_sample_of_each_version_replays() {
    for sample in [SAMPLE, ARRAY_SAMPLE] {
        assert_eq!(differing_bytes(sample, ""), (0.into(), Some(0)));
    }
}

#[test]
fn a_function_that_takes_an_array_is_recorded_in_version_two() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (image, file) = (build_image(folder.path()), folder.path().join("a.rec"));
    // SAFETY: one thread uses the device, the image is ours, and the word is allocated.
    unsafe {
        let diagnostics = Diagnostics::builder().record(&file, "add_to", 1..=1).start()?;
        let context = Context::with_options(Options::new().diagnostics(&diagnostics));
        let device = context.device("host")?;
        let word = device.allocate(MemoryKind::Device, 8, 8)?;
        let kernel = device.load(Image::Binary(&image))?.kernel("add_to", Convention::PlainCall)?;
        kernel.call_with_array(&[word.0, 42])?;
        context.free(word).and(context.shutdown())?;
    }
    assert_eq!(std::fs::read(&file).unwrap()[8], 2);
    assert!(Recording::open(&file).unwrap().regions.iter().any(|region| region.after.is_some()));
    if let Some(sample) = std::env::var_os("SAVE_ARRAY_SAMPLE") {
        std::fs::copy(&file, sample).unwrap();
    }
    assert_eq!(differing_bytes(&file, ""), (0.into(), Some(0)));
    Ok(())
}

#[test]
fn a_spoilt_file_is_refused_with_the_cause() {
    let (whole, file) = (std::fs::read(SAMPLE).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let changed = |at: usize| [&whole[..at], &[whole[at] ^ 2], &whole[at + 1..]].concat();
    for (bytes, cause) in [
        (whole[..whole.len() - 1].into(), "truncated"),
        (Vec::new(), "truncated"),
        (changed(1000), "checksum"),
        (changed(8), "version 3"),
        (b"lower,upper,size".into(), "not a recording"),
    ] {
        std::fs::write(&file, bytes).unwrap();
        let output = replay(&file, "");
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains(cause) && output.stdout.is_empty(),
            "{said}"
        );
    }
}

#[kernel]
fn mixed(
    block: Block<8>,
    scale: f16,
    x: &[f32],
    sums: Row<&mut f32>,
    counts: &[Atomic<f64>],
    total: &mut Sum<f64>,
    top: &mut Max<i8>,
) {
    let (len, first) = (sums.len(), block.index() * sums.len());
    let scaled = block.array::<f32, 20>(|i| (x[first + i % len] * scale.to_f32()).sin());
    let last = block.inclusive_scan(sums, 0.1, |i| scaled[i], |a, b| a + b);
    block.for_range(len, |i| _ = counts[i % 3].fetch_add(1.0));
    total.include(block.sum(len, |i| scaled[i].exp()) as f64);
    top.include((last * 9.0) as i8);
}

/// Records a launch of `mixed` whose input has `len` elements, and needs 60.
fn record_rust_kernel(file: &Path, len: usize) -> Result<()> {
    // SAFETY: one thread uses the device.
    let diagnostics = unsafe { Diagnostics::builder().record(file, "mixed", 1..=1) }.start()?;
    let context = offload_rt::Context::with_options(Options::new().diagnostics(&diagnostics));
    let device = context.device("host")?;
    let queue = device.queue()?;
    let x = queue.upload(&Vec::from_iter((0..len).map(|it| it as f32 / 7.0)))?;
    let (mut sums, mut counts) = (queue.zeros(60)?, queue.zeros(3)?);
    let (mut total, mut top) = (queue.zeros(1)?, queue.zeros(1)?);
    let arguments = (f16::from_f32(1.3), &x, &mut sums, &mut counts, &mut total, &mut top);
    queue.run(&mixed(&device)?, [20, 3], arguments)
}

#[test]
fn a_rust_kernel_from_the_cpu_replays_to_the_last_bit() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.rec");
    record_rust_kernel(&file, 60)?;
    let mut recording = Recording::open(&file).unwrap();
    assert!(recording.regions.iter().filter(|region| region.after.is_some()).count() >= 4);
    if let Some(sample) = std::env::var_os("SAVE_RUST_SAMPLE") {
        recording.save(sample.as_ref()).unwrap();
    }
    assert_eq!(differing_bytes(&file, ""), (0.into(), Some(0)));
    assert_eq!(replay(&file, "--grid 4").status.code(), Some(2));

    let image = recording.image.clone();
    let newer = [&image[..8], &[2], &image[9..]].concat();
    for (image, cause) in [(newer, "has version 2"), (image[..200].into(), "is damaged")] {
        recording.image = image;
        recording.save(&file).unwrap();
        let output = replay(&file, "");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
    Ok(())
}

#[test]
fn a_rust_kernels_fault_happens_again_in_its_replay() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.rec");
    let fault = record_rust_kernel(&file, 59).unwrap_err().to_string();
    let line = fault.split(": ").find(|part| part.starts_with("mixed stopped at")).unwrap();
    let output = replay(&file, "");
    assert!(String::from_utf8_lossy(&output.stderr).contains(line), "{output:?}");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn the_sample_of_a_rust_kernel_in_version_one_replays() {
    assert_eq!(differing_bytes(RUST_SAMPLE, ""), (0.into(), Some(0)));
}
