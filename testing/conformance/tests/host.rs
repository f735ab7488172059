//! Every case on the host back end. `conformance BACKEND` runs them on the others.

use libtest_mimic::Arguments;
use offload_conformance::{Subject, trials};
use std::error::Error;
use std::process::ExitCode;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let (subject, _open_device) = Subject::named("host")?;
    Ok(libtest_mimic::run(&Arguments::from_args(), trials(subject)?).exit_code())
}
