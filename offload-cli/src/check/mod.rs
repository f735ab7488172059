//! `offloadctl check`.

mod loading;
pub mod region;
mod steps;

use crate::failure::Failure;
use crate::libraries;
use crate::output::print;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use loading::Loading;
use offload_rt::Context;
use serde_json::json;
use std::path::PathBuf;
use steps::{Measurement, Outcome, STEPS};

/// Tests a device, measures its copies and launches, and runs an OpenMP region on it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  offloadctl check
  offloadctl check --device cuda:1 --json
  offloadctl check ./solver

Exit status: 0 if no step failed, 1 if one did, 2 if there is no such device or program.")]
pub struct Options {
    /// BACKEND or BACKEND:INDEX [default: $OFFLOAD_DEVICE, or else the best one]
    #[arg(long, value_name = "DEVICE")]
    device: Option<String>,
    /// Prints JSON
    #[arg(long)]
    json: bool,
    /// The folder of the libraries [default: lib, beside this program's folder]
    #[arg(long, value_name = "DIR")]
    libraries: Option<PathBuf>,
    /// Also says which libomptarget this program would load. It asks ldd, so the program must be trusted
    program: Option<PathBuf>,
}

fn as_text((name, outcome): &(&str, Outcome)) -> String {
    match outcome {
        Ok(Measurement::Correct) => format!("{name:17}ok"),
        Ok(Measurement::Skipped(why)) => format!("{name:17}skipped: {why}"),
        Ok(Measurement::BytesPerSecond(rate)) => format!("{name:17}{:.1} GB/s", rate / 1e9),
        Ok(Measurement::Seconds(time)) => format!("{name:17}{:.1} µs", time * 1e6),
        Err(why) => format!("{name:17}FAILED: {why}"),
    }
}

fn as_json((name, outcome): &(&str, Outcome)) -> serde_json::Value {
    let mut step = json!({ "name": name, "passed": outcome.is_ok() });
    match outcome {
        Ok(Measurement::Correct) => {}
        Ok(Measurement::Skipped(why)) => step = json!({ "name": name, "skipped": why }),
        Ok(Measurement::BytesPerSecond(rate)) => step["bytes_per_second"] = json!(rate),
        Ok(Measurement::Seconds(time)) => step["seconds"] = json!(time),
        Err(why) => step["error"] = json!(why.to_string()),
    }
    step
}

pub fn run(options: &Options) -> Result<(), Failure> {
    let folder = match libraries::folder(options.libraries.as_deref()) {
        Err(why) if options.libraries.is_some() => return Err(Failure::BadInput(why)),
        folder => folder,
    };
    let loading =
        options.program.as_deref().map(|it| Loading::of(it, folder.as_deref().ok())).transpose()?;
    let context = Context::new();
    let device =
        options.device.as_ref().map_or_else(|| context.best_device(), |it| context.device(it))?;
    // It draws only on a terminal.
    let style = ProgressStyle::with_template("{bar:28} {msg}").expect("the template is valid");
    let bar = ProgressBar::new(STEPS.len() as u64 + 1)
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
    bar.set_message("OpenMP region");
    let libomp = loading.as_ref().and_then(|it| it.libomp.as_deref());
    results.push((
        "OpenMP region",
        match &folder {
            Ok(folder) => region::check(&device.to_string(), folder, libomp),
            Err(why) => Ok(Measurement::Skipped(why.clone())),
        },
    ));
    results.extend(loading.as_ref().map(|it| ("program", it.outcome())));
    drop(bar);

    let (name, failed) =
        (&device.properties().name, results.iter().filter(|it| it.1.is_err()).count());
    print(if options.json {
        let (id, steps) = (device.to_string(), Vec::from_iter(results.iter().map(as_json)));
        let mut report = json!({ "version": 1, "device": id, "name": name, "passed": failed == 0, "steps": steps });
        if let Some(loading) = &loading {
            report["program"] = loading.as_json();
        }
        format!("{report:#}")
    } else {
        let lines = results.iter().map(as_text).chain(loading.iter().flat_map(Loading::as_lines));
        format!("{device}, {name}\n{}", Vec::from_iter(lines).join("\n"))
    })?;
    if failed > 0 {
        return Err(Failure::Negative(format!("{failed} step(s) failed on {device}")));
    }
    Ok(())
}
