//! Runs the suite on one back end: `conformance BACKEND [test options]`.

use offload_conformance::{Subject, trials};
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args().collect();
    let backend = if arguments.len() > 1 { arguments.remove(1) } else { String::new() };
    match Subject::named(&backend).and_then(|(subject, device)| Ok((trials(subject)?, device))) {
        Ok((trials, device)) => {
            eprintln!("conformance: {device} is {}", device.properties().name);
            libtest_mimic::run(&libtest_mimic::Arguments::from_iter(arguments), trials).exit_code()
        }
        Err(reason) => {
            eprintln!("conformance: {reason}");
            ExitCode::from(2)
        }
    }
}
