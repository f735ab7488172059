//! `offloadctl check`.

use crate::failure::Failure;
use crate::output::print;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use offload_rt::{
    Context, Device, Image, ImageFormat, Kernel, Len, Program, Queue, Signature, Variant, Writes,
};
use serde_json::json;
use std::time::{Duration, Instant};

/// Not a multiple of any block size.
const CHECKED_WORDS: u32 = 100_003;
const TIMED_WORDS: usize = 16 << 20;
const TIME_FOR_A_FIGURE: Duration = Duration::from_millis(200);

/// Tests a device, and measures its copies and launches
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offloadctl check
  offloadctl check --device cuda:1 --json

Exit status: 0 if every step passed, 1 if one failed, 2 if there is no such device.")]
pub struct Options {
    /// BACKEND or BACKEND:INDEX [default: $OFFLOAD_DEVICE, or else the best one]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

enum Measurement {
    Correct,
    BytesPerSecond(f64),
    Seconds(f64),
}

type Outcome<T = Measurement> = Result<T, Box<dyn std::error::Error>>;
type Step = (&'static str, fn(&Queue) -> Outcome);

const STEPS: [Step; 7] = [
    ("memory", memory),
    ("kernel", kernel),
    ("two queues", two_queues),
    ("copy to device", |queue| {
        let (mut to, from) =
            (queue.zeros(TIMED_WORDS)?, queue.device().pinned::<u32>(TIMED_WORDS)?);
        bandwidth(queue, || queue.copy(&mut to, &from))
    }),
    ("copy to host", |queue| {
        let (mut to, from) =
            (queue.device().pinned::<u32>(TIMED_WORDS)?, queue.zeros(TIMED_WORDS)?);
        bandwidth(queue, || queue.copy(&mut to, &from))
    }),
    ("copy on device", |queue| {
        let (mut to, from) = (queue.zeros::<u32>(TIMED_WORDS)?, queue.zeros(TIMED_WORDS)?);
        bandwidth(queue, || queue.copy(&mut to, &from))
    }),
    ("launch and wait", |queue| {
        let (kernel, mut word) = (load(&queue.device())?, queue.zeros(1)?);
        median_seconds(|| queue.run(&kernel, 1, (&mut word,))).map(Measurement::Seconds)
    }),
];

fn advanced(word: u32) -> u32 {
    word.wrapping_mul(3).wrapping_add(1)
}

fn load(device: &Device) -> offload_rt::Result<Kernel<(Writes<u32>,)>> {
    if device.properties().image_formats.contains(&ImageFormat::HostFunctions) {
        return Kernel::<(Writes<u32>,)>::per_item(device, "advance", |(words,)| {
            words.iter_mut().for_each(|word| *word = advanced(*word));
        });
    }
    let binary = |format, bytes| Variant::new(format, &[], Image::Binary(bytes));
    let variants = [
        binary(ImageFormat::AmdCodeObject, include_bytes!("../kernels/advance.hsaco")),
        binary(ImageFormat::Cuda, include_bytes!("../kernels/advance.ptx")),
        binary(ImageFormat::LevelZero, include_bytes!("../kernels/advance.l0.spv")),
        binary(ImageFormat::VulkanSpirv, include_bytes!("../kernels/advance.spv")),
    ];
    let signature = Signature::new((Writes::new(Len::ITEMS),));
    // SAFETY: each kernel changes one word for each item.
    unsafe { device.load_program(&Program::new(&variants))?.kernel("advance", signature) }
}

fn compare(found: &[u32], expected: impl Fn(u32) -> u32) -> Outcome {
    match (0..).zip(found).find(|(index, word)| **word != expected(*index)) {
        Some((at, word)) => Err(format!("word {at} is {word}, not {}", expected(at)).into()),
        None => Ok(Measurement::Correct),
    }
}

fn counting() -> Vec<u32> {
    (0..CHECKED_WORDS).collect()
}

/// Copies through all three kinds of memory, with a fill on the way.
fn memory(queue: &Queue) -> Outcome {
    let (device, mut plain) = (queue.device(), queue.upload(&counting())?);
    let (mut pinned, mut shared) = (device.pinned(plain.len())?, device.shared(plain.len())?);
    queue.fill(plain.slice_mut(..1000)?, 0x0102_0304)?;
    queue.copy(&mut shared, &plain)?;
    queue.copy(&mut pinned, &shared)?;
    compare(pinned.read()?, |index| if index < 1000 { 0x0102_0304 } else { index })
}

fn kernel(queue: &Queue) -> Outcome {
    let mut words = queue.upload(&counting())?;
    queue.launch(&load(&queue.device())?, words.len(), (&mut words,))?;
    compare(&queue.download(&words)?.wait()?, advanced)
}

fn two_queues(first: &Queue) -> Outcome {
    let (kernel, second) = (load(&first.device())?, first.device().queue()?);
    let mut words = first.upload(&counting())?;
    for queue in [first, &second, first] {
        queue.launch(&kernel, words.len(), (&mut words,))?;
    }
    compare(&second.download(&words)?.wait()?, |index| advanced(advanced(advanced(index))))
}

fn median_seconds(mut work: impl FnMut() -> offload_rt::Result<()>) -> Outcome<f64> {
    work()?;
    let (mut times, began) = (Vec::new(), Instant::now());
    while times.len() < 3 || began.elapsed() < TIME_FOR_A_FIGURE {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times[times.len() / 2].as_secs_f64())
}

fn bandwidth(queue: &Queue, mut copy: impl FnMut() -> offload_rt::Result<()>) -> Outcome {
    let seconds = median_seconds(|| copy().and_then(|()| queue.synchronize()))?;
    Ok(Measurement::BytesPerSecond((TIMED_WORDS * size_of::<u32>()) as f64 / seconds))
}

fn as_text((name, outcome): &(&str, Outcome)) -> String {
    match outcome {
        Ok(Measurement::Correct) => format!("{name:17}ok"),
        Ok(Measurement::BytesPerSecond(rate)) => format!("{name:17}{:.1} GB/s", rate / 1e9),
        Ok(Measurement::Seconds(time)) => format!("{name:17}{:.1} µs", time * 1e6),
        Err(why) => format!("{name:17}FAILED: {why}"),
    }
}

fn as_json((name, outcome): &(&str, Outcome)) -> serde_json::Value {
    let mut step = json!({ "name": name, "passed": outcome.is_ok() });
    match outcome {
        Ok(Measurement::Correct) => {}
        Ok(Measurement::BytesPerSecond(rate)) => step["bytes_per_second"] = json!(rate),
        Ok(Measurement::Seconds(time)) => step["seconds"] = json!(time),
        Err(why) => step["error"] = json!(why.to_string()),
    }
    step
}

pub fn run(options: &Options) -> Result<(), Failure> {
    let context = Context::new();
    let device =
        options.device.as_ref().map_or_else(|| context.best_device(), |it| context.device(it))?;
    // It draws only on a terminal.
    let style = ProgressStyle::with_template("{bar:28} {msg}").expect("the template is valid");
    let bar = ProgressBar::new(STEPS.len() as u64)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear);
    let mut results = Vec::from_iter(STEPS.map(|(name, step)| {
        bar.set_message(name);
        // A queue of its own, since one that has had a fault takes no more work.
        let outcome = device.queue().map_err(Into::into).and_then(|queue| step(&queue));
        bar.inc(1);
        (name, outcome)
    }));
    results
        .push(("shutdown", context.shutdown().map(|()| Measurement::Correct).map_err(Into::into)));
    drop(bar);

    let (name, failed) =
        (&device.properties().name, results.iter().filter(|it| it.1.is_err()).count());
    print(if options.json {
        let (id, steps) = (device.to_string(), Vec::from_iter(results.iter().map(as_json)));
        format!(
            "{:#}",
            json!({ "version": 1, "device": id, "name": name, "passed": failed == 0, "steps": steps })
        )
    } else {
        format!("{device}, {name}\n{}", Vec::from_iter(results.iter().map(as_text)).join("\n"))
    })?;
    if failed > 0 {
        return Err(Failure::Negative(format!("{failed} step(s) failed on {device}")));
    }
    Ok(())
}
