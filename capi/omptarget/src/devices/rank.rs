//! Giving each process of an MPI job a default device of its own.

use super::numbering;
use crate::host::libomp;
use crate::settings;

/// Called as each unit registers, until one has a device. So the program sees the same default from
/// the start of `main`, at the price of starting its drivers before then.
pub(crate) fn choose_default_device() {
    if !settings::chooses_device_by_rank() || libomp::initial_default_device().is_some() {
        return;
    }
    numbering::count();
    let has_gpus = numbering::numbered().any(|device| !device.is_cpu());
    let candidates =
        Vec::from_iter(numbering::numbered().filter(|device| device.is_cpu() != has_gpus));
    if !candidates.is_empty() {
        libomp::set_initial_default_device(
            candidates[offload_rt::local_rank() % candidates.len()].number,
        );
    }
}
