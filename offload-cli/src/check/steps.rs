//! The steps that test a device through the Rust API.

use offload_rt::{
    Device, Image, ImageFormat, Kernel, Len, Program, Queue, Signature, Variant, Writes,
};
use std::time::{Duration, Instant};

pub const AMD_IMAGE: &[u8] = include_bytes!("../../kernels/advance.hsaco");
pub const CUDA_IMAGE: &[u8] = include_bytes!("../../kernels/advance.ptx");

/// Not a multiple of any block size.
const CHECKED_WORDS: u32 = 100_003;
const TIMED_WORDS: usize = 16 << 20;
const TIME_FOR_A_FIGURE: Duration = Duration::from_millis(200);

pub enum Measurement {
    Correct,
    /// With the reason.
    Skipped(String),
    BytesPerSecond(f64),
    Seconds(f64),
}

pub type Outcome<T = Measurement> = Result<T, Box<dyn std::error::Error>>;
type Step = (&'static str, fn(&Queue) -> Outcome);

pub const STEPS: [Step; 7] = [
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

pub fn advanced(word: u32) -> u32 {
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
        binary(ImageFormat::AmdCodeObject, AMD_IMAGE),
        binary(ImageFormat::Cuda, CUDA_IMAGE),
        binary(ImageFormat::LevelZero, include_bytes!("../../kernels/advance.l0.spv")),
        binary(ImageFormat::VulkanSpirv, include_bytes!("../../kernels/advance.spv")),
    ];
    let signature = Signature::new((Writes::new(Len::ITEMS),));
    // SAFETY: each kernel changes one word for each item.
    unsafe { device.load_program(&Program::new(&variants))?.kernel("advance", signature) }
}

pub fn compare(found: &[u32], expected: impl Fn(u32) -> u32) -> Outcome {
    match (0..).zip(found).find(|(index, word)| **word != expected(*index)) {
        Some((at, word)) => Err(format!("word {at} is {word}, not {}", expected(at)).into()),
        None => Ok(Measurement::Correct),
    }
}

pub fn counting() -> Vec<u32> {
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
