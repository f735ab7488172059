//! The results, as a table or as JSON.

use anyhow::Result;
use serde::Serialize;
use std::io::Write;

#[derive(Serialize)]
pub struct Report {
    processor: String,
    cores: u32,
    /// The other devices that were measured.
    devices: Vec<String>,
    results: Vec<Row>,
    /// What could not be measured, and why.
    skipped: Vec<String>,
}

/// In every unit, less is better.
#[derive(Serialize)]
pub struct Row {
    work: String,
    unit: &'static str,
    ours: f64,
    peer: Option<&'static str>,
    theirs: Option<f64>,
    /// `theirs / ours`: above 1, offload is ahead.
    ratio: Option<f64>,
    target: Option<String>,
    met: Option<bool>,
}

impl Row {
    /// Compares with a peer.
    pub fn beside(&mut self, peer: &'static str, theirs: f64) -> &mut Self {
        (self.peer, self.theirs, self.ratio) = (Some(peer), Some(theirs), Some(theirs / self.ours));
        self
    }

    pub fn ratio_at_least(&mut self, least: f64) {
        self.met = self.ratio.map(|ratio| ratio >= least);
        self.target = self.met.map(|_| format!("ratio ≥ {least:.2}"));
    }

    pub fn at_most(&mut self, most: f64) {
        (self.target, self.met) = (Some(format!("≤ {most}")), Some(self.ours <= most));
    }
}

fn figure(value: f64) -> String {
    let decimals = match value {
        _ if value.fract() == 0.0 => 0,
        ..10.0 => 3,
        ..1000.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

impl Report {
    pub fn new() -> Result<Self> {
        let host = offload_rt::Device::open("host")?;
        let (processor, cores) = (host.properties().name.clone(), host.properties().compute_units);
        Ok(Self { processor, cores, devices: Vec::new(), results: Vec::new(), skipped: Vec::new() })
    }

    pub fn add(&mut self, work: impl Into<String>, unit: &'static str, ours: f64) -> &mut Row {
        let (work, peer, theirs, ratio, target, met) = (work.into(), None, None, None, None, None);
        self.results.push_mut(Row { work, unit, ours, peer, theirs, ratio, target, met })
    }

    pub fn name_device(&mut self, device: &offload_rt::Device) {
        self.devices.push(format!("{device} is {}", device.properties().name));
    }

    pub fn skip(&mut self, what: &str, why: impl std::fmt::Display) {
        self.skipped.push(format!("{what}: {why:#}"));
    }

    pub fn print(&self, as_json: bool) -> Result<()> {
        let mut out = std::io::stdout().lock();
        if as_json {
            return Ok(writeln!(out, "{}", serde_json::to_string_pretty(self)?)?);
        }
        writeln!(
            out,
            "{}, {} cores. A ratio above 1 means that offload is ahead.\n",
            self.processor, self.cores
        )?;
        self.devices.iter().try_for_each(|device| writeln!(out, "{device}\n"))?;
        let heading = ["work", "offload", "peer", "ratio", "target"].map(String::from);
        let rows = self.results.iter().map(|row| {
            let peer =
                row.peer.zip(row.theirs).map(|(name, value)| format!("{name} {}", figure(value)));
            let result = if row.met == Some(true) { "met" } else { "MISSED" };
            [
                row.work.clone(),
                format!("{} {}", figure(row.ours), row.unit),
                peer.unwrap_or_default(),
                row.ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default(),
                row.target.as_ref().map(|target| format!("{target}: {result}")).unwrap_or_default(),
            ]
        });
        let table: Vec<_> = std::iter::once(heading).chain(rows).collect();
        let width =
            |column: usize| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        for row in &table {
            let cells = row.iter().enumerate().map(|(at, cell)| format!("{cell:0$}", width(at)));
            writeln!(out, "{}", Vec::from_iter(cells).join("  ").trim_end())?;
        }
        self.skipped.iter().try_for_each(|reason| writeln!(out, "skipped: {reason}"))?;
        Ok(())
    }
}
