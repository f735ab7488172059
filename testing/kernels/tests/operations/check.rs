//! Comparing a table's kernels with its plain Rust.

use crate::table::{MulAdd, Operations, ROWS, Table};
use anyhow::{Result, ensure};
use offload_rt::Device;
use offload_rt::lang::Target;
use std::collections::BTreeMap;

pub fn at_run_time(table: &Table, device: &Device) -> Result<()> {
    let edges = table.format.edges();
    let pairs = Vec::from_iter(edges.iter().flat_map(|a| edges.iter().map(|b| [*a, *b])));
    compare(table, device, &(table.at_run_time)(device)?, &pairs, table.plain)
}

pub fn folded(table: &Table, device: &Device) -> Result<()> {
    let kernel = (table.with_constants)(device)?;
    let has_array = kernel.generate(Target::Ptx)?.to_string().contains(".local");
    ensure!(!has_array, "the loops were not unrolled, so the builder saw no constants");
    let pairs = Vec::from_iter(table.format.edges().into_iter().map(|edge| [edge, 0]));
    compare(table, device, &kernel, &pairs, |[edge, _], mul_add| {
        let all = [vec![edge], (table.constants)()].concat();
        let pairs = all.iter().flat_map(|a| all.iter().map(|b| [*a, *b]));
        let mut sums = vec![0u64; table.rows.len()];
        for (pair, weight) in pairs.zip((1..).step_by(2)) {
            for (sum, word) in sums.iter_mut().zip((table.plain)(pair, mul_add)) {
                *sum = sum.wrapping_add(word.wrapping_mul(weight));
            }
        }
        sums
    })
}

fn compare(
    table: &Table,
    device: &Device,
    kernel: &Operations,
    pairs: &[[u64; 2]],
    plain: impl Fn([u64; 2], MulAdd) -> Vec<u64>,
) -> Result<()> {
    let queue = device.queue()?;
    let (operands, mut words) = (queue.upload(pairs)?, queue.zeros::<[u64; ROWS]>(pairs.len())?);
    queue.launch(kernel, pairs.len(), (&operands, &mut words))?;
    let may_split = device.to_string().starts_with("vulkan");
    let mut wrong = BTreeMap::<usize, Vec<String>>::new();
    for (&pair, found) in pairs.iter().zip(queue.download(&words)?.wait()?) {
        for (row, (expected, found)) in
            plain(pair, MulAdd::Fused).into_iter().zip(found).enumerate()
        {
            if found != expected && !(may_split && found == plain(pair, MulAdd::Split)[row]) {
                wrong
                    .entry(row)
                    .or_default()
                    .push(format!("{pair:x?} gives {found:x}, not {expected:x}"));
            }
        }
    }
    let lines = wrong.iter().map(|(row, cases)| {
        let examples = cases[..cases.len().min(3)].join("; ");
        format!("\n`{}` is wrong {} times: {examples}", table.rows[*row], cases.len())
    });
    ensure!(wrong.is_empty(), "for {}:{}", table.name, String::from_iter(lines));
    Ok(())
}
