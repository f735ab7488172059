//! Running one kernel on the CPU and on a device, with the same inputs.

use crate::subject::{RandomKernel, Record, Subject};
use anyhow::{Result, bail, ensure};
use offload_random_kernels::random::Random;
use offload_rt::{Context, Device, ErrorKind, Queue};
use std::collections::BTreeSet;

/// As many as the generator expects.
const RECORDS: usize = 13;
const BINS: usize = 16;

/// The elements of `x` and `y` for one item or one row.
type Part = Vec<[Record; 2]>;

/// The arguments that all parts of a launch share.
struct Shared {
    given: Record,
    records: Vec<Record>,
}

enum Outcome {
    /// A line for each value. As text all NaNs are alike, and any other two floats differ.
    Results(Vec<String>),
    /// With the line and the cause.
    Fault(String),
}

/// How many parts had their results compared, and how many faults were.
#[derive(Default)]
pub struct Compared {
    pub results: usize,
    pub faults: usize,
}

struct Runner {
    device: Device,
    queue: Queue,
    kernel: RandomKernel,
}

impl Runner {
    fn new(subject: &Subject, device: &Device) -> Result<Self> {
        Ok(Self { device: device.clone(), queue: device.queue()?, kernel: (subject.load)(device)? })
    }

    fn run(&mut self, shared: &Shared, parts: &[Part]) -> Result<Outcome> {
        let queue = &self.queue;
        let column = |side: usize| Vec::from_iter(parts.iter().flatten().map(|pair| pair[side]));
        let (x, mut y) = (queue.upload(&column(0))?, queue.upload(&column(1))?);
        let (mut hashes, mut bins) = (queue.zeros(parts.len())?, queue.zeros(BINS)?);
        let records = queue.upload(&shared.records)?;
        let arguments = (shared.given, &records, &x, &mut y, &mut hashes, &mut bins);
        if let Err(error) = queue.run(&self.kernel, [parts[0].len(), parts.len()], arguments) {
            let text = error.to_string();
            let site = text.split_once("kernels.rs:").filter(|_| error.kind() == ErrorKind::Fault);
            let Some((_, site)) = site else { bail!(error) };
            self.queue = self.device.queue()?;
            return Ok(Outcome::Fault(site.split("; in queue").next().unwrap_or(site).into()));
        }
        let mut lines = Vec::new();
        for (index, hash) in queue.download(&hashes)?.wait()?.iter().enumerate() {
            lines.push(format!("hash[{index}] = {hash:#x}"));
        }
        for (index, record) in queue.download(&y)?.wait()?.iter().enumerate() {
            lines.push(format!("y[{index}] = {record:?}"));
        }
        lines.push(format!("bins = {:?}", queue.download(&bins)?.wait()?));
        Ok(Outcome::Results(lines))
    }
}

pub fn compare(subject: &Subject, device: &Device) -> Result<Compared> {
    let mut cpu = Runner::new(subject, &Context::new().device("host")?)?;
    let mut other = Runner::new(subject, device)?;
    let (mut random, mut compared) = (Random(!subject.seed), Compared::default());
    let mut seen_faults = BTreeSet::new();
    let shapes = if subject.has_blocks { [[1, 3], [9, 3], [75, 3]] } else { [[1, 40]; 3] };
    for [width, count] in shapes {
        let records = Vec::from_iter((0..RECORDS).map(|_| Record::sample(&mut random)));
        let shared = Shared { given: Record::sample(&mut random), records };
        // A fault spoils its whole launch, so each part is first tried alone.
        let mut harmless = Vec::new();
        for _ in 0..count {
            let pair = |_| [(); 2].map(|()| Record::sample(&mut random));
            let alone = [Part::from_iter((0..width).map(pair))];
            match cpu.run(&shared, &alone)? {
                Outcome::Results(_) => harmless.extend(alone),
                Outcome::Fault(expected) if seen_faults.insert(expected.clone()) => {
                    let Outcome::Fault(found) = other.run(&shared, &alone)? else {
                        bail!("only the CPU faults, at line {expected}, on {:?}", alone[0][0]);
                    };
                    // Which of a block's threads reports its fault is left open.
                    let agrees = subject.has_blocks || found == expected;
                    ensure!(agrees, "it faults at line {found}, and the CPU at line {expected}");
                    compared.faults += 1;
                }
                Outcome::Fault(_) => {}
            }
        }
        if !harmless.is_empty() {
            agree(cpu.run(&shared, &harmless)?, other.run(&shared, &harmless)?)?;
            compared.results += harmless.len();
        }
    }
    Ok(compared)
}

fn agree(cpus: Outcome, others: Outcome) -> Result<()> {
    match (cpus, others) {
        (Outcome::Results(expected), Outcome::Results(found)) => {
            let wrong = Vec::from_iter(expected.iter().zip(&found).filter(|(a, b)| a != b));
            let Some((cpus, others)) = wrong.first() else { return Ok(()) };
            bail!("{} of {} values differ:\n{others}\nis not\n{cpus}", wrong.len(), found.len())
        }
        (Outcome::Fault(site), _) => bail!("the CPU faults at line {site}, but on no part alone"),
        (_, Outcome::Fault(site)) => bail!("it faults at line {site}, and the CPU does not"),
    }
}
