//! Text commands that steer a loaded face. Each face exports
//! `char *offload_sim_control(const char *command)`, whose reply the caller gives to `free`.
//! The reply to a bad command starts with `error:`.
//!
//! | Command | EventAction |
//! |---|---|
//! | `private` | Before any other use: ignore the environment. |
//! | `kernels PATH` | Register a CPU build. |
//! | `hip-version MAJOR`, `equal-addresses`, `block-pageable`, `cap BYTES` | Change a setting. |
//! | `ze-version MINOR`, `intel-build NUMBER` | Choose Level Zero's version, and its driver's. |
//! | `partition` | Make the CUDA devices instances of one GPU. |
//! | `seed NUMBER`, `no-host-atomics` | Change how PTX kernels run. |
//! | `instructions` | Reply with the number of PTX instructions that threads have executed. |
//! | `fail-after CALLS CODE`, `fail-next NAME TIMES CODE` | Inject failures. |
//! | `stop-failing` | Cancel them, and reply with the number injected so far. |
//! | `block NAME`, `unblock NAME` | Make calls wait before they run. They nest. |
//! | `hold`, `unhold` | Stop streams from starting work. They nest. |
//! | `lose DEVICE CODE`, `deinitialize` | End a device, or the driver. |
//! | `calls`, `handles` | Reply with lines of `NAME COUNT`. |
//! | `violations` | Reply with a line for each. |

use crate::interceptor::Failure;
use crate::library::Build;
use crate::model::model_with;
use crate::sync::lock;
use crate::{In, model};
use std::collections::BTreeMap;
use std::ffi::c_char;
use std::str::FromStr;
use std::sync::Arc;

fn number<T: FromStr>(word: &str) -> Result<T, String> {
    word.parse().map_err(|_| format!("`{word}` is not a number in range"))
}

fn failure(count: &str, code: &str) -> Result<Failure, String> {
    Ok(Failure { count: number(count)?, code: number(code)? })
}

fn table(counts: &BTreeMap<&str, u64>) -> String {
    counts.iter().map(|(name, count)| format!("{name} {count}\n")).collect()
}

fn execute(command: &str) -> Result<String, String> {
    let model = if command == "private" { model_with(|_| None) } else { model() };
    let interceptor = &model.interceptor;
    match *command.split(' ').collect::<Vec<_>>() {
        ["private"] => {}
        ["kernels", ref path @ ..] => {
            let build = Build::read(path.join(" ").as_ref())?;
            model.lock().builds.push(Arc::new(build));
        }
        ["hip-version", major] => model.lock().settings.hip_version = number(major)?,
        ["ze-version", minor] => model.lock().settings.level_zero_version = number(minor)?,
        ["intel-build", build] => model.lock().settings.intel_build = number(build)?,
        ["partition"] => model.lock().settings.partitioned = true,
        ["seed", seed] => model.lock().settings.seed = number(seed)?,
        ["no-host-atomics"] => model.lock().settings.no_host_atomics = true,
        ["instructions"] => return Ok(model.lock().instructions.to_string()),
        ["equal-addresses"] => model.lock().settings.equal_addresses = true,
        ["block-pageable"] => model.lock().settings.block_pageable = true,
        ["cap", bytes] => model.lock().settings.bytes_per_device = number(bytes)?,
        ["fail-after", calls, code] => {
            let failure = failure(calls, code)?;
            interceptor.edit(|plan| plan.fail_after = Some(failure));
        }
        ["fail-next", call, times, code] => {
            let failure = failure(times, code)?;
            interceptor.edit(|plan| plan.fail_next.insert(call.into(), failure));
        }
        ["stop-failing"] => {
            return Ok(interceptor.edit(|plan| {
                (plan.fail_after, plan.fail_next) = Default::default();
                plan.injected.to_string()
            }));
        }
        ["block", call] => interceptor.edit(|plan| plan.blocked.push(call.into())),
        ["unblock", call] => {
            let removed =
                interceptor.edit(|plan| plan.blocked.extract_if(.., |it| it == call).next());
            removed.ok_or("it is not blocked")?;
        }
        ["hold"] => model.lock().holds += 1,
        ["unhold"] => {
            let mut state = model.lock();
            state.holds = state.holds.checked_sub(1).ok_or("the streams are not held")?;
            state.wake_all();
        }
        ["lose", device, code] => {
            let device = model.lock().device(number(device)?).map_err(|fault| fault.message)?;
            model.lose_device(device, number(code)?);
        }
        ["deinitialize"] => interceptor.deinitialize(),
        ["calls"] => return Ok(interceptor.edit(|plan| table(&plan.calls))),
        ["handles"] => return Ok(table(&model.lock().handles())),
        ["violations"] => return Ok(lock(&model.violations).join("\n")),
        _ => return Err(format!("unknown command `{command}`")),
    }
    Ok(String::new())
}

/// The body of a face's `offload_sim_control`.
pub fn reply_to(command: In<c_char>) -> *mut c_char {
    let outcome = std::panic::catch_unwind(|| execute(&command.text().map_err(|it| it.message)?));
    let outcome = outcome.unwrap_or_else(|_| Err("the simulator panicked".into()));
    let reply = outcome.unwrap_or_else(|reason| format!("error: {reason}")) + "\0";
    // SAFETY: the reply ends in NUL.
    unsafe { libc::strdup(reply.as_ptr().cast()) }
}
