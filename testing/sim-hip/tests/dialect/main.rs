//! Where HIP differs from CUDA, and its versions from each other.

mod basics;
mod graphs;
mod pitched;
mod rig;
