//! Turns the cases into tests of one back end.

use crate::case::Case;
use crate::cases;
use crate::rig::RigFactory;
use crate::{Profile, Subject};
use libtest_mimic::{Completion, Failed, Trial};
use offload_rt::ErrorKind;
use std::collections::BTreeMap;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

/// A case that takes longer has hung.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Every case, in every profile. A case on the back end's unsupported list must answer
/// "unsupported", and is reported as ignored; any other case must pass.
pub fn trials(subject: Subject) -> Result<Vec<Trial>, String> {
    let unsupported = parse_unsupported(subject.unsupported)?;
    let mut trials = Vec::new();
    for case in cases::all() {
        let listed_reason = unsupported.get(case.name).copied();
        let profiles =
            [("native", subject, Profile::Native), ("discrete", subject, Profile::Discrete)];
        let variants = subject.variants.iter();
        let variants = variants
            .map(|&(label, create, profile)| (label, Subject { create, ..subject }, profile));
        for (label, subject, profile) in profiles.into_iter().chain(variants) {
            let run = move || outcome(run_with_timeout(subject, profile, case)?, listed_reason);
            trials.push(Trial::ignorable_test(case.test_name(label), run));
        }
    }
    trials.extend(cases::only_for(subject.name).iter().map(|&case| {
        let run = move || outcome(run_with_timeout(subject, Profile::Native, case)?, None);
        Trial::ignorable_test(case.test_name("own"), run)
    }));
    Ok(trials)
}

fn parse_unsupported(list: &str) -> Result<BTreeMap<&str, &str>, String> {
    let entries = list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    entries
        .map(|line| match line.split_once(": ") {
            Some((name, reason)) if cases::all().any(|case| case.name == name) => {
                Ok((name, reason))
            }
            _ => Err(format!("in the unsupported list, {line:?} is not `known_case: reason`")),
        })
        .collect()
}

fn run_with_timeout(
    subject: Subject,
    profile: Profile,
    case: Case,
) -> Result<offload_rt::Result<()>, Failed> {
    let (sender, receiver) = channel();
    std::thread::Builder::new().name(case.name.into()).spawn(move || {
        let rigs = RigFactory::new(subject, profile);
        let result = (case.run)(&rigs);
        rigs.check_nothing_is_left();
        sender.send(result)
    })?;
    receiver.recv_timeout(TIMEOUT).map_err(|error| match error {
        RecvTimeoutError::Timeout => format!("it hung for {TIMEOUT:?}").into(),
        RecvTimeoutError::Disconnected => "it panicked; the message is above".into(),
    })
}

/// `listed_reason` is the case's entry in the unsupported list.
fn outcome(
    result: offload_rt::Result<()>,
    listed_reason: Option<&str>,
) -> Result<Completion, Failed> {
    match (result, listed_reason) {
        (Ok(()), None) => Ok(Completion::Completed),
        (Ok(()), Some(_)) => Err("it passes, so take it off the unsupported list".into()),
        (Err(error), Some(reason)) if error.kind() == ErrorKind::Unsupported => {
            Ok(Completion::ignored_with(format!("unsupported: {reason}")))
        }
        (Err(error), _) => {
            // Now too, since the closing list is lost if the run is cut short.
            eprintln!("{error:?}");
            Err(format!("{error:?}").into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use offload_rt::Error;

    #[test]
    fn any_difference_from_the_unsupported_list_fails() {
        let error = |kind| Err(Error::new(kind, "call", "no"));
        assert!(outcome(Ok(()), None).is_ok());
        assert!(outcome(error(ErrorKind::Unsupported), Some("listed")).is_ok());
        assert!(outcome(error(ErrorKind::Unsupported), None).is_err());
        assert!(outcome(error(ErrorKind::Driver), Some("listed")).is_err());
        assert!(outcome(Ok(()), Some("listed")).is_err());
        assert!(parse_unsupported("no_such_case: a reason").is_err());
    }
}
