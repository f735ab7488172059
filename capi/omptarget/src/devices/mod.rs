//! The devices that the program can use. Each module imports only from those listed after it.
//!
//! | Module | Job |
//! |---|---|
//! | [`copy`] | copies between any two of the host and the devices, for OpenMP's routines |
//! | [`rank`] | chooses the default device of a process of an MPI job |
//! | [`pinning`] | pins the host's side of mappings |
//! | [`storage`] | allocates and frees device memory |
//! | [`idle`] | gives memory back that has not been used for a while |
//! | [`numbering`] | starts the back ends, and gives each device its OpenMP number |
//! | [`queue`] | copies between the host and a device |
//! | [`large_copy`] | shares a large copy on the CPU between threads |
//! | [`device`] | one device, which owns the two below |
//! | [`state`] | what a device's lock guards: its mappings, kernels and loaded units |
//! | [`load_lock`] | lets one thread at a time load units on a device |

pub(crate) mod copy;
mod device;
pub(crate) mod idle;
mod large_copy;
mod load_lock;
mod numbering;
pub(crate) mod pinning;
mod queue;
pub(crate) mod rank;
mod state;
pub(crate) mod storage;

pub(crate) use device::{Device, QueueIndex};
pub(crate) use numbering::{
    DeviceOrHost, MAX_DEVICES, by_number, count, for_construct, have_been_counted, need_a_driver,
    numbered, offer_all, start_driver,
};
pub(crate) use queue::{DeviceQueue, Direction};
pub(crate) use state::{Code, Global, LoadedUnit, PreparedUnit, RegionKernel, State};
