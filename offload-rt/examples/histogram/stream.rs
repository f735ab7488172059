//! The pipeline: while one queue counts a chunk, the next is read and sent to the other.

use crate::{input::Input, kernel};
use offload_rt::{Device, Download};
use std::error::Error;

const CHUNK_WORDS: usize = 1 << 20;

pub type Counts = [u64; 256];

pub fn count_and_check(device: &Device, input: &mut Input) -> Result<Counts, Box<dyn Error>> {
    let histogram = kernel::histogram(device)?;
    let mut lanes = [(device.queue()?, None), (device.queue()?, None)];
    let mut words = vec![0u32; CHUNK_WORDS];
    let (mut counted, mut expected) = ([0; 256], [0; 256]);

    for turn in (0..lanes.len()).cycle() {
        let bytes = bytemuck::cast_slice_mut(&mut words);
        let filled = input.fill(bytes)?;
        if filled == 0 {
            break;
        }
        // The device takes whole words, which leaves up to three bytes to count here.
        let whole_words = filled / 4;
        count_plainly(&mut counted, &bytes[4 * whole_words..filled]);

        let (queue, in_flight) = &mut lanes[turn];
        collect(&mut counted, in_flight.take())?;
        let chunk = queue.upload(&words[..whole_words])?;
        let mut bins = queue.zeros(256)?;
        queue.launch(&histogram, whole_words, (&chunk, &mut bins))?;
        *in_flight = Some(queue.download(&bins)?);
        // Both are still in use. They return to the pool when the work is seen to be over.
        drop((chunk, bins));

        count_plainly(&mut expected, &bytemuck::cast_slice(&words)[..filled]);
    }
    for (_queue, in_flight) in lanes {
        collect(&mut counted, in_flight)?;
    }
    if counted != expected {
        return Err(format!("the counts from {device} differ from a plain loop's").into());
    }
    Ok(counted)
}

fn collect(counts: &mut Counts, bins: Option<Download<u32>>) -> offload_rt::Result<()> {
    let bins = bins.map(Download::wait).transpose()?.unwrap_or_default();
    counts.iter_mut().zip(bins).for_each(|(count, bin)| *count += u64::from(bin));
    Ok(())
}

fn count_plainly(counts: &mut Counts, bytes: &[u8]) {
    for &byte in bytes {
        counts[usize::from(byte)] += 1;
    }
}
